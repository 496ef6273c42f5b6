package e2e

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/shiftctl/shiftctl/internal/layout"
)

const (
	etcdctl = ". /etc/profile.d/etcdctl.sh; etcdctl3 "
	// noRuntime is where each command that needs the API must end on light hosts.
	noRuntime      = "docker failed to start"
	phasesWithEtcd = "--phase=prerequisites,registry-auth,ca,node-config,etcd,load-balancer"
)

var ownMembers = roles{"masters": "master1", "etcd": "node1 node2 node3", "lb": "lb"}

// TestRescueWithoutAnAPI has three real members, and a master whose runtime never starts.
func TestRescueWithoutAnAPI(t *testing.T) {
	options := lightHosts
	options.Hosts = []string{"lb", "master1", "node1", "node2", "node3"}
	b := newBastion(t, options)
	const ca = "cat /etc/origin/master/ca.crt /etc/origin/master/master.etcd-ca.crt"
	var saved, oldCA string
	b.steps(t, []step{
		{"a backup changes nothing", func(b *bastion, t *testing.T) {
			b.keepPristine(t)
			b.arrange(t, ownMembers)
			b.install(t, 0, phasesWithEtcd)
			b.placeControlPlane(t, "master1")
			b.on(t, "node1", etcdctl+"put till saved")
			oldCA = b.on(t, "master1", ca)
			before := b.controlPlaneState(t)
			saved, _ = b.backUp(t, "whole.tar.gz")
			b.wantControlPlaneState(t, before)
		}},
		{"members restart one at a time", (*bastion).restartMembers},
		{"bad archives, and commands without consent, change nothing", func(b *bastion, t *testing.T) {
			before := b.controlPlaneState(t)
			b.refusesDamaged(t, saved)
			b.run(t, 2, "restore", b.foreign(t, saved), "--yes").wantSomeFailure(t, "from another cluster")
			b.run(t, 1, "restore", saved).wantFailures(t, 1, "--yes", "replace the etcd data")
			b.run(t, 1, "uninstall").wantFailures(t, 1, "--yes", "the etcd data")
			b.run(t, 2, "uninstall", "--yes", "--limit=node2*").wantFailureWith(t, "shiftctl remove node2.lab.example")
			b.wantControlPlaneState(t, before)
		}},
		{"a restore that is killed and resumed rebuilds the master and two members", func(b *bastion, t *testing.T) {
			b.on(t, "node1", etcdctl+"put till later")
			b.destroy(t, "master1", "node2", "node3")
			b.killAt(t, "changed: put the restored data in place", saved)
			b.run(t, 2, "resume", "--yes").wantFailures(t, 1, "master1", noRuntime)
			b.wantMembers(t, "node3", "node1 node2 node3")
			b.wantOn(t, "node2", etcdctl+"get --print-value-only till", "saved")
			b.wantOn(t, "node1", "ls /var/lib/etcd/replaced-*/snap | grep -x db", "db")
			b.wantOn(t, "master1", ca, oldCA)
		}},
		{"a renewal names the runtime that does not start", func(b *bastion, t *testing.T) {
			b.run(t, 2, "certs renew", "--yes").wantFailures(t, 1, "master1", noRuntime)
		}},
		{"an uninstall clears every host, and an install makes new CAs", func(b *bastion, t *testing.T) {
			b.run(t, 0, "uninstall", "--yes")
			b.wantClear(t, b.Hosts()...)
			b.run(t, 0, "uninstall", "--yes").wantNoChange(t)
			b.install(t, 0, phasesWithEtcd)
			b.wantMembers(t, "node1", "node1 node2 node3")
			b.wantOn(t, "node1", etcdctl+"get till", "")
			for _, cert := range strings.SplitAfter(b.on(t, "master1", ca), "END CERTIFICATE-----")[:2] {
				if strings.Contains(oldCA, cert) {
					t.Error("a CA is the old one")
				}
			}
		}},
	})
}

var factPlaceholder = regexp.MustCompile(`__(?:HOSTNAME|NODE_NAME)_OF_([a-z0-9.]+)__`)

// placeControlPlane leaves a master as one whose servers are down. The phase that writes these files needs a runtime.
func (b *bastion) placeControlPlane(t *testing.T, master string) {
	t.Helper()
	out := t.TempDir()
	if said, err := b.Command(t.Context(), b.shiftctl, "render", "-i", filepath.Join(b.dir, "hosts"), "--out",
		out).CombinedOutput(); err != nil {
		t.Fatalf("%v: %s", err, said)
	}
	for _, path := range []string{layout.MasterConfigPath, layout.APIPodPath, layout.ControllersPodPath} {
		content, err := os.ReadFile(filepath.Join(out, "hosts", master+".lab.example", path))
		if err == nil {
			err = b.Stream(t.Context(), master, "cat > "+path, strings.NewReader(factPlaceholder.ReplaceAllString(string(content), "$1")), nil, nil)
		}
		if err != nil {
			t.Fatal(err)
		}
	}
}

func (b *bastion) restartMembers(t *testing.T) {
	members := strings.Fields(ownMembers["etcd"])
	// The hosts share one monotonic clock.
	times := func(host string) (stopped, started int) {
		said := b.on(t, host, "for p in ActiveExit ActiveEnter; do systemctl show --value -p ${p}TimestampMonotonic etcd; done")
		if _, err := fmt.Sscan(said, &stopped, &started); err != nil {
			t.Fatal(said, err)
		}
		return stopped, started
	}
	b.run(t, 0, "restart", "etcd", "--yes")
	for i, one := range members {
		stopped, started := times(one)
		if stopped == 0 || started < stopped {
			t.Errorf("%s was not restarted", one)
		}
		for _, other := range members[i+1:] {
			if otherStopped, otherStarted := times(other); stopped < otherStarted && otherStopped < started {
				t.Errorf("%s and %s were down together", one, other)
			}
		}
	}
	b.wantMembers(t, "node1", ownMembers["etcd"])
}
