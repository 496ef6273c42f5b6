package phases

import (
	"context"
	"fmt"
	"slices"

	"github.com/shiftctl/shiftctl/internal/cluster"
	"github.com/shiftctl/shiftctl/internal/diagnose"
	"github.com/shiftctl/shiftctl/internal/engine"
	"github.com/shiftctl/shiftctl/internal/kube"
	"github.com/shiftctl/shiftctl/internal/render"
	"github.com/shiftctl/shiftctl/internal/resource"
)

var (
	monitoringStorage = stage{"monitoring", "the storage for monitoring"}
	monitoringRuns    = stage{"monitoring", "the monitoring operator"}
)

func (r *run) monitoring() engine.Phase {
	return r.optional(monitoringRuns.phase, "Cluster Monitoring Operator", func() []engine.Step {
		var installed cluster.Monitoring
		operator := component{
			stage: monitoringRuns, on: r.planned.Monitoring.Selector, ready: r.monitoringHasBegun(), learnsOffline: true,
			learn: func(ctx context.Context) (err error) {
				installed, err = r.monitoringAsInstalled(ctx)
				return err
			},
			want: func() []engine.Resource { return r.monitoringResources(installed) },
		}
		var steps []engine.Step
		if m := r.planned.Monitoring; m.PrometheusClaim.NodeVolumes() != nil || m.AlertmanagerClaim.NodeVolumes() != nil {
			steps, operator.needs = r.monitoringVolumes().steps()
		}
		provided := r.afterClasses(classesOfMonitoring(r.planned.Monitoring)...)
		if len(claimsWithAClass(r.planned.Monitoring)) == 0 {
			operator.needs = append(operator.needs, provided...)
			return append(steps, r.componentSteps(operator)...)
		}
		// The operator would make claims that nothing binds, long after the install has ended.
		operator.needs = append(operator.needs, r.done(monitoringStorage))
		classes := component{stage: monitoringStorage, needs: provided, want: func() []engine.Resource { return nil }, ready: r.monitoringClassesExist}
		return append(steps, r.componentSteps(classes, operator)...)
	})
}

func (r *run) monitoringResources(installed cluster.Monitoring) []engine.Resource {
	resources := r.objects(render.MonitoringProject())
	if r.cluster.Network.Plugin == "redhat/openshift-ovs-multitenant" {
		resources = append(resources, resource.GlobalNetwork{API: r.api, Namespace: render.MonitoringNamespace})
	}
	resources = append(resources, resource.Secret{
		API: r.api, Namespace: render.MonitoringNamespace, Name: "alertmanager-main", Labels: map[string]string{"k8s-app": "alertmanager"},
		Given: resource.Data{"alertmanager.yaml": render.AlertmanagerConfig(r.cluster.Monitoring)},
	})
	return append(resources, withDocument(render.MonitoringConfigKey, r.objects(render.Monitoring(r.cluster, installed)...))...)
}

// classesOfMonitoring has nil for the default one.
func classesOfMonitoring(m cluster.Monitoring) (classes []*string) {
	for _, claim := range []*cluster.MonitoringClaim{m.PrometheusClaim, m.AlertmanagerClaim} {
		if claim != nil && claim.Class == "" {
			classes = append(classes, nil)
		} else if claim != nil && claim.Class != cluster.NodeStorageClass {
			classes = append(classes, &claim.Class)
		}
	}
	return classes
}

func claimsWithAClass(m cluster.Monitoring) []*cluster.MonitoringClaim {
	return slices.DeleteFunc([]*cluster.MonitoringClaim{m.PrometheusClaim, m.AlertmanagerClaim}, func(claim *cluster.MonitoringClaim) bool {
		return claim == nil || claim.Class == "" || claim.Class == cluster.NodeStorageClass
	})
}

func (r *run) monitoringClassesExist(ctx context.Context) error {
	for _, claim := range claimsWithAClass(r.cluster.Monitoring) {
		if err := diagnose.StorageClass(ctx, r.api, claim.Class, claim.ClassSetting); err != nil {
			return err
		}
	}
	return nil
}

// monitoringHasBegun looks for a kind that exists only once the operator has started the Prometheus operator.
func (r *run) monitoringHasBegun() func(context.Context) error {
	var absent diagnose.Streak
	return func(ctx context.Context) error {
		err := r.api.Get(ctx, kube.Ref{Kind: "CustomResourceDefinition", Name: "servicemonitors.monitoring.coreos.com"}, new(struct{}))
		if !kube.IsNotFound(err) {
			return err
		}

		return absent.Judge(&engine.Problem{
			Cause: "the operator runs, and the kind ServiceMonitor has not been defined",
			Fix:   fmt.Sprintf("See `oc get pods -n %s` and `oc logs -n %[1]s deployment/cluster-monitoring-operator` on a master.", render.MonitoringNamespace),
		}, r.cluster.Monitoring.Patience)
	}
}
