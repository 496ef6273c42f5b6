package phases

import (
	"context"

	"github.com/shiftctl/shiftctl/internal/cluster"
	"github.com/shiftctl/shiftctl/internal/engine"
	"github.com/shiftctl/shiftctl/internal/facts"
	"github.com/shiftctl/shiftctl/internal/merge"
	"github.com/shiftctl/shiftctl/internal/render"
	"github.com/shiftctl/shiftctl/internal/resource"
)

var cloudPrepared = stage{"hosted", "storage-class"}

// askCloud gives a node the name that its kubelet will take.
func (r *run) askCloud(ctx context.Context, s *site) (err error) {
	if r.planned.Cloud == nil || !s.IsNode {
		return nil
	}
	if s.instance, err = facts.AskCloud(ctx, s.on, r.planned.Cloud.Kind); err != nil || s.instance.NodeName == "" || s.instance.NodeName == s.found.NodeName {
		return err
	}
	if s.found.KubeletRunning && !s.found.KubeletUsesCloud {
		return &engine.Problem{
			Cause: "with a cloud provider the node " + s.found.NodeName + " would become " + s.instance.NodeName + ", and lose its pods and its certificates",
			Fix:   "Leave the provider out, or give the machine the node's name in the cloud.",
		}
	}
	s.instance.Names, s.found.NodeName = append(s.instance.Names, s.found.NodeName), s.instance.NodeName
	return nil
}

// cloudFiles are read by the kubelet and by a master's servers when they start.
func (r *run) cloudFiles(s *site) []resource.Item {
	cloud := r.cluster.Cloud
	if cloud == nil {
		return nil
	}
	restarts := []string{r.cluster.Product.NodeUnit()}
	if s.IsMaster {
		restarts = append(restarts, render.API, render.Controllers)
	}
	items := []resource.Item{
		resource.Directory{Path: render.CloudProviderDir, Mode: 0o755},
		resource.File{Path: cloud.ConfigPath(), Mode: 0o600, Content: render.CloudConfig(cloud), Format: merge.Text, Secret: true, Restarts: restarts},
	}
	if cloud.CA != nil {
		items = append(items, resource.File{Path: cluster.OpenStackCAPath, Mode: 0o644, Content: cloud.CA, Format: merge.Text, Restarts: restarts})
	}
	return items
}

func (r *run) cloudObjects() []engine.Resource {
	cloud := r.cluster.Cloud
	// The API lets nothing of a class be changed.
	return append(r.objects(render.CloudAccess(cloud)...), resource.Object{API: r.api, Want: render.CloudClass(cloud), Seed: true})
}

// cloudGate is for the step that writes cloudFiles, and is nil where that restarts no API.
func (r *run) cloudGate(s *site) *engine.Condition {
	if !s.IsMaster || r.planned.Cloud == nil {
		return nil
	}
	return gate("another master to be ready", s, r.keepsAnAPI)
}
