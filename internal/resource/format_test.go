package resource_test

import (
	"errors"
	"fmt"
	"os"
	"testing"

	"github.com/shiftctl/shiftctl/internal/merge"
	"github.com/shiftctl/shiftctl/internal/resource"
	"github.com/shiftctl/shiftctl/internal/resource/api"
	"github.com/shiftctl/shiftctl/internal/resource/resourcetest"
)

// format1 is never to be regenerated: it stands for what clusters hold already. Each baseline in it
// differs from its file or object by a hand edit, which only a baseline that was understood can tell.
const format1 = "testdata/format-1"

func TestAHostsStateOfFormat1StaysReadable(t *testing.T) {
	m := resourcetest.New(t)
	if err := errors.Join(
		os.CopyFS(m.Path("etc"), os.DirFS(format1+"/etc")),
		os.CopyFS(m.Path("state/restart"), os.DirFS(format1+"/state/restart")),
		// A baseline lies under its file's whole path, which here begins with the machine's directory.
		os.CopyFS(m.Path("state/baseline"+m.Root), os.DirFS(format1+"/state/baseline")),
	); err != nil {
		t.Fatal(err)
	}
	wantChanges(t, m, items(resource.Refresh{Name: "api", Summary: "the restart that is owed", Script: "true"}), "the restart that is owed")

	want := "servingInfo:\n  maxRequestsInFlight: 900\n  requestTimeoutSeconds: 3600\n"
	wantChanges(t, m, items(resource.File{Path: m.Path("etc/config.yaml"), Mode: 0o666, Content: []byte(want), Format: merge.YAML}),
		"update etc/config.yaml")
	if got := m.Read("etc/config.yaml"); got != "servingInfo:\n  maxRequestsInFlight: 900\n  requestTimeoutSeconds: 60\n" {
		t.Error(got)
	}
}

func TestAnObjectsBaselineOfFormat1StaysReadable(t *testing.T) {
	stored, err := os.ReadFile(format1 + "/object.json")
	if err != nil {
		t.Fatal(err)
	}
	apiClient, s := resourcetest.NewAPI(t)
	live := resourcetest.Parse(string(stored))
	s.Objects["/api/v1/namespaces/openshift-node/configmaps/settings"] = live
	resourcetest.WantChanges(t, api.Object{API: apiClient, Want: resourcetest.Parse(`{"apiVersion": "v1", "kind": "ConfigMap",
		"metadata": {"namespace": "openshift-node", "name": "settings"}, "data": {"edited": "as applied", "followed": "new"}}`)},
		"update ConfigMap openshift-node/settings")
	if got := fmt.Sprint(live["data"]); got != "map[edited:by hand followed:new]" {
		t.Error(got)
	}
}
