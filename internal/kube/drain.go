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
	err := send(ctx, c.rest.Get().AbsPath(Ref{Kind: "Pod"}.Path()).Param("fieldSelector", "spec.nodeName="+node), nil, &list)
	return slices.DeleteFunc(list.Items, func(pod Pod) bool {
		return pod.Controller() == "DaemonSet" || pod.IsStatic() || pod.Ended()
	}), err
}

// Evict deletes a pod if its disruption budget allows that.
func (c *Client) Evict(ctx context.Context, pod Pod) error {
	ref := Ref{"Pod", pod.Metadata.Namespace, pod.Metadata.Name}
	eviction := map[string]any{"apiVersion": "policy/v1beta1", "kind": "Eviction", "metadata": map[string]any{"namespace": ref.Namespace, "name": ref.Name}}
	request := c.rest.Post().AbsPath(ref.Path("eviction")).SetHeader("Content-Type", "application/json").MaxRetries(0)
	if err := send(ctx, request, eviction, nil); !IsNotFound(err) {
		return err
	}
	return nil
}

// Serves reports a pod that its services send requests to.
func (p Pod) Serves() bool {
	return p.Metadata.DeletionTimestamp == "" && slices.ContainsFunc(p.Status.Conditions, func(c Condition) bool { return c.Type == "Ready" && c.Status == "True" })
}

// Budgets names the disruption budgets that cover a pod.
func (c *Client) Budgets(ctx context.Context, pod Pod) ([]string, error) {
	var list List[struct {
		Metadata Metadata
		Spec     struct{ Selector *metav1.LabelSelector }
	}]
	err := c.Get(ctx, Ref{Kind: "PodDisruptionBudget", Namespace: pod.Metadata.Namespace}, &list)
	var names []string
	for _, budget := range list.Items {
		// In this version of the API an empty selector covers nothing.
		if selector, err := metav1.LabelSelectorAsSelector(budget.Spec.Selector); err == nil && !selector.Empty() && selector.Matches(labels.Set(pod.Metadata.Labels)) {
			names = append(names, pod.Metadata.Namespace+"/"+budget.Metadata.Name)
		}
	}
	return names, err
}
