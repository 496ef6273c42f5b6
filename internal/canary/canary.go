// Package canary changes a running service on one host at a time. A change that one host does not
// survive has reached no other, and is rolled back there.
package canary

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/shiftctl/shiftctl/internal/engine"
	"github.com/shiftctl/shiftctl/internal/health"
	"github.com/shiftctl/shiftctl/internal/resource"
	"github.com/shiftctl/shiftctl/internal/session"
	"github.com/shiftctl/shiftctl/internal/step"
)

// Change is a service's files and its restart on one host, in one turn of a rolling step.
type Change struct {
	Host  *session.Host
	Trial resource.Revertible
	// Subject is what the operator calls the service.
	Subject string
	// Installed is false where the service has yet to be set up, and Healthy says whether it worked before the run.
	Installed, Healthy bool
	Files              []resource.Item
	// Refreshes are further names that the files call for, beside the servers.
	Refreshes []string
	// RestartPending has the step take its turn though no file changes.
	RestartPending bool
	// Prepare goes between the files and the restart, and Release undoes it.
	Prepare, Release []engine.Part
	// Restart makes the restarts that are pending and waits for the service. Recover, if set, waits for all that stands on it.
	// Each call returns parts that have seen nothing yet.
	Restart, Recover func() []engine.Part
	// Manifests, if set, replace Restart on the way forward: a static pod's manifest is written as it restarts.
	Manifests []engine.Part
}

// Applies reports whether the host's service is in use, so that it gets the change as a canary.
func (c Change) Applies() bool {
	return c.Host.Live.Serving() && (c.unfinishedOn(c.Host) || c.Installed)
}

func (c Change) unfinishedOn(h *session.Host) bool {
	return slices.Contains(h.Found.Trials, c.Trial.Name)
}

// Work returns the work of a rolling step. install is for a host where the change does not apply, and gate may be nil.
func (c Change) Work(gate *engine.Condition, install engine.Part) engine.Work {
	work := engine.Work{Gate: c.gate(gate), Rollback: c.Rollback, Parts: []engine.Part{install}}
	if !c.Applies() {
		return work
	}
	unfinished := c.unfinishedOn(c.Host)
	files := c.Revertible(c.Files...)
	if unfinished {
		files = slices.Insert(files, 0, c.Trial.Resumed(c.Refreshes...))
	}
	work.Parts = []engine.Part{c.Host.Want(files...)}
	if unfinished || c.RestartPending {
		work.Parts = append(work.Parts, step.TakeTurn)
	}
	restart := c.Manifests
	if restart == nil {
		restart = c.Restart()
	}
	work.Parts = slices.Concat(work.Parts, step.InTurn(c.Prepare...), restart, step.InTurn(c.recovery()...), c.Release,
		step.InTurn(c.Commit()))
	return work
}

// Revertible returns items whose former content is kept until the change is committed.
func (c Change) Revertible(items ...resource.Item) []resource.Item {
	c.Trial.Unhealthy = !c.Healthy
	return c.Trial.Of(items...)
}

// Commit returns a part that lets the change stand.
func (c Change) Commit() engine.Part {
	return step.Wait(&engine.Condition{What: "the change to be committed", Timeout: time.Minute, Check: func(ctx context.Context) error {
		recordPass(c.Host.Live, c.Trial.Name, c.Host.Name)
		return c.Trial.End(ctx, c.Host.Exec)
	}})
}

func (c Change) recovery() []engine.Part {
	if c.Recover == nil {
		return nil
	}
	return c.Recover()
}

func (c Change) gate(own *engine.Condition) *engine.Condition {
	if own == nil {
		return health.Gate("an interrupted change to be finished", c.Host, c.noneUnfinishedElsewhere)
	}
	return health.Gate(own.What, c.Host, c.noneUnfinishedElsewhere, func(ctx context.Context, _ *session.Host) error { return own.Check(ctx) })
}

// noneUnfinishedElsewhere lets a host whose change was interrupted go first, so that a bad change reaches no second one.
func (c Change) noneUnfinishedElsewhere(_ context.Context, h *session.Host) error {
	l := h.Live
	// A service that is down has nothing to lose, and the other may be waiting for it.
	if !l.Serving() || !c.Healthy || c.unfinishedOn(h) {
		return nil
	}
	for _, other := range l.Hosts() {
		if c.unfinishedOn(other) && l.Reconfigures(&other.HostSpec) && !passedOn(l, c.Trial.Name, other.Name) {
			return errors.New(other.Name + " has an interrupted change that must finish first")
		}
	}
	return nil
}

// Rollback says how to back out of the change after a failure, or after the run has been stopped.
func (c Change) Rollback(ctx context.Context, stopped bool) engine.Rollback {
	files, err := c.Trial.Files(ctx, c.Host.Exec)
	if len(files) == 0 && err == nil {
		return engine.Rollback{Parts: c.Release}
	}
	loaded := true
	if err == nil {
		loaded, err = c.Trial.Loaded(ctx, c.Host.Exec)
	}
	revert := []engine.Part{c.Host.Want(c.Trial.RolledBack(c.Refreshes...))}
	switch {
	case err != nil, stopped && loaded:
		return engine.Rollback{
			Parts: c.Release,
			Outcome: "This host may still be running the unverified change to " +
				c.Subject + ". The next run finishes that change or rolls it back.",
		}
	case !loaded && len(c.Refreshes) == 0:
		return engine.Rollback{
			Parts:   slices.Concat(revert, c.Release),
			Outcome: "The change was rolled back before " + c.Subject + " loaded it. It was not applied to further hosts.",
		}
	default:
		return engine.Rollback{
			Parts:   slices.Concat(revert, c.Restart(), c.recovery(), c.Release),
			Outcome: "The change was rolled back, and this host is healthy again. It was not applied to further hosts.",
		}
	}
}

// Costly returns a part whose restarts say what they take down, for the prompt and for check mode.
func Costly(h *session.Host, cost func(context.Context) string, items ...resource.Item) engine.Part {
	resources := h.Exec.Place(items...)
	for i, wanted := range resources {
		if placed, is := wanted.(resource.Placed); is {
			resources[i] = placed.Costing(cost)
		}
	}
	return step.Want(resources...)
}

// Fixed returns a cost that is known beforehand.
func Fixed(cost string) func(context.Context) string {
	return func(context.Context) string { return cost }
}
