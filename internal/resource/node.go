package resource

import (
	"context"
	"errors"
	"fmt"

	"github.com/shiftctl/shiftctl/internal/engine"
	"github.com/shiftctl/shiftctl/internal/kube"
)

// Cordon is a node that takes no new pods. One that does not exist takes none.
type Cordon struct {
	API  *API
	Node string
}

func (c Cordon) ID() string { return "the cordon of " + c.Node }

func (c Cordon) Observe(ctx context.Context) (*engine.Change, error) {
	ref := kube.Ref{Kind: "Node", Name: c.Node}
	var node kube.Node
	if err := c.API.Get(ctx, ref, &node); kube.IsNotFound(err) || err == nil && node.Spec.Unschedulable {
		return nil, nil
	} else if err != nil {
		return nil, fmt.Errorf("reading %s: %w", ref, Unobservable(err))
	}
	pods, err := c.API.Evictable(ctx, c.Node)
	if err != nil {
		return nil, Unobservable(err)
	}
	summary, loose := fmt.Sprintf("cordon %s and evict its pods (%d)", c.Node, len(pods)), 0
	for _, pod := range pods {
		if pod.Controller() == "" {
			loose++
		}
	}
	if loose > 0 {
		summary += fmt.Sprintf(", of which nothing will make %d again", loose)
	}
	return &engine.Change{Summary: summary, Disruptive: true, Apply: func(ctx context.Context) error {
		return c.API.Patch(ctx, ref, tree{"spec": tree{"unschedulable": true}})
	}}, nil
}

// Drained evicts what it may, and says which pods are left.
func (c Cordon) Drained(ctx context.Context) error {
	err := c.evict(ctx, func(context.Context, kube.Pod) (bool, error) { return false, nil })
	if left, ok := errors.AsType[*engine.Problem](err); ok && left.Fix == budgetFix {
		left.Fix += " The node stays cordoned."
	}
	return err
}

// Deletion is an object that does not exist.
type Deletion struct {
	API *API
	Ref kube.Ref
}

func (d Deletion) ID() string { return d.Ref.String() }

func (d Deletion) Observe(ctx context.Context) (*engine.Change, error) {
	if err := d.API.Get(ctx, d.Ref, nil); kube.IsNotFound(err) {
		return nil, nil
	} else if err != nil {
		return nil, fmt.Errorf("reading %s: %w", d.Ref, Unobservable(err))
	}
	return &engine.Change{Summary: "delete " + d.ID(), Disruptive: true, Apply: func(ctx context.Context) error { return d.API.Delete(ctx, d.Ref) }}, nil
}
