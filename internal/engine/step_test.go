package engine

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"
)

func TestPartsOfAStepRunInOrderAndOnceOnly(t *testing.T) {
	var calls []string
	note := func(name string) work {
		return func(context.Context) error {
			calls = append(calls, name)
			return nil
		}
	}
	condition := until(note("holds"))
	condition.Cleanup = note("cleanup")
	p := phase("a", toyStep{
		Inspect: note("inspect"), Until: condition,
		Want: want(&toy{id: "x", observe: note("observe"), apply: note("apply"), settle: note("settle")}),
	})
	r := runPlan(t, Options{}, p)
	expect(t, "calls", calls, []string{"inspect", "observe", "apply", "observe", "holds", "cleanup", "settle"})
	expect(t, "events", r.story(Changing, Changed), []string{"changing create x", "changed create x"})
	expect(t, "changes made and unfinished", []int{r.Changes(), r.Phases[0].Unfinished}, []int{1, 0})

	calls = nil
	r = runPlan(t, Options{}, p)
	expect(t, "calls of a re-run", calls, []string{"inspect", "observe", "holds", "cleanup"})
	expect(t, "changes of a re-run", r.Changes(), 0)
	r.expectStatus(Complete)
}

func TestChangeCountsOnlyOnceObserved(t *testing.T) {
	next := &toy{id: "next"}
	r := runPlan(t, Options{}, phase("a", toyStep{Want: want(&toy{id: "x", undone: true}, next)}))
	r.expectCauses("create x: reported success, but a recheck found that it is still necessary to create x")
	expect(t, "changes made and unfinished", []int{r.Changes(), r.Phases[0].Unfinished}, []int{0, 1})
	expect(t, "next applied", next.exists.Load(), false)
}

func TestSettle(t *testing.T) {
	t.Run("is left out when the condition never holds", func(t *testing.T) {
		settle := func(context.Context) error {
			t.Error("settled")
			return nil
		}
		runPlan(t, Options{}, phase("a", toyStep{Want: want(&toy{settle: settle}), Until: until(fail)})).expectStatus(Failed)
	})
	t.Run("can fail the step", func(t *testing.T) {
		runPlan(t, Options{}, phase("a", toyStep{Want: want(&toy{settle: fail})})).expectCauses("boom")
	})
}

func TestCheckModeListsEverythingAndAppliesNothing(t *testing.T) {
	forbidden := func(context.Context) error {
		t.Error("called in check mode")
		return nil
	}
	present := &toy{id: "present"}
	present.exists.Store(true)
	condition := until(forbidden)
	condition.Cleanup = forbidden
	r := runPlan(t, Options{Check: true},
		barrier(phase("a", toyStep{Inspect: succeed, Want: want(present)})),
		phase("b", toyStep{Want: want(&toy{id: "x", apply: forbidden, settle: forbidden}, &toy{id: "y", apply: forbidden})}),
		phase("c", toyStep{Needs: needs("b", ""), Want: want(&toy{id: "z", apply: forbidden})}),
		phase("d", toyStep{Until: condition}),
	)
	r.expectStatus(Complete, Skipped, Skipped, Skipped)
	expect(t, "events", r.story(WouldChange, Changing, Changed),
		[]string{"would-change create x", "would-change create y", "would-change create z"})
	expect(t, "reasons", []string{r.Phases[1].Reason, r.Phases[2].Reason, r.Phases[3].Reason},
		[]string{"check mode: 2 changes pending", "check mode: 1 change pending", "check mode: nothing to change"})
	expect(t, "check and success", []bool{r.Check, r.Succeeded()}, []bool{true, true})
}

func TestCheckModeGoesOnAfterAProblemUnlessTheHostIsGone(t *testing.T) {
	gone := func(context.Context) error { return &Problem{Cause: "gone", Class: Unreachable} }
	r := runPlan(t, Options{Check: true, Forks: 1},
		phase("a", toyStep{Critical: true, Want: want(&toy{observe: fail}, &toy{id: "x"}, &toy{observe: gone}, &toy{observe: gone})}),
		phase("b", toyStep{Inspect: after(time.Minute, succeed)}),
	)
	r.expectStatus(Failed, Complete)
	r.expectCauses("boom", "gone")
	expect(t, "pending", r.Changes(), 1)
}

