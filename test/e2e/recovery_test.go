package e2e

import (
	"path/filepath"
	"strings"
	"testing"

	"github.com/shiftctl/shiftctl/internal/lab"
)

// TestClusterRecovers follows a small cluster from a damaged certificate to the loss of its master.
func TestClusterRecovers(t *testing.T) {
	b := newBastion(t, lab.Options{Hosts: []string{"master1", "node1"}})
	b.arrange(t, roles{"masters": "master1", "etcd": "master1", "nodes": "node1"},
		"openshift_master_audit_config={'enabled': true, 'auditFilePath': '/var/log/origin/audit.log'}")
	var saved string
	b.steps(t, []step{
		{"the summary says what verification did not try", func(b *bastion, t *testing.T) {
			b.keepPristine(t)
			if o := b.install(t, 0); !strings.Contains(o.summary, "routes: no router is part of this run") {
				t.Error(o.summary)
			}
		}},
		{"certs check names a damaged certificate, and certs renew repairs it", func(b *bastion, t *testing.T) {
			b.on(t, "node1", ": > /etc/origin/node/certificates/kubelet-server-current.pem")
			if b.certificates(t, 2)["damaged"] != 1 {
				t.Error("it is not named")
			}
			b.run(t, 0, "certs renew", "--yes")
			b.certificates(t, 0)
		}},
		{"a backup says that etcd had no quorum", func(b *bastion, t *testing.T) {
			b.on(t, "master1", "sed -i 's/sessionName: ssn/sessionName: other/' /etc/origin/master/master-config.yaml")
			b.run(t, 0, "adopt")
			b.on(t, "master1", "systemctl stop origin-node; "+restartEtcd)
			var o outcome
			if saved, o = b.backUp(t, "last.tar.gz"); !strings.Contains(o.summary, `"withoutQuorum": true`) {
				t.Error(o.summary)
			}
		}},
		{"without the master, an install advises a restore", func(b *bastion, t *testing.T) {
			b.destroy(t, "master1")
			b.on(t, "master1", "rm -rf /var/log/origin")
			b.install(t, 2, "--check").wantFailureWith(t, "shiftctl restore")
		}},
		{"the restore runs a pod on each node, and keeps what was adopted", func(b *bastion, t *testing.T) {
			log := b.run(t, 0, "restore", saved, "--yes").Log
			if ran := strings.Count(read(t, filepath.Dir(log), filepath.Base(log)), " ran at "); ran != 2 {
				t.Errorf("%d pods have run", ran)
			}
			b.wantOn(t, "master1", "stat -c %a /var/log/origin", "700")
			b.install(t, 0)
			b.install(t, 0, "--check", "--exit-code")
		}},
		{"a removed node keeps no token mounted, and an uninstall leaves nothing", func(b *bastion, t *testing.T) {
			const tokens = "grep -c kubernetes.io~secret /proc/mounts || :"
			if b.on(t, "node1", tokens) == "0" {
				t.Error("there is no token to begin with")
			}
			b.run(t, 0, "remove", "node1.lab.example", "--yes")
			b.wantOn(t, "node1", tokens, "0")
			b.run(t, 0, "uninstall", "--yes")
			b.wantClear(t, b.Hosts()...)
		}},
	})
}
