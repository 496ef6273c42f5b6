package e2e

import (
	"strings"
	"testing"

	"github.com/shiftctl/shiftctl/internal/lab"
)

// TestStockHosts has a minimal install and a cloud image, as they come.
func TestStockHosts(t *testing.T) {
	b := newBastion(t, lab.Options{Light: true, Hosts: []string{"master1", lab.CloudImageHost}})
	b.steps(t, []step{
		{"the move to the vault shows before it is made", (*bastion).previewVault},
		{"a key that cannot be had is named before the download", (*bastion).keyOutOfReach},
		{"a NetworkManager that takes the address is undone", (*bastion).greedyNetworkManager},
		{"they install untouched", (*bastion).installOnStock},
		{"a node keeps its DNS when its address changes", (*bastion).changeAddress},
	})
}

const siteRepository = "[site]\nname=site\nenabled=0\nmirrorlist=http://mirrorlist.centos.org/?release=7&repo=os"

func (b *bastion) previewVault(t *testing.T) {
	b.on(t, lab.CloudImageHost, "! rpm -q NetworkManager && ! yum -q makecache && echo '"+siteRepository+"' > /etc/yum.repos.d/site.repo")
	o := b.install(t, 0, lightPhases, "--check", "--diff")
	for _, want := range []string{"+baseurl=https://vault.centos.org/7.9.2009/extras/$basearch/", "enable and start NetworkManager"} {
		if !strings.Contains(o.progress, want) {
			t.Errorf("no %q in:\n%s", want, o.progress)
		}
	}
	b.onAll(t, "! grep vault /etc/yum.repos.d/*")
}

func (b *bastion) keyOutOfReach(t *testing.T) {
	b.run(t, 2, "check", "-e", "openshift_enable_origin_repo=true").wantSomeFailure(t, "RPM-GPG-KEY-CentOS-SIG-PaaS", "rpm --import")
}

func (b *bastion) greedyNetworkManager(t *testing.T) {
	const dropIn = "/etc/systemd/system/NetworkManager.service.d"
	b.on(t, lab.CloudImageHost, "mkdir "+dropIn+`; printf '[Service]\nExecStartPre=ip -4 address flush dev eth0\n' > `+dropIn+"/greedy.conf")
	b.install(t, 2, lightPhases).wantFailures(t, 1, "NetworkManager removed 192.0.2.22")
	b.wantOn(t, lab.CloudImageHost, "ip route show default | xargs; systemctl is-enabled NetworkManager; rm -r "+dropIn+
		"; systemctl daemon-reload", "default via 192.0.2.1 dev eth0\ndisabled")
}

func (b *bastion) installOnStock(t *testing.T) {
	o := b.install(t, 0, lightPhases)
	if o.wantStatuses(t, lightComplete); strings.Contains(o.progress, "connection") {
		t.Errorf("a connection was lost:\n%s", o.progress)
	}
	b.wantOn(t, lab.CloudImageHost, "nmcli -t -f RUNNING general; systemctl is-enabled NetworkManager; cat /etc/yum.repos.d/site.repo; "+
		resolvesRegistry, "running\nenabled\n"+siteRepository+"\n192.0.2.1\nnameserver 192.0.2.22")
	b.install(t, 0, lightPhases).wantNoChange(t)
}

// changeAddress keeps the old address as a second one, for the test's own way in.
func (b *bastion) changeAddress(t *testing.T) {
	b.on(t, lab.CloudImageHost, `set -e; systemctl stop dnsmasq
		nmcli connection add type ethernet ifname eth0 con-name moved ipv6.method disabled \
			ipv4.method manual ipv4.addresses 192.0.2.122/24,192.0.2.22/24 ipv4.gateway 192.0.2.1
		nmcli connection up moved
		for i in $(seq 60); do grep -q 192.0.2.122 /etc/resolv.conf && systemctl -q is-active dnsmasq && exit; sleep 0.5; done; exit 1`)
	b.wantOn(t, lab.CloudImageHost, resolvesRegistry+"; cat /etc/origin/node/resolv.conf; grep -c '^#' /etc/resolv.conf",
		"192.0.2.1\nnameserver 192.0.2.122\nnameserver 192.0.2.1\n1")
}
