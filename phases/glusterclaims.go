package phases

import (
	"context"
	"strings"

	"github.com/shiftctl/shiftctl/internal/engine"
	"github.com/shiftctl/shiftctl/internal/kube"
	"github.com/shiftctl/shiftctl/internal/resource"
)

// refuseClaimedGluster keeps an uninstall from taking the servers away from under their clients.
func refuseClaimedGluster(ctx context.Context, api *resource.API) error {
	var volumes kube.List[struct {
		Metadata kube.Metadata
		Spec     struct {
			GlusterFS *struct{}
			ClaimRef  struct{ Namespace, Name string }
		}
		Status struct{ Phase string }
	}]
	if err := api.Get(ctx, kube.Ref{Kind: "PersistentVolume"}, &volumes); err != nil {
		return err
	}
	var claims []string
	for _, volume := range volumes.Items {
		isBlock := strings.HasPrefix(volume.Metadata.Annotations["pv.kubernetes.io/provisioned-by"], "gluster.org/glusterblock")
		if claim := volume.Spec.ClaimRef; volume.Status.Phase == "Bound" && (isBlock || volume.Spec.GlusterFS != nil) {
			claims = append(claims, claim.Namespace+"/"+claim.Name)
		}
	}
	if len(claims) == 0 {
		return nil
	}
	return &engine.Problem{
		Cause: "claims are bound to GlusterFS volumes, whose pods would lose them", Details: claims,
		Fix: "Move their data and delete the claims first. A volume whose reclaim policy is Retain keeps its data.",
	}
}
