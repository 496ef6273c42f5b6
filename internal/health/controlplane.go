// Package health says whether a host's services work: as conditions to wait for, as gates before a restart,
// and as they were before the run.
package health

import (
	"cmp"
	"context"
	"sync"
	"time"

	"github.com/shiftctl/shiftctl/internal/cluster"
	"github.com/shiftctl/shiftctl/internal/diagnose"
	"github.com/shiftctl/shiftctl/internal/engine"
	"github.com/shiftctl/shiftctl/internal/kube"
	"github.com/shiftctl/shiftctl/internal/layout"
	"github.com/shiftctl/shiftctl/internal/parallel"
	"github.com/shiftctl/shiftctl/internal/render"
	"github.com/shiftctl/shiftctl/internal/resource"
	"github.com/shiftctl/shiftctl/internal/session"
)

// Etcd waits for a host's etcd member, be that a pod or a service.
func Etcd(h *session.Host) *engine.Condition {
	if h.IsMaster {
		return StaticPod(WatchEtcd(h))
	}
	return EtcdService(h)
}

// EtcdService waits for an etcd member that is a systemd unit.
func EtcdService(h *session.Host) *engine.Condition {
	var watch resource.UnitWatch
	return &engine.Condition{What: "etcd to be healthy", Timeout: 6 * time.Minute, Check: func(ctx context.Context) error {
		if err := watch.Running(ctx, h.Exec, layout.Etcd); err != nil {
			return err
		}
		return h.Etcd.Client.Health(ctx)
	}}
}

// API waits for a master's API server.
func API(h *session.Host) *engine.Condition { return StaticPod(WatchAPI(h, APIReady(h))) }

// Controllers waits for a master's controllers.
func Controllers(h *session.Host) *engine.Condition { return StaticPod(WatchControllers(h)) }

// StaticPod waits for a control plane pod to run and to pass its health check.
func StaticPod(pod *diagnose.StaticPod) *engine.Condition {
	return &engine.Condition{
		What: pod.Component + " to be healthy", Timeout: 6 * time.Minute, Check: pod.Runs,
		Diagnose: func(ctx context.Context, _ error) error { return pod.Why(ctx) },
	}
}

// APIReady returns a check of a master's API server that also looks for what the server makes just after it reports ready.
func APIReady(h *session.Host) func(context.Context) error {
	made := []kube.Ref{
		{Kind: "Namespace", Name: layout.NodeNamespace},
		{Kind: "Role", Namespace: layout.NodeNamespace, Name: render.NodeConfigReader},
		{Kind: "SecurityContextConstraints", Name: "privileged"},
		{Kind: "ImageStream", Namespace: layout.NodeNamespace},
	}
	return func(ctx context.Context) error {
		if err := h.APIAnswers(ctx); err != nil {
			return err
		}
		return cmp.Or(parallel.Each(parallel.All, made, func(_ int, ref kube.Ref) error { return h.API.Get(ctx, ref, nil) })...)
	}
}

// WatchStaticPod describes one of a host's static pods to the diagnosis.
func WatchStaticPod(h *session.Host, component, manifest, address string, answers func(context.Context) error) *diagnose.StaticPod {
	return &diagnose.StaticPod{
		Host: h.Exec, Runtime: h.Exec.Runtime().Unit, Kubelet: h.Kubelet().Unit,
		Component: component, Manifest: manifest, Address: address, Answers: answers,
	}
}

// WatchEtcd describes a master's etcd pod.
func WatchEtcd(h *session.Host) *diagnose.StaticPod {
	return WatchStaticPod(h, layout.Etcd, layout.EtcdPodPath, session.HostPort(h.EtcdIP(), cluster.EtcdClientPort), h.Etcd.Client.Health)
}

// WatchAPI describes a master's API pod.
func WatchAPI(h *session.Host, answers func(context.Context) error) *diagnose.StaticPod {
	pod := WatchStaticPod(h, layout.API, layout.APIPodPath, session.HostPort("127.0.0.1", h.Live.Cluster.Master.APIPort), answers)
	if h.IsEtcd {
		pod.Needs = WatchEtcd(h)
	}
	return pod
}

// WatchControllers describes a master's controllers pod.
func WatchControllers(h *session.Host) *diagnose.StaticPod {
	connect := sync.OnceValues(func() (*kube.Client, error) { return h.Client(h.Keys, cluster.ControllersPort) })
	answers := func(ctx context.Context) error {
		client, err := connect()
		if err != nil {
			return engine.Permanent(err)
		}
		if err := session.CheckHealth(ctx, client, "/healthz"); err != nil {
			return err
		}
		// The controllers answer before they have started, and the token is proof that they work.
		_, err = h.Live.Keys.BootstrapToken(ctx, h.API)
		return err
	}
	pod := WatchStaticPod(h, layout.Controllers, layout.ControllersPodPath, session.HostPort("127.0.0.1", cluster.ControllersPort), answers)
	pod.Needs = WatchAPI(h, h.APIAnswers)
	return pod
}

// WatchControlPlane describes the primary master's servers.
func WatchControlPlane(l *session.Live) *diagnose.ControlPlane {
	master := l.Primary
	return &diagnose.ControlPlane{Master: master.Name, API: WatchAPI(master, master.APIAnswers), Controllers: WatchControllers(master)}
}

// SharedWatch lets the steps of a phase share their looks at the primary master.
type SharedWatch struct {
	once  sync.Once
	plane *diagnose.ControlPlane
}

// ControlPlane returns the same WatchControlPlane to every caller.
func (w *SharedWatch) ControlPlane(l *session.Live) *diagnose.ControlPlane {
	w.once.Do(func() { w.plane = WatchControlPlane(l) })
	return w.plane
}

// RequireAPI refuses a cluster without an API. It outlasts a restart that an interrupted run has begun.
func RequireAPI(ctx context.Context, l *session.Live) error {
	for deadline := time.Now().Add(time.Minute); ; {
		err := l.Primary.ServesAsFound(ctx)
		if err == nil || ctx.Err() != nil {
			return ctx.Err()
		}
		restarting, _ := l.Primary.Exec.RestartPending(ctx, layout.API)
		if !restarting || time.Now().After(deadline) {
			return ExplainNoAPI(ctx, l, err)
		}
		select {
		case <-time.After(500 * time.Millisecond):
		case <-ctx.Done():
		}
	}
}

// ExplainNoAPI adds what the primary master's host shows to the reason why its API does not answer.
func ExplainNoAPI(ctx context.Context, l *session.Live, reason error) error {
	master := l.Primary
	problem := engine.Problems(reason)[0]
	problem.Host = master.Name
	problem.Cause = "no master's API is ready: " + problem.Cause
	problem.Fix = "Repair the cluster first: `shiftctl doctor` finds the cause, and `shiftctl install` starts stopped services."
	// The diagnosis asks etcd, which takes keys.
	if master.Keys != nil {
		problem.Details = append(problem.Details, Details(WatchAPI(master, func(context.Context) error { return reason }).Why(ctx))...)
	}
	if file := master.ExpiredFile(); file != "" {
		problem.Details = append(problem.Details, file+" has expired")
		problem.Fix = "Run `shiftctl certs renew` first."
	}
	return &problem
}

// Details turns a diagnosis, which may be nil, into lines of another problem.
func Details(why error) (lines []string) {
	for _, problem := range engine.Problems(why) {
		lines = append(append(lines, problem.Cause), problem.Details...)
	}
	return lines
}
