package e2e

import (
	"bytes"
	"fmt"
	"io"
	"os"
	"strings"
	"testing"

	"github.com/shiftctl/shiftctl/internal/lab"
)

// roundaboutBastion uses OpenShift Container Platform's names, and reaches its hosts through sudo and a jump host.
func roundaboutBastion(t *testing.T, options lab.Options) *bastion {
	t.Helper()
	b := newBastion(t, options)
	b.write(t, "hosts", b.EnterpriseInventory()+fmt.Sprintf(`
[nodes]
master1.lab.example ansible_user=%[1]s ansible_become=true
node1.lab.example ansible_user=%[2]s ansible_password=%[3]s ansible_become=true ansible_become_password=%[3]s
node2.lab.example ansible_ssh_extra_args='-F %[4]s -J jump'
`, lab.CloudUser, lab.OperatorUser, lab.OperatorPassword, b.write(t, "ssh_config", fmt.Sprintf(
		"Host jump\n HostName master1.lab.example\n User %s\n IdentityFile %s\n UserKnownHostsFile %s\n", lab.CloudUser, b.KeyFile(),
		b.KnownHostsFile()))))
	return b
}

func TestTrouble(t *testing.T) {
	roundaboutBastion(t, lightHosts).steps(t, []step{
		{"a refused login", (*bastion).refusedLogin},
		{"a changed host key", (*bastion).changedHostKey},
		{"a second run is locked out, and Ctrl-C ends the first", (*bastion).lockAndInterrupt},
	})
}

func TestClusterThroughTrouble(t *testing.T) {
	roundaboutBastion(t, clusterHosts).steps(t, []step{
		{"a worker's failing command stops only that worker", (*bastion).failingCommand},
		{"the same command then finishes the cluster", (*bastion).finish},
		{"a master can be its own bastion", (*bastion).localConnection},
	})
}

func (b *bastion) refusedLogin(t *testing.T) {
	o := b.install(t, 4, "-e", "ansible_password=not-the-password")
	o.wantFailures(t, 1, "node1", `refused the login of user "operator"`)
	b.install(t, 2, "-e", "ansible_become_password=not-the-password").wantFailures(t, 1, "node1", "sudo")
}

func (b *bastion) changedHostKey(t *testing.T) {
	known, err := os.ReadFile(b.KnownHostsFile())
	if err != nil {
		t.Fatal(err)
	}
	keyOf := func(host string) string {
		return strings.Fields(b.on(t, host, "cat /etc/ssh/ssh_host_ed25519_key.pub"))[1]
	}
	stale := b.write(t, "known_hosts", strings.ReplaceAll(string(known), keyOf("node1"), keyOf("node2")))
	o := b.install(t, 4, "-e", "ansible_ssh_common_args='-o UserKnownHostsFile="+stale+"'")
	o.wantFailures(t, 1, "node1", "has changed", stale, "ssh-keygen -R")
}

func (b *bastion) lockAndInterrupt(t *testing.T) {
	letGo := b.holdTransaction(t, "node2")
	first := b.start(t, "install")
	b.awaitTransaction(t, "node2")
	holder := fmt.Sprint("process ", first.cmd.Process.Pid)
	b.install(t, 3).wantFailures(t, 3, "another run holds the lock", holder)
	b.makeMasterABastion(t)
	out := b.on(t, "master1", "sudo -u cloud -i ./shiftctl install -i hosts 2>&1; echo status $?")
	if !strings.Contains(out, holder) || !strings.Contains(out, "3 of 3 hosts") || !strings.HasSuffix(out, "status 3") {
		t.Errorf("a run from another bastion was not locked out:\n%s", out)
	}

	first.signal(os.Interrupt)
	first.await("Ctrl-C")
	letGo()
	o := first.wait(99)
	if got := o.statuses(); !strings.Contains(got, "prerequisites:Interrupted") || !strings.Contains(got, "verify:Not Started") {
		t.Errorf("statuses: %s", got)
	}
	// The transaction that had begun was allowed to finish.
	b.on(t, "node2", "rpm -q atomic-openshift-node")
}

func (b *bastion) failingCommand(t *testing.T) {
	b.on(t, "node2",
		`printf '#!/bin/bash\n[ $1 != pull ] || { echo "write /var/lib/docker: no space left on device" >&2; exit 1; `+
			`}\nexec /usr/bin/docker "$@"\n' > /usr/local/bin/docker; chmod +x /usr/local/bin/docker`)
	o := b.install(t, 2)
	b.on(t, "node2", "rm /usr/local/bin/docker")
	o.wantFailures(t, 1, "node2", "pull registry.lab.example:5000/openshift3/ose-pod:v3.11", "exit status 1", "no space left on device")
	if want := "runtime:Failed etcd:Complete master:Complete node-join:Interrupted verify:Interrupted"; !strings.HasSuffix(o.statuses(),
		want) {
		t.Errorf("statuses: %s", o.statuses())
	}
	b.wantOn(t, "master1", `oc get nodes --no-headers | awk '{ print $1, $2 }'`, "master1.lab.example Ready\nnode1.lab.example Ready")
}

func (b *bastion) finish(t *testing.T) {
	o := b.install(t, 0)
	if o.statuses() != allComplete || strings.Contains(o.progress, "master1.lab.example: changed") ||
		strings.Contains(o.progress, "node1.lab.example: changed") {
		t.Errorf("want only node2 changed: %s\n%s", o.statuses(), o.progress)
	}
	b.wantThreeReadyNodes(t)
	b.wantOn(t, "master1",
		`systemctl is-active atomic-openshift-node; sudo -u cloud -i oc get node node2.lab.example -o name; stat -c '%U %a' ~cloud/.kube/config`,
		"active\nnode/node2.lab.example\ncloud 600")
}

func (b *bastion) makeMasterABastion(t *testing.T) {
	inventory := strings.NewReplacer(b.KeyFile(), "key", b.KnownHostsFile(), "known_hosts").Replace(b.EnterpriseInventory()) +
		"[masters]\nmaster1.lab.example ansible_connection=local ansible_become=true\n"
	for name, path := range map[string]string{"shiftctl": b.shiftctl, "key": b.KeyFile(), "hosts": b.write(t, "local-hosts", inventory)} {
		content, err := os.ReadFile(path)
		if err == nil {
			err = b.Stream(t.Context(), "master1", "install -o cloud -m 700 /dev/stdin ~cloud/"+name, bytes.NewReader(content), io.Discard,
				io.Discard)
		}
		if err != nil {
			t.Fatal(err)
		}
	}
}

func (b *bastion) localConnection(t *testing.T) {
	b.makeMasterABastion(t)
	b.on(t, "master1", "sudo -u cloud -i ./shiftctl install -i hosts 2>&1 | grep 'host key of 192.0.2.21 .* is not known'")
	out := b.on(t, "master1", "sudo -u cloud -i ./shiftctl install -i hosts --ssh-common-args=-oStrictHostKeyChecking=accept-new 2>&1")
	for _, phrase := range []string{"recorded the new host key of 192.0.2.21", "Verification                : Complete", "No changes."} {
		if !strings.Contains(out, phrase) {
			t.Errorf("no %q in:\n%s", phrase, out)
		}
	}
}
