package session

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/shiftctl/shiftctl/internal/engine"
	"github.com/shiftctl/shiftctl/internal/step"
)

// Selection is the part of a plan that a run carries out. The zero value is all of it.
type Selection struct {
	// LeftOut gives the reason for each phase that is left out.
	LeftOut map[string]string
	// Named is true if the other phases were asked for by name.
	Named bool
	// Hosts is nil when there is no limit.
	Hosts map[string]bool
}

// HasHost reports whether a host is within the limit. The cluster as a whole, with an empty name, always is.
func (s Selection) HasHost(host string) bool { return s.Hosts == nil || host == "" || s.Hosts[host] }

// HasPhase reports whether a phase is selected.
func (s Selection) HasPhase(phase string) bool { return s.LeftOut[phase] == "" }

// Select cuts a plan down to the session's selection.
func (s *Session) Select(whole []engine.Phase) []engine.Phase {
	phases, assumed := engine.Select(whole, func(need engine.Need) bool {
		if need.Phase == step.InitPhase && need.Host != "" {
			return s.Locks(s.Spec.Host(need.Host))
		}
		return s.Selection.HasPhase(need.Phase) && s.Selection.HasHost(need.Host)
	})
	s.assumed = slices.DeleteFunc(assumed, func(p engine.Phase) bool { return p.Name == step.InitPhase })
	for i := range phases {
		phase := &phases[i]
		if len(phase.Steps) == 0 && len(whole[i].Steps) > 0 {
			phase.Skipped = cmp.Or(phase.Skipped, s.Selection.LeftOut[phase.Name], "--limit excludes all of its hosts")
		}
		if phase.Name != step.InitPhase {
			phase.SkipIf = s.unlessIdle(phase.SkipIf)
		}
		if !phase.Barrier {
			s.changing = append(s.changing, *phase)
		}
	}
	return phases
}

func (s *Session) unlessIdle(skipIf func() string) func() string {
	return func() string {
		switch {
		case s.live.Idle != "":
			return s.live.Idle
		case skipIf != nil:
			return skipIf()
		default:
			return ""
		}
	}
}

// checkLeftOut looks at the work that is left out and that the rest stands on.
// What is missing is refused. What exists and merely lags behind the inventory is mentioned.
func checkLeftOut(ctx context.Context, l *Live) error {
	if len(l.assumed) == 0 {
		return nil
	}
	found, err := l.DryRun(ctx, l.assumed)
	for _, h := range l.hosts {
		h.Exec.Restarts.Forget()
	}
	if err != nil {
		return err
	}
	type place struct{ phase, host string }
	missing := map[place]string{}
	lagging := map[string]int{}
	for _, change := range found.Changes {
		if at := (place{change.Phase, change.Host}); change.Adjusts {
			lagging[at.phase]++
		} else {
			missing[at] = cmp.Or(missing[at], change.Message)
		}
	}
	var problems []error
	for _, failure := range found.Summary.Failures() {
		if failure.Class == engine.Conflict {
			lagging["manually edited files or objects"]++
		} else {
			problems = append(problems, &failure.Problem)
		}
	}
	for _, phase := range found.Summary.Phases {
		for _, host := range phase.Hosts {
			if undone := missing[place{phase.Name, host.Name}]; undone != "" {
				problems = append(problems, &engine.Problem{
					Host:    host.Name,
					Cause:   phase.Name + " is skipped but has not been completed, and this run depends on it",
					Details: []string{"still to do: " + undone},
					Fix:     "Include that phase and host: change or omit --phase, --from, --skip-phase or --limit. Completed work is not repeated.",
				})
			}
		}
	}
	for _, phase := range slices.Sorted(maps.Keys(lagging)) {
		l.Notify(fmt.Sprintf("skipped, but out of date with the inventory: %s (%d pending)", phase, lagging[phase]))
	}
	return errors.Join(problems...)
}
