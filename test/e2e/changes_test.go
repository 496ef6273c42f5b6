package e2e

import (
	"fmt"
	"os"
	"strings"
	"testing"
)

func TestClusterRollingChanges(t *testing.T) {
	c := newLiveCluster(t, threeMasters, "node1 node2")
	t.Run("an identity provider changes only that, without an outage", c.addProvider)
	t.Run("a bad API argument stops at one master, and is rolled back", c.badAPIArgument)
	t.Run("restarts roll, and are resumed", c.restarts)
}

const twoProviders = `openshift_master_identity_providers=[{'name': 'htpasswd_auth', 'login': 'true', 'challenge': 'true', 'kind': ` +
	`'HTPasswdPasswordIdentityProvider'}, ` +
	`{'name': 'nobody', 'login': 'true', 'challenge': 'true', 'kind': 'DenyAllPasswordIdentityProvider'}]`

func (c *liveCluster) addProvider(t *testing.T) {
	c.keep(t, twoProviders)
	before := c.processes(t)
	if o := c.install(t, 2, "--check", "--exit-code"); o.Changes != 9 || len(o.failures()) > 0 {
		t.Errorf("want one file and two restarts on each master:\n%s", o.progress)
	}
	defer c.watchApplication(t)()
	if o := c.install(t, 0, "--yes"); o.Changes != 9 {
		t.Errorf("want one file and two restarts on each master:\n%s", o.progress)
	}
	c.wantRestarted(t, before, "master1:api,controllers master2:api,controllers master3:api,controllers")
	c.install(t, 0, "--check", "--exit-code")
}

const configSums = `cat /etc/origin/master/master-config.yaml /etc/origin/node/node-config.yaml /etc/sysconfig/origin-node 2> ` +
	`/dev/null | md5sum`

// wantRolledBack checks that one host failed, that only it was restarted, and that nothing is left of the change.
func (c *liveCluster) wantRolledBack(t *testing.T, change, cause, restarts string) {
	t.Helper()
	before, configs := c.processes(t), c.onAll(t, configSums)
	c.set(t, change)
	o := c.install(t, 2, "--yes")
	t.Log(o.progress, o.failures())
	o.wantFailures(t, 1, cause, "was rolled back")
	c.wantRestarted(t, before, strings.TrimSuffix(o.failures()[0].Host, ".lab.example")+":"+restarts)
	if now := c.onAll(t, configSums); now != configs {
		t.Errorf("the configurations were\n%s\nand are\n%s", configs, now)
	}
	c.wantNodes(t, "master1", c.groups["masters"]+" node1 node2")
	c.wantBalanced(t, c.groups["masters"])
	c.set(t)
	c.install(t, 0, "--check", "--exit-code")
}

func (c *liveCluster) badAPIArgument(t *testing.T) {
	if c.groups["masters"] == threeMasters {
		defer c.watchApplication(t)()
	}
	c.wantRolledBack(t, "osm_api_server_args={'no-such-flag': ['1']}", "no-such-flag", "api,controllers")
}

func groupsWithArgument(name, value string) string {
	return fmt.Sprintf(`openshift_node_groups=[{'name': 'node-config-master-infra', 'labels': ['node-role.kubernetes.io/master=true', `+
		`'node-role.kubernetes.io/infra=true']}, `+
		`{'name': 'node-config-compute', 'labels': ['node-role.kubernetes.io/compute=true'], 'edits': [{'key': 'kubeletArguments.%s', `+
		`'value': ['%s']}]}]`, name, value)
}

func (c *liveCluster) badKubeletArgument(t *testing.T) {
	c.wantRolledBack(t, groupsWithArgument("kube-reserved", "plenty"), "node-config-compute", "origin-node")
	c.wantOn(t, "master1", "oc get configmaps -n openshift-node -o yaml | grep -c 'plenty\\|shiftctl-trial' || :", "0")
}

func (c *liveCluster) goodKubeletArgument(t *testing.T) {
	c.install(t, 0) // The balancer, which no upgrade touches, gets the new repository.
	c.keep(t, groupsWithArgument("pods-per-core", "15"))
	preview := c.install(t, 0, "--check", "--diff").progress
	if t.Log(preview); strings.Count(preview, "\n    +") != 3 || strings.Contains(preview, "wait for") ||
		!strings.Contains(preview, "restarts the kubelet on node1.lab.example, node2.lab.example") {
		t.Error("the diff has more than the argument and the restarts")
	}
	o := c.install(t, 0, "--yes")
	if tried, changed := strings.Index(o.progress, "test the change to"),
		strings.Index(o.progress, "update ConfigMap openshift-node/node-config-compute ("); tried < 0 || changed < tried {
		t.Errorf("the group changed before a node had tried it:\n%s", o.progress)
	}
	c.wantOn(t, "master1", `oc get nodes -l node-role.kubernetes.io/compute -o jsonpath='{range .items[*]}{.status.capacity.pods} `+
		`{.status.capacity.cpu}{"\n"}{end}' | awk '{ print $1 == ($2 > 5 ? 77 : 15 * $2) }' | xargs`, "1 1")
	c.install(t, 0, "--check", "--exit-code")
}

func (c *liveCluster) restarts(t *testing.T) {
	defer c.watchApplication(t)()
	before := c.processes(t)
	c.run(t, 1, "restart").wantNoChange(t)
	run := c.start(t, "restart", "--yes")
	run.await("changed: restart pod master-api")
	run.signal(os.Kill)
	run.wait(killed)
	if o := c.run(t, 0, "resume", "--yes"); strings.Contains(o.progress, "master-etcd") {
		t.Errorf("etcd was restarted twice:\n%s", o.progress)
	}
	const all = ":api,controllers,etcd,origin-node "
	c.wantRestarted(t, before, "master1"+all+"master2"+all+"master3"+all+"node1:origin-node node2:origin-node")
}

func (c *liveCluster) drainedRestarts(t *testing.T) {
	defer c.watchApplication(t)()
	before := c.processes(t)
	t.Log(c.run(t, 0, "restart", "nodes", "--drain", "--yes", "--limit", "node1*,node2*").progress)
	c.wantRestarted(t, before, "node1:docker,origin-node node2:docker,origin-node")
	c.wantNodes(t, "master1", "master1 node1 node2")
}
