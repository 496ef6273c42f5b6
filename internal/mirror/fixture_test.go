package mirror_test

import (
	"context"
	"encoding/base64"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/shiftctl/shiftctl/internal/engine"
	"github.com/shiftctl/shiftctl/internal/mirror"
	"github.com/shiftctl/shiftctl/internal/mirror/mirrortest"
)

const sourcePassword, targetPassword = "source-secret", "target-secret"

// world is two registries with logins, and an account without docker logins or a proxy.
type world struct {
	t              *testing.T
	source, target *mirrortest.Registry
	access         mirror.Access
	redactor       engine.Redactor
	retries        int
}

func newWorld(t *testing.T) *world {
	home := t.TempDir()
	for _, name := range []string{"HOME", "DOCKER_CONFIG", "XDG_CONFIG_HOME", "XDG_RUNTIME_DIR", "REGISTRY_AUTH_FILE"} {
		t.Setenv(name, home)
	}
	for _, name := range []string{"HTTPS_PROXY", "HTTP_PROXY", "NO_PROXY"} {
		t.Setenv(name, "")
		t.Setenv(strings.ToLower(name), "")
	}
	w := &world{
		t:      t,
		source: mirrortest.Start(t, mirrortest.Config{Password: sourcePassword, Tokens: true}),
		target: mirrortest.Start(t, mirrortest.Config{Password: targetPassword}),
	}
	w.access = mirror.Access{CAFiles: []string{w.source.CAFile}, AddSecrets: w.redactor.Add, Logins: []mirror.Login{
		{Registry: w.source.Host, User: mirrortest.User, Password: sourcePassword, Setting: "the source's setting"},
		{Registry: w.target.Host, User: mirrortest.User, Password: targetPassword, Setting: "the target's setting"},
	}}
	return w
}

func (w *world) Began(mirror.Job)    {}
func (w *world) Moved(int64)         {}
func (w *world) Retrying(string)     { w.retries++ }
func (w *world) Ended(mirror.Result) {}

func (w *world) must(err error) {
	w.t.Helper()
	if err != nil {
		w.t.Fatal(err)
	}
}

func (w *world) registries() *mirror.Registries {
	registries, err := mirror.NewRegistries(w.access)
	w.must(err)
	return registries
}

func (w *world) dockerLogin(host, password string) {
	auth := base64.StdEncoding.EncodeToString([]byte(mirrortest.User + ":" + password))
	w.must(os.WriteFile(filepath.Join(os.Getenv("DOCKER_CONFIG"), "config.json"),
		fmt.Appendf(nil, `{"auths": {%q: {"auth": %q}}}`, host, auth), 0o600))
}

func (w *world) copy(
	ctx context.Context, from mirror.Source, to mirror.Destination, fromRoot, toRoot string, paths []string,
) []mirror.Result {
	var jobs []mirror.Job
	for _, path := range paths {
		jobs = append(jobs, mirror.Job{Source: fromRoot + path, Target: toRoot + path})
	}
	return (&mirror.Copier{From: from, To: to, Progress: w, Redact: w.redactor.Redact}).Copy(ctx, jobs)
}

func (w *world) direct(paths ...string) []mirror.Result {
	registries := w.registries()
	return w.copy(w.t.Context(), registries, registries, w.source.Host+"/", w.target.Host+"/sub/path/", paths)
}

func (w *world) pack(ctx context.Context, dir string, paths ...string) []mirror.Result {
	var entries []mirror.Entry
	for _, path := range paths {
		entries = append(entries, mirror.Entry{Path: path})
	}
	archive, err := mirror.CreateArchive(dir, entries)
	w.must(err)
	defer archive.Close()
	return w.copy(ctx, w.registries(), archive, w.source.Host+"/", "", paths)
}

func (w *world) unpack(dir string) []mirror.Result {
	archive, err := mirror.OpenArchive(dir)
	w.must(err)
	var paths []string
	for _, entry := range archive.Entries() {
		paths = append(paths, entry.Path)
	}
	return w.copy(w.t.Context(), archive, w.registries(), "", w.target.Host+"/sub/path/", paths)
}

// expect takes for each result its status, or the start of "reason: error".
func (w *world) expect(results []mirror.Result, want ...string) {
	w.t.Helper()
	if len(results) != len(want) {
		w.t.Fatalf("got %+v, want %q", results, want)
	}
	for i, result := range results {
		got := string(result.Status)
		if result.Status == mirror.Failed {
			got = string(result.Reason) + ": " + result.Error
		}
		if !strings.HasPrefix(got, want[i]) {
			w.t.Fatalf("%s: got %q, want %q", result.Source, got, want[i])
		}
	}
}

// expectMirrored compares every byte and media type of an image in the two registries.
func (w *world) expectMirrored(repository, tag string, image mirrortest.Image) {
	w.t.Helper()
	paths := []string{"/manifests/" + tag}
	for _, child := range image.Children {
		paths = append(paths, "/manifests/"+child)
	}
	for _, blob := range image.Blobs {
		paths = append(paths, "/blobs/"+blob)
	}
	for _, path := range paths {
		if want := w.source.Get(repository + path); want == "" || w.target.Get("sub/path/"+repository+path) != want {
			w.t.Errorf("%s%s differs in the mirror", repository, path)
		}
	}
}
