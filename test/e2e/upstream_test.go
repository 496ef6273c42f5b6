package e2e

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/shiftctl/shiftctl/internal/lab"
)

const allInherited = "master1 master2 master3 node1 node2"

func (c *inherited) adopt(t *testing.T) {
	t.Helper()
	c.readInventory(t)
	t.Logf("%+v", c.run(t, 0, "adopt").Differences)
}

func (c *inherited) edit(t *testing.T, edit func(inventory string) string) {
	t.Helper()
	c.write(t, "hosts", edit(read(t, c.dir, "hosts")))
}

func (c *inherited) wantAddOnsWork(t *testing.T) {
	t.Helper()
	c.settle(t)
	c.wantImage(t)
	c.provisionOwnTemplate(t)
}

func TestUpstreamIsAdopted(t *testing.T) {
	c := newInherited(t)
	w := c.startTraffic(t)
	for _, master := range c.masters {
		c.on(t, master, `cd /etc/origin/master; echo 'added:$apr1$salt$hash' >> htpasswd
			sed -i 's/maxRequestsInFlight: 500/maxRequestsInFlight: 400/; s/^  requestTimeoutSeconds: .*/  requestTimeoutSeconds: 1800/' \
				master-config.yaml`)
	}
	const contents = `find /etc/origin /etc/etcd /etc/haproxy /etc/sysconfig /usr/local/bin /etc/systemd/system -type f ! -path '*/tmp/*' ! ` +
		`-path '*/openvswitch/*' -exec md5sum {} + 2> /dev/null | sort`
	processes, files := c.processes(t), c.onAll(t, contents)

	if inventory := c.readInventory(t); !strings.Contains(inventory, "openshift_master_max_requests_inflight=400") ||
		!strings.Contains(inventory, "[lb]") {
		t.Error("the inventory lacks the hand edit, or the balancer")
	}
	c.awaitFindings(t, []string{"renewals-unapproved@"}, "shiftctl_approve_renewals=true")
	c.wantKubeconfig(t)
	t.Log(c.run(t, 0, "adopt").progress)
	c.install(t, 0, "--check", "--exit-code")
	c.install(t, 0).wantNoChange(t)
	c.run(t, 0, "adopt").wantNoChange(t)
	c.wantRestarted(t, processes, "")
	now := c.onAll(t, contents)
	for line := range strings.Lines(files) {
		if !strings.Contains(now, strings.TrimSpace(line)) {
			t.Errorf("this file has changed: %s", line)
		}
	}
	c.install(t, 0, "-e", "shiftctl_approve_renewals=true")
	c.awaitFindings(t, nil)
	c.run(t, 0, "uninstall", "--phase=web-console", "--yes")
	c.on(t, "master1", "! oc get namespace openshift-web-console")
	w.finish(t)
}

func (c *inherited) wantKubeconfig(t *testing.T) {
	t.Helper()
	path := filepath.Join(c.dir, "kubeconfig")
	if out, err := c.command(t, "kubeconfig", "--out", path).CombinedOutput(); err != nil {
		t.Fatalf("kubeconfig: %v\n%s", err, out)
	}
	out, err := c.Command(t.Context(), filepath.Join(os.Getenv("OPENSHIFT_BIN"), "oc"), "--config", path, "auth", "can-i", "delete",
		"nodes").CombinedOutput()
	if !strings.HasSuffix(string(out), "yes\n") {
		t.Errorf("with the kubeconfig: %v\n%s", err, out)
	}
}

func TestUpstreamHasExpired(t *testing.T) {
	c := newInherited(t)
	w := c.startTraffic(t)
	c.age(t, time.Now().Add(-time.Minute), false)
	// The applications' containers run on, as they do when the certificates end.
	c.onAll(t, `systemctl -q is-active docker || exit 0
		systemctl --no-block restart origin-node; docker ps --quiet --filter name=_kube-system_ | xargs -r docker stop --time 2`)
	c.on(t, "master1", "! oc get nodes --request-timeout=3s")

	began := time.Now()
	if inventory := c.readInventory(t); !strings.Contains(inventory, "node2.lab.example") || !strings.Contains(inventory, "has expired") {
		t.Fatal("the inventory lacks a worker, or does not say why it is incomplete")
	}
	renew := c.start(t, "certs renew", "--yes")
	// The add-ons' pods restart after that.
	renew.await("[nodes] Complete")
	c.eventually(t, `for pod in $(oc get pods -n openshift-sdn -l app=sdn -o name); do oc logs -n openshift-sdn --tail=1 $pod || exit; done
		[ -n "$pod" ] && [ "$(oc get nodes --no-headers | grep -cw Ready)" = 5 ]`)
	t.Logf("from nothing to Ready nodes and oc logs: %.0f s", time.Since(began).Seconds())
	t.Log(renew.wait(0).phaseTimes())
	c.wantNodes(t, "master2", allInherited)
	c.certificates(t, 0, "--days=360")
	c.wantConsoleServesItsSecret(t)
	c.wantAddOnsWork(t)
	w.finish(t)
}

