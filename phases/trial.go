package phases

import (
	"context"
	"errors"
	"slices"
	"sync"
	"time"

	"github.com/shiftctl/shiftctl/internal/engine"
	"github.com/shiftctl/shiftctl/internal/resource"
)

// trial is how a service that runs gets a change: its files and its restart in one turn of the roll, so that
// a change which one host does not survive has reached no other, and is taken back there.
type trial struct {
	resource.Trial
	// subject is what the operator calls the service.
	subject string
	// applies is false where the step's own form is to be used, as on a new host. sound is whether the service was healthy before the run.
	applies, sound func() bool
	files          func() []resource.Item
	// refreshes are further names that the files call for, beside the servers.
	refreshes []string
	// owed, if set, is true where the step takes its turn though no file changes.
	owed func() bool
	// prepare goes between the files and the restart, and release undoes it.
	prepare, release []engine.Part
	// runs makes the restarts that are owed and waits for the service, and recovers for all that stands on it.
	// Each call gives parts that have seen nothing yet.
	runs, recovers func() []engine.Part
	// manifests, if set, stand in for runs on the way forward: a static pod's manifest is written as it restarts.
	manifests []engine.Part
}

// trialLog is what the trials of one run know of each other.
type trialLog struct {
	// ended has the trialOn that this run has seen through, and passed the names of those that some host has passed, node groups too.
	ended, passed sync.Map
}

type trialOn struct{ name, host string }

func (s *site) leftOnTrial(name string) bool { return slices.Contains(s.found.Trials, name) }

func (r *run) tries(s *site, t trial) bool {
	return r.serving.Load() && (s.leftOnTrial(t.Name) || t.applies())
}

// tried gives a step a second form, for a host of a cluster that serves.
func (r *run) tried(s *site, step hostStep, t trial) hostStep {
	applies := func() bool { return r.tries(s, t) }
	resumed := t.Resumed(t.refreshes...)
	files := s.part(func() []resource.Item {
		if s.leftOnTrial(t.Name) {
			return append([]resource.Item{resumed}, t.of(t.files())...)
		}
		return t.of(t.files())
	}, nil)
	restarts := t.manifests
	if restarts == nil {
		restarts = t.runs()
	}
	turn := engine.Part{TakesTurn: true, If: func(bool) bool { return s.leftOnTrial(t.Name) || t.owed != nil && t.owed() }}
	plain := engine.Part{Want: step.build(s).Want, Until: step.until}
	step.then = slices.Concat(
		where(func() bool { return !applies() }, plain),
		where(applies, slices.Concat([]engine.Part{files, turn}, only(inTurn, t.prepare...), restarts, only(inTurn, t.recovery()...), t.release, only(inTurn, r.endTrial(s, t)))...),
	)
	step.items, step.objects, step.until, step.roll = nil, nil, nil, true
	step.gate = alsoRequiring(step.gate, "an interrupted change to be finished", func(context.Context) error { return r.noTrialElsewhere(s, t) })
	step.retreat = func(ctx context.Context, stopped bool) engine.Retreat { return t.retreat(ctx, s, stopped) }
	return step
}

// endTrial lets the change stand.
func (r *run) endTrial(s *site, t trial) engine.Part {
	return engine.Part{Until: &engine.Condition{What: "the trial to end", Timeout: time.Minute, Holds: func(ctx context.Context) error {
		r.trials.passed.Store(t.Name, true)
		r.trials.ended.Store(trialOn{t.Name, s.Name}, true)
		return t.End(ctx, s.on)
	}}}
}

func (t trial) of(items []resource.Item) []resource.Item {
	t.Unsound = !t.sound()
	return t.Of(items...)
}

func (t trial) recovery() []engine.Part {
	if t.recovers == nil {
		return nil
	}
	return t.recovers()
}

// alsoRequiring adds a first test to a gate, which may be nil.
func alsoRequiring(gate *engine.Condition, what string, test func(context.Context) error) *engine.Condition {
	if gate == nil {
		return &engine.Condition{What: what, Timeout: gateTime, Holds: test}
	}
	both := *gate
	both.Holds = func(ctx context.Context) error {
		if err := test(ctx); err != nil {
			return err
		}
		return gate.Holds(ctx)
	}
	return &both
}

// noTrialElsewhere lets a host whose trial was interrupted go first, so that a bad change reaches no second one.
func (r *run) noTrialElsewhere(s *site, t trial) error {
	// One that is down has nothing to lose, and the other may be waiting for it.
	if !r.serving.Load() || !t.sound() || s.leftOnTrial(t.Name) {
		return nil
	}
	for _, other := range r.sitesWhere(func(other *site) bool {
		return other.leftOnTrial(t.Name) && r.selection.changes(other.Name) && (r.command != scaleupCommand || other.Joins.Any())
	}) {
		if _, ended := r.trials.ended.Load(trialOn{t.Name, other.Name}); !ended {
			return errors.New(other.Name + " has yet to finish an interrupted change")
		}
	}
	return nil
}

func (t trial) retreat(ctx context.Context, s *site, stopped bool) engine.Retreat {
	files, err := t.Files(ctx, s.on)
	if len(files) == 0 && err == nil {
		return engine.Retreat{Parts: t.release}
	}
	loaded := true
	if err == nil {
		loaded, err = t.Loaded(ctx, s.on)
	}
	takeBack := []engine.Part{s.part(just(t.TakenBack(t.refreshes...)), nil)}
	switch {
	case err != nil, stopped && loaded:
		return engine.Retreat{Parts: t.release, Outcome: "This host may still be trying the change of " + t.subject + ". The next run finishes that, or takes it back."}
	case !loaded && len(t.refreshes) == 0:
		return engine.Retreat{Parts: slices.Concat(takeBack, t.release), Outcome: "The change has been taken back before " + t.subject + " loaded it. It went no further."}
	default:
		return engine.Retreat{
			Parts:   slices.Concat(takeBack, t.runs(), t.recovery(), t.release),
			Outcome: "The change has been taken back, and this host is healthy again. It went no further.",
		}
	}
}

// withCost adds to a restart's summary what it takes down, for the prompt and for check mode.
func withCost(part engine.Part, cost func(context.Context) string) engine.Part {
	want := part.Want
	part.Want = func(ctx context.Context) ([]engine.Resource, error) {
		resources, err := want(ctx)
		for i, wanted := range resources {
			if placed, is := wanted.(resource.Placed); is {
				resources[i] = placed.Costing(cost)
			}
		}
		return resources, err
	}
	return part
}
