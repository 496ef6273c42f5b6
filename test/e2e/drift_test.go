package e2e

import "testing"

func TestClusterOnDayTwo(t *testing.T) {
	c := newLiveCluster(t, "master1", "node1")
	t.Run("hand edits are drift until they are adopted, and stay", c.drift)
	t.Run("a node is added", c.addNode)
	t.Run("a bad kubelet argument stops at one node, and is rolled back", c.badKubeletArgument)
	t.Run("the control plane is upgraded, and then one node", c.upgradeInParts)
	t.Run("nodes are drained and restarted", c.drainedRestarts)
	t.Run("a good kubelet argument reaches one node, and then the rest", c.goodKubeletArgument)
}

func (c *liveCluster) drift(t *testing.T) {
	c.install(t, 0, "--check", "--exit-code")
	c.on(t, "master1", `set -e
		oc set env -n openshift-node daemonset/sync IN_OTHER=words
		echo 'added:$apr1$salt$hash' >> /etc/origin/master/htpasswd
		oc get -n openshift-node configmap node-config-compute -o yaml | sed 's/^\( *\)kubeletArguments:$/&\n\1  max-pods: ["77"]/' |
			oc replace -f -`)
	c.on(t, "node1", "touch /etc/origin/node/tmp/look-now")
	c.until(t, `[ "$(oc get node node1.lab.example -o jsonpath={.status.capacity.pods})" = 77 ]`)
	c.install(t, 2, "--check", "--exit-code")
	c.run(t, 2, "adopt", "-e", "openshift_portal_net=172.31.0.0/16").wantFailureWith(t, "172.30.0.0/16 in the cluster")
	var lines []string
	for _, d := range c.run(t, 0, "adopt").Differences {
		if d.Key == "kubeletArguments.max-pods" {
			lines = append(lines, d.Line)
		}
	}
	c.install(t, 0, "--check", "--exit-code")

	c.on(t, "master1", `sed -i 's/sessionName: ssn/sessionName: other/' /etc/origin/master/master-config.yaml`)
	if o := c.install(t, 2, "--check", "--exit-code"); len(o.Differences) != 1 ||
		o.Differences[0].Line != "openshift_master_session_name=other" {
		t.Errorf("the drift: %+v", o.Differences)
	}
	c.install(t, 2, "--yes", "-e", "openshift_master_session_name=third").wantFailures(t, 1, "sessionName", "other", "third")

	c.on(t, "master1", `sed -i 's/sessionName: other/sessionName: ssn/' /etc/origin/master/master-config.yaml`)
	// The line leaves nothing to restart.
	c.keep(t, lines...)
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
	c.wantOn(t, "master1",
		version+`; echo; grep -c added: /etc/origin/master/htpasswd; oc get -n openshift-node daemonset sync -o yaml | grep -c 'name: IN_OTHER'`,
		"3.11.1\n1\n1")
	c.run(t, 0, "upgrade", "nodes", "--yes")
	c.wantOn(t, "node1", version, "3.11.1")
}
