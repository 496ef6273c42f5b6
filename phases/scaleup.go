package phases

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strings"

	"github.com/shiftctl/shiftctl/internal/cluster"
	"github.com/shiftctl/shiftctl/internal/engine"
	"github.com/shiftctl/shiftctl/internal/render"
	"github.com/shiftctl/shiftctl/internal/resource"
	"github.com/shiftctl/shiftctl/inventory"
)

// Scaleup plans the addition of the hosts in new_masters, new_nodes and
// new_etcd to a running cluster. The role is "masters", "nodes" or "etcd" for
// one of those groups, or empty for all.
func Scaleup(inv *inventory.Inventory, role string, options Options) (*Plan, error) {
	growth, known := map[string]cluster.Growth{"": cluster.AllGrowth, "masters": {Masters: true}, "nodes": {Nodes: true}, "etcd": {Etcd: true}}[role]
	if !known {
		return nil, errors.New("there is no role " + role + " to scale up; the roles are masters, nodes and etcd")
	}
	request := options.request()
	request.Growth = growth
	plan, err := newPlan(scaleupCommand, conduct{
		tellsExpiry: true,
		concerns: func(r *run, h *cluster.Host) bool {
			return h.HoldsKeys() || h.Joins.Any() || h.Balancer != nil && r.plansChange.masters || h.IsNFS && r.plansChange.nodes
		},
		// On the others it only amends lists.
		installsOn: func(s *site) bool { return s.Joins.Any() },
	}, scaleupPhases, inv, request)
	if err != nil {
		return nil, err
	}
	if plan.edits = plan.cluster.EditAfterGrowth(); len(plan.edits) == 0 {
		groups := map[string]string{"": "[new_masters], [new_nodes] or [new_etcd]", "nodes": "[new_nodes] that is no master"}
		return nil, errors.New("the inventory has no host in " + cmp.Or(groups[role], "[new_"+role+"]") + "; list the hosts to add there")
	}
	return plan, nil
}

// scaleupPhases is the install cut down to the new hosts. The others only have
// their lists amended: the balancers once the new masters are healthy, and then
// the masters, whose restarts the new ones can thus cover.
func scaleupPhases(r *run) []engine.Phase {
	whole := []engine.Phase{
		r.initialize(r.refuseUninstalled, r.followCluster, r.refuseMisfits, r.completeKeys, r.settleMembers, r.readPeer, r.judgeHealth),
		r.healthCheck(),
		r.prerequisites(),
		r.registryAuth(),
		r.certificateAuthority(),
		r.nodeConfig(),
		r.runtime(),
		r.etcdInstall(),
		r.master(),
		r.balanceNewMasters(),
		r.announceNewHosts(),
	}
	whole = append(append(whole, r.exportToNewNodes()...), r.nodeJoin(), r.verify())
	phases, _ := engine.Select(whole, r.partOfScaleup)
	for i := range phases {
		if len(phases[i].Steps) == 0 {
			phases[i].Skipped = cmp.Or(phases[i].Skipped, "no new host needs it")
		}
	}
	if masters := r.joining(func(g cluster.Growth) bool { return g.Masters }); len(masters) > 0 && !r.hasBalancer() {
		i := slices.IndexFunc(phases, func(p engine.Phase) bool { return p.Name == balancerListens.phase })
		phases[i].Skipped += "; add " + strings.Join(cluster.NamesOf(masters), ", ") + " to your own once the run is complete"
	}
	return phases
}

// memberStages are all that a host needs to become a member, whatever else it is already.
var memberStages = []stage{packagesInstalled, systemReady, portsOpen, keysStored, imagesPulled, memberPrepared, etcdHealthy}

func (r *run) partOfScaleup(step engine.Need) bool {
	switch at := (stage{step.Phase, step.Step}); {
	case step.Phase == connected.phase, step.Host == "":
		return true
	case at == listsAmended:
		return r.plansChange.masters || r.plansChange.members || r.planned.HasProxy()
	case at == balancerListens:
		return r.plansChange.masters
	case at == nfsServes:
		return r.plansChange.nodes
	case at == syncCreated:
		return false
	case step.Phase == healthCheckPhase:
		return r.sites[step.Host].Joins.Any()
	default:
		joins := r.sites[step.Host].Joins
		// A member that becomes a node is left running as it is.
		return joins.Nodes && (joins.Etcd || step.Phase != etcdHealthy.phase) || joins.Etcd && slices.Contains(memberStages, at)
	}
}

