package diagnose

import (
	"context"
	"fmt"
	"strings"

	"github.com/shiftctl/shiftctl/internal/engine"
	"github.com/shiftctl/shiftctl/internal/kube"
	"github.com/shiftctl/shiftctl/internal/resource/api"
)

// Workload follows one down to its pods.
type Workload struct {
	API          *api.Client
	ControlPlane *ControlPlane
	Ref          kube.Ref

	pods, deployer Pods
	// givenUp allows for a status that still tells of the deployment before this one.
	givenUp Streak
	// These count a DaemonSet's pods: all, those that are up to date, and those that were at the last call of Advanced.
	desired, updated, updatedBefore int
}

// Ready is the plain test.
func (w *Workload) Ready(ctx context.Context) error {
	var live kube.Workload
	err := w.API.Get(ctx, w.Ref, &live)
	if err == nil {
		w.desired, w.updated = live.Status.DesiredNumberScheduled, live.Status.UpdatedNumberScheduled
		err = live.Ready()
	}
	if err != nil {
		return fmt.Errorf("%s: %w", w.Ref, err)
	}
	return nil
}

// Advanced reports whether a DaemonSet's rollout has reached further nodes since the last call, and has more ahead.
func (w *Workload) Advanced() bool {
	// The first pod may be the one that is stuck.
	before := max(w.updatedBefore, 1)
	w.updatedBefore = w.updated
	return w.updated > before && w.updated < w.desired
}

// Why finds what keeps it from being ready, or returns nil.
func (w *Workload) Why(ctx context.Context) error {
	var live kube.Workload
	if err := w.API.Get(ctx, w.Ref, &live); err != nil {
		return w.ControlPlane.Explain(ctx, err)
	}
	if live.Ready() == nil {
		return nil
	}
	if why := live.GivenUp(); why != "" {
		return w.givenUp.Evaluate(&engine.Problem{
			Cause: w.Ref.String() + " failed to roll out", Details: []string{why},
			Fix: fmt.Sprintf("See `oc describe -n %s %s %s` on a master.", w.Ref.Namespace, strings.ToLower(w.Ref.Kind), w.Ref.Name),
		}, settled)
	}
	w.givenUp.Reset()
	labels, owner := live.PodLabels(), w.Ref
	if w.Ref.Kind == "DeploymentConfig" {
		// Each deployment has a controller of its own, which a pod of its own scales up.
		owner = kube.Ref{Kind: "ReplicationController", Namespace: w.Ref.Namespace, Name: fmt.Sprint(w.Ref.Name, "-", live.Status.LatestVersion)}
		labels = "deployment=" + owner.Name
		if own, err := w.API.Pods(ctx, kube.PodSelector{Namespace: w.Ref.Namespace, Labels: labels}); err == nil && len(own) == 0 {
			if err := w.follow(ctx, &w.deployer, "openshift.io/deployer-pod-for.name="+owner.Name, owner); err != nil {
				return err
			}
		}
	}
	return w.follow(ctx, &w.pods, labels, owner)
}

func (w *Workload) follow(ctx context.Context, pods *Pods, labels string, owner kube.Ref) error {
	pods.API = w.API
	pods.ControlPlane = w.ControlPlane
	pods.Selector = kube.PodSelector{Namespace: w.Ref.Namespace, Labels: labels}
	pods.Owner = owner
	if _, err := pods.Running(ctx); err != nil {
		return fmt.Errorf("%s: %w", w.Ref, err)
	}
	return nil
}
