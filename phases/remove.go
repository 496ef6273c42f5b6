package phases

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/shiftctl/shiftctl/internal/cluster"
	"github.com/shiftctl/shiftctl/internal/engine"
	"github.com/shiftctl/shiftctl/internal/kube"
	"github.com/shiftctl/shiftctl/internal/pki"
	"github.com/shiftctl/shiftctl/internal/render"
	"github.com/shiftctl/shiftctl/internal/resource"
	"github.com/shiftctl/shiftctl/internal/teardown"
	"github.com/shiftctl/shiftctl/inventory"
)

// Removal names a host that is to leave the cluster.
type Removal struct {
	// Host is its name in the inventory. A dead one may have been taken out of
	// that already, and is then known by its name or address in the cluster.
	Host string
	// Dead is for one that cannot be reached. It is neither drained nor stopped.
	Dead bool
}

// Remove plans a removal. Of the inventory it minds only the roles and the ways to the hosts.
func Remove(inv *inventory.Inventory, removal Removal, options Options) (*Plan, error) {
	request := options.forRoles(cluster.AllGrowth)
	plan, err := newPlan(removeCommand, conduct{concerns: (*run).concernedByRemoval, deed: "take " + removal.Host + " out of the cluster"}, removePhases, inv, request)
	if err != nil {
		return nil, err
	}
	plan.removal = removal
	switch host := plan.cluster.Host(removal.Host); {
	case host == nil && (!removal.Dead || removal.Host == ""):
		return nil, fmt.Errorf("%q has no role in the inventory; %s", removal.Host, plan.cluster.SuggestHost(removal.Host, "name one of its hosts, or add --dead for one that is gone from it"))
	case host == nil:
		return plan, nil
	case host.Gluster != cluster.NoGluster && (!removal.Dead || host.OnlyServesGluster()):
		return nil, errors.New(host.Name + " is a GlusterFS server; move its bricks with `heketi-cli node disable`, `remove` and `delete`, and take it out of its GlusterFS group")
	case !host.IsNode && !host.IsEtcd && host.Balancer == nil:
		return nil, errors.New(host.Name + " is only an NFS server; move the data of its volumes, and take it out of the inventory")
	case !host.IsNode && !host.IsEtcd:
		return nil, errors.New(host.Name + " is only a balancer, of which the cluster knows nothing; point the API's name elsewhere, and stop its haproxy")
	case host.IsMaster && len(plan.cluster.Masters()) == 1:
		return nil, errors.New(host.Name + " is the only master; add another first")
	case host.IsEtcd && len(plan.cluster.EtcdMembers()) == 1:
		return nil, errors.New(host.Name + " is the only etcd member; add another first")
	}
	plan.edits = cluster.EditAfterRemoval(inv, removal.Host)
	return plan, nil
}

func (r *run) concernedByRemoval(h *cluster.Host) bool {
	if h.Name == r.removal.Host {
		return !r.removal.Dead
	}
	leaving := r.planned.Host(r.removal.Host)
	return h.HoldsKeys() || h.Balancer != nil && (leaving == nil || leaving.IsMaster) || h.IsNFS && (leaving == nil || leaving.IsNode)
}

var (
	nodeDrained   = stage{"drain", "pods"}
	memberRemoved = stage{"etcd", "member"}
	hostStopped   = stage{"stop", "services"}
	nodeDeleted   = stage{"node", "object"}
)

// removePhases go strictly one after another. Nothing stops serving before
// those that use it have been told, and the Node goes last, since a dead host
// is recognised by it.
func removePhases(r *run) []engine.Phase {
	sequence := [][]engine.Phase{{r.initialize(r.reachWhatStays, r.identifyLeaver)}}
	whole := []engine.Phase{r.drain(), r.forgetOnMasters(), r.forgetOnBalancers(), r.removeMember(), r.stopHost(), r.takeKeysOff()}
	for _, phase := range append(append(whole, r.stopExportingToRemovedNode()...), r.deleteNode()) {
		for i := range phase.Steps {
			phase.Steps[i].Critical = true
		}
		sequence = append(sequence, []engine.Phase{phase})
	}
	return inSequence(sequence...)
}

// reachWhatStays makes keys in memory only for a first install that has yet to write them all.
func (r *run) reachWhatStays(ctx context.Context) error {
	if r.hasRun() {
		return r.reachServers(ctx)
	}
	return r.completeKeys(ctx)
}

// ifLeaver skips a phase for a host that the inventory knows to lack a role.
func (r *run) ifLeaver(has func(*cluster.Host) bool, reason string, phase engine.Phase) engine.Phase {
	if host := r.planned.Host(r.removal.Host); host != nil && !has(host) && phase.Skipped == "" {
		phase.Skipped = reason
	}
	return phase
}

func isNode(h *cluster.Host) bool { return h.IsNode }

