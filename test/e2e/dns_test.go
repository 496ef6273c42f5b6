package e2e

import (
	"testing"

	"github.com/shiftctl/shiftctl/internal/lab"
)

// TestNodeDNS follows the switch to the node's own dnsmasq, which must never cost a host a name.
func TestNodeDNS(t *testing.T) {
	b := newBastion(t, lab.Options{Light: true, Hosts: []string{"master1"}})
	b.install(t, 0, "--phase=prerequisites")
	b.steps(t, []step{
		{"a dnsmasq that does not start is quoted", (*bastion).deadDnsmasq},
		{"one that loses a name is not switched to", (*bastion).forgetfulDnsmasq},
		{"a switch that loses a name is rolled back", (*bastion).blockedResolver},
		{"the switch outlasts NetworkManager's restart", (*bastion).resolverStays},
	})
}

const resolvesRegistry = "getent -s dns hosts registry.lab.example | cut -d ' ' -f 1; grep ^nameserver /etc/resolv.conf"

func (b *bastion) failsWithDnsmasqSetting(t *testing.T, setting string, phrases ...string) {
	b.on(t, "master1", "echo '"+setting+"' > /etc/dnsmasq.d/site.conf")
	b.install(t, 2, lightPhases).wantFailures(t, 1, phrases...)
	b.wantOn(t, "master1", resolvesRegistry, "192.0.2.1\nnameserver 192.0.2.1")
	b.on(t, "master1", "rm /etc/dnsmasq.d/site.conf; systemctl stop dnsmasq")
}

func (b *bastion) deadDnsmasq(t *testing.T) {
	b.failsWithDnsmasqSetting(t, "no-such-option", "dnsmasq", "bad option at line 1 of /etc/dnsmasq.d/site.conf")
}

func (b *bastion) forgetfulDnsmasq(t *testing.T) {
	b.failsWithDnsmasqSetting(t, "local=/registry.lab.example/",
		"does not resolve registry.lab.example, although the host resolves it without dnsmasq")
}

func (b *bastion) blockedResolver(t *testing.T) {
	// Only the C library's queries are lost: dig's ask for EDNS, and are longer.
	const rule = " OUTPUT -d 192.0.2.11 -p udp --dport 53 -m length --length :85 -j REJECT"
	b.on(t, "master1", "iptables -I"+rule)
	b.install(t, 2, lightPhases).wantFailures(t, 1, "no longer resolve", "registry.lab.example", "was rolled back")
	b.wantOn(t, "master1", resolvesRegistry, "192.0.2.1\nnameserver 192.0.2.1")
	b.on(t, "master1", "iptables -D"+rule)
}

func (b *bastion) resolverStays(t *testing.T) {
	b.run(t, 0, "resume").wantStatuses(t, lightComplete)
	b.wantOn(t, "master1", resolvesRegistry, "192.0.2.1\nnameserver 192.0.2.11")
	// This is what a new lease does to the file.
	b.on(t, "master1", `printf 'search lab.example\nnameserver 192.0.2.1\n' > /etc/resolv.conf; systemctl restart NetworkManager`)
	b.wantOn(t, "master1", resolvesRegistry+"; grep ^search /etc/resolv.conf",
		"192.0.2.1\nnameserver 192.0.2.11\nsearch cluster.local lab.example")
}
