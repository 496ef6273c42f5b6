package e2e

import (
	"bytes"
	"encoding/json"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/shiftctl/shiftctl/internal/archive"
	"github.com/shiftctl/shiftctl/internal/pki"
)

// keepPristine notes what the hosts have before any install.
func (b *bastion) keepPristine(t *testing.T) {
	b.onAll(t, `mkdir /srv/pristine && cd /srv/pristine && rpm -qa | sort > packages && find /etc /usr/local/bin /root | sort > paths &&
		cp /etc/resolv.conf /etc/fstab /etc/yum.conf /etc/systemd/journald.conf .`)
}

// destroy kills a host's servers, and takes it back to what keepPristine saw.
func (b *bastion) destroy(t *testing.T, hosts ...string) {
	t.Helper()
	for _, host := range hosts {
		b.on(t, host, `cd /srv/pristine
			for unit in origin-node docker 'docker-*.scope' containerd lab-network etcd haproxy dnsmasq iptables tuned chronyd rpcbind iscsid \
				multipathd; do
				systemctl kill --signal KILL "$unit"; systemctl stop "$unit"
			done 2> /dev/null
			set -e
			findmnt -rno TARGET | grep -E '^/var/lib/(origin|docker)/' | sort -r | xargs -r umount --lazy
			rpm -qa | sort | comm -13 packages - | xargs -r rpm -e --nodeps --noscripts
			find /etc /usr/local/bin /root | sort | comm -13 paths - | xargs -d '\n' rm -rf
			for file in resolv.conf fstab yum.conf systemd/journald.conf; do cat ${file#*/} > /etc/$file; done
			rm -rf /var/lib/{origin,etcd,shiftctl} /var/lib/docker/*
			systemctl daemon-reload; systemctl reset-failed
			! ss -ltn | grep -E ':(8443|2379|10250) '`)
	}
}

func (b *bastion) makeData(t *testing.T) {
	b.on(t, "master1", `oc adm new-project shop && oc -n shop create secret generic till --from-literal=code=4711`)
}

func (b *bastion) wantData(t *testing.T, master string) {
	t.Helper()
	b.wantOn(t, master,
		`oc get project shop -o name | cut -d / -f 2; oc -n shop get secret till -o jsonpath={.data.code} | base64 -d; `+
			`oc -n shop get configmap -o name`, "shop\n4711")
}

func (b *bastion) backUp(t *testing.T, name string, args ...string) (path string, o outcome) {
	t.Helper()
	path = filepath.Join(b.dir, name)
	o = b.run(t, 0, "backup", append([]string{"--out", path}, args...)...)
	if info, err := os.Stat(path); err != nil || info.Mode() != 0o600 {
		t.Fatalf("%v, %v", info, err)
	}
	var told struct{ Backup struct{ Path string } }
	if err := json.Unmarshal([]byte(o.summary), &told); err != nil || told.Backup.Path != path {
		t.Errorf("the summary has the path %q: %v", told.Backup.Path, err)
	}
	return path, o
}

// controlPlaneState changes with any key, any configuration and any restart.
func (b *bastion) controlPlaneState(t *testing.T) string {
	return b.processes(t) + b.onAll(t,
		`find /etc/origin/master /etc/origin/node/pods /etc/etcd /var/lib/shiftctl -type f ! -name last-backup-v1 `+
			`-exec sha256sum {} + 2> /dev/null | sort; ls -A /var/lib/etcd 2>&1; :`)
}

func (b *bastion) wantControlPlaneState(t *testing.T, want string) {
	t.Helper()
	if diff := cmp.Diff(want, b.controlPlaneState(t)); diff != "" {
		t.Error(diff)
	}
}

// killAt starts a restore, and kills it once it has said something.
func (b *bastion) killAt(t *testing.T, phrase, path string, args ...string) {
	t.Helper()
	run := b.start(t, "restore", append([]string{path, "--yes"}, args...)...)
	run.await(phrase)
	run.signal(syscall.SIGKILL)
	run.wait(killed)
	b.awaitLocks(t)
}

func (b *bastion) awaitLocks(t *testing.T) { b.onAll(t, "flock -w 30 /run/shiftctl.lock true") }

// Two of the members are pods, and one is a unit.
var mixedMembers = roles{"masters": "master1 master2", "etcd": "master1 master2 node2", "lb": "lb", "nodes": "node1"}

