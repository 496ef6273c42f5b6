package scaleup

import (
	"slices"
	"strings"

	"github.com/shiftctl/shiftctl/internal/addon/catalog"
	"github.com/shiftctl/shiftctl/internal/cluster"
	"github.com/shiftctl/shiftctl/internal/command/install"
	"github.com/shiftctl/shiftctl/internal/component"
	"github.com/shiftctl/shiftctl/internal/engine"
	"github.com/shiftctl/shiftctl/internal/layout"
	"github.com/shiftctl/shiftctl/internal/masterconfig"
	"github.com/shiftctl/shiftctl/internal/membership"
	"github.com/shiftctl/shiftctl/internal/render"
	"github.com/shiftctl/shiftctl/internal/resource"
	"github.com/shiftctl/shiftctl/internal/session"
	"github.com/shiftctl/shiftctl/internal/step"
)

// Master starts the new masters, with the files of their peer.
func (u *Scaleup) Master() engine.Phase {
	s := u.session
	var then []engine.Step
	for _, host := range s.Spec.Masters() {
		then = append(then, s.HostStep(step.NodeGroups, host, step.After(step.Controllers.Everywhere()), func(h *session.Host) engine.Work {
			return h.Apply(install.BootstrapKubeconfig(h.Live, layout.MasterBootstrapKubeconfig))
		}))
	}
	return install.Master(s, u.Peer, then)
}

// LoadBalancer lists the new masters once they are healthy.
func (u *Scaleup) LoadBalancer() engine.Phase {
	s := u.session
	phase := engine.Phase{Name: step.LoadBalancer.Phase, Title: "Load Balancer Install"}
	for _, host := range s.Spec.LoadBalancers() {
		phase.Steps = append(phase.Steps,
			step.Rolling(s.HostStep(step.LoadBalancer, host, step.After(step.Controllers.Everywhere()), listNewMasters)))
	}
	if len(phase.Steps) > 0 {
		return phase
	}
	phase.Skipped = "no hosts in [lb]"
	var masters []string
	for _, host := range s.Spec.HostsWhere(func(host *cluster.HostSpec) bool { return host.NewRoles.Masters }) {
		masters = append(masters, host.Name)
	}
	if len(masters) > 0 {
		phase.Skipped += "; add " + strings.Join(masters, ", ") + " to your own load balancer when the run is complete"
	}
	return phase
}

func listNewMasters(h *session.Host) engine.Work {
	c := h.Live.Cluster
	var amendments []resource.Item
	for _, master := range c.Joining(cluster.ScaleupRoles{Masters: true}) {
		amendments = append(amendments, resource.FilePatch{
			File: install.HAProxyConfig(), Summary: "add " + master.Name,
			Transform: func(config []byte) ([]byte, error) { return render.WithBalancedMaster(config, c, master) },
		})
	}
	return install.ChangeHAProxy(h, amendments...)
}

var groupsCreated = step.ID{Phase: membership.Lists.Phase, Name: "node-groups"}

// Membership tells the masters of the new hosts. It comes after the load balancers, so the new masters cover the others' restarts.
func (u *Scaleup) Membership() engine.Phase {
	s := u.session
	phase := engine.Phase{Name: membership.Lists.Phase, Title: membership.Title}
	controlPlaneUp := append(step.After(step.NodeGroups.Everywhere()), install.AfterLoadBalancers(s)...)
	for _, host := range s.Spec.Masters() {
		phase.Steps = append(phase.Steps, step.Rolling(s.HostStep(membership.Lists, host, controlPlaneUp, amendLists)))
	}
	amended := step.After(membership.Lists.Everywhere())
	if u.adds.Etcd {
		phase.Steps = append(phase.Steps, s.Step(membership.Catalog, "", amended, func(l *session.Live) engine.Work {
			return step.Apply(catalog.AmendEtcdServers(l, newMembers(l), func(string) bool { return false }))
		}))
	}
	groups := s.Step(groupsCreated, "", amended, u.createGroups)
	groups.Critical = true
	phase.Steps = append(phase.Steps, groups)
	return phase
}

func newMembers(l *session.Live) []*cluster.Host {
	return l.Cluster.Joining(cluster.ScaleupRoles{Etcd: true})
}

func amendLists(h *session.Host) engine.Work {
	return membership.Amend(h, membership.Edit{
		// Earlier scaleups may have added more masters than this one knows of.
		MasterCount: func(now int) int { return max(now, len(h.Live.Cluster.Masters())) },
		EtcdMembers: func(live masterconfig.Config) ([]byte, error) {
			return live.WithEtcdMembers(h.Host, newMembers(h.Live))
		},
	})
}

func (u *Scaleup) createGroups(l *session.Live) engine.Work {
	if u.adds.Etcd && l.Primary.MasterConfig.MasterCount() > len(l.Cluster.Masters()) {
		l.Notify("the cluster has masters that are not in [masters]; the next `shiftctl install` adds the new etcd members to their " +
			"configuration")
	}
	list := component.New(l)
	for _, group := range groupsOfNewNodes(l) {
		list.CreateOnly(render.NodeGroupConfigMap(l.Cluster, group))
	}
	return step.Apply(list.Resources...)
}

func groupsOfNewNodes(l *session.Live) []cluster.NodeGroup {
	return slices.DeleteFunc(slices.Clone(l.Cluster.NodeGroups), func(group cluster.NodeGroup) bool {
		return !l.Hosts().Any(func(h *session.Host) bool { return h.NewRoles.Nodes && h.NodeGroup == group.Name })
	})
}

// Exports lets the new nodes mount from the NFS server. There is no phase without one.
func (u *Scaleup) Exports() []engine.Phase {
	return install.AmendExports(u.session, "add the new nodes", func(l *session.Live, exports []byte) []byte {
		return render.WithNFSClients(exports, install.NFSClients(l.Hosts().Where(func(h *session.Host) bool { return h.NewRoles.Nodes })))
	})
}

// NodeJoin has the new nodes join once their groups exist. The DaemonSets are there already.
func (u *Scaleup) NodeJoin() engine.Phase {
	return install.NodeJoin(u.session, step.After(groupsCreated.Everywhere()), nil)
}
