package api_test

import (
	"testing"

	"github.com/shiftctl/shiftctl/internal/engine"
	"github.com/shiftctl/shiftctl/internal/kube"
	"github.com/shiftctl/shiftctl/internal/resource/api"
	"github.com/shiftctl/shiftctl/internal/resource/resourcetest"
	"github.com/shiftctl/shiftctl/internal/step"
)

func TestAnAdoptedJobRunsAgainOnlyWhenItsTemplateChanges(t *testing.T) {
	type tree = map[string]any
	client, store := resourcetest.NewAPI(t)
	ref := kube.Ref{Kind: "Job", Namespace: "p", Name: "schema"}
	store.Objects[ref.Path()] = tree{"metadata": tree{"name": "schema", "namespace": "p"}}
	job := func(sum string) engine.Resource {
		return api.OfAddOn("metrics", api.NoStaleJob{API: client, Want: tree{
			"apiVersion": "batch/v1", "kind": "Job", "metadata": tree{"name": "schema", "namespace": "p"},
			"spec": tree{"template": tree{"metadata": tree{"annotations": tree{"shiftctl.io/template-sum": sum}}}},
		}})
	}
	// The second adoption must not hide a change of the inventory.
	for _, sum := range []string{"first", "second"} {
		if err := step.Ensure(t.Context(), api.Adopted(job(sum))); err != nil {
			t.Fatal(err)
		}
	}
	for sum, stale := range map[string]bool{"first": false, "second": true} {
		if change, err := job(sum).Observe(t.Context()); err != nil || (change != nil) != stale {
			t.Errorf("with the %s template: %v, %v", sum, change, err)
		}
	}
	var live kube.Workload
	if err := client.Get(t.Context(), ref, &live); err != nil || live.Metadata.Labels[api.AddOnLabel] != "metrics" {
		t.Errorf("uninstall would not find it by the labels %v: %v", live.Metadata.Labels, err)
	}
}
