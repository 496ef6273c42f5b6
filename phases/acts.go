package phases

import (
	"context"

	"github.com/shiftctl/shiftctl/internal/engine"
	"github.com/shiftctl/shiftctl/internal/resource"
)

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

// adjusted is a resource whose observations are amended.
type adjusted struct {
	engine.Resource
	amend func(*engine.Change, error) (*engine.Change, error)
}

func (a adjusted) Observe(ctx context.Context) (*engine.Change, error) {
	return a.amend(a.Resource.Observe(ctx))
}

func onChange(wanted engine.Resource, amend func(*engine.Change)) engine.Resource {
	return adjusted{wanted, func(change *engine.Change, err error) (*engine.Change, error) {
		if change != nil {
			amend(change)
		}
		return change, err
	}}
}

// onceAccepted is for a request to an API that may refuse the run's certificate until earlier steps have run.
func onceAccepted(err error) error {
	if err == nil || resource.IsUnreachable(err) {
		return err
	}
	return engine.NotYet(err)
}

func afterAcceptance(wanted engine.Resource) engine.Resource {
	return adjusted{wanted, func(change *engine.Change, err error) (*engine.Change, error) { return change, onceAccepted(err) }}
}
