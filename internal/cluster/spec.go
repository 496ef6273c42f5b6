package cluster

import (
	"cmp"
	"slices"
	"strings"

	"github.com/shiftctl/shiftctl/internal/vars"
)

// Spec is what the inventory alone says of a cluster. It has no facts, so a plan that is laid out from it cannot depend on any.
type Spec struct {
	*Settings
	// Hosts are in the order of Cluster.Hosts.
	Hosts []*HostSpec

	planned *Cluster
	byName  map[string]*HostSpec
}

// Spec returns the part of a cluster that needs no facts.
func (c *Cluster) Spec() *Spec {
	s := &Spec{Settings: &c.Settings, planned: c, byName: map[string]*HostSpec{}}
	for _, host := range c.Hosts {
		s.Hosts = append(s.Hosts, &host.HostSpec)
		s.byName[host.Name] = &host.HostSpec
	}
	return s
}

// WithPlaceholders returns the cluster with a placeholder for each fact.
func (s *Spec) WithPlaceholders() *Cluster { return s.planned }

// WithFacts is Cluster.WithFacts.
func (s *Spec) WithFacts(facts map[string]Facts) (*Cluster, []vars.Problem) {
	return s.planned.WithFacts(facts)
}

// Name is the cluster's, for the operator.
func (s *Spec) Name() string { return cmp.Or(s.Master.ClusterHostname, s.Hosts[0].Name) }

// Host returns nil for a name that has no role.
func (s *Spec) Host(name string) *HostSpec { return s.byName[name] }

// HostsWhere lists the hosts that pass a test.
func (s *Spec) HostsWhere(keep func(*HostSpec) bool) []*HostSpec {
	return slices.DeleteFunc(slices.Clone(s.Hosts), func(h *HostSpec) bool { return !keep(h) })
}

// Masters are in inventory order.
func (s *Spec) Masters() []*HostSpec {
	return s.HostsWhere(func(h *HostSpec) bool { return h.IsMaster })
}

// Nodes include the masters.
func (s *Spec) Nodes() []*HostSpec { return s.HostsWhere(func(h *HostSpec) bool { return h.IsNode }) }

// EtcdMembers include those that are no nodes.
func (s *Spec) EtcdMembers() []*HostSpec {
	return s.HostsWhere(func(h *HostSpec) bool { return h.IsEtcd })
}

// LoadBalancers are the hosts in [lb].
func (s *Spec) LoadBalancers() []*HostSpec {
	return s.HostsWhere(func(h *HostSpec) bool { return h.Balancer != nil })
}

// HasProxy is Cluster.HasProxy.
func (s *Spec) HasProxy() bool { return s.planned.HasProxy() }

// SuggestHost is a fix that names the host that a name is short for or near to, or else the fallback.
func (s *Spec) SuggestHost(name, fallback string) string {
	names := NamesOf(s.planned.Hosts)
	if i := slices.IndexFunc(names, func(full string) bool { return strings.HasPrefix(full, name+".") }); i >= 0 {
		return "did you mean " + names[i] + "?"
	}
	return vars.DidYouMean(name, names, fallback)
}
