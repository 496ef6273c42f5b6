package hosted

import (
	"context"
	"fmt"
	"slices"

	"github.com/shiftctl/shiftctl/internal/addon/glusterfs"
	"github.com/shiftctl/shiftctl/internal/cluster"
	"github.com/shiftctl/shiftctl/internal/component"
	"github.com/shiftctl/shiftctl/internal/engine"
	"github.com/shiftctl/shiftctl/internal/kube"
	"github.com/shiftctl/shiftctl/internal/layout"
	"github.com/shiftctl/shiftctl/internal/render"
	"github.com/shiftctl/shiftctl/internal/resource/api"
	"github.com/shiftctl/shiftctl/internal/session"
	"github.com/shiftctl/shiftctl/internal/step"
)

var (
	registryRef       = kube.Ref{Kind: "DeploymentConfig", Namespace: layout.RegistryNamespace, Name: layout.RegistryName}
	registryDirectory = step.ID{Phase: step.Registry.Phase, Name: "registry-folder"}
)

// storageSteps returns the steps that prepare the registry's storage, and all that its pods must wait for.
func storageSteps(s *session.Session, registry *cluster.Registry) (steps []engine.Step, needs []engine.Need) {
	switch storage := registry.Storage; {
	case s.Spec.RegistryGluster() != nil:
		needs = glusterfs.AfterRegistryVolume(s)
	case storage.UsesClaim() && !storage.MakesVolume():
		needs = glusterfs.AfterClasses(s, storage.Class)
	default:
		needs = component.AfterExports(storage)
	}
	switch registry.Storage.Kind {
	case cluster.NodeStorage:
		volume, made := registryVolume().Steps(s, s.Done(step.Projects))
		return volume, append(needs, made...)
	case cluster.HostPathStorage:
		for _, host := range s.Spec.Nodes() {
			if s.Spec.Matches(host, registry.Selector) {
				steps = append(steps, s.HostStep(registryDirectory, host, step.After(step.NodeReady.On(host.Name), s.Done(step.Projects)),
					makeHostPath))
			}
		}
		if len(steps) > 0 {
			needs = append(needs, registryDirectory.Everywhere())
		}
	default:
	}
	return steps, needs
}

// makeHostPath makes the registry's directory on a node. A registry that has had an emptyDir there brings its images along.
func makeHostPath(h *session.Host) engine.Work {
	l := h.Live
	registry := l.Cluster.Hosted.Registry
	return step.Do(step.Load(func(ctx context.Context) ([]engine.Resource, error) {
		// The inventory does not know the labels that a kubelet sets, such as its host's name.
		var node kube.Node
		if !l.Offline && l.API.Get(ctx, h.NodeRef(), &node) == nil && !component.HasLabels(node, registry.Selector) {
			return nil, nil
		}
		path := registry.Storage.HostPath
		resources := []engine.Resource{api.ProjectDirectory{API: l.API, On: h.Exec, Namespace: layout.RegistryNamespace, Path: path}}
		pods, err := podsWithImages(ctx, l)
		for _, pod := range pods {
			if pod.Spec.NodeName == h.Facts.NodeName {
				resources = append(resources, h.Exec.Place(api.CopiedEmptyDir(pod, pod.LocalData()[0], path))...)
			}
		}
		return resources, err
	}))
}

func registryVolume() component.NodeVolumes {
	return component.NodeVolumes{
		ID:       step.ID{Phase: step.Registry.Phase, Name: "the registry's volume"},
		Project:  render.Project(layout.RegistryNamespace, ""),
		Selector: func(c *cluster.Settings) []cluster.Label { return c.Hosted.Registry.Selector },
		Wanted: func(ctx context.Context, l *session.Live) ([]cluster.NodeVolume, error) {
			registry, err := installedRegistry(ctx, l)
			return registry.NodeVolumes(), err
		},
		Orphaned: func(volume cluster.NodeVolume, node string) error {
			const fix = "Add that node again. Or start with an empty registry: `oc delete -n %s pvc/%s pv/%s`, and run the command again."
			return &engine.Problem{
				Cause: fmt.Sprintf("the registry's images are in %s on %s, which is no longer in the cluster", volume.Path, node),
				Fix:   fmt.Sprintf(fix, layout.RegistryNamespace, volume.Claim, volume.Name),
				Class: engine.Conflict,
			}
		},
	}
}

