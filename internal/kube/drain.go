package kube

import (
	"context"
	"slices"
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
		return pod.Controller() == "DaemonSet" || pod.Metadata.Annotations["kubernetes.io/config.mirror"] != "" || pod.Ended()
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
