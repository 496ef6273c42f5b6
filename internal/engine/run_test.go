package engine

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"
)

func TestEachHostGoesOnWhenItsOwnNeedsAreMet(t *testing.T) {
	r := runPlan(t, Options{},
		phase("a", Step{Host: "fast", Inspect: after(time.Second, succeed)}, Step{Host: "slow", Inspect: after(time.Minute, succeed)}),
		phase("b", Step{Host: "fast", Needs: needs("a", "fast")}),
		phase("c", Step{Needs: needs("a", EveryHost)}),
	)
	expect(t, "order", r.story(StepEnded), []string{"step-ended a/fast", "step-ended b/fast", "step-ended a/slow", "step-ended c/"})
	r.expectStatus(Complete, Complete, Complete)
	expect(t, "first and last event", []Kind{r.events[0].Kind, r.events[len(r.events)-1].Kind}, []Kind{RunStarted, RunEnded})
}

func TestBarrierHoldsBackEveryLaterPhase(t *testing.T) {
	r := runPlan(t, Options{},
		barrier(phase("a", Step{Host: "1", Inspect: after(time.Minute, succeed)})),
		Phase{Name: "off", Barrier: true, Skipped: "not asked for", Steps: []Step{{Name: "s", Inspect: fail}}},
		barrier(phase("b", Step{Host: "2", Inspect: after(time.Second, succeed)})),
		phase("c", Step{Host: "3"}),
	)
	expect(t, "order", r.story(StepStarted, StepEnded), []string{
		"step-started a/1", "step-ended a/1", "step-started b/2", "step-ended b/2", "step-started c/3", "step-ended c/3",
	})
	r.expectStatus(Complete, Skipped, Complete, Complete)
	expect(t, "reason", r.Phases[1].Reason, "not asked for")
	expect(t, "success", r.Succeeded(), true)
}

func TestBarrierReportsAllItsProblemsAndNothingFollows(t *testing.T) {
	r := runPlan(t, Options{},
		barrier(phase("a", Step{Host: "1", Inspect: after(time.Minute, fail)}, Step{Host: "2", Critical: true, Inspect: fail}, Step{Host: "3"})),
		barrier(phase("b", Step{Host: "3"})),
		phase("c", Step{Host: "3"}),
	)
	r.expectStatus(Failed, NotStarted, NotStarted)
	expect(t, "failures, in plan order", r.Failures(), []Failure{
		{Problem{Host: "1", Cause: "boom"}, "s"}, {Problem{Host: "2", Cause: "boom"}, "s"},
	})
}

func TestMalformedPlanRunsNothing(t *testing.T) {
	for message, phases := range map[string][]Phase{
		"not an earlier step":   {phase("a", Step{Needs: needs("b", "")}), phase("b", Step{})},
		"a/s appears twice":     {phase("a", Step{}, Step{})},
		"phase a appears twice": {phase("a", Step{Host: "1"}), phase("a", Step{Host: "2"})},
		"has no steps":          {phase("a")},
		"without a timeout":     {phase("a", Step{Until: &Condition{Holds: succeed}})},
	} {
		_, err := Run(t.Context(), phases, Options{Emit: func(e Event) { t.Errorf("%s: got event %s", message, e.Kind) }})
		if err == nil || !strings.Contains(err.Error(), message) {
			t.Errorf("got %v, expected %q", err, message)
		}
	}
}

func TestForksBoundTheWorkInFlight(t *testing.T) {
	for forks, expected := range map[int]int32{1: 1, 3: 3, 0: DefaultForks} {
		var inFlight gauge
		slow := inFlight.during(after(time.Second, succeed))
		var steps []Step
		for i := range 2 * DefaultForks {
			steps = append(steps, Step{Host: fmt.Sprint(i), Inspect: slow, Want: want(&toy{observe: slow, apply: slow, settle: slow})})
		}
		runPlan(t, Options{Forks: forks}, phase("a", steps...)).expectStatus(Complete)
		expect(t, "most in flight", inFlight.most.Load(), expected)
	}
}

