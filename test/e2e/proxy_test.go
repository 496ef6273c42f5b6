package e2e

import "testing"

// TestClusterBesideAProxy names a proxy that refuses every connection, so any of the cluster's own traffic that went there would fail.
func TestClusterBesideAProxy(t *testing.T) {
	options := clusterHosts
	options.Hosts = []string{"lb", "master1", "node1", "node2"}
	b := newBastion(t, options)
	proxy := []string{"openshift_http_proxy=http://user:hidden-word@127.0.0.1:9", "openshift_https_proxy=http://user:hidden-word@127.0.0.1:9"}
	groups := roles{"masters": "master1", "etcd": "master1", "lb": "lb", "nodes": "node1"}
	b.arrange(t, groups, proxy...)
	b.run(t, 2, "check").wantSomeFailure(t, "127.0.0.1")

	proxy = append(proxy, "openshift_no_proxy=registry.lab.example,repo.lab.example")
	b.arrange(t, groups, proxy...)
	b.install(t, 0)
	b.wantOn(t, "master1",
		`tr '\0' '\n' < /proc/$(pgrep -f '^[^ ]*openshift start master api')/environ | grep -c '^HTTPS_PROXY=.*:9$'; `+
			`stat -c %a /etc/sysconfig/docker`, "1\n600")

	groups["new_nodes"] = "node2"
	b.arrange(t, groups, proxy...)
	b.run(t, 0, "scaleup")

	delete(groups, "new_nodes")
	groups["nodes"] = "node1 node2"
	b.arrange(t, groups, proxy...)
	b.install(t, 0).wantNoChange(t)
}
