package engine

import (
	"context"
	"errors"
	"slices"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/google/go-cmp/cmp"
)

// Runs are tested inside synctest bubbles: time is simulated, so a sleep only
// sets the order of things, and a deadlock fails the test at once.

var errBoom = errors.New("boom")

type work = func(context.Context) error

func succeed(context.Context) error { return nil }
func fail(context.Context) error    { return errBoom }

// after does the work once the delay has passed, unless its context ends first.
func after(delay time.Duration, then work) work {
	return func(ctx context.Context) error {
		select {
		case <-time.After(delay):
			return then(ctx)
		case <-ctx.Done():
			return ctx.Err()
		}
	}
}

// toy is a resource that exists once it has been applied.
type toy struct {
	id                     string
	disruptive, undone     bool
	observe, apply, settle work
	exists                 atomic.Bool
}

func (r *toy) ID() string { return r.id }

func (r *toy) Observe(ctx context.Context) (*Change, error) {
	if r.observe != nil {
		if err := r.observe(ctx); err != nil {
			return nil, err
		}
	}
	if r.exists.Load() {
		return nil, nil
	}
	return &Change{Summary: "create " + r.id, Diff: "+" + r.id, Disruptive: r.disruptive, Apply: r.create, Settle: r.settle}, nil
}

func (r *toy) create(ctx context.Context) error {
	if r.apply != nil {
		if err := r.apply(ctx); err != nil {
			return err
		}
	}
	r.exists.Store(!r.undone)
	return nil
}

func want(resources ...Resource) func(context.Context) ([]Resource, error) {
	return func(context.Context) ([]Resource, error) { return resources, nil }
}

func until(holds work) *Condition {
	return &Condition{What: "health", Timeout: time.Minute, Check: holds}
}

// phase names every nameless step "s".
// toyStep is a Step and its Work in one.
type toyStep struct {
	Name, Host, Roll   string
	Needs              []Need
	Critical, Isolated bool

	Inspect     work
	TakesTurn   bool
	Want        func(context.Context) ([]Resource, error)
	Until, Gate *Condition
	Then        []Part
	Limits      RollingLimits
	Rollback    func(context.Context, bool) Rollback
}

func (s toyStep) step() Step {
	if s.Name == "" {
		s.Name = "s"
	}
	parts := append([]Part{{TakesTurn: s.TakesTurn, Want: s.Want, Until: s.Until}}, s.Then...)
	return Step{Name: s.Name, Host: s.Host, Needs: s.Needs, Critical: s.Critical, Isolated: s.Isolated, RollingGroup: s.Roll,
		Work: func() Work {
			return Work{Inspect: s.Inspect, Parts: parts, Gate: s.Gate, Limits: s.Limits, Rollback: s.Rollback}
		}}
}

func phase(name string, steps ...toyStep) Phase {
	p := Phase{Name: name, Title: "Title " + name}
	for _, s := range steps {
		p.Steps = append(p.Steps, s.step())
	}
	return p
}

func barrier(p Phase) Phase {
	p.Barrier = true
	return p
}

func needs(phase, host string) []Need { return []Need{{phase, "s", host}} }

type result struct {
	Summary
	t      *testing.T
	events []Event
}

func runPlan(t *testing.T, options Options, phases ...Phase) (r result) {
	t.Helper()
	synctest.Test(t, func(t *testing.T) { r = runInBubble(t.Context(), t, options, phases...) })
	r.t = t
	return r
}

func runInBubble(ctx context.Context, t *testing.T, options Options, phases ...Phase) result {
	t.Helper()
	r := result{t: t}
	if options.Events == nil {
		options.Events = NewStream(nil, nil)
	}
	options.Events.emit = func(event Event) { r.events = append(r.events, event) }
	var err error
	if r.Summary, err = Run(ctx, phases, options); err != nil {
		t.Fatal(err)
	}
	return r
}

func expect[T any](t *testing.T, what string, got, expected T) {
	t.Helper()
	if diff := cmp.Diff(expected, got); diff != "" {
		t.Errorf("%s (-expected +got):\n%s", what, diff)
	}
}

func (r result) expectStatus(expected ...Status) {
	r.t.Helper()
	var got []Status
	for _, p := range r.Phases {
		got = append(got, p.Status)
	}
	expect(r.t, "status", got, expected)
}

func (r result) expectCauses(expected ...string) {
	r.t.Helper()
	var got []string
	for _, failure := range r.Failures() {
		got = append(got, failure.Cause)
	}
	expect(r.t, "causes", got, expected)
}

// story lists the events of the given kinds as "kind phase/host" or "kind message".
func (r result) story(kinds ...Kind) []string {
	var lines []string
	for _, e := range r.events {
		switch {
		case !slices.Contains(kinds, e.Kind):
		case e.Message != "":
			lines = append(lines, string(e.Kind)+" "+e.Message)
		default:
			lines = append(lines, string(e.Kind)+" "+e.Phase+"/"+e.Host)
		}
	}
	return lines
}

// gauge counts what is in flight and remembers the most.
type gauge struct{ now, most atomic.Int32 }

func (g *gauge) up() {
	for now := g.now.Add(1); ; {
		if most := g.most.Load(); now <= most || g.most.CompareAndSwap(most, now) {
			return
		}
	}
}

func (g *gauge) down() { g.now.Add(-1) }

func (g *gauge) during(w work) work {
	return func(ctx context.Context) error {
		g.up()
		defer g.down()
		return w(ctx)
	}
}
