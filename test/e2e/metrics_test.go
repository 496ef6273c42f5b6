package e2e

import (
	"testing"

	"github.com/shiftctl/shiftctl/internal/lab/site"
)

const placeholderImage = site.Registry + "/openshift/origin-placeholder"

func (b *bastion) failsWith(t *testing.T, cause string, args ...string) {
	t.Helper()
	b.install(t, 2, append(args, "--yes")...).wantFailureWith(t, cause)
}

func TestClusterHawkularMetrics(t *testing.T) {
	variables := []string{
		"openshift_metrics_install_metrics=true", "openshift_metrics_server_install=false", "openshift_metrics_storage_kind=hostpath",
		"openshift_metrics_storage_labels={'for': 'metrics'}",
	}
	for _, part := range []string{"cassandra", "hawkular", "heapster"} {
		variables = append(variables, "openshift_metrics_"+part+"_requests_memory=0.05G")
	}
	// The API applies no constraint in openshift-infra.
	const running, password = "hawkular-cassandra-1: hawkular-metrics: heapster:",
		`oc get secret -n openshift-infra hawkular-metrics-account -o jsonpath='{.data.hawkular-metrics\.password}' | grep .`
	newLoneMaster(t, variables...).steps(t, []step{
		{"it is installed, and a second run changes nothing", func(b *bastion, t *testing.T) {
			b.install(t, 0)
			b.wantAdmitted(t, "openshift-infra", running)
			b.wantOn(t, "master1", `oc get pvc -n openshift-infra metrics-cassandra-1 -o jsonpath='{.spec.volumeName}'`, "metrics-volume")
			b.wantOn(t, "master1",
				`oc get pods -n openshift-infra -l type=hawkular-cassandra -o yaml | awk '$1 == "runAsUser:" { user = $2 } $1 == "level:" { level = `+
					`$2 } END { print user "/10000", level }'`,
				b.on(t, "master1",
					`oc get namespace openshift-infra -o jsonpath='{.metadata.annotations.openshift\.io/sa\.scc\.uid-range} `+
						`{.metadata.annotations.openshift\.io/sa\.scc\.mcs}'`))
			b.install(t, 0).wantNoChange(t)
		}},
		{"a crashing image and a missing class are named", func(b *bastion, t *testing.T) {
			b.failsWith(t, "keeps exiting", "--phase", "metrics", "-e", "openshift_metrics_cassandra_image="+placeholderImage+":crashing")
			b.failsWith(t, "there is no storage class gold", "--phase", "metrics", "-e",
				"openshift_metrics_cassandra_replicas=2 openshift_metrics_cassandra_pvc_storage_class_name=gold")
		}},
		{"a change replaces the pods and runs the job again", func(b *bastion, t *testing.T) {
			run := b.install(t, 0, "--phase", "metrics", "--yes", "-e", "openshift_metrics_cassandra_limits_memory=3.5G")
			run.wantSaid(t, "replace the pods of ReplicationController openshift-infra/hawkular-cassandra-1")
			run.wantSaid(t, "to run it again")
			b.wantAdmitted(t, "openshift-infra", running)
		}},
		{"its claim and passwords outlast an uninstall", func(b *bastion, t *testing.T) {
			before := b.on(t, "master1", password)
			b.run(t, 0, "uninstall", "--phase", "metrics", "--yes")
			b.until(t, `[ -z "$(oc get pods,rc,jobs,routes -n openshift-infra -o name)" ]`)
			b.install(t, 0, "--phase", "metrics")
			b.wantOn(t, "master1", password, before)
			b.wantAdmitted(t, "openshift-infra", running)
		}},
	})
}
