package install

import (
	"github.com/shiftctl/shiftctl/internal/cluster"
	"github.com/shiftctl/shiftctl/internal/component"
	"github.com/shiftctl/shiftctl/internal/engine"
	"github.com/shiftctl/shiftctl/internal/kube"
	"github.com/shiftctl/shiftctl/internal/layout"
	"github.com/shiftctl/shiftctl/internal/render"
	"github.com/shiftctl/shiftctl/internal/resource"
	"github.com/shiftctl/shiftctl/internal/resource/api"
	"github.com/shiftctl/shiftctl/internal/session"
	"github.com/shiftctl/shiftctl/internal/step"
)

// MasterAdditional creates the SDN and the cluster's other own objects. It waits for no pod: the nodes have yet to join.
func MasterAdditional(s *session.Session) engine.Phase {
	const phase = "master-additional"
	return s.Optional(phase, "Master Additional Install", func(s *session.Session) (steps []engine.Step) {
		for _, host := range s.Spec.HostsWhere((*cluster.HostSpec).WantsCockpit) {
			steps = append(steps, s.HostStep(step.ID{Phase: phase, Name: "cockpit"}, host, step.After(step.Ports.On(host.Name)), startCockpit))
		}
		add := func(wanted bool, name string, want func(*session.Live) []engine.Resource) {
			if wanted {
				steps = append(steps, component.Steps(s, component.Component{ID: step.ID{Phase: phase, Name: name}, Want: want, NoWait: true})...)
			}
		}
		hosted := s.Spec.Hosted
		add(s.Spec.Network.SDN, step.SDN.Name, SDN)
		add(hosted.Examples != nil, "examples", examples)
		add(hosted.ManageIQ, "manageiq", manageIQ)
		add(hosted.ProjectTemplate != nil, "project-template", projectTemplate)
		add(s.Spec.Master.BootstrapApprover, "approver", Approver)
		add(len(hosted.Administrators) > 0, "administrators", func(l *session.Live) []engine.Resource {
			return component.Objects(l, render.Administrators(l.Cluster.Hosted.Administrators))
		})
		return steps
	})
}

// startCockpit has its packages from the prerequisites, and its port among those that every node opens.
func startCockpit(h *session.Host) engine.Work {
	if !h.RunsCockpit() {
		return engine.Work{} // It has turned out to be an Atomic Host.
	}
	return h.Apply(resource.Socket("cockpit"))
}

// SDN returns the objects of openshift-sdn.
func SDN(l *session.Live) []engine.Resource {
	list := component.New(l).Objects(render.SDNAccess()...).Grant("privileged", layout.SDNNamespace, render.SDNAccount)
	// Early releases of openshift-ansible let these DaemonSets roll by themselves. With a new image, that would
	// cut off the pods of nodes that are not drained.
	for _, name := range render.SDNDaemonSets(l.Cluster) {
		list.Add(api.UpdatedOnDelete{API: l.API, Ref: kube.Ref{Kind: "DaemonSet", Namespace: layout.SDNNamespace, Name: name}})
	}
	// Their pods are replaced only by hand, so a change needs no consent.
	for _, object := range render.SDN(l.Cluster) {
		list.Add(api.Object{API: l.API, Want: object})
	}
	return list.Resources
}

func examples(l *session.Live) []engine.Resource {
	// The logins come first: a stream is imported once, as soon as it exists.
	list := component.New(l)
	places := map[string]int{}
	for _, login := range l.Cluster.Hosts[0].Logins {
		name, data := render.ImportSecret(l.Cluster, login)
		secret := api.Secret{
			API: l.API, Namespace: layout.ExamplesNamespace, Name: name, Type: "kubernetes.io/dockerconfigjson", Given: data, Unmounted: true,
		}
		if at, repeated := places[name]; repeated {
			list.Resources[at] = secret
		} else {
			places[name] = len(list.Resources)
			list.Add(secret)
		}
	}
	return list.Objects(render.Examples(l.Cluster.Hosted.Examples)...).Resources
}

func manageIQ(l *session.Live) []engine.Resource {
	return component.New(l).
		Objects(render.ManageIQ()...).
		Grant("privileged", layout.ManageIQNamespace, render.ManageIQAdmin).
		Grant("privileged", layout.ManageIQNamespace, render.ManageIQInspector).Resources
}

func projectTemplate(l *session.Live) []engine.Resource {
	template := l.Cluster.Hosted.ProjectTemplate
	return component.New(l).CreateOnly(render.Project(template.Namespace, "")).Objects(render.ProjectTemplate(template)).Resources
}

// Approver returns the objects of the pod that approves kubelets' CSRs.
func Approver(l *session.Live) []engine.Resource {
	return component.New(l).SharedProject(layout.InfraNamespace).Objects(render.Approver(l.Cluster)...).Resources
}