// refuseUninstalled leaves to an install the hosts that the inventory says are there already.
func (r *run) refuseUninstalled(context.Context) error {
	if !r.hasRun() {
		return &engine.Problem{Cause: "no master has been set up, so there is no cluster to add to", Fix: "Run `shiftctl install` first."}
	}
	var problems []error
	for _, host := range r.cluster.Hosts {
		s := r.sites[host.Name]
		if s.IsMaster && !s.Joins.Masters && (!s.found.HasAPIPod || s.config == nil) {
			problems = append(problems, &engine.Problem{
				Host: s.Name, Cause: "it is in [masters], and has no control plane or none that can be read",
				Fix: "Move it to [new_masters] and [new_nodes], take it out of the inventory, or finish it with `shiftctl install`.",
			})
		}
		if s.Balancer != nil && r.plansChange.masters && !s.found.IsBalancer {
			problems = append(problems, &engine.Problem{Host: s.Name, Cause: "it is in [lb], and has not been set up", Fix: "Run `shiftctl install` first."})
		}
	}
	return errors.Join(problems...)
}

var groupsSeeded = stage{"membership", "node-groups"}

func (r *run) announceNewHosts() engine.Phase {
	controlPlaneUp := after(nodeGroupsCreated.everywhere())
	if r.hasBalancer() {
		controlPlaneUp = append(controlPlaneUp, balancerListens.everywhere())
	}
	steps := r.onEach(func(s *site) []hostStep {
		if !s.IsMaster {
			return nil
		}
		return []hostStep{r.amendLists(s, controlPlaneUp, listEdits{
			// Earlier scaleups may have added more than this one knows of.
			count: func(live render.LiveConfig) int { return max(live.MasterCount(), len(r.cluster.Masters())) },
			members: func(live render.LiveConfig, s *site) ([]byte, error) {
				return live.WithEtcdMembers(s.Host, r.joining(func(g cluster.Growth) bool { return g.Etcd }))
			},
		})}
	})
	if r.plansChange.members {
		added := func() []*cluster.Host { return r.joining(func(g cluster.Growth) bool { return g.Etcd }) }
		steps = append(steps, r.amendCatalog(after(listsAmended.everywhere()), added, func(string) bool { return false }))
	}
	return engine.Phase{Name: listsAmended.phase, Title: membershipTitle, Steps: append(steps, engine.Step{
		Name: groupsSeeded.step, Needs: after(listsAmended.everywhere()), Critical: true, Inspect: r.mentionOtherMasters,
		Want: func(context.Context) ([]engine.Resource, error) {
			var resources []engine.Resource
			for _, group := range r.newGroups() {
				resources = append(resources, resource.Object{API: r.api, Want: render.NodeGroupConfigMap(r.cluster, group), Seed: true})
			}
			return resources, nil
		},
	})}
}

// newGroups are those of the new nodes.
func (r *run) newGroups() []cluster.NodeGroup {
	return slices.DeleteFunc(slices.Clone(r.cluster.NodeGroups), func(group cluster.NodeGroup) bool {
		return !slices.ContainsFunc(r.cluster.Hosts, func(h *cluster.Host) bool { return h.Joins.Nodes && h.NodeGroup == group.Name })
	})
}

func (r *run) mentionOtherMasters(ctx context.Context) error {
	if r.plansChange.members && r.control.config.MasterCount() > len(r.cluster.Masters()) {
		engine.Notify(ctx, "the cluster has masters that are not in [masters]; they learn of the new members from the next `shiftctl install`")
	}
	return nil
}

func (r *run) balanceNewMasters() engine.Phase {
	return r.balancerPhase(func(*site) []engine.Need { return after(controllersHealthy.everywhere()) }, func(*site) (items []resource.Item) {
		for _, master := range r.joining(func(g cluster.Growth) bool { return g.Masters }) {
			items = append(items, resource.Amendment{File: balancerConfig(), Summary: "list " + master.Name, Transform: func(config []byte) ([]byte, error) {
				return render.WithBalancedMaster(config, r.cluster, master)
			}})
		}
		return items
	})
}
