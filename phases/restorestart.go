package phases

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"sync"
	"time"

	"github.com/shiftctl/shiftctl/internal/backup"
	"github.com/shiftctl/shiftctl/internal/diagnose"
	"github.com/shiftctl/shiftctl/internal/engine"
	"github.com/shiftctl/shiftctl/internal/kube"
	"github.com/shiftctl/shiftctl/internal/proof"
	"github.com/shiftctl/shiftctl/internal/render"
	"github.com/shiftctl/shiftctl/internal/resource"
)

func (x *restorer) start() engine.Phase {
	phase := x.phase(memberRestarted, "Start Control Plane", func(s *site) bool { return backedUp(x.run, s.Host) }, func(h *restoredHost) []restoreStep {
		pod := func(as stage, needs engine.Need, component, manifest string, watch func(*restoredHost) *diagnose.StaticPod) restoreStep {
			return restoreStep{
				stage: as, needs: after(needs), want: func() []engine.Resource { return h.on.Place(x.kubelet(), backup.Released(manifest)) },
				what: component + " to be healthy", timeout: 15 * time.Minute, until: func() *engine.Condition {
					watched := watch(h)
					return x.unlessExpired(podHealthy(component, func() *diagnose.StaticPod { return watched }))
				},
			}
		}
		member := pod(memberRestarted, dataSwapped.everywhere(), render.Etcd, render.EtcdPodPath, func(h *restoredHost) *diagnose.StaticPod { return x.watchEtcd(h.site) })
		asPod := member
		member.want = func() []engine.Resource {
			if h.member.Pod != nil {
				return asPod.want()
			}
			return h.on.Place(resource.Service{Unit: render.Etcd})
		}
		member.until = func() *engine.Condition {
			if h.member.Pod != nil {
				return asPod.until()
			}
			return x.unlessExpired(unitMemberHealthy(h.site))
		}
		controllers := pod(managersRestarted, dataAmended.everywhere(), render.Controllers, render.ControllersPodPath, x.restoredControllers)
		start := controllers.want
		controllers.want = func() []engine.Resource {
			if x.expired != nil {
				// They must not see the volumes unguarded, so the renewal starts them.
				return h.on.Place(backup.PendingV2Keys(x.archive.V2Keys))
			}
			return start()
		}
		return []restoreStep{
			member.onlyOn(h.IsEtcd),
			pod(masterRestarted, memberRestarted.everywhere(), render.API, render.APIPodPath, x.restoredAPI).onlyOn(h.IsMaster),
			{stage: v2KeysRestored, needs: after(memberRestarted.everywhere()), needed: func() bool { return x.expired == nil && !x.finished() && h.site == x.members()[0] }, want: func() []engine.Resource {
				return backup.V2Keys(h.way, x.archive.V2Keys)
			}},
			restoreStep{stage: dataAmended, needs: after(masterRestarted.everywhere()), needed: func() bool { return x.expired == nil && !x.finished() }, want: func() []engine.Resource {
				return []engine.Resource{&dataAmendment{restorer: x}}
			}}.onlyOn(h.site == x.apiHost()),
			controllers.onlyOn(h.IsMaster),
			{stage: restoreFinished, needs: after(managersRestarted.everywhere()), want: func() []engine.Resource {
				resources := h.on.Place(backup.NotRebuilt())
				if h.HoldsKeys() {
					resources = append(resources, h.on.Place(x.attempt.Reached(backup.Finished))...)
				}
				return resources
			}},
		}
	})
	phase.Steps = append(phase.Steps, engine.Step{Name: restoredServes.step, Needs: after(restoreFinished.everywhere()), Until: &engine.Condition{
		What: "the control plane to serve", Timeout: time.Minute, Holds: func(context.Context) error { return engine.Final(x.expired) },
	}})
	return phase
}

// unlessExpired lets everything be started, so that renewing the certificates is all that is left to do.
func (x *restorer) unlessExpired(until *engine.Condition) *engine.Condition {
	if x.expired != nil {
		return nil
	}
	return until
}