func (r *run) drain() engine.Phase {
	cordon := func() resource.Cordon {
		return resource.Cordon{API: r.api, Node: r.leaver.node, Allowed: r.options.drainLosses(), ForGood: true}
	}
	phase := engine.Phase{Name: nodeDrained.phase, Title: "Drain", Steps: clusterStep(nodeDrained, func() []engine.Resource {
		return []engine.Resource{resource.Borrowed{Cordon: cordon(), By: removeCommand, For: removeCommand}}
	})}
	phase.Steps[0].Roll, phase.Steps[0].Due = "drain", func() bool { return r.leaver.node != "" }
	phase.Steps[0].Retreat = func(context.Context, bool) engine.Retreat {
		return engine.Retreat{
			Parts: []engine.Part{wanting(func() []engine.Resource {
				return []engine.Resource{resource.Returned{Cordon: cordon(), For: removeCommand}}
			}, nil)},
			Outcome: "The drain was given up, and the node is as schedulable as it was.",
		}
	}
	phase.Steps[0].Until = &engine.Condition{What: "the pods to leave", Timeout: 10 * time.Minute, Holds: func(ctx context.Context) error {
		// Without a kubelet no pod would ever be seen to end. They go with the Node.
		if !r.sites[r.removal.Host].found.KubeletRunning {
			return nil
		}
		return cordon().Drained(ctx)
	}}
	if r.removal.Dead {
		phase.Skipped = "the host is dead; its pods go with its Node"
	}
	return r.ifLeaver(isNode, "the host is no node", phase)
}

func (r *run) forgetOnMasters() engine.Phase {
	edits := listEdits{
		count: func(render.LiveConfig) int { return len(r.masters()) },
		members: func(live render.LiveConfig, _ *site) ([]byte, error) {
			return live.WithoutEtcdMembers(r.leaver.goesBy)
		},
	}
	steps := r.onEach(func(s *site) []hostStep {
		if !s.IsMaster || s.Name == r.removal.Host {
			return nil
		}
		step := r.amendLists(s, nil, edits)
		step.needless = func() bool { return !r.stays(s) || !s.found.HasAPIPod }
		return []hostStep{step}
	})
	gone := func(host string) bool { return r.leaver.goesBy(host) }
	steps = append(steps, r.amendCatalog(after(listsAmended.everywhere()), func() []*cluster.Host { return nil }, gone))
	return r.ifLeaver((*cluster.Host).HoldsKeys, "the host is no master or member", engine.Phase{Name: listsAmended.phase, Title: membershipTitle, Steps: steps})
}

func (r *run) forgetOnBalancers() engine.Phase {
	phase := r.balancerPhase(func(*site) []engine.Need { return nil }, func(*site) []resource.Item {
		return []resource.Item{resource.Amendment{File: balancerConfig(), Summary: "drop " + r.removal.Host, Transform: func(config []byte) ([]byte, error) {
			left := render.WithoutBalancedMasters(config, r.leaver.isServer)
			if !bytes.Equal(left, config) && !slices.ContainsFunc(render.BalancedMasters(left), r.leaver.stays) {
				return nil, errors.New("no master that stays is listed there; finish the scaleup that adds one")
			}
			return left, nil
		}}}
	})
	phase.Title = "Load Balancer"
	phase.Steps = slices.DeleteFunc(phase.Steps, func(step engine.Step) bool { return step.Host == r.removal.Host && r.removal.Dead })
	for i, step := range phase.Steps {
		phase.Steps[i] = unless(func() bool { return !r.sites[step.Host].found.IsBalancer }, step)
	}
	if len(phase.Steps) == 0 {
		phase.Skipped = "no hosts in [lb]; if it is a master, take it out of your own"
	}
	return r.ifLeaver(func(h *cluster.Host) bool { return h.IsMaster }, "the host is no master", phase)
}

func (r *run) removeMember() engine.Phase {
	membership := func() resource.Membership {
		return resource.Membership{Etcd: r.etcd, Name: r.leaver.member.String(), PeerURL: r.leaver.member.PeerURLs[0], Gone: true}
	}
	phase := engine.Phase{Name: memberRemoved.phase, Title: "etcd Member", Steps: clusterStep(memberRemoved, func() []engine.Resource {
		if r.leaver.member == nil {
			return nil
		}
		return []engine.Resource{membership()}
	})}
	phase.Steps[0].Until = &engine.Condition{What: "etcd to have a quorum", Timeout: 2 * time.Minute, Holds: func(ctx context.Context) error {
		survey, err := r.etcd.Look(ctx)
		if err != nil {
			return err
		}
		return survey.Way.Health(ctx)
	}}
	return r.ifLeaver((*cluster.Host).HoldsKeys, "the host is no member", phase)
}

// stopHost leaves a host that can be added again. The pods' tokens go with their mounts.
func (r *run) stopHost() engine.Phase {
	phase := engine.Phase{Name: hostStopped.phase, Title: "Stop Host"}
	if r.removal.Dead {
		phase.Skipped = "the host is dead"
		return phase
	}
	phase.Steps = []engine.Step{hostStep{stage: hostStopped, items: func(s *site) (items []resource.Item) {
		if s.RunsEtcdService() {
			items = append(items, resource.Stopped(render.Etcd))
		}
		for _, unit := range s.found.NodeUnits {
			items = append(items, resource.Stopped(unit))
		}
		if s.IsNode {
			items = append(items, teardown.NoContainers(), teardown.Unmounted(teardown.NodeFolders))
		}
		for _, path := range []string{
			render.APIPodPath, render.ControllersPodPath, render.EtcdPodPath, pki.MasterDir,
			render.CertificatesDir, render.NodeKubeconfig, render.BootstrapKubeconfig,
		} {
			items = append(items, resource.SetAside{Path: path})
		}
		return items
	}}.build(r.sites[r.removal.Host])}
	return phase
}

func (r *run) deleteNode() engine.Phase {
	return r.ifLeaver(isNode, "the host is no node", engine.Phase{Name: nodeDeleted.phase, Title: "Delete Node", Steps: clusterStep(nodeDeleted, func() []engine.Resource {
		if r.leaver.node == "" {
			return nil
		}
		return []engine.Resource{resource.Deletion{API: r.api, Ref: kube.Ref{Kind: "Node", Name: r.leaver.node}}}
	})})
}
