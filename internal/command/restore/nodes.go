package restore

import (
	"cmp"
	"context"
	"errors"
	"sync"

	"github.com/shiftctl/shiftctl/internal/diagnose"
	"github.com/shiftctl/shiftctl/internal/engine"
	"github.com/shiftctl/shiftctl/internal/health"
	"github.com/shiftctl/shiftctl/internal/kube"
	"github.com/shiftctl/shiftctl/internal/layout"
	"github.com/shiftctl/shiftctl/internal/recovery"
	"github.com/shiftctl/shiftctl/internal/resource/api"
	"github.com/shiftctl/shiftctl/internal/session"
	"github.com/shiftctl/shiftctl/internal/step"
)

// Nodes restarts on each node all that watches the API, which would otherwise go by the replaced data.
func (r *Restore) Nodes() engine.Phase {
	phase := engine.Phase{Name: "nodes", Title: "Nodes"}
	plane := session.Late(r.session, func(l *session.Live) *diagnose.ControlPlane {
		primary := r.hosts.named(l.Primary.Name)
		return &diagnose.ControlPlane{Master: primary.Name, API: watchAPI(primary), Controllers: watchControllers(primary)}
	})
	plane = sync.OnceValue(plane)
	for _, spec := range r.session.Spec.Nodes() {
		refresh := r.session.HostStep(step.ID{Name: "kubelet"}, spec, step.After(controlPlaneServes.Everywhere()),
			func(h *session.Host) engine.Work {
				return refreshNode(r, h, health.WatchJoiningNode(h, plane()))
			})
		phase.Steps = append(phase.Steps, step.Isolated(refresh))
	}
	return phase
}

func refreshNode(r *Restore, h *session.Host, node health.Node) engine.Work {
	if h.NewRoles.Nodes && !h.IsMaster && !h.Found.IsNode() {
		return engine.Work{}
	}
	ready := node.Joined()
	joined := ready.Check
	ready.Check = func(ctx context.Context) error { return cmp.Or(joined(ctx), health.NodeIsReady(ctx, h)) }
	refresh := step.Load(func(ctx context.Context) ([]engine.Resource, error) {
		restarts, err := r.restartsOn(ctx, h)
		return append(restarts, node.Joining()...), err
	})
	// A kubelet can be Ready and yet start no pod.
	return step.Do(refresh.WaitFor(ready), step.Wait(node.RunsAPod("")))
}

func (r *Restore) restartsOn(ctx context.Context, h *session.Host) ([]engine.Resource, error) {
	kubelets := h.Found.NodeUnits
	switch {
	case h.IsMaster:
		kubelets = nil // It has only just been started.
	case !h.Found.Known:
		return nil, &engine.Problem{
			Cause: "the host is unreachable, so its kubelet still uses cached data from before the restore", Class: engine.Unreachable,
			Fix: "When the host is back, repeat the restore; it does only this step. If the host is lost, run `shiftctl remove " +
				h.Name + " --dead`.",
		}
	case !h.Found.IsNode():
		return nil, &engine.Problem{
			Cause: "this host has no kubelet installed, and a backup does not include workers",
			Fix:   "The control plane is restored. Add the host with `shiftctl scaleup nodes`.",
		}
	}
	if err := h.Live.Primary.APIAnswers(ctx); err != nil {
		return nil, engine.Pending(errors.New(err.Error()))
	}
	watchers, err := watchersOn(ctx, h)
	return h.Exec.Place(r.attempt.Refreshed(watchers, kubelets...)), err
}

// watchersOn lists the containers of the SDN, the routers and the add-ons. A pod that is newer than the backup ends anyway.
func watchersOn(ctx context.Context, h *session.Host) ([]recovery.Watcher, error) {
	pods, err := h.Live.API.Pods(ctx, kube.PodSelector{NodeName: h.Facts.NodeName})
	watchers := []recovery.Watcher{{Namespace: layout.SDNNamespace, Container: "sdn"}}
	for _, pod := range pods {
		if !pod.IsClustersClient() || pod.IsElasticsearch() || pod.Metadata.Namespace == layout.SDNNamespace {
			continue
		}
		for _, container := range pod.Spec.Containers {
			watchers = append(watchers, recovery.Watcher{Namespace: pod.Metadata.Namespace, Container: container.Name, Pod: pod.Metadata.Name})
		}
	}
	return watchers, api.Unobservable(err)
}
