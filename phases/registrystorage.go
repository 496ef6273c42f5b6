package phases

import (
	"context"
	"fmt"
	"slices"

	"github.com/shiftctl/shiftctl/internal/cluster"
	"github.com/shiftctl/shiftctl/internal/engine"
	"github.com/shiftctl/shiftctl/internal/kube"
	"github.com/shiftctl/shiftctl/internal/render"
	"github.com/shiftctl/shiftctl/internal/resource"
)

// keptImages refuses to point a registry away from the storage that has its images.
type keptImages struct {
	api    *resource.API
	wanted string
}

func (keptImages) ID() string { return "the registry's images" }

func (k keptImages) Observe(ctx context.Context) (*engine.Change, error) {
	var live struct{ Metadata kube.Metadata }
	if err := k.api.Get(ctx, registryRef, &live); err != nil && !kube.IsNotFound(err) {
		return nil, resource.Unobservable(err)
	}
	if had := live.Metadata.Annotations[render.RegistryStorageAnnotation]; had != "" && had != k.wanted && had != cluster.NoLastingStorage && !k.api.Overwrite {
		return nil, &engine.Problem{
			Cause: "the registry's images are in " + had + ", and the inventory now gives it " + k.wanted, Class: engine.Conflict,
			Fix: "Put the settings back, or copy the images over and run `install --phase hosted --overwrite`. A volume and a claim that exist are never changed.",
		}
	}
	return nil, nil
}

var registryRef = kube.Ref{Kind: "DeploymentConfig", Namespace: render.RegistryNamespace, Name: render.RegistryName}

// registryAsInstalled leaves the default storage out for a registry that was made without it, and so has its images elsewhere.
func (r *run) registryAsInstalled(ctx context.Context) (*cluster.Registry, error) {
	registry := *r.cluster.Hosted.Registry
	if r.material == nil || registry.Storage.Kind != cluster.NodeStorage {
		return &registry, nil
	}
	var live struct{ Metadata kube.Metadata }
	if err := r.api.Get(ctx, registryRef, &live); kube.IsNotFound(err) {
		return &registry, nil
	} else if err != nil {
		return &registry, resource.Unobservable(err)
	}
	if had := live.Metadata.Annotations[render.RegistryStorageAnnotation]; had == "" || had == cluster.NoLastingStorage {
		registry.Storage.Kind = cluster.EmptyStorage
	}
	return &registry, nil
}

func (r *run) registryVolume() nodeVolumes {
	return nodeVolumes{
		run: r, stage: stage{registryReady.phase, "the registry's volume"}, project: render.Project(render.RegistryNamespace, ""),
		selector: func(c *cluster.Cluster) []cluster.Label { return c.Hosted.Registry.Selector },
		wanted: func(ctx context.Context) ([]cluster.NodeVolume, error) {
			registry, err := r.registryAsInstalled(ctx)
			return registry.NodeVolumes(), err
		},
		homeless: func(volume cluster.NodeVolume, node string) error {
			return &engine.Problem{
				Cause: fmt.Sprintf("the registry's images are in %s on %s, which is no longer in the cluster", volume.Path, node), Class: engine.Conflict,
				Fix: fmt.Sprintf("Add that node again. Or start with an empty registry: `oc delete -n %s pvc/%s pv/%s`, and run the command again.", render.RegistryNamespace, volume.Claim, volume.Name),
			}
		},
	}
}

// registryDeployment is what the registry's step learns of the cluster.
type registryDeployment struct {
	*cluster.Registry
	// frozen, if set, is why its pods must not be replaced.
	frozen error
}

