package phases

import (
	"context"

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
	if err := k.api.Get(ctx, kube.Ref{Kind: "DeploymentConfig", Namespace: render.RegistryNamespace, Name: render.RegistryName}, &live); err != nil && !kube.IsNotFound(err) {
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
