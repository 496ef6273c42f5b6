package api

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/shiftctl/shiftctl/internal/engine"
	"github.com/shiftctl/shiftctl/internal/kube"
	"github.com/shiftctl/shiftctl/internal/shell"
)

const (
	// CordonAnnotation is on a Node that shiftctl has cordoned and is to give back. One that the operator had cordoned never gets it.
	CordonAnnotation = "shiftctl.io/cordoned-v1"
	// cordonWorkAnnotation names the work that it was cordoned for. Both outlast `oc adm uncordon`,
	// and a Node does not show who cordoned it last, so no other work may take the cordon for its own.
	cordonWorkAnnotation = "shiftctl.io/cordoned-for-v1"
)

// Cordoned is a node that is cordoned until it is Returned.
type Cordoned struct {
	Cordon
	// By is the command, and For names the work, which a resumed run shares with the one that it continues.
	By, For string
}

func (b Cordoned) Observe(ctx context.Context) (*engine.Change, error) {
	change, err := b.Cordon.Observe(ctx)
	if change != nil {
		change.Apply = func(ctx context.Context) error { return b.mark(ctx, b.By, b.For, tree{"unschedulable": true}) }
	}
	// A node that is leaving need not be given back, whoever has cordoned it.
	if change != nil || err != nil || b.ForGood {
		return change, err
	}
	node, err := b.read(ctx)
	return nil, cmp.Or(err, OthersCordon(node, b.For))
}

// CordonedBy is the command that has cordoned a node which takes no pods yet. It is empty for any other node.
func CordonedBy(node kube.Node) string {
	if !node.Spec.Unschedulable {
		return ""
	}
	return node.Metadata.Annotations[CordonAnnotation]
}

// CordonedFor is true of a node that is Cordoned for that work.
func CordonedFor(node kube.Node, work string) bool {
	return node.Metadata.Annotations[CordonAnnotation] != "" && node.Metadata.Annotations[cordonWorkAnnotation] == work
}

// OthersCordon is why no work but the one that cordoned a node may drain any: it could not give
// that one back, and the pods of the next might have nowhere to go. It is nil for any other node.
func OthersCordon(node kube.Node, work string) error {
	by := CordonedBy(node)
	if by == "" || node.Metadata.Annotations[cordonWorkAnnotation] == work {
		return nil
	}
	return &engine.Problem{
		Cause: fmt.Sprintf("%s was cordoned by a different, unfinished `shiftctl %s`, and someone may have cordoned it again since",
			node.Metadata.Name, by),
		Fix: fmt.Sprintf("Run `oc adm uncordon %[1]s` to make it schedulable, or `oc annotate node %[1]s %[2]s-` to keep it cordoned.",
			node.Metadata.Name, CordonAnnotation),
	}
}

func (c Cordon) mark(ctx context.Context, by, work any, spec tree) error {
	key := "cordon " + c.Node
	if by != nil {
		c.Events.Leave(key, fmt.Sprintf("the node is cordoned; run `shiftctl resume`, or `oc adm uncordon %s`", c.Node))
	}
	err := c.API.Patch(ctx, kube.Ref{Kind: "Node", Name: c.Node}, tree{
		"metadata": tree{"annotations": tree{CordonAnnotation: by, cordonWorkAnnotation: work}}, "spec": spec,
	})
	if by == nil && err == nil {
		c.Events.Clear(key)
	}
	return err
}

// read gives an empty Node for one that does not exist.
func (c Cordon) read(ctx context.Context) (node kube.Node, _ error) {
	if err := c.API.Get(ctx, kube.Ref{Kind: "Node", Name: c.Node}, &node); err != nil && !kube.IsNotFound(err) {
		return node, fmt.Errorf("reading Node %s: %w", c.Node, Unobservable(err))
	}
	return node, nil
}

// IsLeftOver is true of a node that some run has cordoned, and that takes no pods yet.
func (c Cordon) IsLeftOver(ctx context.Context) (bool, error) {
	node, err := c.read(ctx)
	return CordonedBy(node) != "", err
}

// Uncordoned is a node that is not Cordoned for that work.
type Uncordoned struct {
	Cordon
	For string
}

func (r Uncordoned) Observe(ctx context.Context) (*engine.Change, error) {
	node, err := r.read(ctx)
	if !CordonedFor(node, r.For) {
		return nil, err
	}
	return &engine.Change{Summary: "uncordon " + r.Node, Adjusts: true, Apply: func(ctx context.Context) error {
		return r.mark(ctx, nil, nil, tree{"unschedulable": nil})
	}}, nil
}

const budgetFix = "Add replicas of the application on other nodes, or change its PodDisruptionBudget."

// evict passes over the pods that are spared for now.
func (c Cordon) evict(ctx context.Context, spared func(context.Context, kube.Pod) (bool, error)) error {
	pods, err := c.API.Evictable(ctx, c.Node)
	if err != nil || len(pods) == 0 {
		return err
	}
	left := &engine.Problem{Cause: fmt.Sprintf("pods are left on the node (%d)", len(pods))}
	var refused []kube.Pod
	for _, pod := range pods {
		why := "terminating"
		if wait, err := spared(ctx, pod); err != nil {
			return err
		} else if wait {
			why = "the last ready pod of its application"
		} else if pod.Metadata.DeletionTimestamp == "" {
			if err := c.API.Evict(ctx, pod); shell.IsUnreachable(err) {
				return err
			} else if err != nil {
				why, left.Fix, refused = err.Error(), budgetFix, append(refused, pod)
			}
		}
		left.Details = append(left.Details, pod.Metadata.Namespace+"/"+pod.Metadata.Name+": "+why)
	}
	budgets, _ := c.API.BudgetsOf(ctx, refused...) // The refusal is reported without them too.
	var names []string
	for _, budget := range budgets {
		names = append(names, budget.Name())
	}
	if len(names) > 0 {
		left.Cause += ", blocked by the PodDisruptionBudget " + strings.Join(names, ", ")
	}
	return left
}

// Drains empties nodes without taking the last ready pod from an application that has several, whether or
// not that has a disruption budget. One serves all the nodes of a run, since two may hold such a pair between them.
type Drains struct {
	// Timeout is how long a pod is spared. Its replacement may have nowhere else to run.
	Timeout time.Duration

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
		return time.Since(d.spared[pod.Metadata.UID]) < d.Timeout, nil
	})
}

func (d *Drains) isLast(ctx context.Context, apiClient *Client, pod kube.Pod) (bool, error) {
	if !pod.Serves() || pod.Controller() == "" {
		return false, nil
	}
	owner := pod.Metadata.OwnerReferences[0]
	others, err := apiClient.Pods(ctx, kube.PodSelector{Namespace: pod.Metadata.Namespace})
	others = slices.DeleteFunc(others, func(other kube.Pod) bool {
		return other.Metadata.UID == pod.Metadata.UID || other.Ended() || !slices.Contains(other.Metadata.OwnerReferences, owner)
	})
	ref := kube.Ref{Kind: owner.Kind, Namespace: pod.Metadata.Namespace, Name: owner.Name}
	d.replicated[ref] = d.replicated[ref] || len(others) > 0
	return err == nil && d.replicated[ref] && !slices.ContainsFunc(others, kube.Pod.Serves), err
}