func TestMembersThatWaitForEachOtherShareOneFork(t *testing.T) {
	members := []*toy{{id: "1"}, {id: "2"}, {id: "3"}}
	quorum := until(func(context.Context) error {
		for _, member := range members {
			if !member.exists.Load() {
				return errBoom
			}
		}
		return nil
	})
	var steps []Step
	for _, member := range members {
		// First starts are not disruptive, so they do not roll.
		steps = append(steps, Step{Host: member.id, Roll: "etcd", Want: want(member), Until: quorum})
	}
	runPlan(t, Options{Forks: 1}, phase("etcd", steps...)).expectStatus(Complete)
}

func TestWorkerFailureStopsOnlyWhatNeedsIt(t *testing.T) {
	r := runPlan(t, Options{Cautious: func() bool { return false }},
		phase("a", Step{Host: "bad", Inspect: fail}, Step{Host: "good", Inspect: after(time.Second, succeed)}),
		phase("b", Step{Host: "bad", Needs: needs("a", "bad")}, Step{Host: "good", Needs: needs("a", "good")}),
		phase("c", Step{Host: "good", Needs: needs("b", "good")}),
		phase("d", Step{Needs: needs("b", EveryHost)}),
	)
	r.expectStatus(Failed, Interrupted, Complete, NotStarted)
	expect(t, "reason", r.Phases[1].Reason, "Title a failed on bad")
	expect(t, "hosts", r.Phases[1].Hosts, []HostSummary{{Name: "bad", Status: NotStarted, Steps: 1}, {Name: "good", Status: Complete, Done: 1, Steps: 1, Start: time.Second}})
	expect(t, "success", r.Succeeded(), false)
}

// busy is a change in flight with one more to come, a wait, and a step yet to start.
func busy() (running, next *toy, phases []Phase) {
	running, next = &toy{id: "running", apply: after(30*time.Second, succeed)}, &toy{id: "next"}
	return running, next, []Phase{
		phase("changing", Step{Host: "1", Want: want(running, next)}),
		phase("waiting", Step{Host: "2", Until: until(fail)}),
		phase("later", Step{Host: "1", Needs: needs("changing", "1")}),
	}
}

func TestGraveFailureLetsRunningChangesFinishAndStartsNothing(t *testing.T) {
	for name, critical := range map[string]bool{"critical step": true, "serving cluster": false} {
		t.Run(name, func(t *testing.T) {
			running, next, phases := busy()
			r := runPlan(t, Options{Cautious: func() bool { return !critical }},
				append(phases, phase("bad", Step{Host: "m", Critical: critical, Inspect: after(time.Second, fail)}))...)
			r.expectStatus(Interrupted, Interrupted, NotStarted, Failed)
			expect(t, "reason", r.Phases[0].Reason, "Title bad failed on m")
			expect(t, "applied", []bool{running.exists.Load(), next.exists.Load()}, []bool{true, false})
		})
	}
}

func TestNothingQueuedForAForkStartsAfterACriticalFailure(t *testing.T) {
	var started atomic.Int32
	var steps []Step
	for i := range 10 {
		steps = append(steps, Step{Host: fmt.Sprint(i), Inspect: func(ctx context.Context) error {
			started.Add(1)
			return after(time.Second, fail)(ctx)
		}})
	}
	// A verdict that takes its time gives the queue every chance.
	slowVerdict := func() bool { time.Sleep(time.Millisecond); return true }
	runPlan(t, Options{Forks: 1, Cautious: slowVerdict}, phase("a", steps...)).expectCauses("boom")
	expect(t, "steps that did any work", started.Load(), 1)
}

func TestChangeThatFailsWhileTheRunStopsIsReported(t *testing.T) {
	r := runPlan(t, Options{},
		phase("a", Step{Critical: true, Inspect: after(time.Second, fail)}),
		phase("b", Step{Want: want(&toy{id: "x", apply: after(time.Minute, fail)})}),
	)
	r.expectCauses("boom", "create x: boom")
}

