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
		phase("a", toyStep{Host: "fast", Inspect: after(time.Second, succeed)}, toyStep{Host: "slow", Inspect: after(time.Minute, succeed)}),
		phase("b", toyStep{Host: "fast", Needs: needs("a", "fast")}),
		phase("c", toyStep{Needs: needs("a", EveryHost)}),
	)
	expect(t, "order", r.story(StepEnded), []string{"step-ended a/fast", "step-ended b/fast", "step-ended a/slow", "step-ended c/"})
	r.expectStatus(Complete, Complete, Complete)
	expect(t, "first and last event", []Kind{r.events[0].Kind, r.events[len(r.events)-1].Kind}, []Kind{RunStarted, RunEnded})
}

func TestBarrierHoldsBackEveryLaterPhase(t *testing.T) {
	r := runPlan(t, Options{},
		barrier(phase("a", toyStep{Host: "1", Inspect: after(time.Minute, succeed)})),
		Phase{Name: "off", Barrier: true, Skipped: "not asked for", Steps: phase("", toyStep{Inspect: fail}).Steps},
		barrier(phase("b", toyStep{Host: "2", Inspect: after(time.Second, succeed)})),
		phase("c", toyStep{Host: "3"}),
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
		barrier(phase("a", toyStep{Host: "1", Inspect: after(time.Minute, fail)}, toyStep{Host: "2", Critical: true, Inspect: fail},
			toyStep{Host: "3"})),
		barrier(phase("b", toyStep{Host: "3"})),
		phase("c", toyStep{Host: "3"}),
	)
	r.expectStatus(Failed, NotStarted, NotStarted)
	expect(t, "failures, in plan order", r.Failures(), []Failure{
		{Problem{Host: "1", Cause: "boom"}, "s"}, {Problem{Host: "2", Cause: "boom"}, "s"},
	})
}

func TestMalformedPlanRunsNothing(t *testing.T) {
	for message, phases := range map[string][]Phase{
		"not an earlier step":   {phase("a", toyStep{Needs: needs("b", "")}), phase("b", toyStep{})},
		"a/s appears twice":     {phase("a", toyStep{}, toyStep{})},
		"phase a appears twice": {phase("a", toyStep{Host: "1"}), phase("a", toyStep{Host: "2"})},
		"has no steps":          {phase("a")},
	} {
		_, err := Run(t.Context(), phases, Options{Events: NewStream(nil, func(e Event) { t.Errorf("%s: got event %s", message, e.Kind) })})
		if err == nil || !strings.Contains(err.Error(), message) {
			t.Errorf("got %v, expected %q", err, message)
		}
	}
}

