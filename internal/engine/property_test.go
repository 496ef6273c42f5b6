package engine

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"testing"
	"testing/synctest"
	"time"

	"github.com/google/go-cmp/cmp"
	"pgregory.net/rapid"
)

// trial is a random step together with what really happened to it, which the
// engine's own account is held against.
type trial struct {
	phase int
	fault string
	// direct are the steps that it names, and barriers those of the barrier phases before it.
	direct, barriers []*trial
	// dropAt is the part at which the connection is lost, once. At "answer" the change has gone through.
	dropAt                string
	dropped, cut, leftOut bool
	applied               int
	resource              toy
	// These need no lock if the engine orders steps as it must.
	begun, early, finished bool
}

var errDropped = errors.New("dropped")

var drops = []string{"", "", "", "inspect", "observe", "apply", "answer", "settle"}

var faults = append(slices.Repeat([]string{""}, 25), "inspect", "observe", "apply", "undone", "panic", "final", "timeout", "settle")

func (tr *trial) step(t *rapid.T, inFlight *gauge) toyStep {
	delay := time.Duration(rapid.IntRange(0, 2).Draw(t, "delay")) * time.Second
	part := func(name string) work {
		return inFlight.during(after(delay, func(context.Context) error {
			switch {
			case !tr.dropped && (tr.dropAt == name || tr.dropAt == "answer" && name == "apply"):
				if tr.dropAt == "answer" && tr.fault == "" {
					tr.applied++
					tr.resource.exists.Store(true)
				}
				tr.dropped, tr.cut = true, true
				return errDropped
			case tr.fault == name:
				return errBoom
			case tr.fault == "panic" && name == "apply":
				panic("bug")
			case name == "apply":
				tr.applied++
			case name == "settle":
				tr.finished = true
			}
			return nil
		}))
	}
	tr.resource.observe = part("observe")
	tr.resource.apply = part("apply")
	tr.resource.settle = part("settle")
	tr.resource.disruptive, tr.resource.undone = rapid.Bool().Draw(t, "disruptive"), tr.fault == "undone"
	holds := map[string]work{"final": answers(errBoom, Permanent(errBoom)), "timeout": answers(errBoom)}[tr.fault]
	if holds == nil {
		// A step that starts over waits again.
		holds = answers(errBoom, nil, nil)
	}
	return toyStep{
		Critical: rapid.Bool().Draw(t, "critical"),
		Roll:     rapid.SampledFrom([]string{"", "x", "y"}).Draw(t, "roll"),
		Inspect: func(ctx context.Context) error {
			tr.begun = true
			tr.early = tr.unmet() || slices.ContainsFunc(tr.barriers, func(need *trial) bool { return !need.leftOut && !need.finished })
			return part("inspect")(ctx)
		},
		Want:  want(&tr.resource),
		Until: until(holds),
	}
}

func drawPlan(t *rapid.T, inFlight *gauge) (phases []Phase, trials []*trial) {
	var names []Need
	var behindBarriers []*trial
	for p := range rapid.IntRange(1, 4).Draw(t, "phases") {
		current := Phase{Name: fmt.Sprint("p", p), Barrier: rapid.IntRange(0, 3).Draw(t, "barrier") == 3}
		first := len(trials)
		for s := range rapid.IntRange(1, 4).Draw(t, "steps") {
			tr := &trial{phase: p, fault: rapid.SampledFrom(faults).Draw(t, "fault"), barriers: slices.Clone(behindBarriers)}
			tr.dropAt = rapid.SampledFrom(drops).Draw(t, "drop")
			step := tr.step(t, inFlight)
			step.Name, step.Host = fmt.Sprint("s", s), fmt.Sprint(len(trials))
			tr.leftOut = rapid.IntRange(0, 5).Draw(t, "left out") == 5
			for i, name := range names {
				if rapid.IntRange(0, 4).Draw(t, "needed") == 4 {
					step.Needs, tr.direct = append(step.Needs, name), append(tr.direct, trials[i])
				}
			}
			current.Steps = append(current.Steps, step.step())
			names, trials = append(names, Need{current.Name, step.Name, step.Host}), append(trials, tr)
		}
		if current.Barrier {
			behindBarriers = append(behindBarriers, trials[first:]...)
		}
		phases = append(phases, current)
	}
	phases, _ = Select(phases, func(step Need) bool { return !trialOn(trials, step.Host).leftOut })
	for p := range phases {
		if len(phases[p].Steps) == 0 {
			phases[p].Skipped = "left out"
		}
	}
	return phases, trials
}

