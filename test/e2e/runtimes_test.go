package e2e

import (
	"strings"
	"testing"

	"github.com/shiftctl/shiftctl/internal/lab/artifact"
	"github.com/shiftctl/shiftctl/internal/lab/site"
)

// mixedGroups keeps docker's garbage collection off the master, which has no docker.
const mixedGroups = `openshift_crio_docker_gc_node_selector={'node-role.kubernetes.io/compute': 'true'}
openshift_node_groups=[` +
	`{'name': 'node-config-master-crio', 'labels': ['node-role.kubernetes.io/master=true'], ` +
	`'edits': '{{ openshift_node_group_edits_crio }}'}, ` +
	`{'name': 'node-config-infra', 'labels': ['node-role.kubernetes.io/infra=true']}, ` +
	`{'name': 'node-config-compute-crio', 'labels': ['node-role.kubernetes.io/compute=true'], ` +
	`'edits': '{{ openshift_node_group_edits_crio }}'}]
`

// TestClusterOfMixedRuntimes is the cluster of bug 1647516, with every image behind a login as in bug 1500642.
func TestClusterOfMixedRuntimes(t *testing.T) {
	b := newDefaultBastion(t, artifact.CRIO)
	b.write(t, "hosts", strings.NewReplacer(
		"node-config-master-infra", "node-config-master-crio openshift_use_crio=true openshift_use_crio_only=true",
		"192.0.2.21 openshift_node_group_name=node-config-compute", "192.0.2.21 openshift_node_group_name=node-config-infra",
		"192.0.2.22 openshift_node_group_name=node-config-compute",
		"192.0.2.22 openshift_node_group_name=node-config-compute-crio openshift_use_crio=true",
	).Replace(b.Inventory())+"openshift_crio_enable_docker_gc=true\n"+
		mixedGroups)
	b.steps(t, []step{
		{"every phase that is on completes", (*bastion).defaultInstall},
		{"each node reports its own runtime", func(b *bastion, t *testing.T) {
			b.wantOn(t, "master1", `oc get nodes -o jsonpath='{.items[*].status.nodeInfo.containerRuntimeVersion}' | sed 's,://[^ ]*,,g'`,
				"cri-o docker cri-o")
		}},
		{"docker's garbage collection measures the node that has both", func(b *bastion, t *testing.T) {
			b.until(t, "oc logs -n default daemonset/dockergc | grep 'usage is under high threshold'")
		}},
		{"a pod in the host's network has the host's address", func(b *bastion, t *testing.T) {
			b.wantOn(t, "master1",
				`oc get pods -n openshift-sdn -l app=sdn -o jsonpath='{range .items[*]}{.status.podIP}={.status.hostIP}{"\n"}{end}' | grep `+
					`-cE '^(.+)=\1$'`, "3")
		}},
		{"each kubelet pulls with the inventory's login", func(b *bastion, t *testing.T) {
			b.wantOn(t, "node1", "curl --silent --output /dev/null --write-out %{http_code} https://"+site.Registry+"/v2/lab/pages/manifests/latest",
				"401")
			b.serve(t, "one", "node1")
			b.serve(t, "two", "node2")
			b.wantTalk(t, "one", "two")
		}},
		{"a second run changes and restarts nothing", (*bastion).quietInstall},
		{"the master's helper scripts work", func(b *bastion, t *testing.T) {
			b.wantOn(t, "master1", `. /etc/profile.d/etcdctl.sh; etcdctl2 cluster-health | tail -n 1`, "cluster is healthy")
			b.on(t, "master1", `master-logs etcd etcd 2>&1 | grep 'ready to serve client requests'`)
		}},
		{"all of it survives a reboot of every host", (*bastion).rebootAll},
	})
}
