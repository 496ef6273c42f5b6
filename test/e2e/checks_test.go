package e2e

import (
	"fmt"
	"strings"
	"testing"

	"github.com/shiftctl/shiftctl/internal/lab"
)

// flaw is something wrong with a bare host, or with the way to it.
type flaw struct {
	name string
	// cause and repair are scripts for the host.
	host, cause, reconnect string
	variables              string
	// want has phrases that one failure must all have.
	want []string
}

// addTo appends a line to a file, and putBack undoes that.
func addTo(path, line string) string {
	return fmt.Sprintf("cp %[1]s /run/unflawed; echo '%[2]s' >> %[1]s", path, line)
}

func putBack(path string) string { return "cat /run/unflawed > " + path }

var flaws = []flaw{
	{
		name: "packets to the API are dropped", host: "node1",
		cause: "iptables -I OUTPUT -p tcp --dport 8443 -j DROP", reconnect: "iptables -D OUTPUT 1",
		want: []string{"node1", "host_reachability", "cannot reach the API at master1.lab.example:8443", "Allow TCP port 8443 in"},
	},
	{
		name: "packets to a kubelet are rejected", host: "master1",
		cause:     "iptables -I OUTPUT -d 192.0.2.22 -p tcp --dport 10250 -j REJECT --reject-with icmp-host-prohibited",
		reconnect: "iptables -D OUTPUT 1",
		want:      []string{"host_reachability", "master1.lab.example cannot reach the kubelet at node2.lab.example:10250", "No route to host"},
	},
	{
		name: "only the master's hosts file has the API's name", host: "master1",
		variables: "openshift_master_cluster_hostname=unpublished.lab.example",
		cause:     addTo("/etc/hosts", "192.0.2.11 unpublished.lab.example"), reconnect: putBack("/etc/hosts"),
		want: []string{"node1", "host_names", "cannot resolve the API hostname unpublished.lab.example", "(192.0.2.1)"},
	},
	{
		name: "a node has a name that nobody publishes", host: "node1", cause: "hostname worker-a", reconnect: "hostname node1.lab.example",
		want: []string{"node1", "host_names", `the node would register as "worker-a", which master1.lab.example cannot resolve`},
	},
	{
		name: "a node's name leads to another host", host: "master1",
		cause: addTo("/etc/hosts", "192.0.2.22 node1.lab.example"), reconnect: putBack("/etc/hosts"),
		want: []string{"host_names", "192.0.2.22 (/etc/hosts line", "the address of node2.lab.example", "Make the name resolve to 192.0.2.21"},
	},
	{
		name: "the master's name leads to its second address", host: "master1",
		cause: "ip address add 198.51.100.31/24 dev eth0; cp /etc/hosts /run/unflawed; { grep -v master1 /run/unflawed; " +
			"echo 198.51.100.31 master1.lab.example; } > /etc/hosts",
		reconnect: "ip address delete 198.51.100.31/24 dev eth0; " + putBack("/etc/hosts"),
		want:      []string{"host_names", "etcd would listen on 192.0.2.11, but master1.lab.example resolves to 198.51.100.31", "etcd_ip"},
	},
	{
		name: "the master's name leads to its loopback", host: "master1",
		cause:     "cp /etc/hosts /run/unflawed; { echo 127.0.1.1 master1.lab.example; grep -v master1 /run/unflawed; } > /etc/hosts",
		reconnect: putBack("/etc/hosts"),
		want:      []string{"host_names", "master1.lab.example resolves to 127.0.1.1 (/etc/hosts line 1)", "Make the name resolve to 192.0.2.11"},
	},
	{
		name: "the master's name leads to ::1", host: "master1",
		cause:     "cp /etc/hosts /run/unflawed; { echo ::1 master1.lab.example; grep -v master1 /run/unflawed; } > /etc/hosts",
		reconnect: putBack("/etc/hosts"),
		want:      []string{"host_names", "resolves to ::1 (/etc/hosts line 1)"},
	},
	{
		name: "the name servers are silent", host: "node1",
		cause: "iptables -I INPUT -p udp --sport 53 -j DROP", reconnect: "iptables -D INPUT 1",
		want: []string{"node1", "no answer from the name servers (192.0.2.1)"},
	},
	{
		name: "a wildcard covers a search domain", host: "node2",
		cause: addTo("/etc/resolv.conf", "search apps.lab.example"), reconnect: putBack("/etc/resolv.conf"),
		want: []string{"node2", "dns_wildcard", "the search domain apps.lab.example has a wildcard DNS record"},
	},
	{
		name: "a host has an address in the service network", host: "node1",
		cause: "ip address add 172.30.1.29/24 dev eth0", reconnect: "ip address delete 172.30.1.29/24 dev eth0",
		want: []string{"node1", "openshift_portal_net", "172.30.0.0/16", "172.30.1.29"},
	},
	{
		name: "NetworkManager does not manage the interface", host: "node1",
		cause: `mkdir -p /etc/sysconfig/network-scripts; ` +
			`printf 'DEVICE=eth0\nBOOTPROTO=dhcp\nNM_CONTROLLED=no\n' > /etc/sysconfig/network-scripts/ifcfg-eth0`,
		reconnect: "rm /etc/sysconfig/network-scripts/ifcfg-eth0",
		want:      []string{"node1", "network_manager", "eth0 has the default route but is not managed by NetworkManager"},
	},
	{
		name: "another program has the kubelet's port", host: "node2",
		cause:     "systemd-run -q -u squatter python3 -m http.server -d /var/empty 10250; until ss -ltn | grep -q :10250; do sleep 0.1; done",
		reconnect: "systemctl stop squatter",
		want:      []string{"node2", "port_availability", "port 10250/tcp, which the kubelet needs, is in use by python3"},
	},
	{
		name: "packets to the registry are dropped", host: "node1",
		cause: "iptables -I OUTPUT -p tcp --dport 5000 -j DROP", reconnect: "iptables -D OUTPUT 1",
		want: []string{"node1", "docker_image_availability", "timed out: no connection to registry.lab.example:5000"},
	},
	{
		name: "the registry's CA is not trusted", host: "node1",
		cause:     "cp /etc/pki/tls/certs/ca-bundle.crt /run/unflawed; : > /etc/pki/tls/certs/ca-bundle.crt",
		reconnect: putBack("/etc/pki/tls/certs/ca-bundle.crt"),
		want:      []string{"node1", "docker_image_availability", "certificate is not trusted", "/etc/docker/certs.d/registry.lab.example:5000/"},
	},
	{
		name: "docker's proxy has no address", host: "node2",
		cause: `mkdir -p /etc/systemd/system/docker.service.d; ` +
			`printf '[Service]\nEnvironment="HTTPS_PROXY=http://proxy.lab.example:3128"\n' > /etc/systemd/system/docker.service.d/proxy.conf`,
		reconnect: "rm -r /etc/systemd/system/docker.service.d",
		want:      []string{"node2", "docker_image_availability", "cannot resolve the proxy proxy.lab.example", "docker.service.d/proxy.conf"},
	},
	{
		name: "docker would use a loopback file", host: "node1",
		cause:     `echo 'DOCKER_STORAGE_OPTIONS="--storage-driver devicemapper"' > /etc/sysconfig/docker-storage`,
		reconnect: "rm /etc/sysconfig/docker-storage",
		want:      []string{"node1", "docker_storage", "devicemapper on a loopback file", "STORAGE_DRIVER=overlay2"},
	},
	{
		name: "a repository uses the retired mirrors", host: "node1",
		cause: `printf '[own]\nname=u\nskip_if_unavailable=0\nmirrorlist=http://mirrorlist.centos.org/?release=7&repo=updates\n' > ` +
			`/etc/yum.repos.d/old.repo`, reconnect: "rm /etc/yum.repos.d/old.repo",
		want: []string{"node1", "package_availability", "repository own (/etc/yum.repos.d/old.repo)", "no longer carry version 7"},
	},
	{
		name: "a repository's folder is absent", host: "node1",
		cause:     `printf '[moved]\nname=m\nskip_if_unavailable=0\nbaseurl=http://repo.lab.example/moved/\n' > /etc/yum.repos.d/old.repo`,
		reconnect: "rm /etc/yum.repos.d/old.repo",
		want:      []string{"node1", "package_availability", "repository moved (/etc/yum.repos.d/old.repo): not found"},
	},
	{
		name: "packets to the repositories are dropped", host: "node2",
		cause: "iptables -I OUTPUT -p tcp --dport 80 -j DROP", reconnect: "iptables -D OUTPUT 1",
		want: []string{"node2", "package_availability", "timed out: the server repo.lab.example:80"},
	},
	{
		name: "a later setting turns forwarding off", host: "node2",
		cause: "echo net.ipv4.ip_forward = 0 > /etc/sysctl.d/zz-hardening.conf", reconnect: "rm /etc/sysctl.d/zz-hardening.conf",
		want: []string{"node2", "kernel_settings", "/etc/sysctl.d/zz-hardening.conf sets net.ipv4.ip_forward to 0"},
	},
	{
		name: "a node has the credentials of another cluster", host: "node1",
		cause: `mkdir -p /etc/origin/node; printf 'clusters: [{cluster: {certificate-authority-data: ` +
			`%s}}]' "$(base64 -w 0 /etc/pki/ca-trust/source/anchors/lab-registry.crt)" > /etc/origin/node/bootstrap.kubeconfig`,
		reconnect: "rm -r /etc/origin",
		want:      []string{"node1", "leftovers", "credentials for another cluster", "bootstrap.kubeconfig trusts"},
	},
}

