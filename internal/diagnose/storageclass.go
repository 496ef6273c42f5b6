package diagnose

import (
	"context"

	"github.com/shiftctl/shiftctl/internal/engine"
	"github.com/shiftctl/shiftctl/internal/kube"
	"github.com/shiftctl/shiftctl/internal/resource/api"
)

// StorageClass fails for good where no claim of a class could be bound. Volumes
// that were made by hand may have a class that is no object.
func StorageClass(ctx context.Context, apiClient *api.Client, class, setting string) error {
	if err := apiClient.Get(ctx, kube.Ref{Kind: "StorageClass", Name: class}, new(struct{})); !kube.IsNotFound(err) {
		return err
	}
	var volumes kube.List[struct {
		Spec struct{ StorageClassName string }
	}]
	if err := apiClient.Get(ctx, kube.Ref{Kind: "PersistentVolume"}, &volumes); err != nil {
		return err
	}
	for _, volume := range volumes.Items {
		if volume.Spec.StorageClassName == class {
			return nil
		}
	}
	return engine.Permanent(&engine.Problem{
		Cause: "there is no storage class " + class + ", and no PV of that class", Fix: "Create the storage class, or correct " + setting + ".",
	})
}
