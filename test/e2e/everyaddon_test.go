package e2e

import (
	"encoding/json"
	"fmt"
	"net/http"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/shiftctl/shiftctl/internal/heketi/heketitest"
	"github.com/shiftctl/shiftctl/internal/lab/site"
)

const (
	glusterSetting = "openshift_storage_glusterfs_"
	heketiKey      = "lab-heketi-Vb6nT1qe"
	// glusterServer is no master here.
	glusterServer = "master2"
	// mockHeketiAt makes the test's own program a mock of heketi, so that it can run on the lab's bastion.
	mockHeketiAt = "SHIFTCTL_TEST_HEKETI_AT"
)

func init() {
	if address := os.Getenv(mockHeketiAt); address != "" {
		panic(http.ListenAndServe(address, &heketitest.Server{Key: heketiKey}))
	}
}

func (b *bastion) serveHeketi(t *testing.T, port int) {
	self, err := os.Executable()
	cmd := b.Command(t.Context(), self)
	cmd.Env = append(cmd.Environ(), fmt.Sprint(mockHeketiAt, "=", site.BastionAddress, ":", port))
	if err == nil {
		err = cmd.Start()
	}
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = cmd.Wait() })
}

// Hosts have no block device and load no module. A plain file is their disk, which the real wipefs reads.
const mockGlusterHost = `set -e
	truncate -s 1M /srv/disk
	printf '#!/bin/bash\necho "${@: -1} disk"\n' > /usr/bin/lsblk
	rm -f /usr/sbin/modprobe; printf '#!/bin/sh\necho "$@" >> /run/modprobe-calls\n' > /usr/sbin/modprobe; chmod 755 /usr/sbin/modprobe
	printf '[Service]\nExecStart=/bin/sleep infinity\n[Install]\nWantedBy=multi-user.target\n' > /etc/systemd/system/glusterd.service`

// programsWork does, as its time comes, what the add-ons' programs would: heketi answers behind its
// services, the operator defines its kind, and the two APIs are served. One without a service counts as available.
const programsWork = `
	api() { until curl -sSfk -o /dev/null --cert /etc/origin/master/admin.crt --key /etc/origin/master/admin.key -X $1 -H "Content-Type: application/$2" -d "$4" https://127.0.0.1:8443/apis/$3; do sleep 2; done; }
	define() { api POST json apiextensions.k8s.io/v1beta1/customresourcedefinitions '{"apiVersion": "apiextensions.k8s.io/v1beta1", "kind": "CustomResourceDefinition",
		"metadata": {"name": "'$2.$1'"}, "spec": {"group": "'$1'", "version": "'$4'", "scope": "'$5'", "names": {"kind": "'$3'", "plural": "'$2'"}}}'; }
	serve() { api PATCH merge-patch+json apiregistration.k8s.io/v1beta1/apiservices/$1 '{"spec": {"service": null, "caBundle": null}}'; }
	define monitoring.coreos.com servicemonitors ServiceMonitor v1 Namespaced
	iptables -w -t nat -A OUTPUT -d 172.30.0.0/16 -p tcp --dport 8080 -j DNAT --to ` + site.BastionAddress + `:8080
	serve v1beta1.metrics.k8s.io &
	serve v1beta1.servicecatalog.k8s.io; define servicecatalog.k8s.io clusterservicebrokers ClusterServiceBroker v1beta1 Cluster; wait`

func everyAddOn() []string {
	const image, onInfra = placeholderImage + ":v3.11", "{'node-role.kubernetes.io/infra': 'true'}"
	variables := []string{
		"openshift_hosted_manage_router=true", "openshift_hosted_manage_registry=true", "openshift_hosted_manage_registry_console=true", "openshift_hosted_registry_storage_kind=glusterfs",
		"openshift_web_console_install=true", "openshift_console_install=true", monitoringSetting + "install=true", "openshift_enable_olm=true", "openshift_enable_service_catalog=true",
		"openshift_hosted_etcd_storage_kind=nfs", "openshift_metrics_install_metrics=true",
		"openshift_metrics_cassandra_storage_type=dynamic", "openshift_metrics_cassandra_pvc_storage_class_name=glusterfs-storage", "glusterfs_devices=['/srv/disk']",
	}
	under := func(prefix string, settings ...string) {
		for _, setting := range settings {
			variables = append(variables, prefix+setting)
		}
	}
	for _, name := range []string{
		"openshift_cockpit_deployer_", monitoringSetting, "olm_operator_", "olm_catalog_operator_", "openshift_logging_elasticsearch_proxy_", "openshift_logging_kibana_proxy_",
		glusterSetting, glusterSetting + "heketi_", glusterSetting + "block_",
	} {
		under(name, "image="+image)
	}
	for _, part := range []string{"cassandra", "hawkular", "heapster"} {
		under("openshift_metrics_"+part, "_requests_memory=0.05G")
	}
	under("openshift_logging_", "install_logging=true", "use_ops=true", "install_eventrouter=true", "es_nodeselector="+onInfra, "es_ops_nodeselector="+onInfra)
	for _, part := range []string{"es", "es_ops", "kibana", "kibana_ops", "kibana_proxy", "kibana_ops_proxy", "fluentd"} {
		under("openshift_logging_"+part, "_memory_limit=64Mi", "_cpu_request=0.01")
	}
	// [glusterfs] is a server of its own with a heketi of its own, and [glusterfs_registry] runs in pods.
	under(glusterSetting, "is_native=false", "heketi_url="+site.BastionAddress, "heketi_port=8081", "heketi_admin_key="+heketiKey, "storageclass_volume_type=none", "block_deploy=false")
	under(glusterSetting+"registry_", "is_native=true", "namespace=infra-storage", "heketi_url=heketi", "heketi_admin_key="+heketiKey, "block_deploy=true", "block_storageclass=true")
	return append(variables,
		"[OSEv3:children]", "nfs", "glusterfs", "glusterfs_registry", "[nfs]", site.Host("node2").FQDN(),
		"[glusterfs]", fmt.Sprint(site.Host(glusterServer).FQDN(), " ansible_host=", site.Host(glusterServer).Address()),
		"[glusterfs_registry]", site.Host("master1").FQDN(), site.Host("node1").FQDN(), site.Host("node2").FQDN(),
	)
}

