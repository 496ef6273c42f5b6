package e2e

import (
	"flag"
	"os"
	"strings"
	"testing"
)

var killEvery = flag.Int("kill-every", 25, "kill a run each time that it has made so many changes")

// TestEtcdOnHostsOfItsOwn needs no runtime: the members and the balancer are plain services.
func TestEtcdOnHostsOfItsOwn(t *testing.T) {
	options := lightHosts
	options.Hosts = []string{"lb", "master1", "node1", "node2", "node3"}
	b := newBastion(t, options)
	groups := roles{"masters": "master1", "etcd": "node1 node2 node3", "lb": "lb"}
	const phases = "--phase=prerequisites,ca,etcd,load-balancer"
	b.arrange(t, groups)
	// The founders must all have started before any is healthy.
	b.install(t, 0, phases, "--forks=1")
	b.wantMembers(t, "node2", "node1 node2 node3")
	b.wantOn(t, "lb", "ls /etc/origin /etc/etcd 2> /dev/null; systemctl is-active haproxy", "active")

	groups["etcd"] = "node3 node1 node2"
	b.arrange(t, groups)
	b.install(t, 0, phases).wantNoChange(t)

	// A founder is lost before there is any API.
	b.on(t, "node3", "systemctl stop etcd")
	groups["etcd"] = "node1 node2"
	b.arrange(t, groups)
	if o := b.install(t, 0, phases); !strings.Contains(o.progress, "shiftctl remove node3.lab.example --dead") {
		t.Errorf("no word of the member that is down:\n%s", o.progress)
	}
	b.run(t, 0, "remove", "node3.lab.example", "--dead", "--yes")
	b.wantMembers(t, "node1", "node1 node2")

	main := func() string { return b.on(t, "lb", "systemctl show -p MainPID haproxy") }
	before := main()
	b.install(t, 0, phases, "-e", "openshift_loadbalancer_default_maxconn=300")
	b.install(t, 2, phases, "-e", `{"openshift_loadbalancer_additional_backends": [{"name": "b", "balance": "by-mood"}]}`).wantFailures(t, 1,
		"lb.lab.example", "balance")
	b.wantOn(t, "lb", "ls -A /etc/haproxy; grep -c by-mood /etc/haproxy/haproxy.cfg; haproxy -c -q -f /etc/haproxy/haproxy.cfg",
		"haproxy.cfg\n0")
	if main() != before {
		t.Error("haproxy was restarted, and not reloaded")
	}
}

// TestClusterScaleupKilled grows a cluster of one, in which a member that is added and not started costs the quorum.
func TestClusterScaleupKilled(t *testing.T) {
	options := clusterHosts
	options.Hosts = []string{"lb", "master1", "master2", "node1", "node2"}
	b := newBastion(t, options)
	groups := roles{"masters": "master1", "etcd": "master1", "lb": "lb"}
	b.arrange(t, groups)
	b.install(t, 0)
	const keys = `cd /etc/origin/master; sha256sum ca.* front-proxy-ca.* service-signer.* serviceaccounts.* session-secrets.yaml ` +
		`/etc/etcd/ca/*`
	before := b.on(t, "master1", keys)
	b.on(t, "master1", "oc create configmap kept")

	groups["new_etcd"] = "node1"
	b.arrange(t, groups)
	b.on(t, "node1", `cat > /usr/local/bin/systemctl <<'END'
#!/bin/bash
if [[ $* == *'start -- etcd'* ]]; then touch /run/held; while [ -e /run/held ]; do sleep 0.1; done; exit 1; fi
exec /usr/bin/systemctl "$@"
END
chmod +x /usr/local/bin/systemctl`)
	run := b.start(t, "scaleup", "etcd")
	run.await("changed: save a snapshot, and add the etcd member node1")
	b.on(t, "node1", `timeout 60 sh -c 'until [ -e /run/held ]; do sleep 0.1; done'`)
	run.signal(os.Kill)
	run.wait(killed)
	b.on(t, "node1", "rm /usr/local/bin/systemctl /run/held")
	b.on(t, "master1",
		`. /etc/profile.d/etcdctl.sh; ls /var/lib/etcd/snapshot-*.db && ! etcdctl3 --command-timeout=2s put written without-quorum`)
	b.run(t, 0, "resume").wantEdits(t, "move node1.lab.example from [new_etcd] to [etcd]")
	b.wantMembers(t, "master1", "master1 node1")

	b.arrange(t, roles{
		"masters": "master1", "etcd": "master1 node1", "lb": "lb", "new_masters": "master2", "new_etcd": "master2", "new_nodes": "node2",
	})
	kills := 0
	for run = b.start(t, "scaleup"); run.makes(*killEvery); run = b.start(t, "resume") {
		_ = run.cmd.Process.Kill() // It may just have ended.
		_ = run.cmd.Wait()
		kills++
	}
	run.wait(0)
	t.Logf("the scaleup was killed %d times", kills)
	b.wantMembers(t, "master2", "master1 master2 node1")
	b.wantNodes(t, "master2", "master1 master2 node2")
	b.wantBalanced(t, "master1 master2")
	b.wantOn(t, "master2", keys+"; oc get configmap kept -o name", before+"\nconfigmap/kept")
	b.wantOn(t, "master1", keys+"; ls -A /var/lib/shiftctl/restart", before)
	b.run(t, 0, "scaleup").wantNoChange(t)
	b.arrange(t, roles{"masters": "master1 master2", "etcd": "master1 master2 node1", "lb": "lb", "nodes": "node2"})
	b.install(t, 0).wantNoChange(t)

	b.arrange(t, roles{"masters": "master1 master2 node1", "etcd": "master1 master2 node1", "lb": "lb", "nodes": "node2"})
	b.install(t, 2, "--yes").wantFailures(t, 1, "node1",
		"etcd runs as a systemd service on this host, but on a master it must run as a static pod")
	b.arrange(t, roles{"masters": "master1 master2", "etcd": "master1 master2 node1", "lb": "lb", "nodes": "node2"})
	b.run(t, 0, "remove", "node1.lab.example", "--yes")
	b.wantMembers(t, "master1", "master1 master2")
}

// makes reads the progress until so many changes have been made, and reports whether they were.
func (r *running) makes(changes int) bool {
	for changes > 0 {
		line, err := r.stderr.ReadString('\n')
		if err != nil {
			return false
		}
		if strings.Contains(line, ": changed: ") {
			changes--
		}
	}
	return true
}
