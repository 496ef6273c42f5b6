package resource_test

import (
	"context"
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"errors"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/shiftctl/shiftctl/internal/kube"
	"github.com/shiftctl/shiftctl/internal/merge"
	"github.com/shiftctl/shiftctl/internal/remote"
	"github.com/shiftctl/shiftctl/internal/resource"
	"github.com/shiftctl/shiftctl/internal/resource/api"
	"github.com/shiftctl/shiftctl/internal/resource/resourcetest"
	"github.com/shiftctl/shiftctl/internal/shell"
)

type counted struct {
	shell.Transport
	commands int
}

func (c *counted) Run(ctx context.Context, command remote.Command) (remote.Result, error) {
	c.commands++
	return c.Transport.Run(ctx, command)
}

func files(m *resourcetest.Machine, names ...string) (all []resource.Item) {
	for _, name := range names {
		all = append(all, resource.File{
			Path: m.Path("etc/" + name), Mode: 0o640, Content: []byte(name), Format: merge.Text, Restarts: []string{name[:1]},
		})
	}
	return all
}

func TestFilesThatArePlacedTogetherShareTheirCommands(t *testing.T) {
	m := resourcetest.New(t)
	names := []string{"a", "b with\na line break", `c\d`, "e", "f", "g", "h", "i", "j", "k"}
	// Alone they would take 40, and 10. A slow machine looks again now and then.
	for _, most := range []int{19, 1} {
		h := m.Host()
		transport := &counted{Transport: h.Transport}
		h.Transport = transport
		if _, err := resourcetest.Converge(t, h.Place(files(m, names...)...)...); err != nil || transport.commands > most {
			t.Errorf("%d commands, want at most %d: %v", transport.commands, most, err)
		}
	}
	for _, name := range names {
		wantFile(t, m, "etc/"+name, name, 0o640)
		if m.Read("state/restart/"+name[:1]) != "" || m.Read("state/baseline"+m.Path("etc/"+name)) != name {
			t.Errorf("%q has no marker, or no baseline", name)
		}
	}
	if left, _ := filepath.Glob(m.Path("etc/.*")); len(left) > 0 {
		t.Errorf("left staged: %q", left)
	}
}

func TestMakingADirectoryAlsoLooksAtItAndAtTheNext(t *testing.T) {
	m := resourcetest.New(t)
	h := m.Host()
	transport := &counted{Transport: h.Transport}
	h.Transport = transport
	// The first makes the directory above it, whose mode is then too wide.
	directories := []resource.Item{
		resource.Directory{Path: m.Path("top/a"), Mode: 0o750}, resource.Directory{Path: m.Path("top"), Mode: 0o700},
	}
	for _, name := range []string{"b", "c", "d"} {
		directories = append(directories, resource.Directory{Path: m.Path("top/" + name), Mode: 0o750})
	}
	// With a look of its own after each they would take 11. A slow machine looks again now and then.
	if _, err := resourcetest.Converge(t, h.Place(directories...)...); err != nil || transport.commands > 8 {
		t.Errorf("%d commands: %v", transport.commands, err)
	}
	for _, item := range directories {
		want := item.(resource.Directory)
		if info, err := os.Stat(want.Path); err != nil || info.Mode().Perm() != want.Mode {
			t.Errorf("%s: %v, %v", want.Path, info, err)
		}
	}
}

func TestAnItemSeesWhatThoseBeforeItHaveDone(t *testing.T) {
	m := resourcetest.New(t)
	wantChanges(t, m, items(
		resource.File{Path: m.Path("etc/a"), Mode: 0o600, Content: []byte("first")},
		resource.File{Path: m.Path("etc/a"), Mode: 0o600, Content: []byte("second"), CreateOnly: true},
		resource.Directory{Path: m.Path("etc"), Mode: 0o700, CreateOnly: true},
		resource.File{Path: m.Path("etc/b"), Mode: 0o600},
		resource.Setting{Summary: "install", Test: `[ -e "$ROOT/etc/c" ]`, Set: `printf packaged > "$ROOT/etc/c"`},
		resource.File{Path: m.Path("etc/c"), Mode: 0o600, Content: []byte("seed"), CreateOnly: true},
	), "create etc/a", "create etc/b", "install")
	if got := m.Read("etc/a") + m.Read("etc/c"); got != "firstpackaged" {
		t.Error(got)
	}
}

func TestOneFilesTroubleIsItsOwnAndComesInItsTurn(t *testing.T) {
	m := resourcetest.New(t)
	if err := os.MkdirAll(m.Path("etc/d"), 0o755); err != nil {
		t.Fatal(err)
	}
	m.FailUpload = func(path string) error {
		if path == m.Path("etc/.b.shiftctl") {
			return errors.New("cut off")
		}
		return nil
	}
	all := files(m, "a", "b", "c", "d")
	if _, err := resourcetest.Converge(t, m.Host().Place(all...)...); err == nil ||
		m.Read("etc/a")+m.Read("etc/b")+m.Read("etc/c") != "a(absent)(absent)" {
		t.Fatalf("want only the first in place: %v", err)
	}
	m.FailUpload = nil
	// What an earlier run has staged is not trusted.
	m.Write("etc/.c.shiftctl", "half", 0o600)
	if _, err := resourcetest.Converge(t, m.Host().Place(all...)...); err == nil ||
		!strings.Contains(fmt.Sprint(err), "inspecting "+m.Path("etc/d")) || m.Read("etc/c") != "c" {
		t.Errorf("want all but the last in place: %v, %q", err, m.Read("etc/c"))
	}
}

func TestManyNodesShareOneListOfRequests(t *testing.T) {
	const nodes = 40
	apiClient, store := resourcetest.NewAPI(t)
	var lists atomic.Int32
	store.Config.Handler = http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if strings.HasSuffix(r.URL.Path, "requests") {
			lists.Add(1)
		}
		store.ServeHTTP(w, r)
	})
	key, _ := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	at := func(i int) string {
		return kube.Ref{Kind: "CertificateSigningRequest", Name: fmt.Sprint("csr-", i)}.Path()
	}
	for i := range nodes {
		user := fmt.Sprint("system:node:n", i)
		der, _ := x509.CreateCertificateRequest(rand.Reader,
			&x509.CertificateRequest{Subject: pkix.Name{CommonName: user, Organization: []string{"system:nodes"}}}, key)
		store.Objects[at(i)] = map[string]any{"metadata": map[string]any{"name": fmt.Sprint("csr-", i), "uid": user}, "spec": map[string]any{
			"request": pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE REQUEST", Bytes: der}), "username": user, "usages": []string{"client auth"},
		}}
	}
	for i := range nodes {
		if i == 1 {
			// The shared list still has it as pending.
			store.Objects[at(1)]["status"] = map[string]any{"conditions": []any{map[string]any{"type": "Denied"}}}
		}
		changes, err := resourcetest.Converge(t, &api.CSRApproval{API: apiClient, Purpose: api.ClientCertificate, NodeName: fmt.Sprint("n", i)})
		if denied := i == 1; err != nil || (len(changes) == 0) != denied {
			t.Errorf("n%d: %q, %v", i, changes, err)
		}
	}
	if lists.Load() > nodes/2 {
		t.Errorf("%d lists, where each node alone would take two", lists.Load())
	}
}
