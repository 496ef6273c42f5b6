package api

import (
	"context"
	"fmt"
	"slices"

	"github.com/shiftctl/shiftctl/internal/engine"
	"github.com/shiftctl/shiftctl/internal/kube"
)

// Grant lets a service account use a security context constraint, beside the
// users that it already has.
type Grant struct {
	API                            *Client
	Constraint, Namespace, Account string
}

func (g Grant) ID() string {
	return fmt.Sprintf("the grant of the SCC %s to %s/%s", g.Constraint, g.Namespace, g.Account)
}

func (g Grant) Observe(ctx context.Context) (*engine.Change, error) {
	ref := kube.Ref{Kind: "SecurityContextConstraints", Name: g.Constraint}
	var constraint struct {
		Metadata kube.Metadata
		Users    []string
	}
	if err := g.API.Get(ctx, ref, &constraint); kube.IsNotFound(err) {
		// The API makes it just after its first start.
		return nil, engine.Pending(err)
	} else if err != nil {
		return nil, fmt.Errorf("reading %s: %w", ref, Unobservable(err))
	}
	user := "system:serviceaccount:" + g.Namespace + ":" + g.Account
	if slices.Contains(constraint.Users, user) {
		return nil, nil
	}
	return &engine.Change{Summary: "add " + user + " to " + ref.String(), Apply: func(ctx context.Context) error {
		// The version keeps a list that someone has changed meanwhile from being lost.
		err := g.API.Patch(ctx, ref, tree{
			"metadata": tree{"resourceVersion": constraint.Metadata.ResourceVersion},
			"users":    append(constraint.Users, user),
		})
		if !kube.IsConflict(err) {
			return err
		}
		// Phases that go side by side grant the same constraints.
		again, err := g.Observe(ctx)
		if again == nil {
			return err
		}
		return again.Apply(ctx)
	}}, nil
}