func TestNotYetIsPendingInCheckModeAndAFailureOtherwise(t *testing.T) {
	notYet := func(context.Context) error { return fmt.Errorf("reading: %w", Pending(errBoom)) }
	for what, step := range map[string]toyStep{
		"object":  {Want: want(&toy{id: "object", observe: notYet})},
		"inspect": {Name: "inspect", Inspect: notYet},
		"want":    {Name: "want", Want: func(ctx context.Context) ([]Resource, error) { return nil, notYet(ctx) }},
	} {
		r := runPlan(t, Options{Check: true}, phase("a", step))
		r.expectStatus(Skipped)
		expect(t, "events", r.story(WouldChange), []string{"would-change ensure " + what + " (cannot be checked yet)"})
		runPlan(t, Options{}, phase("a", step)).expectCauses("reading: boom")
	}
}

func TestAChangeMayTakeAMomentToShow(t *testing.T) {
	pending := Pending(errBoom)
	r := runPlan(t, Options{}, phase("a", toyStep{Want: want(&toy{id: "x", observe: answers(nil, pending, pending, nil)})}))
	r.expectStatus(Complete)
	expect(t, "events", r.story(Changing, Changed), []string{"changing create x", "changed create x"})

	never := answers(append([]error{nil}, slices.Repeat([]error{pending}, 100)...)...)
	runPlan(t, Options{}, phase("a", toyStep{Want: want(&toy{id: "x", observe: never})})).expectCauses("create x: boom")
}

// answers gives the errors in turn, and then hangs until its context ends.
func answers(errs ...error) work {
	return func(ctx context.Context) error {
		if len(errs) == 0 {
			<-ctx.Done()
			return ctx.Err()
		}
		err := errs[0]
		errs = errs[1:]
		return err
	}
}

func TestWaits(t *testing.T) {
	refused, unhealthy := errors.New("refused"), errors.New("unhealthy")
	for name, c := range map[string]struct {
		holds           work
		reasons, causes []string
	}{
		"a reason is told once": {answers(refused, refused, unhealthy, unhealthy, nil), []string{"refused", "unhealthy"}, nil},
		"with its last detail, once": {
			answers(&Problem{Cause: "exited"}, &Problem{Cause: "exited", Details: []string{"starting", "bad flag"}},
				&Problem{Cause: "exited", Details: []string{"again"}}, nil),
			[]string{"exited", "exited: bad flag"}, nil,
		},
		"final":       {answers(refused, Permanent(errBoom), nil), []string{"refused"}, []string{"waiting for health: boom"}},
		"unreachable": {answers(&Problem{Cause: "gone", Class: Unreachable}, nil), nil, []string{"waiting for health: gone"}},
		"last real error": {
			answers(refused, unhealthy), []string{"refused", "unhealthy"}, []string{"timed out waiting for health after 1m0s: unhealthy"},
		},
		"no answer": {answers(), nil, []string{"timed out waiting for health after 1m0s: context deadline exceeded"}},
		"panic":     {func(context.Context) error { panic("bug") }, nil, []string{"internal error: bug"}},
	} {
		t.Run(name, func(t *testing.T) {
			cleanups := 0
			condition := until(c.holds)
			condition.Cleanup = func(context.Context) error {
				cleanups++
				return nil
			}
			r := runPlan(t, Options{}, phase("a", toyStep{Until: condition}))
			r.expectCauses(c.causes...)
			var reasons []string
			for _, e := range r.events {
				if e.Kind == Waiting {
					reasons = append(reasons, e.Detail)
				}
			}
			expect(t, "reasons", reasons, c.reasons)
			expect(t, "cleanups", cleanups, 1)
		})
	}
}

func TestAWaitThatGetsOnIsExtended(t *testing.T) {
	extensions := 2
	condition := &Condition{
		What: "a rollout", Timeout: time.Second, Check: func(context.Context) error { return errBoom },
		Extend: func() bool {
			extensions--
			return extensions >= 0
		},
	}
	r := runPlan(t, Options{}, phase("a", toyStep{Until: condition}))
	r.expectCauses("timed out waiting for a rollout after 3s: boom")
}