// TestFlawedHosts logs how long each flaw took to be named.
func TestFlawedHosts(t *testing.T) {
	b := newBastion(t, lightHosts)
	for _, f := range flaws {
		t.Run(f.name, func(t *testing.T) {
			b.on(t, f.host, "set -e; "+f.cause)
			defer b.on(t, f.host, f.reconnect)
			b.write(t, "hosts", b.Inventory()+"[OSEv3:vars]\n"+f.variables+"\n")
			o := b.install(t, 2)
			o.wantNoChange(t)
			o.wantFailureWith(t, f.want...)
		})
	}
	b.write(t, "hosts", b.Inventory())
	b.run(t, 0, "check")
}

// missingImages is Red Hat bug 1504593: the image check failed on all hosts but one, and every phase was called Complete.
func (b *bastion) missingImages(t *testing.T, selection ...string) outcome {
	const directory = "registry.lab.example:5000/unmirrored/origin-"
	b.write(t, "hosts", b.Inventory()+"[OSEv3:vars]\noreg_url="+directory+"${component}:${version}\n"+
		"[masters]\nmaster1.lab.example openshift_disable_check=docker_image_availability\n")
	before := b.disks(t)
	o := b.install(t, 2, selection...)
	b.wantUntouched(t, before)
	o.wantStatuses(t, "init:Complete health-check:Failed")
	if got := o.statuses(); strings.Count(got, "Complete") != 1 {
		t.Errorf("statuses: %s", got)
	}
	o.wantFailures(t, 9, "docker_image_availability", "not found (404)")
	for _, host := range []string{"node1", "node2", "node3"} {
		for _, image := range []string{"pod", "node", "deployer"} {
			o.wantFailureWith(t, host, directory+image+":v3.11")
		}
	}
	b.write(t, "hosts", b.Inventory())
	return b.run(t, 0, "resume")
}

var fourHosts = []string{"master1", "node1", "node2", "node3"}

func TestMissingImagesFailTheHealthCheck(t *testing.T) {
	b := newBastion(t, lab.Options{Light: true, Hosts: fourHosts})
	b.missingImages(t, lightPhases).wantStatuses(t, lightComplete)
}

func TestClusterIsResumedOnceItsImagesAreThere(t *testing.T) {
	b := newBastion(t, lab.Options{Hosts: fourHosts})
	b.missingImages(t).wantStatuses(t, allComplete)
	b.wantOn(t, "master1", `oc get nodes --no-headers | awk '$2 == "Ready"' | wc -l`, "4")
}
