package api

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/shiftctl/shiftctl/internal/engine"
	"github.com/shiftctl/shiftctl/internal/kube"
)

// lags reports whether pods were made from another template than the wanted one, going by shiftctl's own annotations.
func lags(have, wanted kube.Metadata) bool {
	for key, value := range wanted.Annotations {
		if strings.HasPrefix(key, "shiftctl.io/") && have.Annotations[key] != value {
			return true
		}
	}
	return false
}

// workload is nil for one that does not exist.
func (a *Client) workload(ctx context.Context, ref kube.Ref) (*kube.Workload, error) {
	live := new(kube.Workload)
	if err := a.Get(ctx, ref, live); kube.IsNotFound(err) {
		return nil, nil
	} else if err != nil {
		return nil, fmt.Errorf("reading %s: %w", ref, Unobservable(err))
	}
	return live, nil
}

// CurrentPods is a ReplicationController whose pods are of its present template. It replaces none by itself.
type CurrentPods struct {
	API        *Client
	Controller kube.Ref
}

func (c CurrentPods) ID() string { return "the pods of " + c.Controller.String() }

// pods leaves out those that are ending.
func (c CurrentPods) pods(ctx context.Context) (*kube.Workload, []kube.Pod, error) {
	live, err := c.API.workload(ctx, c.Controller)
	if live == nil {
		return nil, nil, err
	}
	pods, err := c.API.Pods(ctx, kube.PodSelector{Namespace: c.Controller.Namespace, Labels: live.PodLabels()})
	return live, slices.DeleteFunc(pods, func(pod kube.Pod) bool {
		return pod.Metadata.DeletionTimestamp != "" || pod.Ended()
	}), Unobservable(err)
}

// stoppedAnnotation is on a controller while it is scaled to nothing for a replacement, and has the number of its replicas.
const stoppedAnnotation = "shiftctl.io/stopped-replicas"

// Observe replaces pods by scaling. A controller makes a new pod as soon as the old one is deleted, and the two would share a volume.
func (c CurrentPods) Observe(ctx context.Context) (*engine.Change, error) {
	live, pods, err := c.pods(ctx)
	if live == nil || err != nil {
		return nil, err
	}
	replicas, _ := strconv.Atoi(live.Metadata.Annotations[stoppedAnnotation])
	if replicas == 0 && !slices.ContainsFunc(pods, func(pod kube.Pod) bool { return lags(pod.Metadata, live.Spec.Template.Metadata) }) {
		return nil, nil
	}
	replicas = cmp.Or(live.Spec.Replicas, replicas)
	return &engine.Change{Summary: "replace " + c.ID(), Disruptive: true, Adjusts: true, Apply: func(ctx context.Context) error {
		if err := c.scale(ctx, 0, strconv.Itoa(replicas)); err != nil {
			return err
		}
		if err := c.awaitNone(ctx, live); err != nil {
			return err
		}
		return c.scale(ctx, replicas, nil)
	}}, nil
}

func (c CurrentPods) scale(ctx context.Context, replicas int, annotation any) error {
	return c.API.Patch(ctx, c.Controller, tree{
		"metadata": tree{"annotations": tree{stoppedAnnotation: annotation}}, "spec": tree{"replicas": replicas},
	})
}

// awaitNone outlasts the 30 minutes that Cassandra has to stop.
func (c CurrentPods) awaitNone(ctx context.Context, live *kube.Workload) error {
	for deadline := time.Now().Add(35 * time.Minute); ; {
		pods, err := c.API.Pods(ctx, kube.PodSelector{Namespace: c.Controller.Namespace, Labels: live.PodLabels()})
		if pods = slices.DeleteFunc(pods, kube.Pod.Ended); err != nil || len(pods) == 0 {
			return err
		}
		if time.Now().After(deadline) {
			return &engine.Problem{
				Cause: "the pod " + pods[0].Metadata.Name + " has not stopped, so its replacement was not started",
				Fix:   "Check the pod's node, and run the command again.",
			}
		}
		select {
		case <-ctx.Done():
			return context.Cause(ctx)
		case <-time.After(time.Second):
		}
	}
}

// Ready asks the pods themselves, since the controller's status may still count those that were replaced.
func (c CurrentPods) Ready(ctx context.Context) error {
	live, pods, err := c.pods(ctx)
	if live == nil || err != nil {
		return err
	}
	ready := slices.DeleteFunc(pods, func(pod kube.Pod) bool { return pod.Running() != nil })
	if len(ready) < live.Spec.Replicas {
		return fmt.Errorf("%s: %d of %d pods are ready", c.Controller, len(ready), live.Spec.Replicas)
	}
	return nil
}

// Deployed is a DeploymentConfig without triggers, whose last deployment is of its present template.
type Deployed struct {
	API    *Client
	Config kube.Ref
	// OnlyIfDown leaves a workload that works as it runs.
	OnlyIfDown bool
}

func (d Deployed) ID() string { return "the deployment of " + d.Config.String() }

func (d Deployed) Observe(ctx context.Context) (*engine.Change, error) {
	live, err := d.API.workload(ctx, d.Config)
	if live == nil {
		return nil, err
	}
	works, deployed := live.Status.ReadyReplicas > 0, live.Status.LatestVersion > 0
	if deployed {
		// One that is absent has only just been asked for.
		last, err := d.API.workload(ctx, kube.Ref{
			Kind: "ReplicationController", Namespace: d.Config.Namespace, Name: fmt.Sprint(d.Config.Name, "-", live.Status.LatestVersion),
		})
		if last == nil || !lags(last.Spec.Template.Metadata, live.Spec.Template.Metadata) || works && d.OnlyIfDown {
			return nil, err
		}
	}
	return &engine.Change{Summary: "deploy " + d.Config.String(), Disruptive: works, Adjusts: deployed,
		Apply: func(ctx context.Context) error {
			return d.API.Redeploy(ctx, d.Config)
		}}, nil
}
