package engine

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"
)

// distant is a toy that is a second away, and may be observed with others.
type distant struct {
	toy
	looks atomic.Int64
}

func (*distant) Prefetchable() bool { return true }

// distants has a resource for each letter. Those in lower case exist.
func distants(letters string) (toys []*distant, resources []Resource) {
	for i, letter := range letters {
		d := &distant{toy: toy{id: fmt.Sprint(i)}}
		d.observe = after(time.Second, func(context.Context) error {
			d.looks.Add(1)
			return nil
		})
		d.exists.Store(letter >= 'a')
		toys, resources = append(toys, d), append(resources, d)
	}
	return toys, resources
}

func TestResourcesThatAreAsWantedAreObservedTogether(t *testing.T) {
	for name, c := range map[string]struct {
		letters string
		check   bool
		seconds int
		looks   []int64
	}{
		"all as wanted":              {"xxxx", false, 1, []int64{1, 1, 1, 1}},
		"more than fit at once":      {strings.Repeat("x", maxPrefetch+2), false, 2, slices.Repeat([]int64{1}, maxPrefetch+2)},
		"again after a change":       {"xXxxx", false, 4, []int64{1, 2, 2, 2, 2}},
		"not while all are changing": {"XXXX", false, 8, []int64{2, 3, 3, 3}},
		"in check mode":              {"XxXx", true, 1, []int64{1, 1, 1, 1}},
	} {
		t.Run(name, func(t *testing.T) {
			toys, resources := distants(c.letters)
			r := runPlan(t, Options{Forks: 1, Check: c.check}, phase("a", toyStep{Want: want(resources...)}))
			var looks []int64
			for _, d := range toys {
				looks = append(looks, d.looks.Load())
			}
			expect(t, "looks", looks, c.looks)
			expect(t, "changes", r.Changes(), strings.Count(c.letters, "X"))
			expect(t, "time", r.events[len(r.events)-1].Time.Sub(r.events[0].Time), time.Duration(c.seconds)*time.Second)
		})
	}
}

func TestWhatWasSeenAheadDoesNotOutliveAChange(t *testing.T) {
	toys, resources := distants("XxX")
	toys[0].apply = func(context.Context) error {
		toys[1].exists.Store(false)
		toys[2].exists.Store(true)
		return nil
	}
	r := runPlan(t, Options{}, phase("a", toyStep{Want: want(resources...)}))
	expect(t, "changes", r.story(Changed), []string{"changed create 0", "changed create 1"})
}

func TestNothingIsObservedAheadOfAResourceThatIsNotSeparable(t *testing.T) {
	toys, resources := distants("xxxx")
	plain := &toy{observe: func(context.Context) error {
		expect(t, "looks at those after it", toys[2].looks.Load()+toys[3].looks.Load(), 0)
		return nil
	}}
	plain.exists.Store(true)
	runPlan(t, Options{}, phase("a", toyStep{Want: want(slices.Insert(resources, 2, Resource(plain))...)})).expectStatus(Complete)
}

func TestAFailureThatWasSeenAheadCountsOnlyInItsTurn(t *testing.T) {
	toys, resources := distants("Xx")
	toys[1].observe = func(context.Context) error {
		if toys[0].exists.Load() {
			return nil
		}
		return errBoom
	}
	runPlan(t, Options{}, phase("a", toyStep{Want: want(resources...)})).expectStatus(Complete)

	toys, resources = distants("xxX")
	toys[1].observe = fail
	r := runPlan(t, Options{}, phase("a", toyStep{Want: want(resources...)}))
	r.expectCauses("boom")
	expect(t, "changes", r.Changes(), 0)
}

func TestAPanicAheadFailsItsStepAndLogsItsOwnStack(t *testing.T) {
	toys, resources := distants("xx")
	toys[1].observe = func(context.Context) error { panic("bug") }
	r := runPlan(t, Options{Forks: 1}, phase("a", toyStep{Want: want(resources...)}),
		phase("b", toyStep{Inspect: after(time.Minute, succeed)}))
	r.expectStatus(Failed, Complete)
	r.expectCauses("internal error: bug")
	if !slices.ContainsFunc(r.events, func(e Event) bool { return e.Kind == Trace && strings.Contains(e.Detail, "lookahead_test.go") }) {
		t.Error("the log has no stack")
	}
}

func TestAnAnswerDoesNotQueueForAForkOnceForEachBeforeIt(t *testing.T) {
	toys, resources := distants("xxxxxxxxxX")
	var looked time.Time
	toys[9].observe = func(context.Context) error {
		looked = time.Now()
		return nil
	}
	toys[9].apply = func(context.Context) error {
		expect(t, "age of the look", time.Since(looked) <= time.Minute+time.Second, true)
		return nil
	}
	slow := &toy{observe: after(time.Minute, succeed)}
	slow.exists.Store(true)
	r := runPlan(t, Options{Forks: 1}, phase("a", toyStep{Host: "h1", Want: want(resources...)},
		toyStep{Host: "h2", Want: want(slices.Repeat([]Resource{slow}, 30)...)}))
	expect(t, "changes", r.Changes(), 1)
}

func TestAStepThatWasObservedIsRepeatedOnlyAfterAChange(t *testing.T) {
	toys, resources := distants("xXx")
	r := runPlan(t, Options{Observed: func(step Need) bool { return step.Phase != "b" }},
		phase("a", toyStep{Want: want(resources[0])}),
		phase("b", toyStep{Want: want(resources[1]), Needs: needs("a", "")}),
		phase("c", toyStep{Want: want(resources[2]), Needs: needs("b", "")}))
	r.expectStatus(Complete, Complete, Complete)
	expect(t, "looks", []int64{toys[0].looks.Load(), toys[2].looks.Load()}, []int64{0, 1})
}
