package phases

import (
	"slices"
	"strings"
	"sync/atomic"

	"github.com/shiftctl/shiftctl/internal/backup"
	"github.com/shiftctl/shiftctl/internal/cluster"
	"github.com/shiftctl/shiftctl/internal/etcd"
	"github.com/shiftctl/shiftctl/internal/facts"
	"github.com/shiftctl/shiftctl/internal/pki"
	"github.com/shiftctl/shiftctl/internal/remote"
	"github.com/shiftctl/shiftctl/internal/render"
	"github.com/shiftctl/shiftctl/internal/resource"
)

// site is one host: what is wanted of it, what was found on it, and the way to it.
type site struct {
	*cluster.Host
	found    facts.Report
	instance facts.Instance
	on       *resource.Host
	link     atomic.Pointer[remote.Link]
	before   health
	// nfsSource is the address from which a node reaches the host in [nfs], if that is known.
	nfsSource string

	// The rest is for masters and members. stored is what the host has, and material what it is to have.
	stored, material pki.Material
	// config is nil unless the host has one that can be read.
	config *render.LiveConfig
	api    *resource.API
	way    etcd.Way
	// listed is zero unless the host has etcd's data, and a configuration that says where it listens.
	listed backup.Member
	// etcdStart is nil for a founder of a new cluster, and for one that joinsEtcd.
	etcdStart *render.EtcdStart
	joinsEtcd bool
}

// established reports whether the host's part of the control plane has ever been set up.
func (s *site) established() bool { return s.found.HasMasterConfig || s.found.HasEtcdData }

// awaited is true of a host in a new_* group that is not yet part of the cluster.
func (s *site) awaited() bool { return s.Joins.Any() && !s.established() && !s.found.IsNode() }

func (s *site) roles() pki.Roles { return pki.Roles{Master: s.IsMaster, Etcd: s.IsEtcd} }

func anyHost(*site) bool      { return true }
func masterHost(s *site) bool { return s.IsMaster }
func memberHost(s *site) bool { return s.IsEtcd }
func nodeHost(s *site) bool   { return s.IsNode }
func holdsKeys(s *site) bool  { return s.HoldsKeys() }

// sitesWhere keeps to the inventory's order.
func (r *run) sitesWhere(wanted func(*site) bool) (sites []*site) {
	for _, host := range r.planned.Hosts {
		if s := r.sites[host.Name]; wanted(s) {
			sites = append(sites, s)
		}
	}
	return sites
}

// visits is true of the hosts that are locked. Those that hold the keys and the way to the API always are.
func (r *run) visits(h *cluster.Host) bool {
	return r.concerns(h) && (h.HoldsKeys() || r.selection.changes(h.Name))
}

// visited lists those of the run's hosts that are wanted.
func (r *run) visited(wanted func(*site) bool) []*site {
	return r.sitesWhere(func(s *site) bool { return r.visits(s.Host) && wanted(s) })
}

func (r *run) holdersWhere(keep func(*site) bool) []*site {
	return slices.DeleteFunc(slices.Clone(r.holders), func(s *site) bool { return !keep(s) })
}

func (r *run) masters() []*site { return r.holdersWhere(masterHost) }

func (r *run) members() []*site { return r.holdersWhere(memberHost) }

// mastersByName is for a choice that must not depend on the inventory's order.
func (r *run) mastersByName() []*site {
	return slices.SortedFunc(slices.Values(r.masters()), func(a, b *site) int { return strings.Compare(a.Name, b.Name) })
}

// stays is false of a host that is leaving, and during a removal of one that has yet to be added.
func (r *run) stays(s *site) bool {
	if r.conduct.onlyJoined {
		return !s.awaited()
	}
	return r.command != removeCommand || !strings.EqualFold(s.Name, r.removal.Host) && s.found.Known && (!s.Joins.Any() || s.established())
}

func (r *run) joining(as func(cluster.Growth) bool) []*cluster.Host {
	return slices.DeleteFunc(slices.Clone(r.cluster.Hosts), func(h *cluster.Host) bool { return !as(h.Joins) })
}

// apiHost is the master under which work in the API is listed. It goes through whichever is in control.
func (r *run) apiHost() *site { return r.sites[r.planned.Hosts[0].Name] }
