package phases

import (
	"context"
	"slices"

	"github.com/shiftctl/shiftctl/internal/engine"
	"github.com/shiftctl/shiftctl/internal/resource"
)

// part is a stretch of a step that does several things to a host in one turn.
func (s *site) part(items func() []resource.Item, until *engine.Condition) engine.Part {
	return wanting(func() []engine.Resource { return s.on.Place(items()...) }, until)
}

func wanting(resources func() []engine.Resource, until *engine.Condition) engine.Part {
	return engine.Part{Want: func(context.Context) ([]engine.Resource, error) { return resources(), nil }, Until: until}
}

func just(items ...resource.Item) func() []resource.Item {
	return func() []resource.Item { return items }
}

// provided leaves parts with nothing to do where the run finds them needless.
func provided(needed func() bool, parts ...engine.Part) []engine.Part {
	guarded := make([]engine.Part, len(parts))
	for i, part := range parts {
		if part.Want != nil {
			guarded[i].Want = func(ctx context.Context) ([]engine.Resource, error) {
				if !needed() {
					return nil, nil
				}
				return part.Want(ctx)
			}
		}
		if part.Until != nil {
			until := *part.Until
			until.Holds = func(ctx context.Context) error {
				if !needed() {
					return nil
				}
				return part.Until.Holds(ctx)
			}
			guarded[i].Until = &until
		}
	}
	return guarded
}

// act is something that a run does once, and of which a host keeps no trace.
type act struct {
	summary    string
	disruptive bool
	do         func(context.Context) error
	done       bool
}

func (a *act) ID() string { return a.summary }

func (a *act) Observe(context.Context) (*engine.Change, error) {
	if a.done {
		return nil, nil
	}
	return &engine.Change{Summary: a.summary, Disruptive: a.disruptive, Adjusts: true, Apply: func(ctx context.Context) error {
		err := a.do(ctx)
		a.done = err == nil
		return err
	}}, nil
}

func (a *act) part(until *engine.Condition) engine.Part {
	return wanting(func() []engine.Resource { return []engine.Resource{a} }, until)
}

// ensure applies a resource within another's change.
func ensure(ctx context.Context, wanted engine.Resource) error {
	change, err := wanted.Observe(ctx)
	if change == nil {
		return err
	}
	return change.Apply(ctx)
}

// inSequence has each set of phases wait for all of the set before it. A phase without steps is skipped.
func inSequence(phases ...[]engine.Phase) (all []engine.Phase) {
	var previous []engine.Need
	for _, together := range phases {
		var these []engine.Need
		for _, phase := range together {
			if len(phase.Steps) == 0 && phase.Skipped == "" {
				phase.Skipped = "no host of this run needs it"
			}
			if phase.Skipped != "" {
				phase.Steps = nil
			}
			for i, step := range phase.Steps {
				phase.Steps[i].Needs = slices.Concat(step.Needs, previous)
				if need := (stage{phase.Name, step.Name}).everywhere(); !phase.Barrier && !slices.Contains(these, need) {
					these = append(these, need)
				}
			}
			all = append(all, phase)
		}
		if len(these) > 0 {
			previous = these
		}
	}
	return all
}
