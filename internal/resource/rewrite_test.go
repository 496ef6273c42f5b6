package resource_test

import (
	"bytes"
	"context"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"testing"

	"github.com/shiftctl/shiftctl/internal/kube"
	"github.com/shiftctl/shiftctl/internal/merge"
	"github.com/shiftctl/shiftctl/internal/resource"
	"github.com/shiftctl/shiftctl/internal/resource/api"
	"github.com/shiftctl/shiftctl/internal/resource/resourcetest"
)

func oldToNew(live []byte) ([]byte, error) {
	return bytes.ReplaceAll(live, []byte("old"), []byte("new")), nil
}

func oldToNewAmong(live []byte, _ [][]byte) ([]byte, error) { return oldToNew(live) }

func TestARewriteKeepsLinksAndModesAndMakesNoRecords(t *testing.T) {
	m := resourcetest.New(t)
	m.Write("dated.pem", "old key", 0o640)
	if err := os.Symlink("dated.pem", m.Path("current.pem")); err != nil {
		t.Fatal(err)
	}
	rewrite := func(name string) resource.Item {
		return resource.Rewrite{Path: m.Path(name), Summary: name, Transform: oldToNew, Restarts: []string{"kubelet"}}
	}
	wantChanges(t, m, items(rewrite("current.pem"), rewrite("absent")), "current.pem")
	wantFile(t, m, "dated.pem", "new key", 0o640)
	if pending, _ := m.Host().RestartPending(t.Context(), "kubelet"); !pending {
		t.Error("no restart is owed")
	}
	if _, err := os.Readlink(m.Path("current.pem")); err != nil {
		t.Error(err)
	}
	if _, err := os.Stat(filepath.Join(m.Host().StateDir, "baseline")); err == nil {
		t.Error("the host now looks as if shiftctl had installed it")
	}

	managed := resource.File{Path: m.Path("config"), Mode: 0o600, Content: []byte("old\n"), Format: merge.Text}
	wantChanges(t, m, items(managed), "create config")
	wantChanges(t, m, items(rewrite("config")), "config")
	managed.Content = []byte("new\n")
	wantChanges(t, m, items(managed))
}

func TestARewriteIsMadeAgainWhenAControllerComesFirst(t *testing.T) {
	apiClient, s := resourcetest.NewAPI(t)
	ref := kube.Ref{Kind: "Route", Namespace: "n", Name: "r"}
	s.Objects[ref.Path()] = resourcetest.Parse(`{"metadata": {"annotations": {}}, "spec": {"ca": "the old"}}`)
	conflicts := 2
	s.Config.Handler = http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Method == http.MethodPatch && conflicts > 0 {
			conflicts--
			w.Header().Set("Content-Type", "application/json")
			w.WriteHeader(http.StatusConflict)
			fmt.Fprint(w, `{"kind": "Status", "apiVersion": "v1", "status": "Failure", "reason": "Conflict", "code": 409}`)
			return
		}
		s.ServeHTTP(w, r)
	})
	resourcetest.WantChanges(t, api.RewriteObject{API: apiClient, Of: ref, Summary: "route", Transform: oldToNewAmong}, "route")
}

func TestARewrittenObjectIsNotTakenForAHandEdit(t *testing.T) {
	apiClient, s := resourcetest.NewAPI(t)
	made := func(value string) api.Secret {
		return api.Secret{API: apiClient, Namespace: "n", Name: "s", Made: func(context.Context, api.Data) (api.Data, error) {
			return api.Data{"tls.crt": []byte(value)}, nil
		}}
	}
	resourcetest.WantChanges(t, made("old"), "create Secret n/s")
	resourcetest.WantChanges(t, api.RewriteObject{
		API: apiClient, Of: made("").Ref(), Summary: "secret", Transform: oldToNewAmong, Mounted: true,
	}, "secret")
	resourcetest.WantChanges(t, made("new"))
	resourcetest.WantChanges(t, made("third"), "update tls.crt in Secret n/s")
	resourcetest.WantChanges(t, api.NoAnnotation{API: apiClient, On: made("").Ref(), Key: api.PodsBehindAnnotation},
		"remove shiftctl.io/pods-behind from Secret n/s")

	route := func(ca string) api.Object {
		return api.Object{
			API:  apiClient,
			Want: resourcetest.Parse(`{"kind": "Route", "metadata": {"namespace": "n", "name": "old"}, "spec": {"tls": {"ca": "the ` + ca + `"}}}`),
		}
	}
	ref := kube.RefOf(route("").Want)
	resourcetest.WantChanges(t, route("old"), "create Route n/old")
	resourcetest.WantChanges(t, api.RewriteObject{API: apiClient, Of: ref, Summary: "route", Transform: oldToNewAmong}, "route")
	if got := fmt.Sprint(s.Objects[ref.Path()]["spec"]); got != "map[tls:map[ca:the new]]" {
		t.Errorf("the route has %s", got)
	}
	resourcetest.WantChanges(t, route("new"))
}
