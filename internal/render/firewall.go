package render

import (
	"fmt"
	"slices"
	"strings"

	"github.com/shiftctl/shiftctl/internal/cluster"
	"github.com/shiftctl/shiftctl/internal/layout"
)

// FirewallRules are a host's iptables rules, each as a chain and what follows it
// in the output of iptables-save. Each belongs before its chain's final REJECT.
func FirewallRules(c *cluster.Cluster, h *cluster.Host) []string {
	accept := func(from string, port cluster.Port) string {
		return fmt.Sprintf("%s %s-p %[3]s -m state --state NEW -m %[3]s --dport %s -j ACCEPT", layout.FirewallChain, from, port.Protocol,
			port.Span(":"))
	}
	rules := []string{"INPUT -j " + layout.FirewallChain}
	for _, port := range c.OpenPorts(h) {
		rules = append(rules, accept("", port))
	}
	if !h.IsNode || c.Network.SDN {
		return rules
	}
	// The stock rules reject all forwarding and all DNS. openshift-sdn lifts that
	// for its pods; a plain CNI plugin does not.
	pods := c.Network.Pods.String()
	for _, protocol := range []string{"udp", "tcp"} {
		rules = append(rules, accept("-s "+pods+" ", cluster.Port{From: 53, To: 53, Protocol: protocol}))
	}
	return append(rules, "FORWARD -s "+pods+" -j ACCEPT", "FORWARD -d "+pods+" -j ACCEPT")
}

// SavedIPTables adds the rules to those that are loaded at boot. The file is
// edited, since saving the live rules would freeze docker's and the proxy's into it.
func SavedIPTables(live []byte, rules []string) []byte {
	all := splitLines(live)
	start := slices.Index(all, "*filter")
	if start < 0 {
		start, all = len(all), append(all, "*filter")
	}
	if !slices.Contains(all[start:], "COMMIT") {
		all = append(all, "COMMIT")
	}
	end := start + slices.Index(all[start:], "COMMIT")
	table := slices.Clone(all[start+1 : end])

	find := func(prefixes ...string) int {
		return slices.IndexFunc(table, func(line string) bool {
			return slices.ContainsFunc(prefixes, func(prefix string) bool { return strings.HasPrefix(line, prefix) })
		})
	}
	insertBefore := func(line string, prefixes ...string) {
		at := find(prefixes...)
		if at < 0 {
			at = len(table)
		}
		table = slices.Insert(table, at, line)
	}
	if find(":"+layout.FirewallChain+" ") < 0 {
		insertBefore(":"+layout.FirewallChain+" - [0:0]", "-")
	}
	for _, rule := range rules {
		if chain, _, _ := strings.Cut(rule, " "); !slices.Contains(table, "-A "+rule) {
			insertBefore("-A "+rule, "-A "+chain+" -j REJECT", "-A "+chain+" -j DROP")
		}
	}
	return editedOrSame(live, slices.Concat(all[:start+1], table, all[end:]))
}
