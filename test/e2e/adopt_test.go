package e2e

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
)

// disown leaves a host as another installer would: without shiftctl's folder, and with other text in the scripts, units, manifests and kubeconfigs.
const disown = `rm -rf /var/lib/shiftctl
	for file in /usr/local/bin/master-* /usr/local/bin/openshift-node /etc/systemd/system/origin-node.service /etc/dnsmasq.d/origin-dns.conf \
		/etc/containers/registries.conf /etc/origin/master/*.kubeconfig /etc/origin/node/bootstrap.kubeconfig /etc/haproxy/haproxy.cfg; do
		[ ! -e $file ] || echo '# in other words' >> $file
	done
	systemctl daemon-reload
	[ ! -e /etc/origin/master ] || { chmod 644 /etc/origin/master/master-config.yaml; sed -i /DEBUG_LOGLEVEL/d /etc/origin/master/master.env; }`

func TestImitatedAdoption(t *testing.T) {
	c := newLiveCluster(t, "master1", "node1")
	t.Run("only the hand edits are reported, and they stay", c.adoption)
	t.Run("a node is added", c.addNode)
	t.Run("a bad kubelet argument stops at one node, and is taken back", c.badKubeletArgument)
	t.Run("the control plane is upgraded, and then one node", c.upgradeInParts)
	t.Run("nodes are drained and restarted", c.drainedRestarts)
	t.Run("a bad API argument is taken back", c.badAPIArgument)
	t.Run("a good kubelet argument reaches one node, and then the rest", c.goodKubeletArgument)
}

func (c *liveCluster) adoption(t *testing.T) {
	if o := c.install(t, 0, "--check", "--exit-code"); len(o.Differences) > 0 {
		t.Errorf("a new cluster has drifted: %+v", o.Differences)
	}

	for _, host := range []string{"lb", "master1", "node1"} {
		c.on(t, host, disown)
	}
	c.on(t, "master1", `set -e
		for namespace in default openshift-node; do
			oc annotate -n $namespace --all configmaps,daemonsets,deploymentconfigs,imagestreams,services,secrets,serviceaccounts,rolebindings.rbac shiftctl.io/last-applied- shiftctl.io/last-applied-sums-
		done
		oc annotate --all nodes,namespaces shiftctl.io/last-applied-
		oc set env -n openshift-node daemonset/sync IN_OTHER=words
		sed -i 's/maxRequestsInFlight: 500/maxRequestsInFlight: 400/' /etc/origin/master/master-config.yaml
		echo 'added:$apr1$salt$hash' >> /etc/origin/master/htpasswd
		oc get -n openshift-node configmap node-config-compute -o yaml | sed 's/^\( *\)kubeletArguments:$/&\n\1  max-pods: ["77"]/' | oc replace -f -`)
	c.on(t, "node1", "touch /etc/origin/node/tmp/look-now")
	c.until(t, `[ "$(oc get node node1.lab.example -o jsonpath={.status.capacity.pods})" = 77 ]`)

	c.install(t, 2, "--yes").wantFailureWith(t, "shiftctl adopt")
	c.run(t, 2, "adopt", "-e", "openshift_portal_net=172.31.0.0/16").wantFailureWith(t, "172.30.0.0/16 in the cluster")
	const contents = `find /etc/origin /etc/etcd /etc/haproxy /etc/sysconfig /usr/local/bin /etc/systemd/system -type f ! -path '*/tmp/*' -exec md5sum {} + 2> /dev/null | sort | md5sum`
	before, files := c.processes(t), c.onAll(t, contents)
	c.run(t, 0, "adopt", "--check")
	c.wantOn(t, "master1", "ls /var/lib/shiftctl 2> /dev/null || :", "")
	o := c.run(t, 0, "adopt")
	t.Log(o.progress, o.Differences)
	var edits, lines []string
	for _, d := range o.Differences {
		if d.Key != "" {
			edits, lines = append(edits, fmt.Sprint(d.In, " ", d.Key, ": ", d.Cluster, ", ", d.Inventory)), append(lines, d.Line)
		}
	}
	if diff := cmp.Diff([]string{
		"/etc/origin/master/htpasswd added: ********, (absent)",
		"/etc/origin/master/master-config.yaml servingInfo.maxRequestsInFlight: 400, 500",
		`ConfigMap openshift-node/node-config-compute kubeletArguments.max-pods: ["77"], (absent)`,
	}, edits); diff != "" || strings.Contains(o.summary+o.progress, "$apr1$salt") || !strings.Contains(o.progress, "restart nothing") {
		t.Errorf("the report:\n%s", diff)
	}
	c.run(t, 0, "adopt").wantNoChange(t)

	t.Log(c.install(t, 0).progress)
	if now := c.onAll(t, contents); now != files {
		t.Errorf("the files' sums were\n%s\nand are\n%s", files, now)
	}
	c.wantRestarted(t, before, "")
	c.install(t, 0, "--check", "--exit-code")

	c.on(t, "master1", `sed -i 's/sessionName: ssn/sessionName: other/' /etc/origin/master/master-config.yaml`)
	if o := c.install(t, 2, "--check", "--exit-code"); len(o.Differences) != 1 || o.Differences[0].Line != "openshift_master_session_name=other" {
		t.Errorf("the drift: %+v", o.Differences)
	}
	c.install(t, 2, "--yes", "-e", "openshift_master_session_name=third").wantFailures(t, 1, "sessionName", "other", "third")

	c.on(t, "master1", `sed -i 's/sessionName: other/sessionName: ssn/' /etc/origin/master/master-config.yaml`)
	// The lines leave nothing to restart.
	c.keep(t, slices.DeleteFunc(lines, func(line string) bool { return strings.Contains(line, "htpasswd") })...)
	c.install(t, 0)
}

func (c *liveCluster) addNode(t *testing.T) {
	c.groups["new_nodes"] = "node2"
	c.set(t)
	c.run(t, 0, "scaleup")
	c.groups["nodes"], c.groups["new_nodes"] = "node1 node2", ""
	c.set(t)
	c.wantOn(t, "master1", "oc get nodes -l node-role.kubernetes.io/compute -o jsonpath={..capacity.pods}", "77 77")
	c.install(t, 0)
}

func (c *liveCluster) upgradeInParts(t *testing.T) {
	c.keep(t, latestBuild...)
	t.Log(c.run(t, 0, "upgrade", "control-plane", "--yes").progress)
	defer c.watchApplication(t)()
	c.run(t, 0, "upgrade", "nodes", "--yes", "-e", "openshift_upgrade_nodes_label=kubernetes.io/hostname=node2.lab.example")
	const version = "rpm -q --qf %{VERSION} origin-node"
	c.wantOn(t, "node1", version, "3.11.0")
	c.wantOn(t, "node2", version, "3.11.1")
	c.wantOn(t, "master1", version+`; echo; grep -c added: /etc/origin/master/htpasswd; oc get -n openshift-node daemonset sync -o yaml | grep -c 'name: IN_OTHER'`, "3.11.1\n1\n1")
	c.run(t, 0, "upgrade", "nodes", "--yes")
	c.wantOn(t, "node1", version, "3.11.1")
}
