package e2e

import (
	"encoding/base64"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/shiftctl/shiftctl/internal/lab"
)

// lightPhases are all that a light host can take.
const (
	lightPhases   = "--phase=prerequisites,registry-auth,ca,node-config"
	lightComplete = "init:Complete health-check:Complete prerequisites:Complete registry-auth:Complete ca:Complete node-config:Complete"
)

// TestResume prepares three hosts a piece at a time, through one interruption after another.
func TestResume(t *testing.T) {
	newBastion(t, lightHosts).steps(t, []step{
		{"a selection that needs undone work is refused", (*bastion).selectionWithGaps},
		{"a limit does not get past the guards", (*bastion).limitAndGuards},
		{"resume reads the corrected inventory, and keeps the limit", (*bastion).resumeCorrected},
		{"a cut connection is made again, and the transaction survives", (*bastion).cutConnection},
		{"after kill -9 the status is Interrupted, and resume finishes", (*bastion).killAndResume},
		{"without the bastion's state the first command finds all done", (*bastion).lostState},
		{"no planted secret shows", (*bastion).plantedSecrets},
	})
}

// holdTransaction makes a host's package transactions wait until they are let go, and count themselves.
func (b *bastion) holdTransaction(t *testing.T, host string) (letGo func()) {
	b.on(t, host, `rm -f /run/go-on /run/transactions; cat > /usr/local/bin/yum <<'END'
#!/bin/bash
if [[ $* == *install* && $* != *assumeno* ]]; then
  echo begun >> /run/transactions
  while [ ! -e /run/go-on ]; do sleep 0.1; done
fi
exec /usr/bin/yum "$@"
END
chmod +x /usr/local/bin/yum`)
	return func() { b.on(t, host, "touch /run/go-on") }
}

func (b *bastion) awaitTransaction(t *testing.T, host string) {
	b.on(t, host, `timeout 120 sh -c 'until [ -e /run/transactions ]; do sleep 0.1; done'`)
}

func (o outcome) wantStatuses(t *testing.T, want string) {
	t.Helper()
	if got := o.statuses(); !strings.HasPrefix(got, want) {
		t.Errorf("statuses: %s\n    want: %s", got, want)
	}
}

func (b *bastion) selectionWithGaps(t *testing.T) {
	before := b.disks(t)
	b.install(t, 2, "--phase=ca").wantFailures(t, 3, "prerequisites is skipped but has not been completed")
	// The CA exists only in memory, so no node may be made to trust it.
	b.install(t, 2, lightPhases, "--limit=node1*").wantFailures(t, 2, "master1", "is skipped but has not been completed")
	b.run(t, 0, "check").wantStatuses(t, "init:Complete health-check:Complete")
	b.wantUntouched(t, before)
}

func (b *bastion) limitAndGuards(t *testing.T) {
	b.on(t, "node2", "hostname node1.lab.example")
	o := b.install(t, 2, "--phase=prerequisites", "--limit=node2*")
	b.on(t, "node2", "hostname node2.lab.example")
	o.wantFailures(t, 1, "the same node name node1.lab.example")

	down := b.write(t, "down", "[nodes]\nnode1.lab.example ansible_port=1\n")
	if o := b.run(t, 0, "check", "-i", down, "--limit=!node1*"); !strings.Contains(o.progress,
		"node1.lab.example is outside --limit and its facts could not be gathered") {
		t.Errorf("no word of the host that is down:\n%s", o.progress)
	}
}

func (b *bastion) resumeCorrected(t *testing.T) {
	b.write(t, "hosts", b.Inventory()+"[OSEv3:vars]\nopenshift_image_tag=v3.11.999\n")
	b.install(t, 2, lightPhases, "--limit=masters").wantSomeFailure(t, "master1", "docker_image_availability")
	b.write(t, "hosts", b.Inventory())
	o := b.run(t, 0, "resume")
	o.wantStatuses(t, lightComplete)
	if phase := o.Phases[2]; len(phase.Hosts) != 1 || phase.LeftOut != 2 {
		t.Errorf("want one host of three: %+v", phase)
	}
	b.wantOn(t, "node1", "ls -d /etc/origin /var/lib/shiftctl 2> /dev/null || :", "")
}

func (b *bastion) cutConnection(t *testing.T) {
	letGo := b.holdTransaction(t, "node1")
	run := b.start(t, "install", lightPhases, "--limit=node1*")
	b.awaitTransaction(t, "node1")
	if err := b.CutConnections(t.Context(), "node1"); err != nil {
		t.Fatal(err)
	}
	run.await("waiting for a package transaction")
	letGo()
	run.await("reconnected")
	run.wait(0).wantStatuses(t, lightComplete)
	b.wantOn(t, "node1", "cat /run/transactions", "begun")
}

