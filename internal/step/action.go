package step

import (
	"context"

	"github.com/shiftctl/shiftctl/internal/engine"
	"github.com/shiftctl/shiftctl/internal/shell"
)

// Action is a resource for something that a step does once, and of which no host keeps a trace.
type Action struct {
	Summary    string
	Disruptive bool
	Do         func(context.Context) error
	done       bool
}

func (a *Action) ID() string { return a.Summary }

func (a *Action) Observe(context.Context) (*engine.Change, error) {
	if a.done {
		return nil, nil
	}
	return &engine.Change{Summary: a.Summary, Disruptive: a.Disruptive, Adjusts: true, Apply: func(ctx context.Context) error {
		err := a.Do(ctx)
		a.done = err == nil
		return err
	}}, nil
}

// Ensure applies resources within another resource's change.
func Ensure(ctx context.Context, resources ...engine.Resource) error {
	for _, wanted := range resources {
		change, err := wanted.Observe(ctx)
		if change != nil {
			err = change.Apply(ctx)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// amended is a resource whose observations pass through a function.
type amended struct {
	engine.Resource
	amend func(*engine.Change, error) (*engine.Change, error)
}

func (a amended) Observe(ctx context.Context) (*engine.Change, error) {
	return a.amend(a.Resource.Observe(ctx))
}

func unamended(wanted engine.Resource) engine.Resource {
	if a, ok := wanted.(amended); ok {
		return unamended(a.Resource)
	}
	return wanted
}

// OnChange has each change of a resource amended.
func OnChange(wanted engine.Resource, amend func(*engine.Change)) engine.Resource {
	return amended{wanted, func(change *engine.Change, err error) (*engine.Change, error) {
		if change != nil {
			amend(change)
		}
		return change, err
	}}
}

// PendingIfRefused is for the error of a request that the API may refuse until earlier steps have given it the run's CA.
func PendingIfRefused(err error) error {
	if err == nil || shell.IsUnreachable(err) {
		return err
	}
	return engine.Pending(err)
}

// PendingWhileRefused passes the errors of a resource's observations through PendingIfRefused.
func PendingWhileRefused(wanted engine.Resource) engine.Resource {
	return amended{wanted, func(change *engine.Change, err error) (*engine.Change, error) { return change, PendingIfRefused(err) }}
}
