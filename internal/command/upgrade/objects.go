package upgrade

import (
	"cmp"
	"slices"

	"github.com/shiftctl/shiftctl/internal/canary"
	"github.com/shiftctl/shiftctl/internal/cluster"
	"github.com/shiftctl/shiftctl/internal/command/install"
	"github.com/shiftctl/shiftctl/internal/engine"
	"github.com/shiftctl/shiftctl/internal/health"
	"github.com/shiftctl/shiftctl/internal/session"
	"github.com/shiftctl/shiftctl/internal/step"
)

// DaemonSets gives the pods that run on every node their new images. An upgrade of the nodes alone has no such phase.
func (u *Upgrade) DaemonSets() []engine.Phase {
	if !u.ofControlPlane {
		return nil
	}
	update := u.session.Step(step.ID{Name: "daemon-sets"}, "", nil, func(l *session.Live) engine.Work {
		resources := install.SyncPods(l)
		if l.Cluster.Network.SDN {
			resources = append(resources, install.SDN(l)...)
		}
		if l.Cluster.Master.BootstrapApprover {
			resources = append(resources, install.Approver(l)...)
		}
		return step.Do(install.RenewalApprover(l), step.Want(resources...))
	})
	return []engine.Phase{{Name: "network", Title: "Sync and SDN Upgrade", Steps: []engine.Step{update}}}
}

// NodeGroups updates the groups, which name the pods' infrastructure image.
// That waits for the run that takes all nodes, since a group's change restarts each of its kubelets.
func (u *Upgrade) NodeGroups() engine.Phase {
	s := u.session
	phase := engine.Phase{Name: step.NodeGroups.Name, Title: "Node Groups"}
	leftOut := func(host *cluster.HostSpec) bool { return !host.InControlPlane() && !u.takes(host) }
	if slices.ContainsFunc(s.Spec.Nodes(), leftOut) || s.Selection.Hosts != nil {
		phase.Skipped = "node groups are updated only by a run that includes all nodes"
		return phase
	}
	changes, changed := canary.NodeGroupSteps(s, phase.Name, nil)
	phase.Steps = slices.Insert(changes, 0, s.HostStep(step.NodeGroups, s.FirstMaster(), nil, func(h *session.Host) engine.Work {
		return step.Apply(canary.EmptyNodeGroups(h.Live)...)
	}))
	watch := new(health.SharedWatch)
	for _, host := range s.Spec.Nodes() {
		phase.Steps = append(phase.Steps, s.Step(step.NodeReady, host.Name, changed, func(l *session.Live) engine.Work {
			if !canary.Passed(l, host.NodeGroup) {
				return engine.Work{}
			}
			return step.Do(step.Wait(health.WatchNode(l.Host(host.Name), watch.ControlPlane(l)).InSync(host.NodeGroup)))
		}))
	}
	return phase
}

// Workloads takes from an install's plan the phases with those names, whose objects name images.
// Each keeps what it needs of the others among them.
func (u *Upgrade) Workloads(installPlan []engine.Phase, names []string) []engine.Phase {
	if !u.ofControlPlane {
		return nil
	}
	s := u.session
	phases, _ := engine.Select(installPlan, func(need engine.Need) bool {
		return slices.Contains(names, need.Phase) && s.Selection.HasPhase(need.Phase) && (need.Host == "" || s.Locks(s.Spec.Host(need.Host)))
	})
	phases = slices.DeleteFunc(phases, func(phase engine.Phase) bool { return !slices.Contains(names, phase.Name) })
	// A phase that is left out is skipped here. Otherwise the verification would wait for it, and refuse unless all of it is installed.
	for i, phase := range phases {
		phases[i].Skipped = cmp.Or(phase.Skipped, s.Selection.LeftOut[phase.Name])
	}
	return phases
}
