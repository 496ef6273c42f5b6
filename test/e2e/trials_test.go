package e2e

import (
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/shiftctl/shiftctl/internal/lab"
	"github.com/shiftctl/shiftctl/internal/lab/artifact"
	"github.com/shiftctl/shiftctl/internal/lab/site"
)

// budgeted is a cluster whose application has three replicas on two workers, of which two must always answer.
type budgeted struct {
	*bastion
	settings []string
	crio     bool
}

const budgetedApp = `oc create namespace shop; oc create -n shop -f - <<'END'
{"apiVersion": "v1", "kind": "List", "items": [
  {"apiVersion": "policy/v1beta1", "kind": "PodDisruptionBudget", "metadata": {"name": "web"}, "spec": {"minAvailable": 2,
    "selector": {"matchLabels": {"app": "web"}}}},
  {"apiVersion": "apps/v1", "kind": "Deployment", "metadata": {"name": "web"}, "spec": {"replicas": 3,
    "selector": {"matchLabels": {"app": "web"}}, "template": {
    "metadata": {"labels": {"app": "web"}},
    "spec": {"nodeSelector": {"node-role.kubernetes.io/compute": "true"}, "terminationGracePeriodSeconds": 1, "containers": [
      {"name": "web", "image": "` + site.AppBuilder +
	`", "command": ["serve", "8080", "/etc/hostname"], "readinessProbe": {"tcpSocket": {"port": 8080}, "periodSeconds": 1}}]}}}}]}
END`

// A round that finds too few is repeated with a new list of pods, since one may have been replaced in between.
// While the API is down the last list serves, from a file because count runs in a subshell.
const countAnswers = `cat > /tmp/watch <<'END'
count() {
  listed=$(oc get pods -n shop --request-timeout=2s -o jsonpath={.items[*].status.podIP} 2> /dev/null) && echo "$listed" > /tmp/addresses
  for address in $(cat /tmp/addresses); do curl --silent --max-time 2 http://$address:8080/ & done | grep -c web-
}
while sleep 1; do if [ "$(count)" -ge 2 ] || [ "$(count)" -ge 2 ]; then echo up; else date; fi; done >> /tmp/answers
END
systemd-run --setenv=HOME=/root --unit=lab-watch bash /tmp/watch`

func newBudgeted(t *testing.T) *budgeted {
	c := &budgeted{bastion: newBastion(t, lab.Options{Hosts: []string{"lb", "master1", "node1", "node2"}})}
	return c.deploy(t)
}

func (c *budgeted) deploy(t *testing.T) *budgeted {
	c.set(t)
	c.install(t, 0)
	c.on(t, "master1", budgetedApp)
	c.until(t, "oc get -n shop pdb web -o jsonpath={.status.currentHealthy} | grep -x 3")
	c.on(t, "master1", countAnswers)
	return c
}

func (c *budgeted) set(t *testing.T, variables ...string) {
	t.Helper()
	// Of two lines for one variable, the later counts.
	variables = slices.Concat(c.settings, variables)
	if c.crio {
		inventory := strings.ReplaceAll(c.Inventory(), "=node-config-compute", "=node-config-compute-crio openshift_use_crio=true")
		c.write(t, "hosts", inventory+strings.Join(variables, "\n")+"\n")
		return
	}
	c.arrange(t, roles{"lb": "lb", "masters": "master1", "etcd": "master1", "nodes": "node1 node2"}, variables...)
}

func (c *budgeted) wantAnswered(t *testing.T) {
	t.Helper()
	c.wantOn(t, "master1", "sort -u /tmp/answers; cp /dev/null /tmp/answers", "up")
}

const serviceFiles = `cat /etc/sysconfig/{docker,origin-node} /etc/crio/crio.conf /etc/origin/node/pods/* ` +
	`/etc/origin/master/master-config.yaml /etc/dnsmasq.d/origin-dns.conf /etc/haproxy/haproxy.cfg 2> /dev/null | md5sum`

// wantRolledBack checks that the change has restarted only one host's service, and that withdrawing it restarts nothing.
func (c *budgeted) wantRolledBack(t *testing.T, change, service, cause string, withdraw func()) {
	t.Helper()
	before, files := c.processes(t), c.onAll(t, serviceFiles)
	c.set(t, change)
	o := c.install(t, 2, "--yes")
	t.Log(o.progress, o.failures())
	o.wantFailures(t, 1, cause, "was rolled back")
	if strings.Contains(o.progress, "[verify] started") {
		t.Error("the cluster was verified while a change was on trial")
	}
	for _, restarted := range strings.Fields(c.restartedSince(t, before)) {
		if host, names, _ := strings.Cut(restarted, ":"); host+"."+site.Domain != o.failures()[0].Host && strings.Contains(names, service) {
			t.Errorf("%s has failed, and these have restarted: %s", o.failures()[0].Host, restarted)
		}
	}
	if now := c.onAll(t, serviceFiles); now != files || strings.Contains(o.summary, "leftBehind") {
		t.Errorf("the files were\n%s\nand are\n%s\n%s", files, now, o.summary)
	}
	withdraw()
	before = c.processes(t)
	c.set(t)
	c.install(t, 0).wantNoChange(t)
	c.wantRestarted(t, before, "")
	c.wantNodes(t, "master1", "master1 node1 node2")
	c.wantAnswered(t)
}