func (x *restorer) restoredAPI(h *restoredHost) *diagnose.StaticPod {
	pod := x.watchAPI(h.site, h.apiReady)
	// A cluster that has come from 3.9 has its members as units on the masters.
	if h.member.Pod == nil {
		pod.Needs = nil
	}
	return pod
}

func (x *restorer) restoredControllers(h *restoredHost) *diagnose.StaticPod {
	pod := x.watchControllers(h.site)
	pod.Needs = x.restoredAPI(h)
	return pod
}

func (x *restorer) nodes() engine.Phase {
	plane := sync.OnceValue(func() *diagnose.ControlPlane {
		control := x.hosts[x.control.Name]
		return &diagnose.ControlPlane{Master: control.Name, API: x.restoredAPI(control), Controllers: x.restoredControllers(control)}
	})
	phase := engine.Phase{Name: "nodes", Title: "Nodes"}
	for _, host := range x.planned.Nodes() {
		s := x.sites[host.Name]
		node := x.joiningNode(s, plane)
		until := x.kubeletServes(s, node)
		serves := until.Holds
		isNode := func() bool { return !s.Joins.Nodes || s.IsMaster || s.found.IsNode() }
		until.Holds = func(ctx context.Context) error {
			if !isNode() {
				return nil
			}
			return cmp.Or(serves(ctx), x.nodeIsReady(ctx, s))
		}
		phase.Steps = append(phase.Steps, engine.Step{
			Name: "kubelet", Host: s.Name, Needs: after(restoredServes.everywhere()), Isolated: true, Until: until,
			Want: func(ctx context.Context) ([]engine.Resource, error) { return x.nodeWants(ctx, s, node().Approvals) },
			// A kubelet can be Ready and yet start no pod.
			Then: where(isNode, engine.Part{Until: podRuns(func() *proof.Pod { return &proof.Pod{Node: node()} })}),
		})
	}
	return phase
}

func (x *restorer) nodeWants(ctx context.Context, s *site, approvals []*resource.Approval) ([]engine.Resource, error) {
	kubelets := s.found.NodeUnits
	switch {
	case s.IsMaster:
		kubelets = nil // It has only just been started.
	case s.Joins.Nodes && !s.found.IsNode():
		return nil, nil
	case !s.found.Known:
		return nil, &engine.Problem{
			Cause: "it could not be reached, so its kubelet still goes by the replaced data", Class: engine.Unreachable,
			Fix: "Repeat the restore once it is back, which then does only this. If it is lost, run `shiftctl remove " + s.Name + " --dead`.",
		}
	case !s.found.IsNode():
		return nil, &engine.Problem{Cause: "it has no kubelet, and a backup holds no workers", Fix: "The control plane is restored. Add the host with `shiftctl scaleup nodes`."}
	}
	if err := x.control.apiAnswers(ctx); err != nil {
		return nil, engine.NotYet(errors.New(err.Error()))
	}
	watchers, err := x.watchersOn(ctx, s)
	if err != nil {
		return nil, err
	}
	return append(s.on.Place(x.attempt.Refreshed(watchers, kubelets...)), approvals[0], approvals[1]), nil
}

// watchersOn lists the SDN, the routers and the add-ons. One that is newer than the backup ends anyway.
func (x *restorer) watchersOn(ctx context.Context, s *site) ([]backup.Watcher, error) {
	pods, err := x.api.Pods(ctx, kube.PodSelector{NodeName: s.Facts.NodeName})
	watchers := []backup.Watcher{{Namespace: render.SDNNamespace, Container: "sdn"}}
	for _, pod := range pods {
		if !pod.IsClustersClient() || pod.IsElasticsearch() || pod.Metadata.Namespace == render.SDNNamespace {
			continue
		}
		for _, container := range pod.Spec.Containers {
			watchers = append(watchers, backup.Watcher{Namespace: pod.Metadata.Namespace, Container: container.Name, Pod: pod.Metadata.Name})
		}
	}
	return watchers, resource.Unobservable(err)
}

// finished is true of a repeat of a restore that has ended, when the cluster is in use again.
func (x *restorer) finished() bool {
	return x.underWay() && slices.ContainsFunc(x.holders, func(s *site) bool { return x.hosts[s.Name].record.Stage == backup.Finished })
}