func (r *run) learnRegistry(ctx context.Context) (d registryDeployment, err error) {
	if d.Registry, err = r.registryAsInstalled(ctx); err != nil {
		return d, err
	}
	placed, err := r.registryVolume().place(ctx)
	if err != nil {
		return d, err
	}
	for _, volume := range placed {
		// A scheduler policy of the operator's may ignore the volume's own affinity.
		if pin := (cluster.Label{Key: cluster.HostnameLabel, Value: volume.home.Hostname}); !slices.Contains(d.Selector, pin) {
			d.Selector = append(slices.Clone(d.Selector), pin)
		}
	}
	pods, err := r.podsWithImages(ctx)
	if len(pods) > 0 && !r.mayReplace(ctx, d.Registry, pods) {
		d.frozen = &engine.Problem{
			Cause: "the registry keeps its images in its pod, and this change would replace that pod", Class: engine.Conflict,
			Details: slices.Concat([]string{"To move the images to the disk of the pod's node, stop all builds and set:"}, cluster.HostPathRegistrySettings(pods[0].Spec.NodeName),
				[]string{"To accept losing them, set:", cluster.EmptyDirRegistrySetting}),
			Fix: "Name the registry's storage in the inventory, and run `shiftctl install`. For other storage, copy the images there and add --overwrite.",
		}
	}
	return d, err
}

// podsWithImages are the registry's pods that keep them in an emptyDir.
func (r *run) podsWithImages(ctx context.Context) ([]kube.Pod, error) {
	if r.material == nil {
		return nil, nil
	}
	pods, err := r.api.Pods(ctx, kube.PodSelector{Namespace: render.RegistryNamespace, Labels: render.RegistryName})
	return slices.DeleteFunc(pods, func(pod kube.Pod) bool { return pod.Spec.NodeName == "" || pod.Ended() || len(pod.LocalData()) == 0 }), resource.Unobservable(err)
}

// mayReplace is true if the inventory accepts the loss, or the images have been copied: by the run to a host path, or elsewhere by the operator.
func (r *run) mayReplace(ctx context.Context, registry *cluster.Registry, pods []kube.Pod) bool {
	switch storage := registry.Storage; {
	case storage.Kind == cluster.EmptyStorage:
		return storage.Named
	case r.api.Overwrite:
		return true
	default:
		return storage.Kind == cluster.HostPathStorage && !slices.ContainsFunc(pods, func(pod kube.Pod) bool {
			var node kube.Node
			ours := r.visited(func(s *site) bool {
				return s.IsNode && s.Facts.NodeName == pod.Spec.NodeName && r.selection.changes(s.Name)
			})
			return len(ours) == 0 || r.api.Get(ctx, nodeRef(ours[0]), &node) != nil || !hasLabels(node, registry.Selector)
		})
	}
}

// registryFolders are on the node where a registry with a host path may run. One that has had an emptyDir there brings its images along.
func (r *run) registryFolders(registry *cluster.Registry) (steps []engine.Step) {
	if registry.Storage.Kind != cluster.HostPathStorage {
		return nil
	}
	for _, s := range r.sitesWhere(func(s *site) bool { return s.IsNode && r.planned.Matches(s.Host, registry.Selector) }) {
		step := hostStep{stage: registryFolder, needs: after(nodeReady.on(s), r.done(projectsMade))}.build(s)
		step.Want = func(ctx context.Context) ([]engine.Resource, error) {
			// The inventory does not know the labels that a kubelet sets, such as its host's name.
			var node kube.Node
			if r.material != nil && r.api.Get(ctx, nodeRef(s), &node) == nil && !hasLabels(node, registry.Selector) {
				return nil, nil
			}
			path := r.cluster.Hosted.Registry.Storage.HostPath
			resources := []engine.Resource{resource.ProjectFolder{API: r.api, On: s.on, Namespace: render.RegistryNamespace, Path: path}}
			pods, err := r.podsWithImages(ctx)
			for _, pod := range pods {
				if pod.Spec.NodeName == s.Facts.NodeName {
					resources = append(resources, s.on.Place(resource.CopiedEmptyDir(pod, pod.LocalData()[0], path))...)
				}
			}
			return resources, err
		}
		steps = append(steps, step)
	}
	return steps
}
