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
	err := c.Get(ctx, Ref{Kind: "PodDisruptionBudget"}, &list)
	return slices.DeleteFunc(list.Items, func(b Budget) bool { return !slices.ContainsFunc(pods, b.Covers) }), err
}