func TestUpstreamGetsNewCAs(t *testing.T) {
	c := newInherited(t)
	w := c.startTraffic(t)
	c.adopt(t)
	before := c.on(t, "master1", caSums)
	for _, phase := range []string{"trust", "reissue", "drop"} {
		t.Log(c.run(t, 0, "certs rotate-ca", "--yes", "--phase="+phase).phaseTimes())
	}
	for line := range strings.Lines(c.on(t, "master1", caSums)) {
		if strings.Contains(before, strings.TrimSpace(line)) {
			t.Errorf("this CA has stayed: %s", line)
		}
	}
	c.wantAddOnsWork(t)
	c.install(t, 0, "--check", "--exit-code")
	w.finish(t)
}

func TestUpstreamLosesItsFirstMaster(t *testing.T) {
	c := newInherited(t, "master4")
	c.wantOn(t, "master2", "ls /etc/etcd/ca/ca.key 2> /dev/null; :", "")
	w := c.startTraffic(t)
	if err := c.PowerOff(t.Context(), "master1"); err != nil {
		t.Fatal(err)
	}
	c.masters = c.masters[1:]
	c.readInventory(t)
	c.run(t, 0, "remove", "master1.lab.example", "--dead", "--yes")
	c.wantMembers(t, "master2", "master2 master3")

	c.readInventory(t)
	c.run(t, 2, "adopt").wantFailureWith(t, "rotate-ca --ca etcd")
	for _, phase := range []string{"trust", "reissue", "drop"} {
		c.run(t, 0, "certs rotate-ca", "--ca=etcd", "--yes", "--phase="+phase)
	}
	c.run(t, 0, "adopt")
	c.edit(t, func(inventory string) string {
		return inventory +
			"[OSEv3:children]\nnew_masters\nnew_nodes\nnew_etcd\n[new_masters]\nmaster4.lab.example\n[new_etcd]\nmaster4.lab.example\n" +
			"[new_nodes]\nmaster4.lab.example openshift_node_group_name=node-config-master-infra\n"
	})
	c.run(t, 0, "scaleup", "--yes")
	c.wantNodes(t, "master4", "master2 master3 master4 node1 node2")
	c.wantMembers(t, "master4", "master2 master3 master4")
	c.wantOn(t, "master4",
		"oc get -n kube-service-catalog daemonset apiserver -o jsonpath={.spec.template.spec.containers[0].args} | grep -oE "+
			"'master[0-9]' | xargs", "master2 master3 master4")
	w.finish(t)
}

func TestUpstreamIsRestored(t *testing.T) {
	c := newInherited(t)
	w := c.startTraffic(t)
	c.readInventory(t)
	c.eventually(t, "oc get configmap -n shop written-3")
	saved := w.written()
	archive, _ := c.backUp(t, "whole.tar.gz")
	c.destroy(t, c.masters...)
	t.Log(c.run(t, 0, "restore", archive, "--yes").phaseTimes())
	c.wantNodes(t, "master1", allInherited)
	c.wantAddOnsWork(t)
	w.wantKept(t, saved)
}

func TestUpstreamIsUpgraded(t *testing.T) {
	c := newInherited(t)
	w := c.startTraffic(t)
	c.adopt(t)
	c.edit(t, func(inventory string) string { return inventory + strings.Join(latestBuild, "\n") + "\n" })
	const version = "rpm -q --qf %{VERSION} origin-node"
	c.run(t, 0, "upgrade", "control-plane", "--yes")
	c.wantOn(t, "master3", version, "3.11.1")
	c.wantOn(t, "node1", version, "3.11.0")
	c.run(t, 0, "upgrade", "nodes", "--yes")
	c.wantOn(t, "node1", version, "3.11.1")
	c.wantImage(t)
	w.finish(t)

	c.on(t, "master1", "oc delete configmaps -n shop --all")
	w = c.startTraffic(t)
	c.edit(t, func(inventory string) string { return inventory + "openshift_docker_log_options=['max-size=20m']\n" })
	c.install(t, 0, "--yes")
	c.wantOn(t, "node2", "ps -o args= -C dockerd | grep -c max-size=20m", "1")
	w.finish(t)
}

func TestUpstreamIsUninstalled(t *testing.T) {
	c := newInherited(t)
	c.readInventory(t)
	c.run(t, 0, "uninstall", "--yes")
	c.wantClear(t, c.Hosts()...)
	install := c.start(t, "install")
	install.await("master2.lab.example: changed: enable and start origin-node")
	// A master's kubelet that restarts before the API is up would keep the administrator's certificate.
	const client = "/etc/origin/node/certificates/kubelet-client-current.pem"
	c.on(t, "master2", "until [ -e "+client+" ]; do sleep 1; done; sleep 2; systemctl --no-block restart origin-node")
	install.wait(0)
	c.wantNodes(t, "master1", allInherited)
	c.wantOn(t, "master2", "openssl x509 -noout -subject -in "+client+" | grep -o system:node:master2", "system:node:master2")
}