func TestImitatedEveryAddOn(t *testing.T) {
	options := imitatedHosts
	options.Hosts = []string{"master1", "node1", "node2", glusterServer}
	b := newBastion(t, options)
	b.requireRealServers(t)
	b.arrange(t, roles{"masters": "master1", "etcd": "master1", "nodes": "node1 node2"}, everyAddOn()...)
	b.onAll(t, mockGlusterHost)
	b.on(t, "node2", mockNFSServer)
	b.on(t, "node1", `mkswap /srv/disk`)
	b.serveHeketi(t, 8080)
	b.serveHeketi(t, 8081)
	b.steps(t, []step{
		{"a device that holds data is refused before anything changes", (*bastion).refuseUsedDevice},
		{"all are installed side by side", (*bastion).installEveryAddOn},
	})
	if t.Failed() {
		t.Fatal(b.on(t, "master1", `uniq /tmp/programs.log | tail; oc get pods,pvc --all-namespaces; oc get events --all-namespaces | grep Warning | tail -n 30; :`))
	}
	for _, s := range []step{
		{"their pods run under the right constraints", (*bastion).everyAddOnRuns},
		{"GlusterFS serves the registry and a claim", (*bastion).glusterServes},
		{"a second run changes nothing", func(b *bastion, t *testing.T) {
			b.install(t, 0, withoutVerify, "-e", glusterSetting+"wipe=true").wantNoChange(t)
		}},
		{"three faults are named soon", (*bastion).addOnFaults},
		{"GlusterFS comes back from an uninstall with its database", (*bastion).reinstallGluster},
	} {
		t.Run(s.name, func(t *testing.T) { s.run(b, t) })
	}
}

func (b *bastion) refuseUsedDevice(t *testing.T) {
	b.install(t, 2, "--yes").wantFailures(t, 1, "node1", "/srv/disk, a device for GlusterFS, holds data", "swap", glusterSetting+"wipe=true")
	b.install(t, 1, "--yes", "-e", glusterSetting+"wipe=true").wantFailures(t, 1, "wipe /srv/disk", "--wipe node1.lab.example:/srv/disk")
	b.on(t, "node1", `wipefs /srv/disk | grep swap && ! rpm -q docker`)
}

func (b *bastion) installEveryAddOn(t *testing.T) {
	b.on(t, "master1", "cat > /tmp/programs.sh <<'END'\n"+programsWork+"\nEND\nsetsid bash /tmp/programs.sh < /dev/null > /tmp/programs.log 2>&1 &\n:")
	o := b.install(t, 0, withoutVerify, "--yes", "--wipe=node1.lab.example:/srv/disk", "-v", "--diff", "-e", glusterSetting+"wipe=true")
	for phase := range strings.FieldsSeq("nfs glusterfs hosted monitoring web-console console metrics metrics-server logging service-catalog olm") {
		o.wantAmongStatuses(t, phase+":Complete")
	}
	o.wantSaid(t, "wipe /srv/disk of node1.lab.example")
	if strings.Contains(o.progress+o.summary, heketiKey) {
		t.Error("heketi's key is shown")
	}
}

func (b *bastion) everyAddOnRuns(t *testing.T) {
	const fluentd, server = "fluentd-elasticsearch:privileged ", "glusterfs:privileged "
	for project, want := range map[string]string{
		"infra-storage":                     "glusterblock-provisioner:restricted " + strings.Repeat(server, 3) + "heketi:privileged",
		"openshift-logging":                 "elasticsearch:restricted elasticsearch:restricted " + strings.Repeat(fluentd, 3) + "kibana:restricted kibana:restricted",
		"openshift-infra":                   "hawkular-cassandra-1: hawkular-metrics: heapster:",
		"openshift-web-console":             "webconsole:restricted",
		"openshift-console":                 "console:restricted",
		"openshift-monitoring":              "cluster-monitoring-operator:restricted",
		"openshift-metrics-server":          "metrics-server:restricted",
		"operator-lifecycle-manager":        "catalog-operator:anyuid olm-operator:anyuid",
		"kube-service-catalog":              "apiserver:hostmount-anyuid controller-manager:restricted",
		"openshift-template-service-broker": "c:restricted",
		"openshift-ansible-service-broker":  "asb:restricted",
	} {
		b.wantAdmitted(t, project, want)
	}
	b.wantOn(t, "master1", `oc get clusterservicebrokers -o jsonpath='{.items[*].metadata.name}'`, "ansible-service-broker template-service-broker")
}

