package e2e

import (
	"strings"
	"testing"

	"github.com/shiftctl/shiftctl/internal/lab/site"
)

// TestImitatedAtomicHost has an Atomic master, an Atomic node, and an ordinary node that a scaleup adds.
func TestImitatedAtomicHost(t *testing.T) {
	newBastion(t, imitatedHosts).steps(t, []step{
		{"what an Atomic Host cannot have is refused", (*bastion).atomicRefusals},
		{"the node is a system container, and no RPM is installed", (*bastion).atomicInstall},
		{"the kubelet has the registry's login from its first start", (*bastion).atomicPull},
		{"without the mount it has not, and an install puts that back", (*bastion).atomicLostMount},
		{"containerized=true leaves an ordinary host ordinary", (*bastion).ordinaryNodeJoins},
	})
}

func (b *bastion) atomicRefusals(t *testing.T) {
	for _, host := range []string{"master1", "node1"} {
		if err := b.MakeAtomic(t.Context(), host); err != nil {
			t.Fatal(err)
		}
	}
	b.arrange(t, roles{"masters": "master1", "etcd": "master1", "nodes": "node1"}, "containerized=true")
	b.install(t, 2, "-e", "os_firewall_use_firewalld=true").wantFailureWith(t, "Atomic Host", "does not support firewalld")
}

func (b *bastion) atomicInstall(t *testing.T) {
	const packages = `rpm -qa | sort | md5sum; ls /etc/yum.repos.d`
	before := b.onAll(t, packages)
	if got := b.install(t, 0).statuses(); got != allComplete {
		t.Errorf("statuses: %s", got)
	}
	b.wantNodes(t, "master1", "master1 node1")
	if after := b.onAll(t, packages); after != before {
		t.Errorf("packages or repositories have changed:\n%s\n%s", before, after)
	}
	b.wantOn(t, "node1", `ls /var/lib/containers/atomic /usr/local/bin | xargs; grep -A 1 volume-plugin-dir /etc/origin/node/node-config.yaml | xargs`,
		"/usr/local/bin: kubectl oc openshift /var/lib/containers/atomic: origin-node origin-node.0\nvolume-plugin-dir: - /etc/origin/kubelet-plugins/volume/exec")
	b.wantOn(t, "master1", `grep -c /usr/libexec /etc/origin/node/pods/controller.yaml; grep -c flex-volume-plugin-dir /etc/origin/master/master-config.yaml`, "0\n1")
	b.install(t, 0).wantNoChange(t)
}

// runOnNode1 makes a pod whose image the install has not pulled, so that the kubelet must.
func (b *bastion) runOnNode1(t *testing.T, component string) {
	t.Helper()
	b.on(t, "master1", `oc run `+component+` --restart=Never --overrides='{"spec": {"nodeName": "node1.lab.example"}}' --image=`+site.Registry+`/openshift/origin-`+component+`:v3.11`)
}

func (b *bastion) atomicPull(t *testing.T) {
	b.runOnNode1(t, "placeholder")
	b.until(t, `[ "$(oc get pod placeholder -o jsonpath={.status.phase})" = Running ]`)
	b.wantOn(t, "node1", `journalctl -u origin-node | grep -c "imitation of the kubelet"`, "1")
}

func (b *bastion) atomicLostMount(t *testing.T) {
	b.on(t, "node1", `atomic containers update --set=ADDTL_MOUNTS= origin-node`)
	b.runOnNode1(t, "console")
	b.until(t, `oc get pod console -o yaml | grep 'no basic auth credentials'`)
	if o := b.install(t, 0, "--yes"); o.Changes != 1 || !strings.Contains(o.progress, "update the system container origin-node") {
		t.Errorf("%d changes:\n%s", o.Changes, o.progress)
	}
	b.until(t, `[ "$(oc get pod console -o jsonpath={.status.phase})" = Running ]`)
}

func (b *bastion) ordinaryNodeJoins(t *testing.T) {
	b.arrange(t, roles{"masters": "master1", "etcd": "master1", "nodes": "node1", "new_nodes": "node2"}, "containerized=true")
	b.run(t, 0, "scaleup")
	b.wantNodes(t, "master1", "master1 node1 node2")
	b.wantOn(t, "node2", `rpm -q --qf '%{NAME}\n' origin-node; grep ^ExecStart /etc/systemd/system/origin-node.service; [ ! -e /var/lib/containers/atomic ]`,
		"origin-node\nExecStart=/usr/local/bin/openshift-node")
}
