package e2e

import (
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/shiftctl/shiftctl/internal/lab"
)

// imitatedHosts take every phase, with imitations in the place of docker and the kubelet.
var imitatedHosts = lab.Options{Light: true, Imitated: true}

func TestImitatedInstall(t *testing.T) {
	newBastion(t, imitatedHosts).steps(t, []step{
		{"bare hosts become a cluster", (*bastion).imitatedInstall},
		{"nothing of a container runtime has started", (*bastion).imitationsStayLight},
		{"a second run changes and restarts nothing", (*bastion).secondInstall},
		{"the master's helper scripts work", (*bastion).helperScripts},
		{"a changed master setting restarts only the API and the controllers", (*bastion).imitatedMasterChange},
	})
}

func (b *bastion) imitatedInstall(t *testing.T) {
	if got := b.install(t, 0).statuses(); got != allComplete {
		t.Fatalf("statuses: %s", got)
	}
	b.wantThreeReadyNodes(t)
}

func (b *bastion) imitationsStayLight(t *testing.T) {
	for _, host := range b.Hosts() {
		b.wantOn(t, host, `pgrep -af '^[^ ]*(containerd|runc|parked/dockerd|hyperkube (kubelet|kube-proxy)|openshift start network)'
			systemctl is-active lab-network.service
			for unit in docker origin-node; do cat /sys/fs/cgroup/systemd/system.slice/$unit.service/cgroup.procs; done |
				while read -r pid; do grep -E '^(CapBnd|NoNewPrivs)' /proc/$pid/status; done | sort -u | xargs`,
			"inactive\nCapBnd: 000000000000042b NoNewPrivs: 1")
	}
	b.on(t, "master1", `! rpm -q etcd && [ ! -e /usr/bin/etcd ]`)
}

func (b *bastion) imitatedMasterChange(t *testing.T) {
	before := strings.Split(b.processes(t), "\n")
	change := []string{"-e", "openshift_master_session_max_seconds=120"}
	if got := b.install(t, 0, append(change, "--yes")...).statuses(); got != allComplete {
		t.Errorf("statuses: %s", got)
	}
	after := strings.Split(b.processes(t), "\n")
	var restarted []string
	for _, line := range before {
		if !slices.Contains(after, line) {
			name, _, _ := strings.Cut(line, "_master-")
			restarted = append(restarted, name)
		}
	}
	if diff := cmp.Diff([]string{"k8s_api", "k8s_controllers"}, slices.Compact(restarted)); diff != "" {
		t.Errorf("what has restarted:\n%s", diff)
	}
	b.install(t, 0, append(change, "--check")...).wantNoChange(t)
}
