package phases

import (
	"context"
	"errors"

	"github.com/shiftctl/shiftctl/internal/cluster"
	"github.com/shiftctl/shiftctl/internal/engine"
)

var (
	connected  = stage{"init", "connect"}
	recognised = stage{"init", "cluster"}
)

// initialize connects, learns what is there, and settles all that the later
// phases depend on, in the given order. It changes nothing.
func (r *run) initialize(settle ...func(context.Context) error) engine.Phase {
	phase := engine.Phase{Name: "init", Title: "Initialization", Barrier: true}
	for _, host := range r.planned.Hosts {
		if r.concerns(host) {
			phase.Steps = append(phase.Steps, engine.Step{Name: connected.step, Host: host.Name, Inspect: func(ctx context.Context) error {
				return r.connect(ctx, r.sites[host.Name])
			}})
		}
	}
	freeze := func(ctx context.Context) error {
		for _, next := range append([]func(context.Context) error{r.joinFacts, r.readControlPlane}, settle...) {
			if err := next(ctx); errors.Is(err, errFinished) {
				r.finished.Store(true)
				return nil
			} else if err != nil {
				return err
			}
		}
		r.frozen.Store(true)
		return nil
	}
	phase.Steps = append(phase.Steps,
		engine.Step{Name: recognised.step, Needs: after(connected.everywhere()), Inspect: freeze},
		engine.Step{Name: "preview", Needs: after(recognised.everywhere()), Inspect: r.preview},
	)
	return phase
}

func (r *run) joinFacts(ctx context.Context) error {
	r.glanceAtOthers(ctx)
	known := map[string]cluster.Facts{}
	for name, s := range r.sites {
		if s.found.Known {
			known[name] = s.found.Facts
		}
	}
	complete, problems := r.planned.WithFacts(known)
	if complete == nil || len(problems) > 0 && !r.checksOnly() {
		var refusals []error
		for _, problem := range problems {
			refusals = append(refusals, problem)
		}
		return errors.Join(refusals...)
	}
	r.redactor.Add(complete.Secrets...)
	r.setCluster(complete)
	return nil
}
