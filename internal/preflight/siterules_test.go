package preflight

import (
	"testing"

	"github.com/shiftctl/shiftctl/internal/cluster"
)

func TestRulesThatAChangeOfFirewallDropsAreNamed(t *testing.T) {
	m := newHost(t)
	m.Program("firewall-cmd", `echo`)
	s := worker(t, m)
	s.Found.Firewall = cluster.Firewalld
	wantNotice(t, NoticeLostRules, s, "")

	m.Program("firewall-cmd", `[ "$1" != --list-ports ] || echo 5666/tcp`)
	wantNotice(t, NoticeLostRules, s,
		"starting iptables drops your custom firewall rules, such as: 5666/tcp. Set os_firewall_use_firewalld=true")
	s.Host.Firewall.Kind = cluster.Firewalld
	wantNotice(t, NoticeLostRules, s, "")

	s.Found.Firewall = cluster.IPTables
	m.Program("grep", `[[ $* == *ip_tables_names ]] || PATH=${PATH#*:} grep "$@"`)
	m.Program("iptables", `printf '%s\n' '-P INPUT ACCEPT' '-A INPUT -s 203.0.113.7/32 -j DROP'`)
	wantNotice(t, NoticeLostRules, s, "such as: -A INPUT -s 203.0.113.7/32 -j DROP. Add them")
}