func TestClusterRestore(t *testing.T) {
	options := clusterHosts
	options.Hosts = []string{"lb", "master1", "master2", "node1", "node2"}
	b := newBastion(t, options)
	b.requireRealServers(t)
	var saved string
	b.steps(t, []step{
		{"a backup changes nothing", func(b *bastion, t *testing.T) {
			b.keepPristine(t)
			b.arrange(t, mixedMembers)
			b.install(t, 0)
			b.makeData(t)
			before := b.controlPlaneState(t)
			var o outcome
			if saved, o = b.backUp(t, "whole.tar.gz"); strings.Contains(o.progress, "was copied") || strings.Contains(o.progress, "not included") {
				t.Error(o.progress)
			}
			b.wantControlPlaneState(t, before)
			b.on(t, "master1", "oc -n shop create configmap later")
		}},
		{"bad archives, and a restore without consent, change nothing", func(b *bastion, t *testing.T) { b.refusedArchives(t, saved) }},
		{"all masters, members and the balancer are destroyed, and a restore that is killed again and again brings them back",
			func(b *bastion, t *testing.T) {
				b.destroy(t, "master1", "master2", "node2", "lb")
				b.run(t, 2, "restore", b.foreign(t, saved), "--yes").wantFailures(t, 1, "node1", "from another cluster")
				b.killAt(t, "changed: create /etc/origin/master/ca.key", saved)
				b.killAt(t, "changed: put the restored data in place", saved)
				b.killAt(t, "changed: start the pod of /etc/origin/node/pods/etcd.yaml", saved)
				b.run(t, 0, "resume", "--yes").wantSaid(t, "continuing the restore")
				b.wantData(t, "master2")
				b.wantMembers(t, "master1", "master1 master2 node2")
				b.wantNodes(t, "master1", "master1 master2 node1")
			}},
		{"a repeat, and an install, find nothing to do", func(b *bastion, t *testing.T) {
			o := b.run(t, 0, "restore", saved, "--yes")
			o.wantSaid(t, "the data is left unchanged")
			o.wantNoChange(t)
			// The hosts were wiped, and a restore pulls only what the control plane needs.
			for line := range strings.Lines(b.install(t, 0).progress) {
				if strings.Contains(line, "changed: ") && !strings.Contains(line, "changed: pull ") {
					t.Error(line)
				}
			}
		}},
		{"the quorum is lost, and the survivor goes on alone from a backup taken then", (*bastion).lostQuorum},
		{"an uninstall clears every host", func(b *bastion, t *testing.T) {
			b.arrange(t, mixedMembers)
			b.run(t, 0, "uninstall", "--yes")
			b.wantClear(t, b.Hosts()...)
			b.run(t, 0, "uninstall", "--yes").wantNoChange(t)
		}},
	})
}

// foreign is the archive with other keys.
func (b *bastion) foreign(t *testing.T, path string) string {
	t.Helper()
	opened, err := archive.Open(path, archive.Keys{})
	if err != nil {
		t.Fatal(err)
	}
	for _, host := range opened.Hosts {
		for i, entry := range host.Entries {
			if other, differs := map[string]string{
				pki.ServiceAccountKey: pki.Admin.Key(), pki.ClusterCA.Cert(): pki.FrontProxyCA.Cert(),
			}[entry.Path]; differs {
				host.Entries[i].Content = host.File(other)
			}
		}
	}
	var snapshot, out bytes.Buffer
	if err = opened.CopySnapshot(&snapshot); err == nil {
		err = archive.Write(&out, opened.Manifest, &snapshot, nil)
	}
	if err != nil {
		t.Fatal(err)
	}
	return b.write(t, "foreign.tar.gz", out.String())
}

func (b *bastion) refusesDamaged(t *testing.T, saved string) {
	whole, err := os.ReadFile(saved)
	if err != nil {
		t.Fatal(err)
	}
	altered := slices.Clone(whole)
	altered[len(whole)*9/10] ^= 1
	for phrase, content := range map[string][]byte{"truncated": whole[:len(whole)-100], "damaged": altered} {
		cmd := b.command(t, "restore", b.write(t, "bad.tar.gz", string(content)), "--yes")
		if out, _ := cmd.CombinedOutput(); cmd.ProcessState.ExitCode() != 1 || !strings.Contains(string(out), phrase) {
			t.Errorf("no %q with exit status %d:\n%s", phrase, cmd.ProcessState.ExitCode(), out)
		}
	}
}

func (b *bastion) refusedArchives(t *testing.T, saved string) {
	before := b.controlPlaneState(t)
	b.refusesDamaged(t, saved)
	b.run(t, 2, "restore", b.foreign(t, saved), "--yes").wantFailures(t, 2, "from another cluster")
	b.run(t, 1, "restore", saved).wantFailures(t, 1, "--yes", "replace the etcd data")
	b.run(t, 0, "restore", saved, "--check")
	b.run(t, 2, "uninstall", "--yes", "--limit=node2*").wantFailures(t, 1, "shiftctl remove node2.lab.example")
	b.arrange(t, roles{"masters": "master1", "etcd": "master1", "lb": "lb", "nodes": "node1"})
	b.run(t, 2, "restore", saved, "--yes").wantFailures(t, 2, "is running, but is not in [etcd]")
	b.arrange(t, mixedMembers)
	b.wantControlPlaneState(t, before)
}

func (b *bastion) lostQuorum(t *testing.T) {
	b.on(t, "master1", "oc -n shop create serviceaccount last && sleep 1")
	b.destroy(t, "master2", "node2")
	passphrase := []string{"--passphrase-file", b.write(t, "passphrase", "made up\n")}
	saved, o := b.backUp(t, "last.tar.gz.age", passphrase...)
	o.wantSaid(t, "the database file on master1.lab.example was copied")

	b.arrange(t, roles{"masters": "master1", "etcd": "master1", "lb": "lb", "nodes": "node1"})
	b.killAt(t, "changed: stop the static pod of", saved, passphrase...)
	b.install(t, 2, "--yes").wantFailures(t, 1, "an unfinished restore was found")
	b.run(t, 0, "restore", append(passphrase, saved, "--yes")...)
	b.wantData(t, "master1")
	b.wantMembers(t, "master1", "master1")
	b.on(t, "master1", "oc -n shop get serviceaccount last && oc -n shop create configmap again && test -s /var/lib/etcd/replaced-*/snap/db")
	b.run(t, 0, "remove", "master2.lab.example", "--dead", "--yes")
	b.wantNodes(t, "master1", "master1 node1")
}
