package cluster

import (
	"fmt"
	"slices"
	"strings"

	"github.com/shiftctl/shiftctl/inventory"
)

// Growth says which of the groups new_masters, new_nodes and new_etcd count.
// Of a Host it says which of its roles come from them.
type Growth struct{ Masters, Nodes, Etcd bool }

// AllGrowth is the cluster as it will be in the end.
var AllGrowth = Growth{Masters: true, Nodes: true, Etcd: true}

// Any is false for the cluster as it is.
func (g Growth) Any() bool { return g != Growth{} }

// roster has the hosts of each role, by inventory name: first those that have
// it, then those that are to get it.
type roster struct {
	masters, nodes, etcd []string
	joins                map[string]Growth
}

func newRoster(s *source, growth Growth) roster {
	r := roster{masters: s.Hosts("masters"), nodes: s.Hosts("nodes"), etcd: s.Hosts("etcd"), joins: map[string]Growth{}}
	newMasters, newNodes, newEtcd := setOf(s.Hosts("new_masters")), setOf(s.Hosts("new_nodes")), setOf(s.Hosts("new_etcd"))
	for _, name := range hostsOf(s.Inventory, "new_masters", "new_nodes", "new_etcd") {
		joins := Growth{Etcd: growth.Etcd && newEtcd[name]}
		// A member on a master is a pod, so the host must become a master with it.
		joins.Masters = newMasters[name] && newNodes[name] && (growth.Masters || joins.Etcd)
		joins.Nodes = joins.Masters || growth.Nodes && newNodes[name] && !newMasters[name]
		if joins.Masters {
			r.masters = append(r.masters, name)
		}
		if joins.Nodes {
			r.nodes = append(r.nodes, name)
		}
		if joins.Etcd {
			r.etcd = append(r.etcd, name)
		}
		r.joins[name] = joins
	}
	r.masters, r.nodes, r.etcd = unique(r.masters), unique(r.nodes), unique(r.etcd)
	return r
}

func checkScaleupGroups(s *source) {
	for _, role := range []string{"masters", "nodes", "etcd"} {
		present := setOf(s.Hosts(role))
		for _, name := range s.Hosts("new_" + role) {
			if present[name] {
				s.reader(name).aboutHost(Warning, "is in both ["+role+"] and [new_"+role+"]", "take it out of the second once it has joined")
			}
		}
	}
	for _, name := range s.Hosts("new_masters") {
		switch {
		case !slices.Contains(s.Hosts("new_nodes"), name):
			s.reader(name).refuseHost("is in [new_masters] but not in [new_nodes]", "add it there: the control plane runs as pods")
		case slices.Contains(s.Hosts("etcd"), name) && !slices.Contains(s.Hosts("masters"), name):
			s.reader(name).refuseHost("is in [new_masters] and already in [etcd]", "list a new host in [new_etcd]; one that is a member already must first be removed")
		}
	}
}

// LeftToScaleup warns of the hosts that an install does not touch.
func (c *Cluster) LeftToScaleup() []Problem { return slices.Clone(c.leftToScaleup) }

func leftToScaleup(s *source) []Problem {
	var problems []Problem
	for _, role := range []string{"masters", "nodes", "etcd"} {
		present := setOf(s.Hosts(role))
		if added := slices.DeleteFunc(s.Hosts("new_"+role), func(name string) bool { return present[name] }); len(added) > 0 {
			problems = append(problems, Problem{
				Position: s.Host(added[0]).Position(), Severity: Warning,
				Message: "[new_" + role + "] is no part of an install", Fix: "add its hosts with `shiftctl scaleup`, then move them to [" + role + "]",
			})
		}
	}
	return problems
}

// EditAfterGrowth says how the inventory must change once the new hosts have joined.
func (c *Cluster) EditAfterGrowth() []string {
	var edits []string
	for _, role := range []struct {
		name  string
		joins func(*Host) bool
	}{
		{"masters", func(h *Host) bool { return h.Joins.Masters }},
		{"nodes", func(h *Host) bool { return h.Joins.Nodes }},
		{"etcd", func(h *Host) bool { return h.Joins.Etcd }},
	} {
		if hosts := c.hostsWhere(role.joins); len(hosts) > 0 {
			edits = append(edits, fmt.Sprintf("move %s from [new_%[2]s] to [%[2]s]", strings.Join(NamesOf(hosts), ", "), role.name))
		}
	}
	return edits
}

// EditAfterRemoval says how the inventory must change once a host has left.
func EditAfterRemoval(inv *inventory.Inventory, host string) []string {
	var groups []string
	for _, group := range []string{"masters", "nodes", "etcd", "new_masters", "new_nodes", "new_etcd"} {
		if slices.Contains(inv.Hosts(group), host) {
			groups = append(groups, "["+group+"]")
		}
	}
	return []string{"take " + host + " out of " + strings.Join(groups, ", ")}
}
