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

func (r *run) monitoringVolumes() nodeVolumes {
	return nodeVolumes{
		run: r, stage: stage{monitoringRuns.phase, "the volumes for monitoring"}, project: render.MonitoringProject(),
		selector: func(c *cluster.Cluster) []cluster.Label { return c.Monitoring.Selector },
		wanted: func(ctx context.Context) ([]cluster.NodeVolume, error) {
			m, err := r.monitoringAsInstalled(ctx)
			return append(m.PrometheusClaim.NodeVolumes(), m.AlertmanagerClaim.NodeVolumes()...), err
		},
		// The other replicas have the same samples and silences.
		homeless: func(cluster.NodeVolume, string) error { return nil },
	}
}

// monitoringAsInstalled leaves the default storage out for a StatefulSet that was made without it, since one cannot change its claims.
func (r *run) monitoringAsInstalled(ctx context.Context) (cluster.Monitoring, error) {
	m := r.cluster.Monitoring
	if r.material == nil {
		return m, nil
	}
	for name, claim := range map[string]**cluster.MonitoringClaim{cluster.PrometheusSet: &m.PrometheusClaim, cluster.AlertmanagerSet: &m.AlertmanagerClaim} {
		type template struct {
			Spec struct{ StorageClassName string }
		}
		var live struct {
			Spec struct{ VolumeClaimTemplates []template }
		}
		if err := r.api.Get(ctx, kube.Ref{Kind: "StatefulSet", Namespace: render.MonitoringNamespace, Name: name}, &live); kube.IsNotFound(err) {
			continue
		} else if err != nil {
			return m, resource.Unobservable(err)
		}
		onNodes := slices.ContainsFunc(live.Spec.VolumeClaimTemplates, func(t template) bool { return t.Spec.StorageClassName == cluster.NodeStorageClass })
		switch isDefault := (*claim).NodeVolumes() != nil; {
		case isDefault && !onNodes:
			*claim = nil
		case !isDefault && onNodes:
			return m, &engine.Problem{
				Cause: name + " keeps its data on its nodes, and the inventory now gives it other storage, which a StatefulSet cannot change to", Class: engine.Conflict,
				Fix: fmt.Sprintf("Put the setting back. Or start it empty: `shiftctl uninstall --phase monitoring`, `oc delete project %s`, `oc delete pv -l '%s in (%s,%s)'`, and `shiftctl install`.",
					render.MonitoringNamespace, render.NodeVolumeLabel, cluster.PrometheusSet, cluster.AlertmanagerSet),
			}
		}
	}
	return m, nil
}
