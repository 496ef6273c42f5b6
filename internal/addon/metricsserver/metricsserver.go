package metricsserver

import (
	"context"
	"embed"

	"github.com/shiftctl/shiftctl/internal/addon"
	"github.com/shiftctl/shiftctl/internal/cluster"
	"github.com/shiftctl/shiftctl/internal/component"
	"github.com/shiftctl/shiftctl/internal/engine"
	"github.com/shiftctl/shiftctl/internal/manifest"
	"github.com/shiftctl/shiftctl/internal/pki"
	"github.com/shiftctl/shiftctl/internal/render"
	"github.com/shiftctl/shiftctl/internal/resource/api"
	"github.com/shiftctl/shiftctl/internal/session"
	"github.com/shiftctl/shiftctl/internal/step"
)

const phase = "metrics-server"

// The names of its project, its certificate's secret and its APIService.
const (
	Namespace = "openshift-metrics-server"
	Secret    = "metrics-server-certs"
	API       = "v1beta1.metrics.k8s.io"
)

// ServerNames are those of its certificate. The API asks for the first.
func ServerNames() []string {
	const service = "metrics-server." + Namespace + ".svc"
	return []string{service, service + "." + cluster.DNSDomain, "metrics-server"}
}

//go:embed manifests
var files embed.FS

var manifests = manifest.In(files)

// AddOn is metrics-server.
var AddOn = addon.AddOn{
	Feature: feature, PhaseTitle: "metrics-server Install", Steps: steps,
	Playbooks: map[string]addon.Action{"metrics-server/config.yml": addon.InstallsAnyway},
	Workloads: []addon.Workload{
		{
			Kind: "Deployment", Namespace: Namespace, Name: "metrics-server", Switch: prefix + "install",
			Image: prefix + "image", Selector: prefix + "node_selector",
		},
	},
}

// steps registers the API only once its server runs: while an API is registered and unserved, no project can be deleted.
func steps(s *session.Session) []engine.Step {
	server := step.ID{Phase: phase, Name: "metrics-server"}
	return component.Steps(s,
		component.Component{ID: server, Selectors: component.On(settingsOf(s.Spec).Selector), Want: serverResources},
		component.Component{
			ID: step.ID{Phase: phase, Name: "the API metrics.k8s.io"}, Needs: step.After(s.Done(server)), Want: registration,
			Ready: component.APIService(API, "metrics-server", "-n "+Namespace+" deployment/metrics-server"),
		},
	)
}

func serverResources(l *session.Live) []engine.Resource {
	certificates := api.Secret{
		API: l.API, Namespace: Namespace, Name: Secret,
		Labels: map[string]string{"metrics-server-infra": "metrics-server"},
		Made: func(ctx context.Context, live api.Data) (api.Data, error) {
			data, err := component.ServingPair(l, ServerNames())(ctx, live)
			data["ca.crt"] = l.Keys.Shared[pki.ClusterCA.Cert()]
			return data, err
		},
	}
	return component.New(l).
		Objects(render.Project(Namespace, "")).
		Add(certificates).
		Objects(manifests.Objects("server.yaml", settingsOf(l.Cluster))...).Resources
}

func registration(l *session.Live) []engine.Resource {
	return component.Objects(l, manifests.Document("apiservice.yaml", l.Keys.Certificate(pki.ClusterCA, "CLUSTER_CA")))
}
