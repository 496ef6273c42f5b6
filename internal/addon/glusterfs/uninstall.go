package glusterfs

import (
	"context"
	"slices"
	"strings"

	"github.com/shiftctl/shiftctl/internal/engine"
	"github.com/shiftctl/shiftctl/internal/kube"
	"github.com/shiftctl/shiftctl/internal/resource/api"
)

// refuseClaimed keeps an uninstall from taking the servers away from under their clients.
// The claims of its own S3 gateways do not count: those pods go too, and the volumes stay.
func refuseClaimed(ctx context.Context, apiClient *api.Client) error {
	own, err := apiClient.Find(ctx, "", api.AddOnLabel+"="+phase, "PersistentVolumeClaim")
	if err != nil {
		return err
	}
	var volumes kube.List[struct {
		Metadata kube.Metadata
		Spec     struct {
			GlusterFS *struct{}
			ClaimRef  struct{ Namespace, Name string }
		}
		Status struct{ Phase string }
	}]
	if err := apiClient.Get(ctx, kube.Ref{Kind: "PersistentVolume"}, &volumes); err != nil {
		return err
	}
	var claims []string
	for _, volume := range volumes.Items {
		isBlock := strings.HasPrefix(volume.Metadata.Annotations["pv.kubernetes.io/provisioned-by"], "gluster.org/glusterblock")
		claim := volume.Spec.ClaimRef
		isOwn := slices.ContainsFunc(own, func(found api.Found) bool { return found.Namespace == claim.Namespace && found.Name == claim.Name })
		if volume.Status.Phase == "Bound" && (isBlock || volume.Spec.GlusterFS != nil) && !isOwn {
			claims = append(claims, claim.Namespace+"/"+claim.Name)
		}
	}
	if len(claims) == 0 {
		return nil
	}
	return &engine.Problem{
		Cause: "PVCs are still bound to GlusterFS volumes, and their pods would lose the data", Details: claims,
		Fix: "Move their data and delete the claims first. A volume whose reclaim policy is Retain keeps its data.",
	}
}
