package e2e

import (
	"fmt"
	"net/http"
	"os"
	"strings"
	"testing"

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

// The kernel mounts no GlusterFS here, so a volume is a directory of the host.
const mockMounts = `printf '#!/bin/sh\nmkdir -p -m 777 "/srv/volumes/${1#*:}" && mount --bind "/srv/volumes/${1#*:}" "$2"\n' | install ` +
	`/dev/stdin /usr/sbin/mount.glusterfs`

// toMockHeketi keeps its rule ahead of the service proxy's.
const toMockHeketi = `rule='OUTPUT -d 172.30.0.0/16 -p tcp --dport 8080 -j DNAT --to ` + site.BastionAddress + `:8080'
	systemd-run --unit=lab-heketi bash -c \
		"while sleep 1; do iptables -w -t nat -S OUTPUT | sed -n 2p | grep -q DNAT || iptables -w -t nat -I $rule; done"`

func storageSettings() []string {
	const image = placeholderImage + ":v3.11"
	variables := []string{
		"openshift_hosted_manage_registry=true", "openshift_hosted_registry_storage_kind=glusterfs", "glusterfs_devices=['/srv/disk']",
		"openshift_metrics_install_metrics=true", "openshift_metrics_server_install=false",
		"openshift_metrics_cassandra_storage_type=dynamic", "openshift_metrics_cassandra_pvc_storage_class_name=glusterfs-storage",
	}
	under := func(prefix string, settings ...string) {
		for _, setting := range settings {
			variables = append(variables, prefix+setting)
		}
	}
	under(glusterSetting, "image="+image, "block_image="+image, "heketi_image="+site.Registry+"/openshift/origin-heketi:v3.11")
	for _, part := range []string{"cassandra", "hawkular", "heapster"} {
		under("openshift_metrics_"+part, "_requests_memory=0.05G")
	}
	// [glusterfs] is a server of its own with a heketi of its own, and [glusterfs_registry] runs in pods.
	under(glusterSetting, "is_native=false", "heketi_url="+site.BastionAddress, "heketi_port=8081", "heketi_admin_key="+heketiKey,
		"storageclass_volume_type=none", "block_deploy=false")
	under(glusterSetting+"registry_", "is_native=true", "namespace=infra-storage", "heketi_url=heketi", "heketi_admin_key="+heketiKey,
		"block_deploy=true", "block_storageclass=true")
	return append(variables,
		"[OSEv3:children]", "glusterfs", "glusterfs_registry",
		"[glusterfs]", fmt.Sprint(site.Host(glusterServer).FQDN(), " ansible_host=", site.Host(glusterServer).Address()),
		"[glusterfs_registry]", site.Host("master1").FQDN(), site.Host("node1").FQDN(), site.Host("node2").FQDN(),
	)
}

func TestClusterOnGlusterFS(t *testing.T) {
	options := clusterHosts
	options.Hosts = []string{"master1", "node1", "node2", glusterServer}
	b := newBastion(t, options)
	b.requireRealServers(t)
	b.arrange(t, roles{"masters": "master1", "etcd": "master1", "nodes": "node1 node2"}, storageSettings()...)
	b.onAll(t, mockGlusterHost)
	b.onAll(t, mockMounts)
	b.on(t, "master1", toMockHeketi)
	b.on(t, "node1", `mkswap /srv/disk`)
	b.serveHeketi(t, 8080)
	b.serveHeketi(t, 8081)
	b.steps(t, []step{
		{"a device that holds data is refused before anything changes", (*bastion).refuseUsedDevice},
		{"both groups are installed", (*bastion).installGluster},
	})
	if t.Failed() {
		t.Fatal(b.on(t, "master1", `oc get pods,pvc --all-namespaces; oc get events --all-namespaces | grep Warning | tail -n 30; :`))
	}
	for _, s := range []step{
		{"their pods run under the right constraints", (*bastion).glusterRuns},
		{"GlusterFS serves the registry and a claim", (*bastion).glusterServes},
		{"a second run changes nothing", func(b *bastion, t *testing.T) {
			b.install(t, 0, withoutVerify, "-e", glusterSetting+"wipe=true").wantNoChange(t)
		}},
		{"a crashing image is named", (*bastion).glusterCrashes},
		{"GlusterFS comes back from an uninstall with its database", (*bastion).reinstallGluster},
	} {
		t.Run(s.name, func(t *testing.T) { s.run(b, t) })
	}
}

func (b *bastion) refuseUsedDevice(t *testing.T) {
	b.install(t, 2, "--yes").wantFailures(t, 1, "node1", "/srv/disk, a device for GlusterFS, contains data", "swap",
		glusterSetting+"wipe=true")
	b.install(t, 1, "--yes", "-e", glusterSetting+"wipe=true").wantFailures(t, 1, "wipe /srv/disk", "--wipe node1.lab.example:/srv/disk")
	b.on(t, "node1", `wipefs /srv/disk | grep swap && ! rpm -q docker`)
}

func (b *bastion) installGluster(t *testing.T) {
	o := b.install(t, 0, withoutVerify, "--yes", "--wipe=node1.lab.example:/srv/disk", "-v", "--diff", "-e", glusterSetting+"wipe=true")
	for phase := range strings.FieldsSeq("glusterfs hosted metrics") {
		o.wantAmongStatuses(t, phase+":Complete")
	}
	o.wantSaid(t, "wipe /srv/disk on node1.lab.example")
	if strings.Contains(o.progress+o.summary, heketiKey) {
		t.Error("heketi's key is shown")
	}
}

func (b *bastion) glusterRuns(t *testing.T) {
	b.wantAdmitted(t, "infra-storage", "glusterblock-provisioner:restricted "+strings.Repeat("glusterfs:privileged ", 3)+"heketi:privileged")
}

func (b *bastion) glusterServes(t *testing.T) {
	b.wantOn(t, "master1", `oc get -n infra-storage dc,jobs,services -o jsonpath='{.items[*].metadata.name}'`,
		"glusterblock-registry-provisioner-dc heketi-registry heketi-db-registry-endpoints heketi-registry")
	b.wantOn(t, "master1",
		`oc get -n default pvc/registry-claim endpoints/glusterfs-registry-endpoints -o jsonpath='{.items[0].status.phase} `+
			`{.items[1].subsets[0].addresses[*].ip}'`,
		fmt.Sprint("Bound ", site.Host("master1").Address(), " ", site.Host("node1").Address(), " ", site.Host("node2").Address()))
	// The registry's volume is given to that group.
	b.wantOn(t, "master1", `oc get pods -n default -l docker-registry -o jsonpath='{.items[0].spec.securityContext.fsGroup}/10000'`,
		b.on(t, "master1", `oc get namespace default -o jsonpath='{.metadata.annotations.openshift\.io/sa\.scc\.supplemental-groups}'`))
	// The controllers' own client has had this from the mock, by the class and its secret.
	b.wantOn(t, "master1", `oc get pvc -n openshift-infra metrics-cassandra-1 -o jsonpath='{.status.phase} {.spec.storageClassName}'`,
		"Bound glusterfs-storage")
	b.on(t, "node1", `[ -z "$(wipefs /srv/disk)" ] && iptables -S | grep 49152:60999 && grep dm_thin_pool /run/modprobe-calls`)
	b.on(t, glusterServer, `systemctl is-active glusterd && systemctl is-enabled glusterd && ! rpm -q iptables-services && ! rpm -q docker`)
}

func (b *bastion) glusterCrashes(t *testing.T) {
	b.failsWith(t, "keeps exiting", "--phase", "glusterfs", "-e", glusterSetting+"block_image="+placeholderImage+":crashing")
}

func (b *bastion) reinstallGluster(t *testing.T) {
	b.run(t, 2, "uninstall", "--phase", "glusterfs", "--yes").wantFailures(t, 1, "default/registry-claim",
		"openshift-infra/metrics-cassandra-1")
	b.on(t, "master1",
		`oc delete -n default dc/docker-registry pvc/registry-claim && oc delete -n openshift-infra rc/hawkular-cassandra-1 `+
			`pvc/metrics-cassandra-1`)
	b.until(t, `! oc get pv | grep 'Bound.*\(registry\|cassandra\)'`)
	b.run(t, 0, "uninstall", "--phase", "glusterfs", "--yes")
	b.until(t, `[ -z "$(oc get -n infra-storage pods,storageclasses -o name)" ]`)
	if o := b.install(t, 0, "--phase", "glusterfs"); strings.Contains(o.progress, "deploy-heketi") ||
		strings.Contains(o.progress, "to heketi") {
		t.Errorf("heketi began afresh:\n%s", o.progress)
	}
}
