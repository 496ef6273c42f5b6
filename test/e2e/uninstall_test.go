package e2e

import (
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/shiftctl/shiftctl/internal/archive"
)

// wantClear looks at a host without shiftctl's help.
func (b *bastion) wantClear(t *testing.T, hosts ...string) {
	t.Helper()
	for _, host := range hosts {
		b.wantOn(t, host, `# Without openshift-sdn the lab runs a service proxy of its own, which keeps putting its rules back.
			spared='^$'; ! systemctl -q is-active lab-network || { spared=KUBE-; systemctl stop lab-network; }
			diff <(sort /srv/pristine/resolv.conf) <(sort /etc/resolv.conf)
			getent hosts registry.lab.example > /dev/null || echo no DNS
			ip route | grep tun0
			ss -ltnuH | grep -E ':(53|2379|2380|8443|8444|10250) '
			{ iptables-save; cat /etc/sysconfig/iptables; } 2> /dev/null | grep -E 'OS_FIREWALL|10\.128\.' | grep -v $spared
			rpm -qa | grep -E '^(origin|etcd|haproxy)'; grep -E '^exclude=.*origin' /etc/yum.conf
			find /etc /usr/local/bin | sort | comm -13 /srv/pristine/paths - | grep -E 'origin|openshift|etcd|master-|haproxy.cfg' |
				grep -v yum.repos.d
			find /var/lib/origin /var/lib/etcd /var/log/{pods,containers} /var/lib/kubelet -type f,l 2> /dev/null; grep -rl 'PRIVATE KEY' \
				/var/lib/shiftctl 2> /dev/null; :`, "")
	}
}

func TestClusterUninstall(t *testing.T) {
	options := clusterHosts
	options.Hosts = []string{"master1", "node1"}
	b := newBastion(t, options)
	b.requireRealServers(t)
	const ca, unhealthy = "cat /etc/origin/master/ca.crt",
		"--extra-vars=openshift_master_api_port=1 openshift_portal_net=nonsense openshift_release=4.1"
	var oldCA, saved string
	b.steps(t, []step{
		{"a cluster without shiftctl's records and without an API is backed up", func(b *bastion, t *testing.T) {
			b.keepPristine(t)
			b.install(t, 0)
			b.makeData(t)
			oldCA = b.on(t, "master1", ca)
			b.onAll(t, "rm -r /var/lib/shiftctl")
			b.on(t, "master1", "systemctl stop origin-node; docker ps -q --filter name=k8s_api_ | xargs docker stop")
			var o outcome
			if saved, o = b.backUp(t, "first.tar.gz", unhealthy); strings.Contains(o.progress, "was copied") {
				t.Error(o.progress)
			}
		}},
		{"it is restored onto a rebuilt master", func(b *bastion, t *testing.T) {
			b.destroy(t, "master1")
			b.run(t, 0, "restore", saved, "--yes", unhealthy)
			b.wantData(t, "master1")
			b.wantNodes(t, "master1", "master1 node1")
		}},
		{"the data alone goes back once more", func(b *bastion, t *testing.T) {
			b.on(t, "master1", "oc -n shop create configmap later && echo '# kept' >> /etc/origin/master/master.env")
			b.run(t, 0, "restore", saved, "--yes", "--data-only", "--again")
			b.wantData(t, "master1")
			b.wantOn(t, "master1", "tail -n 1 /etc/origin/master/master.env; ls /var/lib/etcd/replaced-*/snap | grep -x db", "# kept\ndb")
		}},
		{"one node is cleared, and the data in its volumes stays", (*bastion).uninstallNode},
		{"the cluster is destroyed, by a run that is killed and repeated", func(b *bastion, t *testing.T) {
			b.run(t, 1, "uninstall").wantFailures(t, 1, "--yes", "master1.lab.example: the etcd data", "a backup")
			b.run(t, 0, "uninstall", "--check")
			b.wantData(t, "master1")
			run := b.start(t, "uninstall", "--yes", unhealthy)
			run.await("changed: edit /etc/resolv.conf")
			run.signal(syscall.SIGKILL)
			run.wait(killed)
			b.awaitLocks(t)
			b.run(t, 0, "uninstall", "--yes").wantSaid(t, "no backup is taken")
			b.wantClear(t, b.Hosts()...)
			b.run(t, 0, "uninstall", "--yes").wantNoChange(t)

			// The first is what the second restore replaced.
			backups, _ := filepath.Glob(filepath.Join(b.dir, ".local/state/shiftctl/backups/*"))
			if len(backups) != 2 {
				t.Fatalf("backups: %q", backups)
			}
			backups = backups[1:]
			if opened, err := archive.Open(backups[0], archive.Keys{}); err != nil || len(opened.Hosts) != 1 {
				t.Errorf("the backup: %v", err)
			}
			if err := os.Rename(backups[0], saved); err != nil {
				t.Fatal(err)
			}
		}},
		{"an install gives a new cluster, which refuses the old one's backup", func(b *bastion, t *testing.T) {
			b.install(t, 0)
			b.wantNodes(t, "master1", "master1 node1")
			if b.on(t, "master1", ca) == oldCA {
				t.Error("the CA is the old one")
			}
			b.on(t, "master1", "! oc get project shop")
			b.run(t, 2, "restore", saved, "--yes").wantFailures(t, 1, "master1", "from another cluster")
		}},
	})
}

func (b *bastion) uninstallNode(t *testing.T) {
	b.on(t, "node1",
		`set -e; mkdir -p /srv/volume /var/lib/origin/own "/var/lib/origin/openshift.local.volumes/pods/1/volumes/a b"; echo kept > \
			/srv/volume/data
		mount --bind /srv/volume /var/lib/origin/own; mount --bind /srv/volume "/var/lib/origin/openshift.local.volumes/pods/1/volumes/a b"`)
	b.run(t, 2, "uninstall", "--yes", "--limit=node1*").wantFailures(t, 1, "other file systems", "/var/lib/origin/own")
	b.on(t, "node1", "umount /var/lib/origin/own")
	b.run(t, 0, "uninstall", "--yes", "--limit=node1*")
	b.wantClear(t, "node1")
	b.wantOn(t, "node1", "cat /srv/volume/data", "kept")
	b.wantNodes(t, "master1", "master1")
}
