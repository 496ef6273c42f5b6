package session

import (
	"context"
	"errors"
	"slices"

	"github.com/shiftctl/shiftctl/internal/cluster"
	"github.com/shiftctl/shiftctl/internal/engine"
	"github.com/shiftctl/shiftctl/internal/parallel"
	"github.com/shiftctl/shiftctl/internal/step"
)

// InitTask learns something of the cluster, or refuses the run. It changes nothing.
type InitTask func(context.Context, *Live) error

// IdleError ends init with success, and is the reason why the later phases are skipped.
type IdleError string

func (e IdleError) Error() string { return string(e) }

// ErrFinished is for a command that would begin anew what the resumed run was killed just after finishing.
const ErrFinished IdleError = "the interrupted run had already finished its work"

var (
	connected  = step.ID{Phase: step.InitPhase, Name: "connect"}
	identified = step.ID{Phase: step.InitPhase, Name: "cluster"}
	previewed  = step.ID{Phase: step.InitPhase, Name: "preview"}
)

// Init lays out the first phase of every plan. It connects, reads the control plane, runs the tasks in order,
// and previews the later phases.
func (s *Session) Init(tasks ...InitTask) engine.Phase {
	phase := engine.Phase{Name: step.InitPhase, Title: "Initialization", Barrier: true}
	for _, host := range s.Spec.HostsWhere(s.Targets) {
		phase.Steps = append(phase.Steps, s.Step(connected, host.Name, nil, Inspecting(func(ctx context.Context, l *Live) error {
			return l.connections.connect(ctx, l.Host(host.Name))
		})))
	}
	identify := func(ctx context.Context, l *Live) error {
		err := InOrder(slices.Concat([]InitTask{joinFacts, readControlPlane}, tasks)...)(ctx, l)
		if idle, is := errors.AsType[IdleError](err); is {
			l.Idle = string(idle)
			return nil
		}
		l.initialized.Store(err == nil)
		return err
	}
	phase.Steps = append(phase.Steps,
		s.Step(identified, "", step.After(connected.Everywhere()), Inspecting(identify)),
		s.Step(previewed, "", step.After(identified.Everywhere()), Inspecting(preview)),
	)
	return phase
}

// Inspecting returns the work of a step that only reads.
func Inspecting(inspect func(context.Context, *Live) error) func(*Live) engine.Work {
	return func(l *Live) engine.Work {
		return step.Inspect(func(ctx context.Context) error { return inspect(ctx, l) })
	}
}

// InOrder makes one task of several. It ends at the first error.
func InOrder(tasks ...InitTask) InitTask {
	return func(ctx context.Context, l *Live) error {
		for _, task := range tasks {
			if err := task(ctx, l); err != nil {
				return err
			}
		}
		return nil
	}
}

// Together makes one task of several that do not depend on each other. It returns the problems of all.
func Together(tasks ...InitTask) InitTask {
	return func(ctx context.Context, l *Live) error {
		return errors.Join(parallel.Each(parallel.All, tasks, func(_ int, task InitTask) error { return task(ctx, l) })...)
	}
}

func joinFacts(ctx context.Context, l *Live) error {
	l.connections.probeOthers(ctx)
	known := map[string]cluster.Facts{}
	for name, h := range l.hosts {
		if h.Found.Known {
			known[name] = h.Found.Facts
		}
	}
	complete, problems := l.Spec.WithFacts(known)
	if complete == nil || len(problems) > 0 && !l.ChecksOnly() {
		var refusals []error
		for _, problem := range problems {
			refusals = append(refusals, problem)
		}
		return errors.Join(refusals...)
	}
	l.Redactor.Add(complete.Secrets...)
	l.SetCluster(complete)
	return nil
}

// RequireCluster refuses masters that have never had an API.
func RequireCluster(_ context.Context, l *Live) error {
	if l.HasAPIPod() {
		return nil
	}
	return &engine.Problem{Cause: "no cluster is installed on these masters", Fix: "Run `shiftctl install` first."}
}

// RequireInstalled is for a command that works on what runs, and sets nothing up.
func RequireInstalled(ctx context.Context, l *Live) error {
	if err := RequireCluster(ctx, l); err != nil {
		return err
	}
	var problems []error
	for _, h := range l.Locked() {
		if h.IsNode && !h.Found.IsNode() || h.IsMaster && !h.Found.HasAPIPod || h.IsEtcd && !h.Found.HasEtcdData {
			problems = append(problems, &engine.Problem{
				Host:  h.Name,
				Cause: "this host is not fully installed for its roles",
				Fix:   "Finish installing it with `shiftctl install`, or delete it from the inventory.",
			})
		}
	}
	return errors.Join(problems...)
}
