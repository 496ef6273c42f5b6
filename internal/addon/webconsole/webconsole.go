package webconsole

import (
	"embed"

	"github.com/shiftctl/shiftctl/internal/addon"
	"github.com/shiftctl/shiftctl/internal/component"
	"github.com/shiftctl/shiftctl/internal/engine"
	"github.com/shiftctl/shiftctl/internal/manifest"
	"github.com/shiftctl/shiftctl/internal/session"
	"github.com/shiftctl/shiftctl/internal/step"
)

const phase = "web-console"

//go:embed manifests
var files embed.FS

var manifests = manifest.In(files)

// AddOn is the web console.
var AddOn = addon.AddOn{
	Feature: feature, PhaseTitle: "Web Console Install", Steps: steps,
	Playbooks: map[string]addon.Action{"openshift-web-console/config.yml": addon.InstallsOrRemoves},
	Workloads: []addon.Workload{
		{
			Kind: "Deployment", Namespace: "openshift-web-console", Name: "webconsole", Switch: prefix + "install",
			Image: prefix + "image", Selector: prefix + "nodeselector", Replicas: prefix + "replica_count",
		},
	},
}

func steps(s *session.Session) []engine.Step {
	return component.Steps(s, component.Component{
		ID: step.ID{Phase: phase, Name: "the web console"}, Selectors: component.On(settingsOf(s.Spec).Selector), Want: resources,
	})
}

func resources(l *session.Live) []engine.Resource {
	c := l.Cluster
	values := struct {
		settings
		links
		MasterURL string
	}{settingsOf(c), linksOf(c), c.PublicURL(c.Hosts[0])}
	return component.New(l).WithDocument("webconsole-config.yaml", manifests.Objects("server.yaml", values)...).Resources
}