func (b *bastion) glusterServes(t *testing.T) {
	b.wantOn(t, "master1", `oc get -n infra-storage dc,jobs,services -o jsonpath='{.items[*].metadata.name}'`,
		"glusterblock-registry-provisioner-dc heketi-registry heketi-db-registry-endpoints heketi-registry")
	b.wantOn(t, "master1", `oc get -n default pvc/registry-claim endpoints/glusterfs-registry-endpoints -o jsonpath='{.items[0].status.phase} {.items[1].subsets[0].addresses[*].ip}'`,
		fmt.Sprint("Bound ", site.Host("master1").Address(), " ", site.Host("node1").Address(), " ", site.Host("node2").Address()))
	// The registry's volume is given to that group.
	b.wantOn(t, "master1", `oc get pods -n default -l docker-registry -o jsonpath='{.items[0].spec.securityContext.fsGroup}/10000'`,
		b.on(t, "master1", `oc get namespace default -o jsonpath='{.metadata.annotations.openshift\.io/sa\.scc\.supplemental-groups}'`))
	// The controllers' own client has had this from the mock, by the class and its secret.
	b.wantOn(t, "master1", `oc get pvc -n openshift-infra metrics-cassandra-1 -o jsonpath='{.status.phase} {.spec.storageClassName}'`, "Bound glusterfs-storage")
	b.on(t, "node1", `[ -z "$(wipefs /srv/disk)" ] && iptables -S | grep 49152:60999 && grep dm_thin_pool /run/modprobe-calls`)
	b.on(t, glusterServer, `systemctl is-active glusterd && systemctl is-enabled glusterd && ! rpm -q iptables-services && ! rpm -q docker`)
}

// phaseFailsSoon times the phase alone, since init and the health checks take longer with each host.
func (b *bastion) phaseFailsSoon(t *testing.T, cause string, args ...string) {
	t.Helper()
	o := b.install(t, 2, append(args, "--yes")...)
	o.wantFailureWith(t, cause)
	var timed struct {
		Phases []struct {
			Name, Status string
			Seconds      float64
		}
	}
	if err := json.Unmarshal([]byte(o.summary), &timed); err != nil {
		t.Fatal(err)
	}
	for _, phase := range timed.Phases {
		if phase.Status != "Failed" {
			continue
		}
		if t.Logf("%s failed after %.1f s", phase.Name, phase.Seconds); phase.Seconds > 30 {
			t.Errorf("%q was named too late", cause)
		}
	}
}

func (b *bastion) addOnFaults(t *testing.T) {
	started := time.Now()
	said, err := b.command(t, "install", "-e", "openshift_metrics_heapster_nodeselector=disks=many").CombinedOutput()
	took := time.Since(started)
	if t.Logf("a selector that no group has: %.1f s", took.Seconds()); err == nil || !strings.Contains(string(said), "matches no schedulable node") || took > 30*time.Second {
		t.Errorf("%v after %s: %s", err, took, said)
	}
	// The inventory cannot know this label, and a CronJob has no pod that would tell of it.
	b.phaseFailsSoon(t, "CronJob openshift-logging/logging-curator has the node selector kubernetes.io/hostname=absent, which matches no node",
		"--phase", "logging", "-e", "openshift_logging_curator_nodeselector=kubernetes.io/hostname=absent")
	b.phaseFailsSoon(t, "there is no storage class gold", "--phase", "logging", "-e", "openshift_logging_es_pvc_storage_class_name=gold")
	b.phaseFailsSoon(t, "keeps exiting", "--phase", "glusterfs", "-e", glusterSetting+"block_image="+placeholderImage+":crashing")
}

func (b *bastion) reinstallGluster(t *testing.T) {
	b.run(t, 2, "uninstall", "--phase", "glusterfs", "--yes").wantFailures(t, 1, "default/registry-claim", "openshift-infra/metrics-cassandra-1")
	b.on(t, "master1", `oc delete -n default dc/docker-registry pvc/registry-claim && oc delete -n openshift-infra rc/hawkular-cassandra-1 pvc/metrics-cassandra-1`)
	b.until(t, `! oc get pv | grep 'Bound.*\(registry\|cassandra\)'`)
	b.run(t, 0, "uninstall", "--phase", "glusterfs", "--yes")
	b.until(t, `[ -z "$(oc get -n infra-storage pods,storageclasses -o name)" ]`)
	if o := b.install(t, 0, "--phase", "glusterfs"); strings.Contains(o.progress, "deploy-heketi") || strings.Contains(o.progress, "to heketi") {
		t.Errorf("heketi began afresh:\n%s", o.progress)
	}
}
