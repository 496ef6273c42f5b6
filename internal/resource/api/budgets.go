package api

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/shiftctl/shiftctl/internal/engine"
	"github.com/shiftctl/shiftctl/internal/kube"
	"github.com/shiftctl/shiftctl/internal/shell"
)

// RuntimeRestart names the work for which WithinBudgets cordons a node.
const RuntimeRestart = "runtime restart"

// WithinBudgets is a node whose pods can all stop at once without breaking a disruption budget.
// Only the pods beyond a budget are moved. The others keep their node, and their data with it.
type WithinBudgets struct{ Cordon Cordon }

func (w WithinBudgets) ID() string { return "the PodDisruptionBudgets on " + w.Cordon.Node }

// overdrawn is a budget with more serving pods on the node than it can spare.
type overdrawn struct {
	kube.Budget
	pods []kube.Pod
}

func (o overdrawn) String() string {
	return fmt.Sprintf("%s allows %d of its pods to stop, but the node runs %d", o.Name(), o.Status.DisruptionsAllowed, len(o.pods))
}

func movable(pod kube.Pod) bool {
	return pod.Controller() != "" && pod.Controller() != "DaemonSet" && len(pod.LocalData()) == 0
}

func (w WithinBudgets) overdrawn(ctx context.Context) (all []overdrawn, _ error) {
	pods, err := w.Cordon.API.ServingOn(ctx, w.Cordon.Node)
	if err != nil {
		return nil, Unobservable(err)
	}
	budgets, err := w.Cordon.API.BudgetsOf(ctx, pods...)
	if err != nil {
		return nil, Unobservable(err)
	}
	work := "restarting the container runtime of " + w.Cordon.Node
	problems := []error{refuseClosedBudgets(work, budgets)}
	for _, budget := range budgets {
		covered := slices.DeleteFunc(slices.Clone(pods), func(pod kube.Pod) bool { return !budget.Covers(pod) })
		if len(covered) > budget.Status.DisruptionsAllowed {
			all = append(all, overdrawn{budget, covered})
		}
		fixed := slices.DeleteFunc(slices.Clone(covered), movable)
		if spare := budget.Status.ExpectedPods - budget.Status.DesiredHealthy; spare > 0 && len(fixed) > spare {
			problems = append(problems, &engine.Problem{
				Cause: fmt.Sprintf("%s would stop %d pods of the PodDisruptionBudget %s, which allows %d; they have local data or no controller, "+
					"so they are not evicted", work, len(fixed), budget.Name(), spare),
				Fix: "Move some of those pods to another node, or change the PodDisruptionBudget.",
			})
		}
	}
	return all, errors.Join(problems...)
}

// refuseClosedBudgets names the disruption budgets that would hold the work up for good.
func refuseClosedBudgets(work string, budgets []kube.Budget) error {
	var problems []error
	for _, budget := range budgets {
		if budget.AllowsNone() {
			problems = append(problems, &engine.Problem{
				Cause: work + " would stop a pod of the PodDisruptionBudget " + budget.Name() + ", which allows no disruption", Fix: budgetFix,
			})
		}
	}
	return errors.Join(problems...)
}

// Observe cordons the node if pods must move, so that their replacements go elsewhere.
func (w WithinBudgets) Observe(ctx context.Context) (*engine.Change, error) {
	over, err := w.overdrawn(ctx)
	i := slices.IndexFunc(over, overdrawn.needsMoves)
	if i < 0 || err != nil {
		return nil, err
	}
	cordon := w.Cordon
	if node, err := cordon.read(ctx); err != nil || node.Spec.Unschedulable {
		return nil, err
	}
	return &engine.Change{
		Summary:    fmt.Sprintf("cordon %s and evict pods to stay within the PodDisruptionBudget %s", w.Cordon.Node, over[i].Name()),
		Disruptive: true, Adjusts: true,
		Apply: func(ctx context.Context) error {
			return cordon.mark(ctx, "install", RuntimeRestart, tree{"unschedulable": true})
		},
	}, nil
}

// needsMoves is false of a budget that will have room once its other pods are healthy again.
func (o overdrawn) needsMoves() bool {
	return o.Status.DisruptionsAllowed > 0 && slices.ContainsFunc(o.pods, movable)
}

// Check moves one pod of each budget at a time, and only off a node that is cordoned.
func (w WithinBudgets) Check(ctx context.Context) error {
	over, err := w.overdrawn(ctx)
	if len(over) == 0 {
		return err
	}
	node, unread := w.Cordon.read(ctx)
	if err := cmp.Or(err, unread); err != nil {
		return err
	}
	problem := &engine.Problem{Cause: "a restart would stop more pods than their PodDisruptionBudget allows", Fix: budgetFix}
	for _, o := range over {
		problem.Details = append(problem.Details, o.String())
		if !o.needsMoves() || !node.Spec.Unschedulable {
			continue
		}
		// The API refuses an eviction that the budget no longer allows, and the next look tells why.
		if err := w.Cordon.API.Evict(ctx, o.pods[slices.IndexFunc(o.pods, movable)]); shell.IsUnreachable(err) {
			return err
		}
	}
	return problem
}
