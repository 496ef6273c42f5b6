package certs

import (
	"context"
	"time"

	"github.com/shiftctl/shiftctl/internal/cluster"
	"github.com/shiftctl/shiftctl/internal/engine"
	"github.com/shiftctl/shiftctl/internal/session"
	"github.com/shiftctl/shiftctl/internal/step"
)

// layers lays steps out strictly in order: each layer has a step on some hosts, and needs all of the layer before.
type layers struct {
	session *session.Session
	// phase is the phase of the steps being laid out, and last what the next ones need.
	phase string
	last  []engine.Need
	// done, if set, reports whether an earlier run has done the work of the layers that are laid out meanwhile.
	done func() bool
}

func anyHost(*cluster.HostSpec) bool       { return true }
func isMaster(host *cluster.HostSpec) bool { return host.IsMaster }
func isMember(host *cluster.HostSpec) bool { return host.IsEtcd }
func isNode(host *cluster.HostSpec) bool   { return host.IsNode }

func (l *layers) layer(name string, has func(*cluster.HostSpec) bool, work func(*session.Host) engine.Work) (steps []engine.Step) {
	s, done := l.session, l.done
	id := step.ID{Phase: l.phase, Name: name}
	var selected []engine.Need
	for _, host := range s.Spec.HostsWhere(func(host *cluster.HostSpec) bool { return inCluster(host) && has(host) }) {
		one := s.HostStep(id, host, l.last, func(h *session.Host) engine.Work {
			if h.NotJoined() || done != nil && done() {
				return engine.Work{}
			}
			return work(h)
		})
		one.Critical = host.InControlPlane()
		if steps = append(steps, one); s.Selection.HasHost(host.Name) {
			selected = append(selected, id.On(host.Name))
		}
	}
	// A host outside the limit may be down, so nothing waits for it.
	switch {
	case len(selected) == 0:
	case len(selected) == len(steps):
		l.last = step.After(id.Everywhere())
	default:
		l.last = selected
	}
	return steps
}

// restarts is a layer whose steps take turns.
func (l *layers) restarts(name string, has func(*cluster.HostSpec) bool, work func(*session.Host) engine.Work) []engine.Step {
	steps := l.layer(name, has, work)
	for i := range steps {
		steps[i] = step.Rolling(steps[i])
	}
	return steps
}

// once is a layer with one step, on the cluster as a whole.
func (l *layers) once(name string, work func(*session.Live) engine.Work) []engine.Step {
	first := func(host *cluster.HostSpec) bool { return host == l.session.FirstMaster() }
	return l.layer(name, first, func(h *session.Host) engine.Work { return work(h.Live) })
}

// loading returns work with one part for each function.
func loading(loads ...func(context.Context, *session.Live) ([]engine.Resource, error)) func(*session.Live) engine.Work {
	return func(l *session.Live) (work engine.Work) {
		for _, load := range loads {
			work.Parts = append(work.Parts, step.Load(func(ctx context.Context) ([]engine.Resource, error) { return load(ctx, l) }))
		}
		return work
	}
}

// waiting returns work that only waits.
func waiting(what string, timeout time.Duration, holds func(context.Context, *session.Live) error) func(*session.Live) engine.Work {
	return func(l *session.Live) engine.Work {
		return step.Do(step.Wait(&engine.Condition{
			What: what, Timeout: timeout, Check: func(ctx context.Context) error { return holds(ctx, l) },
		}))
	}
}