// trialOn finds a trial by its host, which is its number.
func trialOn(trials []*trial, host string) *trial {
	n, _ := strconv.Atoi(host)
	return trials[n]
}

// unmet looks through the steps that are left out, to those that they needed.
func (tr *trial) unmet() bool {
	return slices.ContainsFunc(tr.direct, func(need *trial) bool {
		return need.leftOut && need.unmet() || !need.leftOut && !need.finished
	})
}

func TestRandomPlansEndWithATrueStatus(t *testing.T) {
	rapid.Check(t, func(rt *rapid.T) {
		var inFlight gauge
		phases, trials := drawPlan(rt, &inFlight)
		cautious := rapid.Bool().Draw(rt, "cautious")
		var replay Tracker
		options := Options{
			Check: rapid.IntRange(0, 4).Draw(rt, "check") == 4, Forks: rapid.IntRange(1, 3).Draw(rt, "forks"),
			Cautious: func() bool { return cautious }, Events: NewStream(nil, replay.Add),
			Lost: func(_ context.Context, host string, _ time.Time) work {
				if tr := trialOn(trials, host); tr.cut {
					tr.cut = false
					return after(time.Second, succeed)
				}
				return nil
			},
		}
		ending := rapid.SampledFrom([]string{"", "", "cancel", "abort"}).Draw(rt, "ending")
		endAfter := time.Duration(rapid.IntRange(0, 15).Draw(rt, "end after")) * time.Second

		var summary Summary
		var err error
		synctest.Test(t, func(t *testing.T) {
			timer, cancel := context.WithTimeoutCause(t.Context(), endAfter, errors.New("signal"))
			defer cancel()
			ctx := t.Context()
			switch ending {
			case "cancel":
				ctx = timer
			case "abort":
				options.Abort = timer.Done()
			}
			summary, err = Run(ctx, phases, options)
		})
		if err != nil {
			rt.Fatal(err)
		}

		if most := int(inFlight.most.Load()); most > options.Forks {
			rt.Errorf("%d operations in flight", most)
		}
		if diff := cmp.Diff(summary, replay.Summary(time.Now())); diff != "" {
			rt.Errorf("the events tell another story:\n%s", diff)
		}
		if ending == "" && !slices.ContainsFunc(trials, func(tr *trial) bool { return tr.fault != "" }) && !summary.Succeeded() {
			rt.Errorf("nothing went wrong, yet: %+v", summary)
		}
		for p, reported := range summary.Phases {
			if own := slices.DeleteFunc(slices.Clone(trials), func(tr *trial) bool { return tr.phase != p || tr.leftOut }); len(own) > 0 {
				checkPhase(rt, reported, own, options.Check)
			} else if reported.Status != Skipped {
				rt.Errorf("a phase that is left out is %s", reported.Status)
			}
		}
	})
}

func checkPhase(t *rapid.T, reported PhaseSummary, trials []*trial, check bool) {
	some := func(holds func(*trial) bool) bool { return slices.ContainsFunc(trials, holds) }
	for claim, isFalse := range map[string]bool{
		"Complete exactly when every step finished": (reported.Status == Complete) == some(func(tr *trial) bool { return !tr.finished }),
		"Failed only by a fault of its own": reported.Status == Failed && !some(func(tr *trial) bool {
			return tr.begun && tr.fault != ""
		}),
		"Failed exactly when it lists a failure": (reported.Status == Failed) != (len(reported.Failures) > 0),
		"Not Started only if untouched":          reported.Status == NotStarted && some(func(tr *trial) bool { return tr.begun }),
		"Interrupted with a known cause": reported.Status == Interrupted &&
			(reported.Reason == "" || reported.Reason == "the run ended"),
		"never In Progress after the end": reported.Status == InProgress,
		"Skipped only in check mode":      reported.Status == Skipped && !check,
		"check mode applies nothing":      check && some(func(tr *trial) bool { return tr.resource.exists.Load() }),
		"no change is made twice":         some(func(tr *trial) bool { return tr.applied > 1 }),
		"no step runs before its needs":   !check && some(func(tr *trial) bool { return tr.early }),
	} {
		if isFalse {
			t.Errorf("%s: does not hold for %+v", claim, reported)
		}
	}
}
