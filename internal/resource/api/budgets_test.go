package api_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/shiftctl/shiftctl/internal/kube"
	"github.com/shiftctl/shiftctl/internal/resource/api"
	"github.com/shiftctl/shiftctl/internal/resource/resourcetest"
)

func TestOnlyThePodsBeyondABudgetAreMoved(t *testing.T) {
	type tree = map[string]any
	for name, c := range map[string]struct {
		here, allowed, desired, replicas int
		cordons, evicts                  bool
		why                              string
	}{
		"within it":       {here: 1, allowed: 1, desired: 2},
		"one too many":    {here: 2, allowed: 1, desired: 2, cordons: true, evicts: true, why: "more pods than"},
		"not yet healthy": {here: 1, allowed: 0, desired: 2, why: "more pods than"},
		"being replaced":  {here: 1, allowed: 0, desired: 3, replicas: 4, why: "more pods than"},
		"never":           {here: 1, allowed: 0, desired: 3, replicas: 3, why: "a/web, which allows no disruption"},
	} {
		t.Run(name, func(t *testing.T) {
			apiClient, store := resourcetest.NewAPI(t)
			store.Objects[kube.Ref{Kind: "Node", Name: "n1"}.Path()] = tree{"spec": tree{}}
			store.Objects[kube.Ref{Kind: "PodDisruptionBudget"}.Path()+"/web"] = tree{
				"metadata": tree{"namespace": "a", "name": "web"}, "spec": tree{"selector": tree{"matchLabels": tree{"app": "web"}}},
				"status": tree{"disruptionsAllowed": c.allowed, "desiredHealthy": c.desired, "expectedPods": 3},
			}
			store.Objects[kube.Ref{Kind: "ReplicaSet", Namespace: "a", Name: "web"}.Path()] = tree{"spec": tree{"replicas": c.replicas}}
			for i := range c.here {
				store.Objects[fmt.Sprint("/api/v1/pods/web", i)] = tree{
					"metadata": tree{
						"namespace": "a", "name": fmt.Sprint("web", i), "labels": tree{"app": "web"},
						"ownerReferences": []any{tree{"kind": "ReplicaSet", "name": "web"}},
					},
					"spec": tree{"nodeName": "n1"}, "status": tree{"conditions": []any{tree{"type": "Ready", "status": "True"}}},
				}
			}
			node := api.WithinBudgets{Cordon: api.Cordon{API: apiClient, Node: "n1"}}
			changes, _ := resourcetest.Converge(t, node)
			why := node.Check(t.Context())
			evicted := store.Objects["/api/v1/namespaces/a/pods/web0/eviction/web0"] != nil
			if len(changes) > 0 != c.cordons || evicted != c.evicts || (why == nil) != (c.why == "") || !strings.Contains(fmt.Sprint(why), c.why) {
				t.Errorf("changes %q, evicted %t: %v", changes, evicted, why)
			}
			if _, err := (api.Cordon{API: apiClient, Node: "n1"}).Observe(t.Context()); (err != nil) != (name == "never") {
				t.Errorf("a drain: %v", err)
			}
		})
	}
}

func TestANodeThatAnUpgradeLeftCordonedCanBeRemoved(t *testing.T) {
	type tree = map[string]any
	apiClient, store := resourcetest.NewAPI(t)
	store.Objects[kube.Ref{Kind: "Node", Name: "n1"}.Path()] = tree{
		"spec": tree{"unschedulable": true}, "metadata": tree{"annotations": tree{api.CordonAnnotation: "upgrade"}},
	}
	for _, leaves := range []bool{true, false} {
		_, err := api.Cordoned{Cordon: api.Cordon{API: apiClient, Node: "n1", ForGood: leaves}, For: "other work"}.Observe(t.Context())
		if (err == nil) != leaves {
			t.Errorf("leaving for good (%t): %v", leaves, err)
		}
	}
}
