package phases

import (
	"context"
	"slices"

	"github.com/shiftctl/shiftctl/internal/engine"
	"github.com/shiftctl/shiftctl/internal/resource"
)

// part is a stretch of a step that does several things to a host in one turn.
func (s *site) part(items func() []resource.Item, until *engine.Condition) engine.Part {
	return wanting(func() []engine.Resource { return s.on.Place(items()...) }, until)
}

func wanting(resources func() []engine.Resource, until *engine.Condition) engine.Part {
	return engine.Part{Want: func(context.Context) ([]engine.Resource, error) { return resources(), nil }, Until: until}
}

func just(items ...resource.Item) func() []resource.Item {
	return func() []resource.Item { return items }
}

// provided leaves parts with nothing to do where the run finds them needless.
func provided(needed func() bool, parts ...engine.Part) []engine.Part {
	guarded := slices.Clone(parts)
	for i, part := range parts {
		if part.Want != nil {
			guarded[i].Want = func(ctx context.Context) ([]engine.Resource, error) {
				if !needed() {
					return nil, nil
				}
				return part.Want(ctx)
			}
		}
		if part.Until != nil {
			until := *part.Until
			until.Holds = func(ctx context.Context) error {
				if !needed() {
					return nil
				}
				return part.Until.Holds(ctx)
			}
			guarded[i].Until = &until
		}
	}
	return guarded
}

// where is provided, and keeps check mode quiet about the waits too.
func where(needed func() bool, parts ...engine.Part) []engine.Part {
	return only(func(bool) bool { return needed() }, provided(needed, parts...)...)
}

// only limits parts to the times when a test holds.
func only(when func(hasTurn bool) bool, parts ...engine.Part) []engine.Part {
	limited := slices.Clone(parts)
	for i, part := range parts {
		limited[i].If = func(hasTurn bool) bool { return when(hasTurn) && (part.If == nil || part.If(hasTurn)) }
	}
	return limited
}

func inTurn(hasTurn bool) bool { return hasTurn }