func (b *bastion) killAndResume(t *testing.T) {
	letGo := b.holdTransaction(t, "node2")
	run := b.start(t, "install", lightPhases)
	b.awaitTransaction(t, "node2")
	b.run(t, 0, "status").wantStatuses(t, "init:Complete health-check:Complete prerequisites:In Progress")
	run.signal(os.Kill)
	run.wait(killed)
	b.run(t, 0, "status").wantStatuses(t, "init:Complete health-check:Complete prerequisites:Interrupted")

	run = b.start(t, "resume")
	run.await("waiting for a package transaction")
	letGo()
	run.wait(0).wantStatuses(t, lightComplete)
	b.wantOn(t, "node2", "cat /run/transactions", "begun")
	b.wantOn(t, "node2", "sha256sum < /etc/origin/node/client-ca.crt", b.on(t, "master1", "sha256sum < /etc/origin/master/ca-bundle.crt"))
}

func (b *bastion) lostState(t *testing.T) {
	if err := os.RemoveAll(filepath.Join(b.dir, ".local")); err != nil {
		t.Fatal(err)
	}
	before := b.processes(t)
	b.install(t, 0, lightPhases).wantNoChange(t)
	if after := b.processes(t); after != before {
		t.Errorf("something has restarted:\n%s\n%s", before, after)
	}
}

func (b *bastion) plantedSecrets(t *testing.T) {
	const bindPassword, clientSecret, wrongLogin = `pl'an$ted "bind`, "planted`client", "planted-wrong-login"
	providers := fmt.Sprintf(`{"openshift_master_identity_providers": [
		{"name": "ldap", "kind": "LDAPPasswordIdentityProvider", "login": true, "challenge": true, "insecure": true,
		 "url": "ldap://ldap.lab.example/dc=lab?uid", "attributes": {"id": ["dn"]}, "bindDN": "cn=reader", "bindPassword": %q},
		{"name": "github", "kind": "GitHubIdentityProvider", "login": true, "clientID": "id", "clientSecret": %q}]}`, bindPassword, clientSecret)
	var shown []string
	keep := func(o outcome) { shown = append(shown, o.progress, o.summary) }
	keep(b.install(t, 2, "-vvv", "--diff", "-e", providers, "-e", "oreg_auth_password="+wrongLogin))
	keep(b.install(t, 0, "-vvv", "--diff", "--check", "-e", providers))
	if !strings.Contains(shown[2], "bindPassword: ") {
		t.Fatalf("the diff does not reach the place of a secret:\n%s", shown[2])
	}

	// A run that writes the logins again, watched in the process lists of a host and of the bastion.
	b.on(t, "node1", `rm /root/.docker/config.json; touch /run/watching
		systemd-run -q sh -c 'while [ -e /run/watching ]; do cat /proc/[0-9]*/cmdline; done 2> /dev/null |
			tr "\0" "\n" | awk "!seen[\$0]++" > /run/seen; touch /run/watched'`)
	run := b.start(t, "install", lightPhases, "-vvv", "--diff", "-e", providers, "-e", "oreg_auth_password="+lab.RegistryPassword)
	run.await("[health-check]")
	own, err := os.ReadFile(fmt.Sprintf("/proc/%d/cmdline", run.cmd.Process.Pid))
	if err != nil || !strings.Contains(string(own), "oreg_auth_password=") {
		t.Fatalf("reading shiftctl's own arguments: %q, %v", own, err)
	}
	keep(run.wait(0))
	shown = append(shown, string(own), b.on(t, "node1",
		`rm /run/watching; until [ -e /run/watched ]; do sleep 0.1; done; cat /run/seen; journalctl --no-pager`))

	kept, _ := filepath.Glob(filepath.Join(b.dir, ".local/state/shiftctl/runs/*/*"))
	for _, path := range kept {
		content, _ := os.ReadFile(path)
		shown = append(shown, string(content))
	}
	login := func(password string) string {
		return strings.TrimRight(base64.StdEncoding.EncodeToString([]byte(lab.RegistryUser+":"+password)), "=")
	}
	caKey := b.on(t, "master1", "sed -n 2p /etc/origin/master/ca.key")
	for _, secret := range []string{"planted", "an$ted", lab.RegistryPassword, login(lab.RegistryPassword), login(wrongLogin), caKey, "$2y$"} {
		for line := range strings.Lines(strings.Join(shown, "\n")) {
			// The test's own name is in its directory's.
			if strings.Contains(strings.ReplaceAll(line, b.dir, ""), secret) {
				t.Errorf("%.20s shows in: %.300s", secret, line)
			}
		}
	}
}
