package api

import (
	"context"
	"fmt"
	"time"

	"github.com/shiftctl/shiftctl/internal/engine"
	"github.com/shiftctl/shiftctl/internal/kube"
)

// Cordon is a node that takes no new pods. One that does not exist takes none.
type Cordon struct {
	API    *Client
	Events engine.Reporter
	Node   string
	// Allowed is what its drain may destroy. ForGood is true of a node that is leaving the cluster, with its disks.
	Allowed DrainLosses
	ForGood bool
	// GoesOn is true if the work follows even a drain that has not ended.
	GoesOn bool
}

func (c Cordon) ID() string { return "the cordon of " + c.Node }

func (c Cordon) Observe(ctx context.Context) (*engine.Change, error) {
	ref := kube.Ref{Kind: "Node", Name: c.Node}
	var node kube.Node
	if err := c.API.Get(ctx, ref, &node); kube.IsNotFound(err) {
		return nil, nil
	} else if err != nil {
		return nil, fmt.Errorf("reading %s: %w", ref, Unobservable(err))
	}
	pods, err := c.API.Evictable(ctx, c.Node)
	if err != nil {
		return nil, Unobservable(err)
	}
	if err := c.refuseLosses(ctx, node, pods); err != nil || node.Spec.Unschedulable {
		return nil, err
	}
	return &engine.Change{Summary: fmt.Sprintf("cordon %s and evict its pods (%d)", c.Node, len(pods)), Disruptive: true,
		Apply: func(ctx context.Context) error {
			return c.API.Patch(ctx, ref, tree{"spec": tree{"unschedulable": true}})
		}}, nil
}

// Drained evicts what it may, and says which pods are left.
func (c Cordon) Drained(ctx context.Context) error {
	return c.evict(ctx, func(context.Context, kube.Pod) (bool, error) { return false, nil })
}

// Deletion is an object that does not exist.
type Deletion struct {
	API *Client
	Ref kube.Ref
}

func (d Deletion) ID() string { return d.Ref.String() }

func (d Deletion) Observe(ctx context.Context) (*engine.Change, error) {
	if err := d.API.Get(ctx, d.Ref, nil); kube.IsNotFound(err) {
		return nil, nil
	} else if err != nil {
		return nil, fmt.Errorf("reading %s: %w", d.Ref, Unobservable(err))
	}
	return &engine.Change{Summary: "delete " + d.ID(), Disruptive: true, Apply: d.apply}, nil
}

// apply waits a little for the finalizers that protect a claim or a volume.
func (d Deletion) apply(ctx context.Context) error {
	err := d.API.Delete(ctx, d.Ref)
	for deadline := time.Now().Add(time.Minute); err == nil && time.Now().Before(deadline) && d.API.Get(ctx, d.Ref, nil) == nil; {
		select {
		case <-time.After(250 * time.Millisecond):
		case <-ctx.Done():
			return ctx.Err()
		}
	}
	return err
}