// installedRegistry leaves the default storage out for a registry that was made without it, and so has its images elsewhere.
func installedRegistry(ctx context.Context, l *session.Live) (*cluster.Registry, error) {
	registry := *l.Cluster.Hosted.Registry
	if l.Offline || registry.Storage.Kind != cluster.NodeStorage {
		return &registry, nil
	}
	var live struct{ Metadata kube.Metadata }
	if err := l.API.Get(ctx, registryRef, &live); kube.IsNotFound(err) {
		return &registry, nil
	} else if err != nil {
		return &registry, api.Unobservable(err)
	}
	if had := live.Metadata.Annotations[render.RegistryStorageAnnotation]; had == "" || had == cluster.NoLastingStorage {
		registry.Storage.Kind = cluster.EmptyStorage
	}
	return &registry, nil
}

// placedRegistry pins the registry to its volume's node, since a scheduler policy of the operator's may ignore the volume's affinity.
func placedRegistry(ctx context.Context, l *session.Live) (*cluster.Registry, error) {
	registry, err := installedRegistry(ctx, l)
	if err != nil {
		return nil, err
	}
	placed, err := registryVolume().Place(ctx, l)
	for _, volume := range placed {
		if pin := (cluster.Label{Key: cluster.HostnameLabel, Value: volume.Home.Hostname}); !slices.Contains(registry.Selector, pin) {
			registry.Selector = append(slices.Clone(registry.Selector), pin)
		}
	}
	return registry, err
}

// podsWithImages lists the registry's pods that keep their images in an emptyDir.
func podsWithImages(ctx context.Context, l *session.Live) ([]kube.Pod, error) {
	if l.Offline {
		return nil, nil
	}
	pods, err := l.API.Pods(ctx, kube.PodSelector{Namespace: layout.RegistryNamespace, Labels: layout.RegistryName})
	pods = slices.DeleteFunc(pods, func(pod kube.Pod) bool { return pod.Spec.NodeName == "" || pod.Ended() || len(pod.LocalData()) == 0 })
	return pods, api.Unobservable(err)
}

// mayReplace reports whether the inventory accepts the loss of those images, or they have been
// copied: by the run to a host path, or elsewhere by the operator.
func mayReplace(ctx context.Context, l *session.Live, registry *cluster.Registry, pods []kube.Pod) bool {
	isCopied := func(pod kube.Pod) bool {
		return l.Locked().Nodes().Any(func(h *session.Host) bool {
			var node kube.Node
			return h.Facts.NodeName == pod.Spec.NodeName && h.Selected() &&
				l.API.Get(ctx, h.NodeRef(), &node) == nil && component.HasLabels(node, registry.Selector)
		})
	}
	switch storage := registry.Storage; {
	case storage.Kind == cluster.EmptyStorage:
		return storage.Named
	case l.Options.Overwrite:
		return true
	default:
		return storage.Kind == cluster.HostPathStorage && !slices.ContainsFunc(pods, func(pod kube.Pod) bool { return !isCopied(pod) })
	}
}

func imagesInPod(pod kube.Pod) error {
	return &engine.Problem{
		Cause: "the registry stores its images inside its pod, and this change would replace the pod and lose them", Class: engine.Conflict,
		Details: slices.Concat(
			[]string{"To move the images to the disk of the pod's node, stop all builds and set:"},
			cluster.HostPathRegistrySettings(pod.Spec.NodeName),
			[]string{"To accept losing them, set:", cluster.EmptyDirRegistrySetting},
		),
		Fix: "Set the registry's storage in the inventory, and run `shiftctl install`. For other storage, " +
			"copy the images there and add --overwrite.",
	}
}

// keptImages refuses to point a registry away from the storage that has its images.
type keptImages struct {
	api    *api.Client
	wanted string
}

func (keptImages) ID() string { return "the registry's images" }

func (k keptImages) Observe(ctx context.Context) (*engine.Change, error) {
	var live struct{ Metadata kube.Metadata }
	if err := k.api.Get(ctx, registryRef, &live); err != nil && !kube.IsNotFound(err) {
		return nil, api.Unobservable(err)
	}
	had := live.Metadata.Annotations[render.RegistryStorageAnnotation]
	if had == "" || had == k.wanted || had == cluster.NoLastingStorage || k.api.Overwrite {
		return nil, nil
	}
	return nil, &engine.Problem{
		Cause: "the registry's images are in " + had + ", but the inventory now sets " + k.wanted, Class: engine.Conflict,
		Fix: "Restore the previous settings, or copy the images over and run `shiftctl install --phase hosted --overwrite`. " +
			"An existing PV or PVC is never changed.",
	}
}
