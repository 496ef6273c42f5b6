package kube

import (
	"context"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
)

// Controller is the kind of what has made the pod, or empty.
func (p Pod) Controller() string {
	if len(p.Metadata.OwnerReferences) == 0 {
		return ""
	}
	return p.Metadata.OwnerReferences[0].Kind
}

// Evictable lists a node's pods, those that are ending too, less the ones that belong to the node itself.
func (c *Client) Evictable(ctx context.Context, node string) ([]Pod, error) {
	var list List[Pod]
	err := c.ListByField(ctx, Ref{Kind: "Pod"}, "spec.nodeName="+node, &list)
	return slices.DeleteFunc(list.Items, func(pod Pod) bool {
		return pod.Controller() == "DaemonSet" || pod.IsStatic() || pod.Ended()
	}), err
}

// Evict deletes a pod if its disruption budget allows that.
func (c *Client) Evict(ctx context.Context, pod Pod) error {
	ref := Ref{"Pod", pod.Metadata.Namespace, pod.Metadata.Name}
	eviction := map[string]any{
		"apiVersion": "policy/v1beta1", "kind": "Eviction", "metadata": map[string]any{"namespace": ref.Namespace, "name": ref.Name},
	}
	request := c.rest.Post().AbsPath(ref.Path("eviction")).SetHeader("Content-Type", "application/json").MaxRetries(0)
	if err := c.send(ctx, request, eviction, nil); !IsNotFound(err) {
		return err
	}
	return nil
}

// Serves reports a pod that its services send requests to.
func (p Pod) Serves() bool {
	return p.Metadata.DeletionTimestamp == "" && p.Ready()
}

// ServingOn lists the pods of a node that serve, less the static ones.
func (c *Client) ServingOn(ctx context.Context, node string) ([]Pod, error) {
	pods, err := c.Pods(ctx, PodSelector{NodeName: node})
	return slices.DeleteFunc(pods, func(pod Pod) bool { return !pod.Serves() || pod.IsStatic() }), err
}

// Budget is a PodDisruptionBudget.
type Budget struct {
	Metadata Metadata
	Spec     struct{ Selector *metav1.LabelSelector }
	Status   struct{ DisruptionsAllowed, DesiredHealthy, ExpectedPods int }
}

// Name has the project too.
func (b Budget) Name() string { return b.Metadata.Namespace + "/" + b.Metadata.Name }

// Covers is false of an empty selector, as in this version of the API.
func (b Budget) Covers(pod Pod) bool {
	selector, err := metav1.LabelSelectorAsSelector(b.Spec.Selector)
	return err == nil && b.Metadata.Namespace == pod.Metadata.Namespace && !selector.Empty() &&
		selector.Matches(labels.Set(pod.Metadata.Labels))
}

// AllowsNone is true of one that allows no disruption even when all its pods are healthy, so that waiting is no use.
func (b Budget) AllowsNone() bool {
	return b.Status.ExpectedPods > 0 && b.Status.DesiredHealthy >= b.Status.ExpectedPods
}

// BudgetsOf lists the disruption budgets that cover any of the pods.
func (c *Client) BudgetsOf(ctx context.Context, pods ...Pod) ([]Budget, error) {
	if len(pods) == 0 {
		return nil, nil
	}
	var list List[Budget]
	if err := c.Get(ctx, Ref{Kind: "PodDisruptionBudget"}, &list); err != nil {
		return nil, err
	}
	budgets := slices.DeleteFunc(list.Items, func(b Budget) bool { return !slices.ContainsFunc(pods, b.Covers) })
	for i, budget := range budgets {
		// With a whole number as minAvailable, the API expects only the pods that exist, and so misses one that is about to be replaced.
		if budget.AllowsNone() {
			wanted, err := c.replicasBehind(ctx, budget, pods)
			if err != nil {
				return nil, err
			}
			budgets[i].Status.ExpectedPods = max(budget.Status.ExpectedPods, wanted)
		}
	}
	return budgets, nil
}

// replicasBehind adds up what the controllers of a budget's pods ask for.
func (c *Client) replicasBehind(ctx context.Context, budget Budget, pods []Pod) (replicas int, _ error) {
	owners := map[Ref]bool{}
	for _, pod := range pods {
		if kind := pod.Controller(); budget.Covers(pod) && slices.Contains([]string{"ReplicaSet", "ReplicationController", "StatefulSet"}, kind) {
			owners[Ref{Kind: kind, Namespace: pod.Metadata.Namespace, Name: pod.Metadata.OwnerReferences[0].Name}] = true
		}
	}
	for owner := range owners {
		var set struct{ Spec struct{ Replicas int } }
		if err := c.Get(ctx, owner, &set); err != nil && !IsNotFound(err) {
			return 0, err
		}
		replicas += set.Spec.Replicas
	}
	return replicas, nil
}
