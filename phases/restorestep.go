package phases

import (
	"context"
	"slices"
	"sync"
	"time"

	"github.com/shiftctl/shiftctl/internal/engine"
)

// restoreStep is a hostStep that has nothing to do unless init finds it needed.
type restoreStep struct {
	stage  stage
	needs  []engine.Need
	needed func() bool
	want   func() []engine.Resource
	// what and timeout describe the wait that until makes, once init has run.
	what    string
	timeout time.Duration
	until   func() *engine.Condition
	// cleanup, if set, follows that wait however it ends.
	cleanup func(context.Context) error
}

func (x *restorer) phase(as stage, title string, on func(*site) bool, stepsOf func(*restoredHost) []restoreStep) engine.Phase {
	phase := engine.Phase{Name: as.phase, Title: title}
	var all [][]engine.Step
	for _, host := range x.planned.Hosts {
		if h := x.hosts[host.Name]; on(h.site) {
			for i, step := range stepsOf(h) {
				if i == len(all) {
					all = append(all, nil)
				}
				if step.want != nil {
					all[i] = append(all[i], step.build(h.site))
				}
			}
		}
	}
	// Stage by stage, since one may need the one before on every host.
	phase.Steps = slices.Concat(all...)
	return phase
}

func (step restoreStep) build(s *site) engine.Step {
	built := hostStep{
		stage: step.stage, needs: step.needs, objects: func(*site) []engine.Resource { return step.want() },
		needless: func() bool { return step.needed != nil && !step.needed() },
	}
	if step.until != nil {
		until := sync.OnceValue(step.until)
		built.until = &engine.Condition{
			What: step.what, Timeout: step.timeout, Cleanup: step.cleanup,
			Holds: func(ctx context.Context) error {
				if until() == nil {
					return nil
				}
				return until().Holds(ctx)
			},
			Diagnose: func(ctx context.Context, why error) error {
				if until().Diagnose == nil {
					return nil
				}
				return until().Diagnose(ctx, why)
			},
		}
	}
	return built.build(s)
}

// onlyOn drops a step, and keeps its place among the stages.
func (step restoreStep) onlyOn(fits bool) restoreStep {
	if !fits {
		return restoreStep{}
	}
	return step
}
