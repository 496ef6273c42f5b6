package e2e

import (
	"strings"
	"testing"
)

// smallLogging turns logging on, with placeholder images and parts that fit the lab's hosts. Its arguments lack the prefix.
func smallLogging(parts []string, more ...string) []string {
	variables := append([]string{
		"install_logging=true", "elasticsearch_proxy_image=" + placeholderImage + ":v3.11", "kibana_proxy_image=" + placeholderImage + ":v3.11",
		"es_nodeselector={'node-role.kubernetes.io/infra': 'true'}",
	}, more...)
	for _, part := range parts {
		variables = append(variables, part+"_memory_limit=64Mi", part+"_cpu_request=0.01")
	}
	for i := range variables {
		variables[i] = "openshift_logging_" + variables[i]
	}
	return variables
}

func TestClusterLogging(t *testing.T) {
	variables := smallLogging([]string{"es", "es_ops", "kibana", "kibana_ops", "kibana_proxy", "kibana_ops_proxy", "fluentd"},
		"use_ops=true", "install_eventrouter=true", "es_ops_nodeselector={'node-role.kubernetes.io/infra': 'true'}")
	const running = "elasticsearch:restricted elasticsearch:restricted fluentd-elasticsearch:privileged kibana:restricted kibana:restricted"
	newLoneMaster(t, append(variables, "openshift_loggingops_storage_kind=hostpath")...).steps(t, []step{
		{"it is installed, and a second run changes nothing", func(b *bastion, t *testing.T) {
			b.install(t, 0)
			b.wantAdmitted(t, "openshift-logging", running)
			b.wantOn(t, "master1", "cat /etc/sysctl.d/99-elasticsearch.conf; [ $(sysctl -n vm.max_map_count) -ge 262144 ]",
				"vm.max_map_count=262144")
			b.wantOn(t, "master1", `oc get dc -n default logging-eventrouter -o jsonpath='{.status.readyReplicas}'`, "1")
			b.on(t, "master1",
				`[ "$(oc get oauthclient kibana-proxy -o jsonpath='{.secret}')" = "$(oc extract -n openshift-logging secret/logging-kibana-proxy `+
					`--keys oauth-secret --to - 2>/dev/null)" ]`)
			b.install(t, 0).wantNoChange(t)
		}},
		{"Curator's job is admitted", func(b *bastion, t *testing.T) {
			b.on(t, "master1", `oc create job -n openshift-logging now --from cronjob/logging-curator`)
			b.until(t, `[ "$(oc get job -n openshift-logging now -o jsonpath='{.status.succeeded}')" = 1 ]`)
		}},
		{"a member restarts, unless that is left to the operator", func(b *bastion, t *testing.T) {
			change := []string{"--phase", "logging", "--yes", "-e", "openshift_logging_es_number_of_replicas=1"}
			if run := b.install(t, 0, append(change, "-e", "logging_elasticsearch_rollout_override=true")...); strings.Contains(run.progress,
				"deploy DeploymentConfig") {
				t.Errorf("a member was restarted:\n%s", run.progress)
			}
			b.install(t, 0, change...)
			b.wantOn(t, "master1", `oc get dc -n openshift-logging -l logging-infra=elasticsearch -o jsonpath='{.items[*].status.latestVersion}'`,
				"2 1")
		}},
		{"a crashing image is named, and is corrected", func(b *bastion, t *testing.T) {
			b.failsWith(t, "keeps exiting", "--phase", "logging", "-e", "openshift_logging_elasticsearch_image="+placeholderImage+":crashing")
			b.install(t, 0, "--phase", "logging", "--yes")
		}},
		{"a CronJob that no node could run is named", func(b *bastion, t *testing.T) {
			b.failsWith(t, "CronJob openshift-logging/logging-curator has the node selector kubernetes.io/hostname=absent, which matches no node",
				"--phase", "logging", "-e", "openshift_logging_curator_nodeselector=kubernetes.io/hostname=absent")
		}},
		{"what the inventory drops is told of, and an uninstall finds it", func(b *bastion, t *testing.T) {
			b.install(t, 0, "--check", "-e", "openshift_logging_use_ops=false").wantSaid(t,
				"logging-kibana-ops of logging is no longer in the inventory")
			b.run(t, 0, "uninstall", "--phase", "logging", "--yes", "-e", "openshift_logging_use_ops=false")
			b.until(t, `[ -z "$(oc get dc,ds,cronjobs,rc -n openshift-logging -o name)" ]`)
			b.on(t, "master1", `oc get -n openshift-logging pvc/logging-es-ops-0 secret/logging-signer`)
		}},
	})
}
