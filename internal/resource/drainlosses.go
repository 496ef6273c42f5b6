package resource

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/shiftctl/shiftctl/internal/engine"
	"github.com/shiftctl/shiftctl/internal/kube"
)

// DrainLosses are what the operator has allowed a drain to destroy, as with `oc adm drain`.
type DrainLosses struct{ Force, DeleteLocalData bool }

// refuseLosses names every pod that the drain would destroy, or destroy the data of, without leave.
func (c Cordon) refuseLosses(ctx context.Context, pods []kube.Pod) error {
	var unmanaged, withData []string
	var problems []error
	for _, pod := range pods {
		if pod.Metadata.DeletionTimestamp != "" {
			continue
		}
		name := pod.Metadata.Namespace + "/" + pod.Metadata.Name
		if pod.Controller() == "" && !c.Allowed.Force {
			unmanaged = append(unmanaged, name)
		}
		directories, err := c.directoriesLeftBehind(ctx, pod)
		if err != nil {
			return err
		}
		if pod.IsRegistry() && len(directories) > 0 {
			problems = append(problems, &engine.Problem{
				Cause: fmt.Sprintf("the registry's only copy of its images is in %s on %s", directories[0], c.Node),
				Fix:   "Move the registry first (docs/hosted.md, \"Move the registry\"). To give its images up, run `oc delete dc/docker-registry -n default`.",
			})
		} else if data := append(pod.LocalData(), directories...); len(data) > 0 && !c.Allowed.DeleteLocalData {
			withData = append(withData, name+": "+strings.Join(data, ", "))
		}
	}
	if len(unmanaged) > 0 {
		problems = append(problems, &engine.Problem{
			Cause: "draining " + c.Node + " would delete pods that no controller starts again", Details: unmanaged, Fix: "Move or delete them first, or allow it with --force.",
		})
	}
	if len(withData) > 0 {
		problems = append(problems, &engine.Problem{
			Cause: "draining " + c.Node + " would lose the local data of these pods", Details: withData, Fix: "Give them persistent volumes first, or allow it with --delete-local-data.",
		})
	}
	return errors.Join(problems...)
}

// directoriesLeftBehind are the pod's persistent volumes on the disk of a node that will not come back.
func (c Cordon) directoriesLeftBehind(ctx context.Context, pod kube.Pod) (paths []string, _ error) {
	for _, volume := range pod.Spec.Volumes {
		switch {
		case !c.ForGood:
		case volume.PersistentVolumeClaim != nil:
			bound, err := c.API.VolumeOf(ctx, pod.Metadata.Namespace, volume.PersistentVolumeClaim.ClaimName)
			if err != nil {
				return nil, Unobservable(err)
			}
			if path := bound.NodePath(); path != "" {
				paths = append(paths, path)
			}
		case volume.HostPath != nil && pod.IsRegistry() && volume.Name == "registry-storage":
			paths = append(paths, volume.HostPath.Path)
		}
	}
	return paths, nil
}
