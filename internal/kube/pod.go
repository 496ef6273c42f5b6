package kube

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"
)

// Pod is a pod's place and state.
type Pod struct {
	Metadata Metadata
	Spec     struct {
		NodeName, ServiceAccountName string
		RestartPolicy                string
		HostNetwork                  bool
		NodeSelector                 map[string]string
		Volumes                      []Volume
		Containers                   []Container
	}
	Status struct {
		Phase, PodIP, Reason, Message            string
		Conditions                               []Condition
		InitContainerStatuses, ContainerStatuses []ContainerStatus
	}
}

// Container is a container of a pod, as it is described.
type Container struct {
	Name string
	Env  []Variable
}

// Variable is a variable of an environment. Its value may be a secret, and is not read.
type Variable struct{ Name string }

// Volume has at most one of its sources set.
type Volume struct {
	Name     string
	Secret   *SecretVolume
	HostPath *struct{ Path string }
	EmptyDir *struct{}

	PersistentVolumeClaim *struct{ ClaimName string }
}

// SecretVolume has a file for each key of a secret, or only for its Items.
type SecretVolume struct {
	SecretName string
	Items      []struct{ Key, Path string }
}

// ContainerStatus is a container's present attempt, and the one before.
type ContainerStatus struct {
	Name, ContainerID string
	Ready             bool
	RestartCount      int
	State, LastState  ContainerState
}

// ContainerState has at most one of its fields set.
type ContainerState struct {
	Waiting    *struct{ Reason, Message string }
	Running    *struct{ StartedAt time.Time }
	Terminated *Termination
}

// Termination is how a container ended. Its times are by its node's clock.
type Termination struct {
	ContainerID, Reason, Message string
	ExitCode                     int
	StartedAt, FinishedAt        time.Time
}

// Ended reports a pod whose containers will not be started again.
func (p Pod) Ended() bool { return p.Status.Phase == "Failed" || p.Status.Phase == "Succeeded" }

// Ready reports a pod that its services send requests to.
func (p Pod) Ready() bool {
	return slices.ContainsFunc(p.Status.Conditions, func(c Condition) bool { return c.Type == "Ready" && c.Status == "True" })
}

// Running says why the pod is not, or returns nil.
func (p Pod) Running() error {
	why := func(reason, message string) error {
		return errors.New(strings.TrimSuffix(fmt.Sprintf("pod %s: %s: %s", p.Metadata.Name, reason, message), ": "))
	}
	for _, container := range p.Status.ContainerStatuses {
		if waiting := container.State.Waiting; waiting != nil {
			return why(waiting.Reason, waiting.Message)
		}
		if ended := container.State.Terminated; ended != nil {
			return why("terminated, "+ended.Reason, ended.Message)
		}
	}
	if p.Status.Phase == "Running" {
		return nil
	}
	return why(p.Status.Phase, p.Status.Message)
}

// Containers lists the statuses in the order in which they start.
func (p Pod) Containers() []ContainerStatus {
	return slices.Concat(p.Status.InitContainerStatuses, p.Status.ContainerStatuses)
}

// PodSelector finds pods. An empty field does not narrow the search.
type PodSelector struct{ Namespace, Labels, NodeName string }

// Pods leaves out those that are being deleted.
func (c *Client) Pods(ctx context.Context, selector PodSelector) ([]Pod, error) {
	request := c.rest.Get().AbsPath(Ref{Kind: "Pod", Namespace: selector.Namespace}.Path()).Param("labelSelector", selector.Labels)
	if selector.NodeName != "" {
		request = request.Param("fieldSelector", "spec.nodeName="+selector.NodeName)
	}
	var list List[Pod]
	err := c.read(ctx, request, &list)
	return slices.DeleteFunc(list.Items, func(pod Pod) bool { return pod.Metadata.DeletionTimestamp != "" }), err
}

// Log gets the end of a container's log: of its last attempt, if it is not running.
// It is long, so that it reaches back beyond a stack trace.
func (c *Client) Log(ctx context.Context, pod Ref, container string) (string, error) {
	body, err := c.fetch(ctx, c.rest.Get().AbsPath(pod.Path("log")).Param("container", container).Param("tailLines", "5000"))
	return string(body), err
}

// Event is something that has happened to an object, Count times.
type Event struct {
	Type, Reason, Message string
	Count                 int
	LastTimestamp         time.Time
}

// Events lists an object's events, oldest first.
func (c *Client) Events(ctx context.Context, of Ref) ([]Event, error) {
	var list List[Event]
	err := c.ListByField(ctx, Ref{Kind: "Event", Namespace: of.Namespace},
		"involvedObject.kind="+of.Kind+",involvedObject.name="+of.Name, &list)
	// The API lists them by name, which is the order in which they first happened.
	slices.SortStableFunc(list.Items, func(a, b Event) int { return a.LastTimestamp.Compare(b.LastTimestamp) })
	return list.Items, err
}
