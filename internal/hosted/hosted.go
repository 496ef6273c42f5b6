// Package hosted lays out the routers, the integrated registry and its console.
package hosted

import (
	"github.com/shiftctl/shiftctl/internal/component"
	"github.com/shiftctl/shiftctl/internal/engine"
	"github.com/shiftctl/shiftctl/internal/render"
	"github.com/shiftctl/shiftctl/internal/resource"
	"github.com/shiftctl/shiftctl/internal/session"
	"github.com/shiftctl/shiftctl/internal/step"
)

// Phase creates the projects, and then the routers and the registry.
func Phase(s *session.Session) engine.Phase {
	return s.Optional(step.Projects.Phase, "Hosted Install", steps)
}

func steps(s *session.Session) []engine.Step {
	steps := component.Steps(s, component.Component{ID: step.Projects, NoWait: true, Want: projects})
	prepared := step.After(s.Done(step.Projects))
	for i, router := range s.Spec.Hosted.Routers {
		steps = append(steps, component.Steps(s, component.Component{
			ID: step.Router(router.Namespace, router.Name), Selectors: component.On(router.Selector), Needs: prepared,
			Want: func(l *session.Live) []engine.Resource { return routerResources(l, l.Cluster.Hosted.Routers[i]) },
		})...)
	}
	// A claim gets the default storage class only as it is made.
	if s.Spec.Cloud != nil {
		class := step.ID{Phase: step.Projects.Phase, Name: "storage-class"}
		steps = append(steps, component.Steps(s, component.Component{ID: class, NoWait: true, Want: cloudStorage})...)
		prepared = append(prepared, s.Done(class))
	}
	if s.Spec.Hosted.Registry != nil {
		steps = append(steps, registrySteps(s, prepared)...)
	}
	if s.Spec.RegistryConsole != nil {
		steps = append(steps, registryConsoleSteps(s)...)
	}
	return steps
}

func projects(l *session.Live) []engine.Resource {
	list := component.New(l)
	for _, project := range l.Cluster.Hosted.Projects {
		list.Objects(render.Project(project.Name, project.NodeSelector))
	}
	return list.Resources
}

// cloudStorage creates the class once, as the API lets nothing of one be changed.
func cloudStorage(l *session.Live) []engine.Resource {
	return component.New(l).Objects(render.CloudAccess(l.Cluster.Cloud)...).CreateOnly(render.CloudClass(l.Cluster.Cloud)).Resources
}

func registryConsoleSteps(s *session.Session) (steps []engine.Step) {
	trust := step.ID{Phase: step.Projects.Phase, Name: "registry-console-trust"}
	for _, host := range s.Spec.Masters() {
		steps = append(steps, s.HostStep(trust, host, step.After(step.Packages.On(host.Name)), func(h *session.Host) engine.Work {
			// CentOS's docker has a link to this file, and pulls nothing from Red Hat's registry while it leads nowhere.
			return h.Apply(resource.File{Path: "/etc/rhsm/ca/redhat-uep.pem", Mode: 0o644, CreateOnly: true})
		}))
	}
	return append(steps, component.Steps(s, component.Component{
		ID: step.ID{Phase: trust.Phase, Name: "registry-console"}, Needs: step.After(trust.Everywhere()),
		Want: func(l *session.Live) []engine.Resource {
			return component.New(l).
				Objects(render.RegistryConsole(l.Cluster)...).
				OAuthSecret(render.RegistryConsoleClient, component.Passwords(l, component.OAuthSecretField)).Resources
		},
	})...)
}
