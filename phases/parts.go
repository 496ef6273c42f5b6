package phases

import (
	"context"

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
	guarded := make([]engine.Part, len(parts))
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
