package olm

import (
	"embed"

	"github.com/shiftctl/shiftctl/internal/addon"
	"github.com/shiftctl/shiftctl/internal/cluster"
	"github.com/shiftctl/shiftctl/internal/component"
	"github.com/shiftctl/shiftctl/internal/engine"
	"github.com/shiftctl/shiftctl/internal/manifest"
	"github.com/shiftctl/shiftctl/internal/session"
	"github.com/shiftctl/shiftctl/internal/step"
)

const phase = "olm"

//go:embed manifests
var files embed.FS

var manifests = manifest.In(files)

// AddOn is the operator lifecycle manager.
var AddOn = addon.AddOn{
	Feature: feature, PhaseTitle: "OLM Install", Steps: steps,
	Playbooks: map[string]addon.Action{"olm/config.yml": addon.InstallsAnyway},
	Workloads: []addon.Workload{
		{
			Kind: "Deployment", Namespace: "operator-lifecycle-manager", Name: "olm-operator", Switch: "openshift_enable_olm",
			Image: "olm_operator_image",
		},
		{Kind: "Deployment", Namespace: "operator-lifecycle-manager", Name: "catalog-operator", Image: "olm_catalog_operator_image"},
	},
}

func steps(s *session.Session) []engine.Step {
	return component.Steps(s, component.Component{
		ID:   step.ID{Phase: phase, Name: "the operator lifecycle manager"},
		Want: resources,
	})
}

func resources(l *session.Live) []engine.Resource {
	return component.New(l).
		Objects(manifests.Objects("crds.yaml", nil)...).
		Objects(manifests.Objects("operators.yaml", cluster.SettingsOf[settings](l.Cluster))...).Resources
}
