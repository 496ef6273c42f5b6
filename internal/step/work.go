package step

import (
	"context"
	"slices"

	"github.com/shiftctl/shiftctl/internal/engine"
)

// Do returns work that consists of parts.
func Do(parts ...engine.Part) engine.Work { return engine.Work{Parts: parts} }

// Apply returns work that wants resources, and waits for nothing.
func Apply(resources ...engine.Resource) engine.Work { return Do(Want(resources...)) }

// Inspect returns work that only reads.
func Inspect(inspect func(context.Context) error) engine.Work { return engine.Work{Inspect: inspect} }

// Want returns a part that wants resources.
func Want(resources ...engine.Resource) engine.Part {
	return Load(func(context.Context) ([]engine.Resource, error) { return resources, nil })
}

// Load returns a part whose resources are known only once a host or the API has been asked.
func Load(load func(context.Context) ([]engine.Resource, error)) engine.Part {
	return engine.Part{Want: load}
}

// Wait returns a part that only waits.
func Wait(until *engine.Condition) engine.Part { return engine.Part{Until: until} }

// TakeTurn is a part that waits for the step's turn. It goes first where the steps ahead change what this one would see.
var TakeTurn = engine.Part{TakesTurn: true}

// InTurn limits parts to a step that has had to take its turn.
func InTurn(parts ...engine.Part) []engine.Part {
	limited := slices.Clone(parts)
	for i := range limited {
		limited[i].If = func(hasTurn bool) bool { return hasTurn }
	}
	return limited
}

// Rolling puts a step in the group of those that restart something, which go one at a time.
func Rolling(s engine.Step) engine.Step {
	s.RollingGroup = "restarts"
	return s
}

// Isolated keeps a step's failure from stopping anything but what needs the step.
func Isolated(s engine.Step) engine.Step {
	s.Critical = false
	s.Isolated = true
	return s
}

// Sequence has each phase wait for all of the phase before it.
func Sequence(phases ...engine.Phase) []engine.Phase {
	var groups [][]engine.Phase
	for _, phase := range phases {
		groups = append(groups, []engine.Phase{phase})
	}
	return SequenceOfGroups(groups...)
}

// SequenceOfGroups has each group of phases wait for all of the group before it. A phase without steps is skipped.
func SequenceOfGroups(groups ...[]engine.Phase) (all []engine.Phase) {
	var previous []engine.Need
	for _, group := range groups {
		var these []engine.Need
		for _, phase := range group {
			if len(phase.Steps) == 0 && phase.Skipped == "" {
				phase.Skipped = "no host in this run needs it"
			}
			if phase.Skipped != "" {
				phase.Steps = nil
			}
			for i, s := range phase.Steps {
				phase.Steps[i].Needs = slices.Concat(s.Needs, previous)
				if need := (ID{phase.Name, s.Name}).Everywhere(); !phase.Barrier && !slices.Contains(these, need) {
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

// Resources lists what a step wants to last, each as its own type. It goes on after a part that fails, and returns the first error too.
func Resources(ctx context.Context, s engine.Step) (all []engine.Resource, first error) {
	for _, part := range s.Work().Parts {
		if part.Want == nil || part.Temporary {
			continue
		}
		resources, err := part.Want(ctx)
		if first == nil {
			first = err
		}
		for _, wanted := range resources {
			all = append(all, unamended(wanted))
		}
	}
	return all, first
}