func TestCleanup(t *testing.T) {
	with := func(holds, cleanup work) Phase {
		condition := until(holds)
		condition.Cleanup = cleanup
		return phase("a", toyStep{Until: condition})
	}
	t.Run("fails a step that was sound", func(t *testing.T) {
		runPlan(t, Options{}, with(succeed, fail)).expectCauses("boom")
	})
	t.Run("does not hide why the wait failed", func(t *testing.T) {
		r := runPlan(t, Options{}, with(answers(Permanent(errors.New("crashed"))), fail))
		r.expectCauses("waiting for health: crashed")
		expect(t, "log", r.story(Trace), []string{"trace cleanup failed"})
	})
	t.Run("still works when the run is stopping", func(t *testing.T) {
		cleaned := false
		cleanup := after(time.Second, func(context.Context) error {
			cleaned = true
			return nil
		})
		r := runPlan(t, Options{}, with(fail, cleanup), phase("b", toyStep{Critical: true, Inspect: after(time.Second, fail)}))
		r.expectStatus(Interrupted, Failed)
		expect(t, "cleaned", cleaned, true)
	})
}

func TestPanicFailsItsStepAloneAndLogsTheStack(t *testing.T) {
	bug := func(context.Context) error { panic("bug") }
	for name, step := range map[string]toyStep{
		"inspect": {Inspect: bug},
		"want":    {Want: func(ctx context.Context) ([]Resource, error) { return nil, bug(ctx) }},
		"observe": {Want: want(&toy{observe: bug})},
		"apply":   {Want: want(&toy{apply: bug})},
		"settle":  {Want: want(&toy{settle: bug})},
	} {
		t.Run(name, func(t *testing.T) {
			r := runPlan(t, Options{Forks: 1}, phase("a", step),
				phase("b", toyStep{Until: until(after(time.Second, succeed))}), phase("c", toyStep{Needs: needs("b", ""), Want: want(&toy{})}))
			r.expectStatus(Failed, Complete, Complete)
			r.expectCauses("internal error: bug")
			if !slices.ContainsFunc(r.events, func(e Event) bool { return e.Kind == Trace && strings.Contains(e.Detail, "step_test.go") }) {
				t.Error("the log has no stack")
			}
		})
	}
}

func TestADiagnosisExplainsAWaitAndNeverDecidesOneThatHolds(t *testing.T) {
	hopeless := Permanent(errors.New("deeper"))
	run := func(t *testing.T, holds work, diagnosis func() error) result {
		condition := until(holds)
		condition.Timeout = time.Minute
		condition.Diagnose = func(context.Context, error) error { return diagnosis() }
		return runPlan(t, Options{}, phase("a", toyStep{Until: condition}))
	}
	wantCause := func(t *testing.T, r result, ending string) {
		if failures := r.Failures(); len(failures) != 1 || !strings.HasSuffix(failures[0].Cause, ending) {
			t.Errorf("got %+v, want one that ends in %q", failures, ending)
		}
	}
	t.Run("it ends a wait with its own reason", func(t *testing.T) {
		r := run(t, fail, func() error { return hopeless })
		wantCause(t, r, ": deeper")
		expect(t, "timed out", strings.Contains(r.Failures()[0].Cause, "timed out"), false)
	})
	t.Run("finding nothing is no success", func(t *testing.T) {
		wantCause(t, run(t, fail, func() error { return nil }), "1m0s: boom")
	})
	t.Run("a condition that has come true meanwhile wins", func(t *testing.T) {
		reason := errBoom
		run(t, func(context.Context) error { return reason }, func() error {
			reason = nil
			return hopeless
		}).expectStatus(Complete)
	})
	t.Run("a short wait is spared it", func(t *testing.T) {
		polls := 0
		run(t, func(context.Context) error {
			if polls++; polls < 6 {
				return errBoom
			}
			return nil
		}, func() error {
			t.Error("diagnosed")
			return nil
		}).expectStatus(Complete)
	})
	t.Run("a slow condition does not starve it", func(t *testing.T) {
		looks := 0
		wantCause(t, run(t, after(20*time.Second, fail), func() error {
			if looks++; looks < 20 {
				return errors.New("suspect")
			}
			return hopeless
		}), ": deeper")
	})
}