func TestCancelLetsChangesFinishAndAbortDoesNot(t *testing.T) {
	for _, aborts := range []bool{false, true} {
		synctest.Test(t, func(t *testing.T) {
			running, next, phases := busy()
			ctx, cancel := context.WithCancelCause(t.Context())
			abort := make(chan struct{})
			time.AfterFunc(time.Second, func() { cancel(errors.New("Ctrl-C")) })
			if aborts {
				time.AfterFunc(2*time.Second, func() { close(abort) })
			}
			r := runInBubble(ctx, t, Options{Abort: abort}, phases...)
			r.expectStatus(Interrupted, Interrupted, NotStarted)
			expect(t, "stops", r.story(Stopping), []string{"stopping Ctrl-C"})
			expect(t, "reason", r.Phases[1].Reason, "Ctrl-C")
			expect(t, "applied", []bool{running.exists.Load(), next.exists.Load()}, []bool{!aborts, false})
			expect(t, "a change is left unfinished", r.Phases[0].Unfinished == 1, aborts)
		})
	}
}

func TestCancelTakesEffectAtOnce(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	next := &toy{id: "next"}
	first := &toy{id: "first", apply: func(context.Context) error { cancel(); return nil }}
	r := runInBubble(ctx, t, Options{}, phase("a", Step{Want: want(first, next)}))
	r.expectStatus(Interrupted)
	expect(t, "reason", r.Phases[0].Reason, "cancelled")
	expect(t, "next applied", next.exists.Load(), false)
}

func TestRunThatIsOverBeforeItBeginsStartsNothing(t *testing.T) {
	cancelled, cancel := context.WithCancel(t.Context())
	cancel()
	runInBubble(cancelled, t, Options{}, phase("a", Step{})).expectStatus(NotStarted)
	runInBubble(t.Context(), t, Options{Abort: cancelled.Done()}, phase("a", Step{})).expectStatus(NotStarted)
}

func TestRollGoesOneAtATimeUntilHealthy(t *testing.T) {
	for _, forks := range []int{3, 1} {
		var down gauge
		var steps []Step
		for _, host := range []string{"1", "2", "3"} {
			restart := &toy{disruptive: true, apply: func(context.Context) error { down.up(); return nil }}
			healthy := after(5*time.Second, func(context.Context) error { down.down(); return nil })
			steps = append(steps, Step{Host: host, Roll: "masters", Want: want(restart, &toy{disruptive: true}), Until: until(healthy)})
		}
		runPlan(t, Options{Forks: forks}, phase("a", steps...)).expectStatus(Complete)
		expect(t, "most members down", down.most.Load(), 1)
	}
}

func TestRollEndsAtTheFirstMemberThatStaysDown(t *testing.T) {
	for _, isBarrier := range []bool{false, true} {
		p := phase("a")
		p.Barrier = isBarrier
		for _, host := range []string{"1", "2", "3"} {
			p.Steps = append(p.Steps, Step{Name: "s", Host: host, Roll: "masters", Want: want(&toy{disruptive: true}), Until: until(fail)})
		}
		r := runPlan(t, Options{}, p)
		r.expectStatus(Failed)
		expect(t, "restarts", r.Changes(), 1)
	}
}

func TestLateEventsAreDropped(t *testing.T) {
	var kept atomic.Value
	r := result{}
	_, err := Run(t.Context(), []Phase{phase("a", Step{Inspect: func(ctx context.Context) error {
		kept.Store(ctx)
		Notify(ctx, "in time")
		return nil
	}})}, Options{Emit: func(e Event) { r.events = append(r.events, e) }})
	if err != nil {
		t.Fatal(err)
	}
	Notify(kept.Load().(context.Context), "too late")
	Notify(t.Context(), "outside any step")
	expect(t, "notices", r.story(Notice), []string{"notice in time"})
}

func TestAPhaseCanBeSkippedOnceItsTurnComes(t *testing.T) {
	skipped := phase("b", Step{Host: "h", Needs: needs("a", "h"), Inspect: fail})
	skipped.SkipIf = func() string { return "not yet" }
	r := runPlan(t, Options{}, phase("a", Step{Host: "h", Inspect: succeed}), skipped, phase("c", Step{Host: "h", Needs: needs("b", "h"), Inspect: succeed}))
	r.expectStatus(Complete, Skipped, Complete)
	expect(t, "the reason", r.Phases[1].Reason, "not yet")
}
