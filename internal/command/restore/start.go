package restore

import (
	"context"
	"slices"
	"time"

	"github.com/shiftctl/shiftctl/internal/cluster"
	"github.com/shiftctl/shiftctl/internal/command/backup"
	"github.com/shiftctl/shiftctl/internal/command/certs"
	"github.com/shiftctl/shiftctl/internal/diagnose"
	"github.com/shiftctl/shiftctl/internal/engine"
	"github.com/shiftctl/shiftctl/internal/health"
	"github.com/shiftctl/shiftctl/internal/layout"
	"github.com/shiftctl/shiftctl/internal/recovery"
	"github.com/shiftctl/shiftctl/internal/resource"
	"github.com/shiftctl/shiftctl/internal/session"
	"github.com/shiftctl/shiftctl/internal/step"
)

var (
	etcdStarted        = step.ID{Phase: "start", Name: "etcd"}
	apiStarted         = step.ID{Phase: "start", Name: "api"}
	v2KeysRestored     = step.ID{Phase: "start", Name: "flannel"}
	dataAmended        = step.ID{Phase: "start", Name: "volumes and tokens"}
	controllersStarted = step.ID{Phase: "start", Name: "controllers"}
	attemptFinished    = step.ID{Phase: "start", Name: "record"}
	controlPlaneServes = step.ID{Phase: "start", Name: "certificates"}
)

// Start starts the control plane. With expired certificates it starts what it can, so that renewing them is all that is left to do.
func (r *Restore) Start() engine.Phase {
	s := r.session
	isMaster := func(host *cluster.HostSpec) bool { return host.IsMaster }
	serves := s.Step(controlPlaneServes, "", step.After(attemptFinished.Everywhere()), func(*session.Live) engine.Work {
		expired := func(context.Context) error { return engine.Permanent(r.expired) }
		return step.Do(step.Wait(&engine.Condition{What: "the control plane to be ready", Timeout: time.Minute, Check: expired}))
	})
	return engine.Phase{Name: etcdStarted.Phase, Title: "Start Control Plane", Steps: slices.Concat(
		r.onEach(etcdStarted, func(host *cluster.HostSpec) bool { return host.IsEtcd }, afterAll(dataSwapped), r.startEtcd),
		r.onEach(apiStarted, isMaster, afterAll(etcdStarted), func(h *host) engine.Work { return startPod(r, h, watchAPI(h)) }),
		r.onEach(v2KeysRestored, backup.Covers, afterAll(etcdStarted), r.restoreV2Keys),
		r.onEach(dataAmended, func(host *cluster.HostSpec) bool { return host == s.FirstMaster() }, afterAll(apiStarted), r.amendData),
		r.onEach(controllersStarted, isMaster, afterAll(dataAmended), r.startControllers),
		r.onEach(attemptFinished, backup.Covers, afterAll(controllersStarted), r.finish),
		[]engine.Step{serves},
	)}
}

func startServer(r *Restore, h *host, component string, until *engine.Condition, items ...resource.Item) engine.Work {
	if r.expired != nil {
		return h.Apply(items...)
	}
	return step.Do(h.Want(items...).WaitFor(within(component+" to be healthy", 15*time.Minute, until)))
}

func startPod(r *Restore, h *host, pod *diagnose.StaticPod) engine.Work {
	return startServer(r, h, pod.Component, health.StaticPod(pod), h.Kubelet(), recovery.Released(pod.Manifest))
}

func (r *Restore) startEtcd(h *host) engine.Work {
	if h.member.Pod != nil {
		return startPod(r, h, health.WatchEtcd(h.Host))
	}
	return startServer(r, h, layout.Etcd, health.EtcdService(h.Host), resource.Service{Unit: layout.Etcd})
}

func (r *Restore) restoreV2Keys(h *host) engine.Work {
	if r.expired != nil || r.finished() || h != r.hosts.members()[0] {
		return engine.Work{}
	}
	return step.Apply(recovery.V2Keys(h.Etcd.Client, r.archive.V2Keys)...)
}

// amendData changes what must change in the restored data before the controllers act on it.
// That is done once in an attempt, since afterwards volumes change hands rightly.
func (r *Restore) amendData(h *host) engine.Work {
	if r.expired != nil || r.finished() {
		return engine.Work{}
	}
	l := h.Live
	return step.Apply(step.OnChange(h.Exec.Place(r.attempt.Amended())[0], func(change *engine.Change) {
		*change = engine.Change{Summary: "protect the volumes from being bound to the wrong claims", Apply: func(ctx context.Context) error {
			if err := backup.GuardVolumes(ctx, l); err != nil {
				return err
			}
			if err := certs.SignRestoredData(ctx, l, r.archived, r.hosts.named(l.Primary.Name).source.File); err != nil {
				return err
			}
			return l.ForEach(l.Masters(), func(master *session.Host) error { return step.Ensure(ctx, master.Exec.Place(r.attempt.Amended())...) })
		}}
	}))
}

func (r *Restore) startControllers(h *host) engine.Work {
	if r.expired != nil {
		// The controllers must not see the volumes unguarded, so the renewal starts them.
		return h.Apply(recovery.PendingV2Keys(r.archive.V2Keys))
	}
	return startPod(r, h, watchControllers(h))
}

func (r *Restore) finish(h *host) engine.Work {
	if h.InControlPlane() {
		return h.Apply(recovery.NotRebuilt(), r.attempt.Reached(recovery.Finished))
	}
	return h.Apply(recovery.NotRebuilt())
}

func watchAPI(h *host) *diagnose.StaticPod {
	pod := health.WatchAPI(h.Host, health.APIReady(h.Host))
	// A cluster that has come from 3.9 has its members as units on the masters.
	if h.member.Pod == nil {
		pod.Needs = nil
	}
	return pod
}

func watchControllers(h *host) *diagnose.StaticPod {
	pod := health.WatchControllers(h.Host)
	pod.Needs = watchAPI(h)
	return pod
}
