package monitoring

import (
	"context"
	"embed"
	"fmt"

	"github.com/shiftctl/shiftctl/internal/addon"
	"github.com/shiftctl/shiftctl/internal/component"
	"github.com/shiftctl/shiftctl/internal/diagnose"
	"github.com/shiftctl/shiftctl/internal/engine"
	"github.com/shiftctl/shiftctl/internal/kube"
	"github.com/shiftctl/shiftctl/internal/manifest"
	"github.com/shiftctl/shiftctl/internal/render"
	"github.com/shiftctl/shiftctl/internal/resource/api"
	"github.com/shiftctl/shiftctl/internal/session"
	"github.com/shiftctl/shiftctl/internal/step"
)

const phase = "monitoring"

// Namespace is the project that the operator expects.
const Namespace = "openshift-monitoring"

//go:embed manifests
var files embed.FS

var manifests = manifest.In(files)

// AddOn is cluster monitoring.
var AddOn = addon.AddOn{
	Feature: feature, PhaseTitle: "Cluster Monitoring Operator", Steps: steps,
	Playbooks: map[string]addon.Action{"openshift-monitoring/config.yml": addon.InstallsOrRemoves},
	Workloads: []addon.Workload{
		{
			Kind: "Deployment", Namespace: Namespace, Name: "cluster-monitoring-operator", Switch: prefix + "install",
			Image: prefix + "image", Selector: prefix + "node_selector",
		},
	},
}

func steps(s *session.Session) []engine.Step {
	m := SettingsOf(s.Spec)
	storage, stored := storageSteps(s, m)
	return append(storage, component.Steps(s, component.Component{
		ID:        step.ID{Phase: phase, Name: "the monitoring operator"},
		Selectors: component.On(m.Selector), Needs: stored, Load: resources, Ready: hasBegun,
	})...)
}

func resources(ctx context.Context, l *session.Live) ([]engine.Resource, error) {
	m, err := asInstalled(ctx, l)
	if err != nil {
		return nil, err
	}
	values := struct {
		Settings
		// EnterpriseTag replaces the tags that are built into the operator, which are OKD's.
		EnterpriseTag string
	}{Settings: m}
	if l.Cluster.Product.Enterprise {
		values.EnterpriseTag = l.Cluster.Images.Tag
	}
	alertmanager := api.Secret{
		API: l.API, Namespace: Namespace, Name: "alertmanager-main", Labels: map[string]string{"k8s-app": "alertmanager"},
		Given: api.Data{"alertmanager.yaml": alertmanagerConfig(m)},
	}
	return component.New(l).
		Objects(project()).
		GlobalNetwork(Namespace).
		Add(alertmanager).
		WithDocument("config.yaml", manifests.Objects("operator.yaml", values)...).Resources, nil
}

func project() render.Object { return manifests.Document("namespace.yaml", nil) }

func alertmanagerConfig(m Settings) []byte {
	if m.AlertmanagerConfig != "" {
		return []byte(m.AlertmanagerConfig)
	}
	return render.YAML(manifests.Document("alertmanager.yaml", nil))
}

// hasBegun looks for a kind that exists only once the operator has started the Prometheus operator.
func hasBegun(l *session.Live) component.Check {
	var absent diagnose.Streak
	return func(ctx context.Context, _ []engine.Resource) error {
		err := l.API.Get(ctx, kube.Ref{Kind: "CustomResourceDefinition", Name: "servicemonitors.monitoring.coreos.com"}, new(struct{}))
		if !kube.IsNotFound(err) {
			return err
		}
		const fix = "See `oc get pods -n %s` and `oc logs -n %[1]s deployment/cluster-monitoring-operator` on a master."
		return absent.Evaluate(&engine.Problem{
			Cause: "the monitoring operator is running, but has not created the ServiceMonitor CRD", Fix: fmt.Sprintf(fix, Namespace),
		}, SettingsOf(l.Cluster).Timeout)
	}
}
