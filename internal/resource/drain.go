package resource

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/shiftctl/shiftctl/internal/engine"
	"github.com/shiftctl/shiftctl/internal/kube"
)

// CordonAnnotation is on a Node that shiftctl has cordoned and is to give back. One that the operator had cordoned never gets it.
const CordonAnnotation = "shiftctl.io/cordoned-v1"

// Borrowed is a node that is cordoned until it is Returned.
type Borrowed struct {
	Cordon
	// By is the command.
	By string
}

func (b Borrowed) Observe(ctx context.Context) (*engine.Change, error) {
	change, err := b.Cordon.Observe(ctx)
	if change != nil {
		change.Apply = func(ctx context.Context) error { return b.set(ctx, true, b.By) }
	}
	return change, err
}

func (c Cordon) set(ctx context.Context, unschedulable, annotation any) error {
	return c.API.Patch(ctx, kube.Ref{Kind: "Node", Name: c.Node}, tree{
		"metadata": tree{"annotations": tree{CordonAnnotation: annotation}}, "spec": tree{"unschedulable": unschedulable},
	})
}

// Returned is a node that is not Borrowed.
type Returned struct{ Cordon }

func (r Returned) Observe(ctx context.Context) (*engine.Change, error) {
	var node kube.Node
	if err := r.API.Get(ctx, kube.Ref{Kind: "Node", Name: r.Node}, &node); err != nil && !kube.IsNotFound(err) {
		return nil, fmt.Errorf("reading Node %s: %w", r.Node, Unobservable(err))
	}
	if node.Metadata.Annotations[CordonAnnotation] == "" {
		return nil, nil
	}
	return &engine.Change{Summary: "uncordon " + r.Node, Adjusts: true, Apply: func(ctx context.Context) error { return r.set(ctx, nil, nil) }}, nil
}

const budgetFix = "Give the pod's application more replicas elsewhere, or change its disruption budget."

// evict passes over the pods that are spared for now.
func (c Cordon) evict(ctx context.Context, spared func(context.Context, kube.Pod) (bool, error)) error {
	pods, err := c.API.Evictable(ctx, c.Node)
	if err != nil || len(pods) == 0 {
		return err
	}
	left := &engine.Problem{Cause: fmt.Sprintf("pods are left on the node (%d)", len(pods))}
	var budgets []string
	for _, pod := range pods {
		why := "it is ending"
		if wait, err := spared(ctx, pod); err != nil {
			return err
		} else if wait {
			why = "it is its application's last that is ready"
		} else if pod.Metadata.DeletionTimestamp == "" {
			if err := c.API.Evict(ctx, pod); IsUnreachable(err) {
				return err
			} else if err != nil {
				names, _ := c.API.Budgets(ctx, pod) // The refusal is reported without them too.
				why, left.Fix, budgets = err.Error(), budgetFix, append(budgets, names...)
			}
		}
		left.Details = append(left.Details, pod.Metadata.Namespace+"/"+pod.Metadata.Name+": "+why)
	}
	if slices.Sort(budgets); len(budgets) > 0 {
		left.Cause += ", held by the disruption budget " + strings.Join(slices.Compact(budgets), ", ")
	}
	return left
}

// Drains empties nodes without taking the last ready pod from an application that has several, whether or
// not that has a disruption budget. One serves all the nodes of a run, since two may hold such a pair between them.
type Drains struct {
	// Patience is how long a pod is spared. Its replacement may have nowhere else to run.
	Patience time.Duration

	mu sync.Mutex
	// replicated has the owners that were seen with several pods, and spared when each pod first was, by UID.
	replicated map[kube.Ref]bool
	spared     map[string]time.Time
}

// Drained is as Cordon's.
func (d *Drains) Drained(ctx context.Context, node Cordon) error {
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.spared == nil {
		d.replicated, d.spared = map[kube.Ref]bool{}, map[string]time.Time{}
	}
	return node.evict(ctx, func(ctx context.Context, pod kube.Pod) (bool, error) {
		if last, err := d.isLast(ctx, node.API, pod); !last {
			return false, err
		}
		if d.spared[pod.Metadata.UID].IsZero() {
			d.spared[pod.Metadata.UID] = time.Now()
		}
		return time.Since(d.spared[pod.Metadata.UID]) < d.Patience, nil
	})
}

func (d *Drains) isLast(ctx context.Context, api *API, pod kube.Pod) (bool, error) {
	if !pod.Serves() || pod.Controller() == "" {
		return false, nil
	}
	owner := pod.Metadata.OwnerReferences[0]
	others, err := api.Pods(ctx, kube.PodSelector{Namespace: pod.Metadata.Namespace})
	others = slices.DeleteFunc(others, func(other kube.Pod) bool {
		return other.Metadata.UID == pod.Metadata.UID || other.Ended() || !slices.Contains(other.Metadata.OwnerReferences, owner)
	})
	ref := kube.Ref{Kind: owner.Kind, Namespace: pod.Metadata.Namespace, Name: owner.Name}
	d.replicated[ref] = d.replicated[ref] || len(others) > 0
	return err == nil && d.replicated[ref] && !slices.ContainsFunc(others, kube.Pod.Serves), err
}