func TestForksBoundTheWorkInFlight(t *testing.T) {
	for forks, expected := range map[int]int32{1: 1, 3: 3, 0: DefaultForks} {
		var inFlight gauge
		slow := inFlight.during(after(time.Second, succeed))
		var steps []toyStep
		for i := range 2 * DefaultForks {
			steps = append(steps, toyStep{Host: fmt.Sprint(i), Inspect: slow, Want: want(&toy{observe: slow, apply: slow, settle: slow})})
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
	var steps []toyStep
	for _, member := range members {
		// First starts are not disruptive, so they do not roll.
		steps = append(steps, toyStep{Host: member.id, Roll: "etcd", Want: want(member), Until: quorum})
	}
	runPlan(t, Options{Forks: 1}, phase("etcd", steps...)).expectStatus(Complete)
}

func TestWorkerFailureStopsOnlyWhatNeedsIt(t *testing.T) {
	r := runPlan(t, Options{Cautious: func() bool { return false }},
		phase("a", toyStep{Host: "bad", Inspect: fail}, toyStep{Host: "good", Inspect: after(time.Second, succeed)}),
		phase("b", toyStep{Host: "bad", Needs: needs("a", "bad")}, toyStep{Host: "good", Needs: needs("a", "good")}),
		phase("c", toyStep{Host: "good", Needs: needs("b", "good")}),
		phase("d", toyStep{Needs: needs("b", EveryHost)}),
	)
	r.expectStatus(Failed, Interrupted, Complete, NotStarted)
	expect(t, "reason", r.Phases[1].Reason, "Title a failed on bad")
	expect(t, "hosts", r.Phases[1].Hosts, []HostSummary{
		{Name: "bad", Status: NotStarted, Steps: 1}, {Name: "good", Status: Complete, Done: 1, Steps: 1, Start: time.Second},
	})
	expect(t, "success", r.Succeeded(), false)
}

// busy is a change in flight with one more to come, a wait, and a step yet to start.
func busy() (running, next *toy, phases []Phase) {
	running, next = &toy{id: "running", apply: after(30*time.Second, succeed)}, &toy{id: "next"}
	return running, next, []Phase{
		phase("changing", toyStep{Host: "1", Want: want(running, next)}),
		phase("waiting", toyStep{Host: "2", Until: until(fail)}),
		phase("later", toyStep{Host: "1", Needs: needs("changing", "1")}),
	}
}

func TestGraveFailureLetsRunningChangesFinishAndStartsNothing(t *testing.T) {
	for name, critical := range map[string]bool{"critical step": true, "serving cluster": false} {
		t.Run(name, func(t *testing.T) {
			running, next, phases := busy()
			r := runPlan(t, Options{Cautious: func() bool { return !critical }},
				append(phases, phase("bad", toyStep{Host: "m", Critical: critical, Inspect: after(time.Second, fail)}))...)
			r.expectStatus(Interrupted, Interrupted, NotStarted, Failed)
			expect(t, "reason", r.Phases[0].Reason, "Title bad failed on m")
			expect(t, "applied", []bool{running.exists.Load(), next.exists.Load()}, []bool{true, false})
		})
	}
}

func TestNothingQueuedForAForkStartsAfterACriticalFailure(t *testing.T) {
	var started atomic.Int32
	var steps []toyStep
	for i := range 10 {
		steps = append(steps, toyStep{Host: fmt.Sprint(i), Inspect: func(ctx context.Context) error {
			started.Add(1)
			return after(time.Second, fail)(ctx)
		}})
	}
	// A verdict that takes its time gives the queue every chance.
	slowVerdict := func() bool {
		time.Sleep(time.Millisecond)
		return true
	}
	runPlan(t, Options{Forks: 1, Cautious: slowVerdict}, phase("a", steps...)).expectCauses("boom")
	expect(t, "steps that did any work", started.Load(), 1)
}

func TestChangeThatFailsWhileTheRunStopsIsReported(t *testing.T) {
	r := runPlan(t, Options{},
		phase("a", toyStep{Critical: true, Inspect: after(time.Second, fail)}),
		phase("b", toyStep{Want: want(&toy{id: "x", apply: after(time.Minute, fail)})}),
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
	first := &toy{id: "first", apply: func(context.Context) error {
		cancel()
		return nil
	}}
	r := runInBubble(ctx, t, Options{}, phase("a", toyStep{Want: want(first, next)}))
	r.expectStatus(Interrupted)
	expect(t, "reason", r.Phases[0].Reason, "cancelled")
	expect(t, "next applied", next.exists.Load(), false)
}

func TestRunThatIsOverBeforeItBeginsStartsNothing(t *testing.T) {
	cancelled, cancel := context.WithCancel(t.Context())
	cancel()
	runInBubble(cancelled, t, Options{}, phase("a", toyStep{})).expectStatus(NotStarted)
	runInBubble(t.Context(), t, Options{Abort: cancelled.Done()}, phase("a", toyStep{})).expectStatus(NotStarted)
}

func TestRollGoesOneAtATimeUntilHealthy(t *testing.T) {
	for _, forks := range []int{3, 1} {
		var down gauge
		var steps []toyStep
		for _, host := range []string{"1", "2", "3"} {
			restart := &toy{disruptive: true, apply: func(context.Context) error {
				down.up()
				return nil
			}}
			healthy := after(5*time.Second, func(context.Context) error {
				down.down()
				return nil
			})
			steps = append(steps, toyStep{Host: host, Roll: "masters", Want: want(restart, &toy{disruptive: true}), Until: until(healthy)})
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
			p.Steps = append(p.Steps, toyStep{Name: "s", Host: host, Roll: "masters", Want: want(&toy{disruptive: true}), Until: until(fail)}.step())
		}
		r := runPlan(t, Options{}, p)
		r.expectStatus(Failed)
		expect(t, "restarts", r.Changes(), 1)
	}
}

func TestLateEventsAreDropped(t *testing.T) {
	r := result{}
	events := NewStream(nil, func(e Event) { r.events = append(r.events, e) })
	_, err := Run(t.Context(), []Phase{phase("a", toyStep{Inspect: func(context.Context) error {
		events.Reporter("").Notify("in time")
		return nil
	}})}, Options{Events: events})
	if err != nil {
		t.Fatal(err)
	}
	events.Reporter("").Notify("too late")
	Reporter{}.Notify("outside any run")
	expect(t, "notices", r.story(Notice), []string{"notice in time"})
}

func TestAPhaseCanBeSkippedOnceItsTurnComes(t *testing.T) {
	skipped := phase("b", toyStep{Host: "h", Needs: needs("a", "h"), Inspect: fail})
	skipped.SkipIf = func() string { return "not yet" }
	r := runPlan(t, Options{}, phase("a", toyStep{Host: "h", Inspect: succeed}), skipped,
		phase("c", toyStep{Host: "h", Needs: needs("b", "h"), Inspect: succeed}))
	r.expectStatus(Complete, Skipped, Complete)
	expect(t, "the reason", r.Phases[1].Reason, "not yet")
}

func TestAWaitWithoutATimeoutFailsItsStep(t *testing.T) {
	runPlan(t, Options{}, phase("a", toyStep{Until: &Condition{Check: succeed}})).expectStatus(Failed)
}
