package resource

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/shiftctl/shiftctl/internal/engine"
	"github.com/shiftctl/shiftctl/internal/kube"
)

// RouteKeys are the certificates and the key in a route, which are kept out of its Object so that they are never shown.
type RouteKeys struct {
	API   *API
	Route kube.Ref
	// Fields are those of spec.tls. One that is empty is removed.
	Fields map[string]string
}

func (r RouteKeys) ID() string { return "the certificates of " + r.Route.String() }

func (r RouteKeys) Observe(ctx context.Context) (*engine.Change, error) {
	var live struct {
		Spec struct{ TLS map[string]string }
	}
	if err := r.API.Get(ctx, r.Route, &live); err != nil && !kube.IsNotFound(err) {
		return nil, fmt.Errorf("reading %s: %w", r.Route, Unobservable(err))
	}
	patch := tree{}
	for name, wanted := range r.Fields {
		if live.Spec.TLS[name] != wanted {
			patch[name] = wanted
		}
	}
	if len(patch) == 0 {
		return nil, nil
	}
	return &engine.Change{
		Summary: "set " + strings.Join(slices.Sorted(maps.Keys(patch)), ", ") + " in " + r.Route.String(), Adjusts: live.Spec.TLS != nil,
		Apply: func(ctx context.Context) error {
			return r.API.Patch(ctx, r.Route, tree{"spec": tree{"tls": patch}})
		},
	}, nil
}
