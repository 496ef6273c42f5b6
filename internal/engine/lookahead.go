package engine

import (
	"context"

	"github.com/shiftctl/shiftctl/internal/parallel"
)

// maxPrefetch bounds the observations that one fork has in flight.
const maxPrefetch = 16

// Prefetchable is a Resource that may be observed before its turn, together with its neighbours, which saves a round trip
// for each. An answer may be dropped, so its Observe must leave nothing that another resource or a later Observe sees.
type Prefetchable interface {
	Resource
	Prefetchable() bool
}

// prefetched gives the answer that was taken ahead once, and looks afresh from then on.
type prefetched struct {
	Resource
	change *Change
	err    error
	fresh  bool
}

func (f *prefetched) Observe(ctx context.Context) (*Change, error) {
	if f.fresh {
		f.fresh = false
		return f.change, f.err
	}
	return f.Resource.Observe(ctx)
}

// prefetch observes the separable resources at the head of the list at once. It returns those
// whose answers may be used: none after the first that calls for a change, which could alter them.
func (s *stepRun) prefetch(resources []Resource) (seen []Resource) {
	var group []*prefetched
	for _, resource := range resources[:min(len(resources), maxPrefetch)] {
		if separable, is := resource.(Prefetchable); !is || !separable.Prefetchable() {
			break
		}
		group = append(group, &prefetched{Resource: resource})
	}
	if len(group) < 2 {
		return nil
	}
	// A run that is stopping leaves them unanswered, and the first one's turn reports that.
	_ = s.withFork(s.reading, s.watched("the check of "+group[0].ID(), func(ctx context.Context) error {
		parallel.Each(parallel.All, group, func(_ int, f *prefetched) error {
			f.change, f.err = f.Resource.Observe(ctx)
			f.fresh = true
			return nil
		})
		return nil
	}))
	for _, f := range group {
		if seen = append(seen, f); !s.run.Check && (f.change != nil || f.err != nil) {
			break
		}
	}
	return seen
}