// TestClusterTakesBadChangesBack gives each service a value that it does not survive.
func TestClusterTakesBadChangesBack(t *testing.T) {
	c := newBudgeted(t)
	onNodes := func(t *testing.T, script string) {
		for _, host := range []string{"master1", "node1", "node2"} {
			c.on(t, host, script)
		}
	}
	const dnsmasqConf = "{,/var/lib/shiftctl/baseline}/etc/dnsmasq.d/origin-dns.conf"
	const limit = "/etc/systemd/system/origin-node.service.d/site.conf"
	// With any other tag, the change would be refused as one of etcd's version.
	const notEtcd = site.Registry + "/site/etcd:v3.2.32"
	cases := []struct{ service, change, cause, prepare, withdraw string }{
		{service: "docker", change: `openshift_docker_log_options=["max-size=20m","max-files=3"]`, cause: "max-files"},
		{
			service: "etcd", change: "osm_etcd_image=" + notEtcd, cause: "etcd",
			prepare: "docker pull " + site.AppBuilder + " && docker tag " + site.AppBuilder + " " + notEtcd,
		},
		{
			service: "haproxy",
			change: `openshift_loadbalancer_additional_frontends=[{'name': 'taken', 'mode': 'tcp', 'binds': ['*:22'], 'default_backend': ` +
				`'atomic-openshift-api'}]`, cause: "cannot bind",
		},
		// No variable reaches these two with a value that is fatal by itself, so the site's own files make one so.
		{
			service: "origin-node", change: "openshift_node_debug_level=9", cause: "origin-node",
			prepare: "mkdir -p $(dirname " + limit +
				`); printf '[Service]\nExecStart=\nExecStart=/bin/sh -c "test $$DEBUG_LOGLEVEL -lt 5 && exec /usr/local/bin/openshift-node"\n' > ` +
				limit + "; systemctl daemon-reload",
			withdraw: "rm " + limit + "; systemctl daemon-reload",
		},
		{
			service: "dnsmasq", cause: "illegal repeated keyword",
			prepare:  "sed -i /^cache-size/d " + dnsmasqConf + "; echo cache-size=500 > /etc/dnsmasq.d/site.conf",
			withdraw: "rm /etc/dnsmasq.d/site.conf; sed -i '/^dns-forward-max/i cache-size=10000' " + dnsmasqConf,
		},
	}
	for _, bad := range cases {
		t.Run(bad.service, func(t *testing.T) {
			onNodes(t, bad.prepare)
			c.wantRolledBack(t, bad.change, bad.service, bad.cause, func() { onNodes(t, bad.withdraw) })
		})
	}
	t.Run("a valid change of docker does not keep the master's from being rolled back", func(t *testing.T) {
		c.settings = []string{`openshift_docker_log_options=["max-size=30m"]`}
		c.set(t, "osm_api_server_args={'max-requests-inflite': ['800']}")
		if o := c.install(t, 0, "--check"); !strings.Contains(o.progress, "restart docker (takes down the only API") {
			t.Errorf("no word of what goes down:\n%s", o.progress)
		}
		o := c.install(t, 2, "--yes")
		t.Log(o.progress)
		o.wantFailures(t, 1, "max-requests-inflite", "was rolled back")
		c.set(t)
		c.install(t, 0, "--yes")
		c.wantOn(t, "node2", "ps -o args= -C dockerd,dockerd-current | grep -c max-size=30m", "1")
		c.wantAnswered(t)
	})
	for i, bad := range cases {
		t.Run(bad.service+" beside a valid change", func(t *testing.T) {
			onNodes(t, bad.prepare)
			valid := "openshift_loadbalancer_global_maxconn=400" + string(rune('0'+i))
			if bad.service == "haproxy" {
				valid = "openshift_node_debug_level=3"
			}
			c.settings = append(c.settings, valid)
			c.set(t, bad.change)
			c.install(t, 2, "--yes").wantFailureWith(t, bad.cause, "was rolled back")
			onNodes(t, bad.withdraw)
			c.set(t)
			before := c.processes(t)
			c.install(t, 0, "--yes")
			if restarted := c.restartedSince(t, before); strings.Contains(restarted, bad.service) {
				t.Errorf("correcting it has restarted %s", restarted)
			}
			c.wantAnswered(t)
		})
	}
	t.Run("resume begins nothing, and keeps its consent", func(t *testing.T) {
		c.run(t, 0, "resume").wantNoChange(t)
		c.settings = append(c.settings, `openshift_docker_log_options=["max-size=40m"]`)
		c.set(t)
		run := c.start(t, "install", "--yes")
		run.await("changed: restart docker")
		run.signal(os.Kill)
		run.wait(killed)
		if o := c.run(t, 0, "status"); !strings.Contains(o.summary, "docker is still pending") {
			t.Errorf("no word of what is left behind:\n%s", o.summary)
		}
		c.run(t, 0, "resume")
		c.wantNodes(t, "master1", "master1 node1 node2")
		c.wantAnswered(t)
	})
}

func TestClusterTakesABadChangeOfCRIOBack(t *testing.T) {
	c := &budgeted{bastion: newDefaultBastion(t, artifact.CRIO), crio: true, settings: []string{
		"openshift_enable_service_catalog=false", "openshift_cluster_monitoring_operator_install=false", "openshift_console_install=false",
		"openshift_web_console_install=false",
	}}
	c.deploy(t)
	const bad = "openshift_crio_pause_image=" + site.Registry + "/lab/no-pause:latest"
	c.wantRolledBack(t, bad, "crio", "sandbox", func() {})
	c.settings = append(c.settings, "openshift_node_debug_level=3")
	c.set(t, bad)
	c.install(t, 2, "--yes").wantFailureWith(t, "sandbox", "was rolled back")
	c.wantAnswered(t)
}
