package phases

import (
	"slices"
	"testing"

	"github.com/shiftctl/shiftctl/internal/cluster/clustertest"
	"github.com/shiftctl/shiftctl/internal/engine"
)

// Each pair is from the source of the second's program, which does not become ready without the first.
func TestNoPodIsAwaitedBeforeWhatItsReadinessNeeds(t *testing.T) {
	plan, err := Install(clustertest.Inventory(t,
		"openshift_enable_service_catalog=true", "openshift_metrics_install_metrics=true", "openshift_metrics_cassandra_replicas=3", "openshift_metrics_cassandra_storage_type=emptydir",
	), Options{})
	if err != nil {
		t.Fatal(err)
	}
	stepOf, needs := map[string]stage{}, map[stage][]engine.Need{}
	r := plan.newRun(plan.selection, RunOptions{})
	for _, phase := range []engine.Phase{r.serviceCatalog(), r.metrics()} {
		for _, step := range phase.Steps {
			resources, err := step.Want(t.Context())
			if err != nil {
				t.Fatal(err)
			}
			needs[stage{phase.Name, step.Name}] = step.Needs
			for _, wanted := range resources {
				stepOf[wanted.ID()] = stage{phase.Name, step.Name}
			}
		}
	}
	const metrics = "ReplicationController openshift-infra/"
	for _, chain := range [][]string{
		{"DaemonSet kube-service-catalog/apiserver", "APIService v1beta1.servicecatalog.k8s.io", "DaemonSet kube-service-catalog/controller-manager"},
		{metrics + "hawkular-cassandra-1", metrics + "hawkular-cassandra-2", metrics + "hawkular-cassandra-3", metrics + "hawkular-metrics", metrics + "heapster"},
	} {
		for i, later := range chain[1:] {
			if !slices.Contains(needs[stepOf[later]], r.done(stepOf[chain[i]])) {
				t.Errorf("%s, in %v, does not wait for %s, in %v", later, stepOf[later], chain[i], stepOf[chain[i]])
			}
		}
	}
}
