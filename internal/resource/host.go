// Package resource holds the things that a step can want: each observes its
// state, describes the difference and applies it.
package resource

import (
	"context"

	"github.com/shiftctl/shiftctl/internal/engine"
	"github.com/shiftctl/shiftctl/internal/shell"
)

// Host is one machine for the length of a run. Its fields are set before the first resource is observed.
// An item gets a copy, which also says how the item stands among its neighbours.
type Host struct {
	shell.Runner
	State
	Restarts *Restarts
	// Overwrite lets the inventory win over a conflicting hand edit.
	Overwrite bool
	// ForgetBaseline is for a host that holds no node: a baseline left by an
	// uninstalled cluster would make freshly packaged files look hand-edited.
	ForgetBaseline bool
	// YumProxy holds variables for its environment, each as name=value.
	YumProxy []string
	UsesCRIO bool

	// slot is the item's place in its batch, or nil if it takes no part in one.
	slot *batchSlot
	// markedByTrial has the restarts that a trial has marked as its own. Any other marker is empty, and is never withdrawn.
	markedByTrial []string
}

// NewHost returns a host on which no restart is known to be pending.
func NewHost(connection shell.Runner, state State) *Host {
	return &Host{Runner: connection, State: state, Restarts: &Restarts{states: map[string]restartState{}}}
}

// Item is a resource that lives on a host.
type Item interface {
	ID() string
	observe(context.Context, *Host) (*engine.Change, error)
}

// Placed is an Item with its host.
type Placed struct {
	Item
	slot batchSlot
	cost func(context.Context) string
}

func (p Placed) Observe(ctx context.Context) (*engine.Change, error) {
	change, err := p.slot.observe(ctx, p.Item)
	if change != nil && change.Disruptive && p.cost != nil {
		if cost := p.cost(ctx); cost != "" {
			change.Summary += " (takes down " + cost + ")"
		}
	}
	return change, err
}

// Costing has a disruptive change say what it takes down, if anything.
func (p Placed) Costing(cost func(context.Context) string) Placed {
	p.cost = cost
	return p
}

// Place puts items on the host, in order.
func (h *Host) Place(items ...Item) []engine.Resource {
	resources := make([]engine.Resource, len(items))
	together := &batch{host: h, items: items, staged: map[string]string{}}
	for i, item := range items {
		resources[i] = Placed{Item: item, slot: batchSlot{together, i}}
	}
	return resources
}

// Prefetchable is false of whatever notes a restart as pending when it sees a change, as files and links do.
func (p Placed) Prefetchable() bool {
	switch item := p.Item.(type) {
	case Setting:
		return !item.alone
	case Service, Refresh, Edit, Resolver:
		return true
	default:
		return false
	}
}
