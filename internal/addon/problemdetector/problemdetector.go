package problemdetector

import (
	"embed"

	"github.com/shiftctl/shiftctl/internal/addon"
	"github.com/shiftctl/shiftctl/internal/cluster"
	"github.com/shiftctl/shiftctl/internal/component"
	"github.com/shiftctl/shiftctl/internal/engine"
	"github.com/shiftctl/shiftctl/internal/manifest"
	"github.com/shiftctl/shiftctl/internal/render"
	"github.com/shiftctl/shiftctl/internal/session"
	"github.com/shiftctl/shiftctl/internal/step"
)

const (
	name      = "node-problem-detector"
	namespace = "openshift-" + name
)

//go:embed manifests
var files embed.FS

var manifests = manifest.In(files)

// AddOn is the node problem detector.
var AddOn = addon.AddOn{
	Feature: feature, PhaseTitle: "Node Problem Detector Install", Steps: steps,
	Playbooks: map[string]addon.Action{
		namespace + "/config.yml":    addon.InstallsAnyway,
		namespace + "/upgrade.yml":   addon.Installs,
		namespace + "/uninstall.yml": addon.Removes,
	},
	Workloads: []addon.Workload{{Kind: "DaemonSet", Namespace: namespace, Name: name, Switch: prefix + "install", Image: prefix + "image"}},
}

func steps(s *session.Session) []engine.Step {
	return component.Steps(s, component.Component{ID: step.ID{Phase: name, Name: "the node problem detector"}, Want: resources})
}

func resources(l *session.Live) []engine.Resource {
	return component.New(l).
		Objects(render.Project(namespace, "")).
		Grant("privileged", namespace, name).
		Objects(manifests.Objects("detector.yaml", cluster.SettingsOf[settings](l.Cluster))...).Resources
}