// TestUpstreamAddsANode is the other way round.
func TestUpstreamAddsANode(t *testing.T) {
	b := newBastion(t, withAnsible(t, lab.Options{Hosts: []string{"master1", "node1", "node2"}}))
	settings := []string{forAnsible, "openshift_enable_service_catalog=false", "openshift_web_console_install=false"}
	b.arrange(t, roles{"masters": "master1", "etcd": "master1", "nodes": "node1"}, settings...)
	b.install(t, 0)
	b.arrange(t, roles{"masters": "master1", "etcd": "master1", "nodes": "node1", "new_nodes": "node2"}, settings...)
	b.playbook(t, "openshift-node/scaleup.yml")
	b.until(t, "oc get node node2.lab.example --no-headers | grep -w Ready")
	b.serve(t, "one", "node1")
	b.serve(t, "two", "node2")
	b.wantTalk(t, "one", "two")
	b.arrange(t, roles{"masters": "master1", "etcd": "master1", "nodes": "node1 node2"}, settings...)
	b.run(t, 0, "adopt")
	b.run(t, 0, "verify")
}

// withLoggingAndMetrics gives Elasticsearch two members on claims, which is where a second stack would do harm.
var withLoggingAndMetrics = []string{
	"openshift_metrics_install_metrics=true", "openshift_metrics_server_install=false", "openshift_metrics_cassandra_storage_type=pv",
	"openshift_metrics_cassandra_pvc_size=1Gi",
	"openshift_metrics_cassandra_requests_memory=50M", "openshift_metrics_hawkular_requests_memory=50M",
	"openshift_metrics_heapster_requests_memory=50M",
	"openshift_logging_install_logging=true", "openshift_logging_es_nodeselector={'node-role.kubernetes.io/compute': 'true'}",
	"openshift_logging_es_cluster_size=2", "openshift_logging_elasticsearch_storage_type=pvc", "openshift_logging_es_pvc_size=1Gi",
	"openshift_logging_es_pvc_dynamic=false", "ansible_python_interpreter=/usr/local/bin/python-without-sets",
	"openshift_logging_es_memory_limit=64Mi", "openshift_logging_kibana_memory_limit=64Mi", "openshift_logging_fluentd_memory_limit=64Mi",
	"openshift_logging_es_cpu_request=10m", "openshift_logging_kibana_cpu_request=10m", "openshift_logging_fluentd_cpu_request=10m",
	"openshift_logging_elasticsearch_proxy_image=" + placeholderImage + ":v3.11",
	"openshift_logging_kibana_proxy_image=" + placeholderImage + ":v3.11",
}

// forTheLoggingRole makes up for two programs that are newer than CentOS 7's: PyYAML 6 wants to be told its loader, and
// OpenSSL 3 signs only with a CA that has a key identifier, which one from `oc adm ca` lacks.
const forTheLoggingRole = `sed -i 's/^def load(stream, Loader)/def load(stream, Loader=SafeLoader)/' /usr/lib/python3/*/yaml/__init__.py
mkdir /etc/origin/logging; cd /etc/origin/logging; echo 02 > ca.serial.txt; openssl genrsa -traditional -out ca.key 2048
openssl req -x509 -key ca.key -subj /CN=logging-signer-test -days 1825 -out ca.crt`

// pythonWithoutSets drops the sets that upstream's modules print to debug. Python 3 writes them in braces, which Ansible takes for JSON.
const pythonWithoutSets = `install -m 0755 /dev/stdin /usr/local/bin/python-without-sets << 'EOF'
#!/bin/bash
set -o pipefail
/usr/bin/python3 "$@" | sed "/^{'/d"
EOF`

func TestUpstreamHasLoggingAndMetrics(t *testing.T) {
	c := newInherited(t)
	c.arrange(t, inheritedRoles, append([]string{forAnsible}, withLoggingAndMetrics...)...)
	c.on(t, "master1",
		`for i in 0 1 2; do oc create -f - <<< '{"apiVersion": "v1", "kind": "PersistentVolume", "metadata": {"name": "logs-'$i'"},
		"spec": {"capacity": {"storage": "1Gi"}, "accessModes": ["ReadWriteOnce"], "hostPath": {"path": "/var/lib/logs-'$i'"}}}'; done`)
	c.onAll(t, pythonWithoutSets)
	c.on(t, "master1", forTheLoggingRole)
	c.playbook(t, "openshift-metrics/config.yml")
	c.playbook(t, "openshift-logging/config.yml")
	c.settle(t)
	const members = "oc get dc,pvc -n openshift-logging -o name; oc get pods -n openshift-logging -o name; " +
		"oc get pods -n openshift-infra -o name"
	before := c.on(t, "master1", members)

	c.adopt(t)
	c.install(t, 0, "--check", "--exit-code")
	c.install(t, 0).wantNoChange(t)
	c.wantOn(t, "master1", members, before)
	c.run(t, 0, "certs renew", "--yes")
	c.settle(t)
	for _, addOn := range []string{"logging", "metrics"} {
		c.run(t, 0, "uninstall", "--phase", addOn, "--yes")
	}
	c.eventually(t, `[ -z "$(oc get pods -n openshift-logging -o name; oc get pods -n openshift-infra -o name)" ]`)
	c.wantOn(t, "master1", "oc get pvc -n openshift-logging -o name | wc -l", "2")
}
