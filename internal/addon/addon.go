package addon

import (
	"context"

	"github.com/shiftctl/shiftctl/internal/cluster"
	"github.com/shiftctl/shiftctl/internal/engine"
	"github.com/shiftctl/shiftctl/internal/resource/api"
	"github.com/shiftctl/shiftctl/internal/session"
)

// AddOn is an optional part of a cluster that one phase installs, and that `uninstall --phase` removes again.
type AddOn struct {
	// Feature has its name, its variables, its images and where its pods run.
	cluster.Feature
	// PhaseTitle is its line in the status block.
	PhaseTitle string
	// Playbooks are openshift-ansible's for it, by their path below playbooks/.
	Playbooks map[string]Action
	// Workloads let `inventory --from-cluster` describe it.
	Workloads []Workload
	// Steps lays the phase out. It is called only if the inventory asks for the add-on.
	Steps func(*session.Session) []engine.Step
	// ProvidesStorage puts the phase before those of the registry and of the other add-ons.
	ProvidesStorage bool
	// BeforeInstall, if set, refuses an install, or asks for consent, before anything has changed.
	BeforeInstall session.InitTask
	// Discover, if set, learns how the add-on runs, for any command that renders it.
	Discover session.InitTask
	// BeforeUninstall, if set, refuses a removal that would lose something.
	BeforeUninstall func(context.Context, *api.Client) error
}

// Phase lays the add-on's phase out.
func (a AddOn) Phase(s *session.Session) engine.Phase {
	return s.Optional(a.Name, a.PhaseTitle, a.Steps)
}

// Action is what one of openshift-ansible's playbooks does to an add-on.
type Action int

const (
	// Installs acts only if the inventory asks for the add-on.
	Installs Action = iota
	// InstallsAnyway would act even where the inventory has the add-on off.
	InstallsAnyway
	// InstallsOrRemoves takes the add-on away where the inventory has it off.
	InstallsOrRemoves
	// InstallsPart does less than the add-on's phase.
	InstallsPart
	Removes
)

// Workload is an object that runs pods, with the variables that describe it. Any of the variables may be empty.
type Workload struct {
	Kind, Namespace, Name string
	// Switch is true if the object exists, and Route has the host of the route of the same name.
	Switch, Image, Selector, Replicas, Route string
	// SidecarImage has the image of the second container.
	SidecarImage string
}
