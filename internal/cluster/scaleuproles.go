package cluster

import (
	"fmt"
	"slices"
	"strings"

	"github.com/shiftctl/shiftctl/internal/lists"
	"github.com/shiftctl/shiftctl/internal/vars"
	"github.com/shiftctl/shiftctl/inventory"
)

// ScaleupRoles says which of the groups new_masters, new_nodes and new_etcd count.
// Of a Host it says which of its roles come from them.
type ScaleupRoles struct{ Masters, Nodes, Etcd bool }

// AllScaleupRoles is the cluster as it will be in the end.
var AllScaleupRoles = ScaleupRoles{Masters: true, Nodes: true, Etcd: true}

// Any is false for the cluster as it is.
func (g ScaleupRoles) Any() bool { return g != ScaleupRoles{} }

// Joining lists the hosts that are to get any of those roles.
func (c *Cluster) Joining(as ScaleupRoles) []*Host {
	return c.hostsWhere(func(h *Host) bool {
		return h.NewRoles.Masters && as.Masters || h.NewRoles.Nodes && as.Nodes || h.NewRoles.Etcd && as.Etcd
	})
}

// ScaleupRoles says in which roles any host joins.
func (s *Spec) ScaleupRoles() ScaleupRoles {
	joins := func(as ScaleupRoles) bool { return len(s.planned.Joining(as)) > 0 }
	return ScaleupRoles{
		Masters: joins(ScaleupRoles{Masters: true}), Nodes: joins(ScaleupRoles{Nodes: true}), Etcd: joins(ScaleupRoles{Etcd: true}),
	}
}

// roster has the hosts of each role, by inventory name: first those that have
// it, then those that are to get it.
type roster struct {
	masters, nodes, etcd []string
	joins                map[string]ScaleupRoles
}

func newRoster(s *inventory.Inventory, growth ScaleupRoles) roster {
	r := roster{masters: s.Hosts("masters"), nodes: s.Hosts("nodes"), etcd: s.Hosts("etcd"), joins: map[string]ScaleupRoles{}}
	newMasters := lists.Set(s.Hosts("new_masters"))
	newNodes := lists.Set(s.Hosts("new_nodes"))
	newEtcd := lists.Set(s.Hosts("new_etcd"))
	for _, name := range hostsOf(s, "new_masters", "new_nodes", "new_etcd") {
		joins := ScaleupRoles{Etcd: growth.Etcd && newEtcd[name]}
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
	r.masters, r.nodes, r.etcd = lists.Unique(r.masters), lists.Unique(r.nodes), lists.Unique(r.etcd)
	return r
}

func checkScaleupGroups(s *Reader) {
	for _, role := range []string{"masters", "nodes", "etcd"} {
		present := lists.Set(s.Hosts(role))
		for _, name := range s.Hosts("new_" + role) {
			if present[name] {
				s.For(name).ReportHost(vars.Warning, "is in both ["+role+"] and [new_"+role+"]", "remove it from the new_* group once it has joined")
			}
		}
	}
	for _, name := range s.Hosts("new_masters") {
		switch {
		case !slices.Contains(s.Hosts("new_nodes"), name):
			s.For(name).RefuseHost("is in [new_masters] but not in [new_nodes]", "add it there: the control plane runs as pods")
		case slices.Contains(s.Hosts("etcd"), name) && !slices.Contains(s.Hosts("masters"), name):
			s.For(name).RefuseHost("is in [new_masters] and already in [etcd]",
				"list a new host in [new_etcd] instead; an existing etcd member must be removed first")
		}
	}
}

// LeftToScaleup warns of the hosts that an install does not touch.
func (s *Spec) LeftToScaleup() []vars.Problem { return slices.Clone(s.planned.leftToScaleup) }

func leftToScaleup(s *Reader) []vars.Problem {
	var problems []vars.Problem
	for _, role := range []string{"masters", "nodes", "etcd"} {
		present := lists.Set(s.Hosts(role))
		if added := slices.DeleteFunc(s.Hosts("new_"+role), func(name string) bool { return present[name] }); len(added) > 0 {
			problems = append(problems, vars.Problem{
				Position: s.Inventory.Host(added[0]).Position(), Severity: vars.Warning,
				Message: "[new_" + role + "] is not used by install", Fix: "add its hosts with `shiftctl scaleup`, then move them to [" + role + "]",
			})
		}
	}
	return problems
}

// EditsAfterScaleup says how the inventory must change once the new hosts have joined.
func (s *Spec) EditsAfterScaleup() []string {
	var edits []string
	for _, role := range []struct {
		name string
		as   ScaleupRoles
	}{{"masters", ScaleupRoles{Masters: true}}, {"nodes", ScaleupRoles{Nodes: true}}, {"etcd", ScaleupRoles{Etcd: true}}} {
		if hosts := s.planned.Joining(role.as); len(hosts) > 0 {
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
	return []string{"remove " + host + " from " + strings.Join(groups, ", ")}
}
