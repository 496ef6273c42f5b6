package diagnose

import (
	"context"

	"github.com/shiftctl/shiftctl/internal/engine"
	"github.com/shiftctl/shiftctl/internal/kube"
	"github.com/shiftctl/shiftctl/internal/resource"
)

// StorageClass fails for good where no claim of a class could be bound. Volumes
// that were made by hand may have a class that is no object.
func StorageClass(ctx context.Context, api *resource.API, class, setting string) error {
	if err := api.Get(ctx, kube.Ref{Kind: "StorageClass", Name: class}, new(struct{})); !kube.IsNotFound(err) {
		return err
	}
	var volumes kube.List[struct {
		Spec struct{ StorageClassName string }
	}]
	if err := api.Get(ctx, kube.Ref{Kind: "PersistentVolume"}, &volumes); err != nil {
		return err
	}
	for _, volume := range volumes.Items {
		if volume.Spec.StorageClassName == class {
			return nil
		}
	}
	return engine.Final(&engine.Problem{
		Cause: "there is no storage class " + class + ", and no volume of that class", Fix: "Create one, or correct " + setting + ".",
	})
}
