package api

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/shiftctl/shiftctl/internal/engine"
	"github.com/shiftctl/shiftctl/internal/kube"
)

// DrainLosses are what the operator has allowed a drain to destroy, as with `oc adm drain`.
type DrainLosses struct{ Force, DeleteLocalData bool }

// refuseLosses names every pod that the drain would destroy, or destroy the data of, without leave.
func (c Cordon) refuseLosses(ctx context.Context, node kube.Node, pods []kube.Pod) error {
	var unmanaged, withData []string
	problems := []error{c.refuseLastRegistry(ctx, node)}
	for _, pod := range pods {
		if pod.Metadata.DeletionTimestamp != "" {
			continue
		}
		name := pod.Metadata.Namespace + "/" + pod.Metadata.Name
		directories, err := c.directoriesLeftBehind(ctx, pod)
		if err != nil {
			return err
		}
		data := append(pod.LocalData(), directories...)
		losesPod, losesData := pod.Controller() == "" && !c.Allowed.Force, len(data) > 0 && !c.Allowed.DeleteLocalData
		if !losesPod && !losesData || c.isDoomed(ctx, pod) {
			continue
		}
		if losesPod {
			unmanaged = append(unmanaged, name)
		}
		if losesData {
			withData = append(withData, name+": "+strings.Join(data, ", "))
		}
	}
	if len(unmanaged) > 0 {
		problems = append(problems, &engine.Problem{
			Cause: "draining " + c.Node + " would delete pods that have no controller to recreate them", Details: unmanaged,
			Fix: "Move or delete them first, or allow it with --force.",
		})
	}
	if len(withData) > 0 {
		problems = append(problems, &engine.Problem{
			Cause: "draining " + c.Node + " would lose the local data of these pods", Details: withData,
			Fix: "Give them persistent volumes first, or allow it with --delete-local-data.",
		})
	}
	if c.GoesOn {
		return errors.Join(problems...)
	}
	budgets, err := c.API.BudgetsOf(ctx, slices.DeleteFunc(slices.Clone(pods), func(pod kube.Pod) bool { return !pod.Serves() })...)
	if err != nil {
		return Unobservable(err)
	}
	return errors.Join(append(problems, refuseClosedBudgets("draining "+c.Node, budgets))...)
}

// isDoomed is true of a pod whose project is being deleted, as that of a verification is for a while after its run.
func (c Cordon) isDoomed(ctx context.Context, pod kube.Pod) bool {
	var project struct{ Metadata kube.Metadata }
	err := c.API.Get(ctx, kube.Ref{Kind: "Namespace", Name: pod.Metadata.Namespace}, &project)
	return err == nil && project.Metadata.DeletionTimestamp != ""
}

// directoriesLeftBehind are the pod's persistent volumes on the disk of a node that will not come back.
func (c Cordon) directoriesLeftBehind(ctx context.Context, pod kube.Pod) (paths []string, _ error) {
	for _, volume := range pod.Spec.Volumes {
		if !c.ForGood || volume.PersistentVolumeClaim == nil || pod.IsRegistry() {
			continue
		}
		bound, err := c.API.VolumeOf(ctx, pod.Metadata.Namespace, volume.PersistentVolumeClaim.ClaimName)
		if err != nil {
			return nil, Unobservable(err)
		}
		if path := bound.NodePath(); path != "" {
			paths = append(paths, path)
		}
	}
	return paths, nil
}

// refuseLastRegistry checks where the registry may run, since its pod may have been drained or scaled away already.
func (c Cordon) refuseLastRegistry(ctx context.Context, node kube.Node) error {
	if !c.ForGood {
		return nil
	}
	var registry struct {
		Spec struct{ Template kube.Pod }
	}
	if err := c.API.Get(ctx, kube.Ref{Kind: "DeploymentConfig", Namespace: "default", Name: "docker-registry"},
		&registry); kube.IsNotFound(err) {
		return nil
	} else if err != nil {
		return Unobservable(err)
	}
	template := registry.Spec.Template.Spec
	for key, value := range template.NodeSelector {
		if node.Metadata.Labels[key] != value {
			return nil
		}
	}
	path, err := c.registryDirectory(ctx, template.Volumes)
	if path == "" {
		return Unobservable(err)
	}
	pods, err := c.API.Pods(ctx, kube.PodSelector{Namespace: "default", Labels: "docker-registry"})
	runsOn := func(here bool) bool {
		return slices.ContainsFunc(pods, func(pod kube.Pod) bool {
			return pod.IsRegistry() && pod.Ready() && (pod.Spec.NodeName == c.Node) == here
		})
	}
	if err != nil || runsOn(false) && !runsOn(true) {
		return Unobservable(err)
	}
	return &engine.Problem{
		Cause: fmt.Sprintf("the registry's only copy of its images is in %s on %s", path, c.Node),
		Fix: "Move the registry first (docs/guides/network-router-registry.md, \"Move the registry\"). To discard its images, " +
			"run `oc delete dc/docker-registry -n default`.",
	}
}

// registryDirectory is "" unless the images are on a node's own disk.
func (c Cordon) registryDirectory(ctx context.Context, volumes []kube.Volume) (string, error) {
	switch i := slices.IndexFunc(volumes, func(v kube.Volume) bool { return v.Name == "registry-storage" }); {
	case i >= 0 && volumes[i].HostPath != nil:
		return volumes[i].HostPath.Path, nil
	case i >= 0 && volumes[i].PersistentVolumeClaim != nil:
		bound, err := c.API.VolumeOf(ctx, "default", volumes[i].PersistentVolumeClaim.ClaimName)
		return bound.NodePath(), err
	default:
		return "", nil
	}
}
