package console

import (
	"context"
	"embed"

	"github.com/shiftctl/shiftctl/internal/addon"
	"github.com/shiftctl/shiftctl/internal/component"
	"github.com/shiftctl/shiftctl/internal/engine"
	"github.com/shiftctl/shiftctl/internal/kube"
	"github.com/shiftctl/shiftctl/internal/manifest"
	"github.com/shiftctl/shiftctl/internal/render"
	"github.com/shiftctl/shiftctl/internal/resource/api"
	"github.com/shiftctl/shiftctl/internal/session"
	"github.com/shiftctl/shiftctl/internal/step"
)

const phase = "console"

// Namespace is its project.
const Namespace = "openshift-console"

//go:embed manifests
var files embed.FS

var manifests = manifest.In(files)

// AddOn is the admin console.
var AddOn = addon.AddOn{
	Feature: feature, PhaseTitle: "Console Install", Steps: steps,
	Playbooks: map[string]addon.Action{"openshift-console/config.yml": addon.InstallsOrRemoves},
	Workloads: []addon.Workload{
		{
			Kind: "Deployment", Namespace: Namespace, Name: "console", Switch: prefix + "install",
			Image: prefix + "image_name", Selector: prefix + "nodeselector", Replicas: prefix + "replica_count", Route: prefix + "hostname",
		},
	},
}

func steps(s *session.Session) []engine.Step {
	return component.Steps(s, component.Component{
		ID: step.ID{Phase: phase, Name: "the admin console"}, Selectors: component.On(SettingsOf(s.Spec).Selector), Want: resources,
	})
}

func resources(l *session.Live) []engine.Resource {
	const namespace, secretKey = Namespace, "clientSecret"
	own := SettingsOf(l.Cluster)
	values := struct {
		Settings
		MasterURL string
	}{own, l.Cluster.PublicURL(l.Cluster.Hosts[0])}
	secret := api.Secret{
		API: l.API, Namespace: namespace, Name: "console-oauth-config", Labels: map[string]string{"app": namespace},
		Made: component.Passwords(l, secretKey),
	}
	certificate := api.SecretFields{
		API: l.API, Of: kube.Ref{Kind: "Route", Namespace: namespace, Name: "console"},
		Under: []string{"spec", "tls"}, Keys: []string{"certificate", "key", "caCertificate"},
		Values: func(context.Context, api.Data) (api.Data, error) {
			return api.Data{"certificate": own.Cert, "key": own.Key, "caCertificate": own.CA}, nil
		},
	}
	return component.New(l).
		Objects(render.Project(namespace, "")).
		Add(secret).
		WithDocument("console-config.yaml", manifests.Objects("server.yaml", values)...).
		OAuthSecretFrom("openshift-console", secret, secretKey).
		Add(certificate).Resources
}
