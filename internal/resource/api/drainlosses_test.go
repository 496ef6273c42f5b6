package api_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/shiftctl/shiftctl/internal/engine"
	"github.com/shiftctl/shiftctl/internal/resource/api"
	"github.com/shiftctl/shiftctl/internal/resource/resourcetest"
)

func TestADrainRefusesWhatItWouldDestroy(t *testing.T) {
	const owned, scratch = `"ownerReferences": [{"kind": "ReplicaSet", "name": "r"}]`, `{"name": "cache", "emptyDir": {}}`
	const registry, claim = `"namespace": "default", "labels": {"docker-registry": "default"}, ` + owned,
		`{"name": "registry-storage", "persistentVolumeClaim": {"claimName": "images"}}`
	both := api.DrainLosses{Force: true, DeleteLocalData: true}
	for name, test := range map[string]struct {
		metadata, volume string
		cordon           api.Cordon
		want             string
	}{
		"an application": {`"namespace": "shop", ` + owned, "", api.Cordon{}, ""},
		"no controller": {
			`"namespace": "shop"`, "", api.Cordon{Allowed: api.DrainLosses{DeleteLocalData: true}},
			"[shop/p] Move or delete them first, or allow it with --force",
		},
		"an emptyDir": {
			`"namespace": "shop", ` + owned, scratch, api.Cordon{Allowed: api.DrainLosses{Force: true}}, "[shop/p: cache]",
		},
		"an emptyDir in default":      {`"namespace": "default", ` + owned, scratch, api.Cordon{}, "--delete-local-data"},
		"a project that is going":     {`"namespace": "going"`, scratch, api.Cordon{}, ""},
		"both, allowed":               {`"namespace": "shop"`, scratch, api.Cordon{Allowed: both}, ""},
		"the cluster's scratch space": {`"namespace": "openshift-monitoring", ` + owned, scratch, api.Cordon{}, ""},
		"Prometheus's samples": {
			`"namespace": "openshift-monitoring", ` + owned, `{"name": "prometheus-k8s-db", "emptyDir": {}}`, api.Cordon{}, "prometheus-k8s-db",
		},
		"a registry in its pod":            {registry, `{"name": "registry-storage", "emptyDir": {}}`, api.Cordon{}, "--delete-local-data"},
		"a registry on a node that stays":  {registry, claim, api.Cordon{}, ""},
		"a registry that has been drained": {`"namespace": "shop", ` + owned, "", api.Cordon{ForGood: true}, "only copy of its images"},
		"a registry on a node that leaves": {
			registry, claim, api.Cordon{Allowed: both, ForGood: true}, "only copy of its images is in /images on n1",
		},
	} {
		apiClient, s := resourcetest.NewAPI(t)
		s.Objects["/api/v1/nodes/n1"] = resourcetest.Parse(`{"metadata": {"name": "n1"}}`)
		s.Objects["/api/v1/namespaces/going"] = resourcetest.Parse(`{"metadata": {"deletionTimestamp": "2020-01-01T00:00:00Z"}}`)
		s.Objects["/api/v1/pods/p"] = resourcetest.Parse(`{"metadata": {"name": "p", ` + test.metadata +
			`}, "spec": {"nodeName": "n1", "volumes": [` + test.volume + `]}}`)
		s.Objects["/api/v1/namespaces/default/persistentvolumeclaims/images"] = resourcetest.Parse(`{"spec": {"volumeName": "v"}}`)
		s.Objects["/apis/apps.openshift.io/v1/namespaces/default/deploymentconfigs/docker-registry"] = resourcetest.Parse(
			`{"spec": {"template": {"spec": {"volumes": [` + claim + `]}}}}`)
		s.Objects["/api/v1/persistentvolumes/v"] = resourcetest.Parse(`{"spec": {"hostPath": {"path": "/images"}}}`)
		test.cordon.API, test.cordon.Node = apiClient, "n1"
		got := ""
		if _, err := test.cordon.Observe(t.Context()); err != nil {
			problem := engine.Problems(err)[0]
			got = fmt.Sprintln(problem.Cause, problem.Details, problem.Fix)
		}
		if !strings.Contains(got, test.want) || (got == "") != (test.want == "") {
			t.Errorf("%s: got %q, want %q", name, got, test.want)
		}
	}
}
