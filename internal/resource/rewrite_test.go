package resource_test

import (
	"bytes"
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/shiftctl/shiftctl/internal/kube"
	"github.com/shiftctl/shiftctl/internal/merge"
	"github.com/shiftctl/shiftctl/internal/resource"
	"github.com/shiftctl/shiftctl/internal/resource/resourcetest"
)

func oldToNew(live []byte) ([]byte, error) {
	return bytes.ReplaceAll(live, []byte("old"), []byte("new")), nil
}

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
	if owed, _ := m.Host().RestartOwed(t.Context(), "kubelet"); !owed {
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

func TestARewrittenObjectIsNotTakenForAHandEdit(t *testing.T) {
	api, s := resourcetest.NewAPI(t)
	made := func(value string) resource.Secret {
		return resource.Secret{API: api, Namespace: "n", Name: "s", Made: func(context.Context, resource.Data) (resource.Data, error) {
			return resource.Data{"tls.crt": []byte(value)}, nil
		}}
	}
	wantAPIChanges(t, made("old"), "create Secret n/s")
	wantAPIChanges(t, resource.RewriteObject{API: api, Of: made("").Ref(), Summary: "secret", Transform: oldToNew, Mounted: true}, "secret")
	wantAPIChanges(t, made("new"))
	wantAPIChanges(t, made("third"), "update tls.crt in Secret n/s")
	wantAPIChanges(t, resource.NoAnnotation{API: api, On: made("").Ref(), Key: resource.PodsBehindAnnotation}, "remove shiftctl.io/pods-behind from Secret n/s")

	route := func(ca string) resource.Object {
		return resource.Object{API: api, Want: parse(`{"kind": "Route", "metadata": {"namespace": "n", "name": "old"}, "spec": {"tls": {"ca": "the ` + ca + `"}}}`)}
	}
	ref := kube.RefOf(route("").Want)
	wantAPIChanges(t, route("old"), "create Route n/old")
	wantAPIChanges(t, resource.RewriteObject{API: api, Of: ref, Summary: "route", Transform: oldToNew}, "route")
	if got := fmt.Sprint(s.Objects[ref.Path()]["spec"]); got != "map[tls:map[ca:the new]]" {
		t.Errorf("the route has %s", got)
	}
	wantAPIChanges(t, route("new"))
}

func TestPodsAreReplacedOnlyAsTheirSuccessorsBecomeReady(t *testing.T) {
	api, s := resourcetest.NewAPI(t)
	put := func(name, owner, node, ready string) {
		if owner != "" {
			owner = `{"kind": "ReplicationController", "name": "` + owner + `"}`
		}
		s.Objects["/api/v1/namespaces/n/pods/"+name] = parse(fmt.Sprintf(`{"metadata": {"name": %[1]q, "uid": %[1]q, "ownerReferences": [%s]},
			"spec": {"nodeName": %q}, "status": {"phase": "Running", "conditions": [{"type": "Ready", "status": %q}]}}`, name, owner, node, ready))
	}
	// An earlier run has left the router with one pod that serves.
	put("a", "router", "n1", "True")
	put("b", "router", "n2", "False")
	put("c", "store", "n1", "True")
	put("loner", "", "n1", "True")
	r, err := api.Replace(t.Context(), "n", func(kube.Pod) bool { return true })
	if err != nil {
		t.Fatal(err)
	}
	wantWaiting := func(phrase string) {
		t.Helper()
		if err := r.Finished(t.Context()); err == nil || !strings.Contains(err.Error(), phrase) {
			t.Fatalf("got %v, want %q", err, phrase)
		}
	}
	wantAPIChanges(t, r, "replace the pod b in n")
	put("b2", "router", "n2", "False")
	wantWaiting("pod b2 runs and is not Ready")
	wantAPIChanges(t, r)
	put("b2", "router", "n2", "True")
	put("unplaced", "router", "", "False")
	wantWaiting("2 pods in n are still to be replaced")
	wantAPIChanges(t, r, "replace the pod a in n")
	wantWaiting("router has no successor for a pod")
	wantAPIChanges(t, r)
	put("a2", "router", "n1", "True")
	wantWaiting("still to be replaced")
	wantAPIChanges(t, r, "replace the pod c in n")
	put("c2", "store", "n1", "False")
	wantWaiting("pod c2 runs and is not Ready")
	put("c2", "store", "n1", "True")
	if err := r.Finished(t.Context()); err != nil || s.Objects["/api/v1/namespaces/n/pods/loner"] == nil {
		t.Errorf("got %v, or the pod without an owner is gone", err)
	}
}
