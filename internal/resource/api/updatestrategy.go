package api

import (
	"context"
	"fmt"

	"github.com/shiftctl/shiftctl/internal/engine"
	"github.com/shiftctl/shiftctl/internal/kube"
)

// UpdatedOnDelete is a DaemonSet that replaces a pod only once that is deleted, whatever its baseline says. It may be absent.
type UpdatedOnDelete struct {
	API *Client
	Ref kube.Ref
}

func (u UpdatedOnDelete) ID() string { return "the update strategy of " + u.Ref.String() }

func (u UpdatedOnDelete) Observe(ctx context.Context) (*engine.Change, error) {
	var live tree
	if err := u.API.Get(ctx, u.Ref, &live); kube.IsNotFound(err) || child(child(live, "spec"), "updateStrategy")["type"] == "OnDelete" {
		return nil, nil
	} else if err != nil {
		return nil, fmt.Errorf("reading %s: %w", u.Ref, Unobservable(err))
	}
	return &engine.Change{Summary: "make " + u.Ref.String() + " update each pod only when its node is drained", Adjusts: true,
		Apply: func(ctx context.Context) error {
			return u.API.Patch(ctx, u.Ref, tree{"spec": tree{"updateStrategy": tree{"type": "OnDelete", "rollingUpdate": nil}}})
		}}, nil
}
