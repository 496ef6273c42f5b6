package api_test

import (
	"strings"
	"testing"
	"time"

	"github.com/shiftctl/shiftctl/internal/engine"
	"github.com/shiftctl/shiftctl/internal/resource/api"
	"github.com/shiftctl/shiftctl/internal/resource/resourcetest"
)

func TestOnlyABorrowedNodeIsUncordoned(t *testing.T) {
	apiClient, store := resourcetest.NewAPI(t)
	for name, byOperator := range map[string]bool{"free": false, "held": true} {
		spec := map[string]any{"unschedulable": byOperator}
		store.Objects["/api/v1/nodes/"+name] = map[string]any{
			"metadata": map[string]any{"name": name, "annotations": map[string]any{}}, "spec": spec,
		}
		cordon := api.Cordon{API: apiClient, Node: name}
		if _, err := resourcetest.Converge(t, api.Cordoned{Cordon: cordon, By: "upgrade"}); err != nil || spec["unschedulable"] != true {
			t.Errorf("%s: %v, %v", name, spec, err)
		}
		if _, err := resourcetest.Converge(t, api.Uncordoned{Cordon: cordon}); err != nil || (spec["unschedulable"] == true) != byOperator {
			t.Errorf("%s, given back: %v, %v", name, spec, err)
		}
	}
}

func TestADrainSparesTheLastReadyPodAndNamesABudget(t *testing.T) {
	type tree = map[string]any
	const project = "/api/v1/namespaces/shop/pods/"
	apiClient, store := resourcetest.NewAPI(t)
	pod := func(name, owner, node, ready string) {
		object := tree{
			"metadata": tree{
				"name": name, "namespace": "shop", "uid": name, "labels": tree{"app": owner},
				"ownerReferences": []any{tree{"kind": "ReplicaSet", "name": owner}},
			},
			"spec": tree{"nodeName": node}, "status": tree{"conditions": []any{tree{"type": "Ready", "status": ready}}},
		}
		store.Objects[project+name], store.Objects["/api/v1/pods/"+name] = object, object
	}
	evicted := func(name string) bool { return store.Objects[project+name+"/eviction/"+name] != nil }
	pod("single", "db", "n1", "True")
	pod("last", "web", "n1", "True")
	pod("starting", "web", "n2", "False")
	drains, node := api.Drains{Timeout: time.Hour}, api.Cordon{API: apiClient, Node: "n1"}
	if err := drains.Drained(t.Context(), node); err == nil || !evicted("single") || evicted("last") {
		t.Errorf("%v; evicted: the only pod %t, the last that is ready %t", err, evicted("single"), evicted("last"))
	}
	// Its replacement has not been made yet.
	delete(store.Objects, project+"starting")
	if _ = drains.Drained(t.Context(), node); evicted("last") {
		t.Error("the last pod was taken for an only one")
	}
	pod("starting", "web", "n2", "True")
	if _ = drains.Drained(t.Context(), node); !evicted("last") {
		t.Error("the pod is spared though another is ready")
	}

	for _, app := range []string{"web", "other"} {
		store.Objects["/apis/policy/v1beta1/poddisruptionbudgets/"+app] = tree{
			"metadata": tree{"namespace": "shop", "name": app},
			"spec":     tree{"selector": tree{"matchExpressions": []any{tree{"key": "app", "operator": "In", "values": []any{app}}}}},
		}
	}
	store.Refusals = map[string]int{project + "last/eviction": 429}
	if cause := engine.Problems(drains.Drained(t.Context(), node))[0].Cause; !strings.HasSuffix(cause,
		"blocked by the PodDisruptionBudget shop/web") {
		t.Error(cause)
	}
}
