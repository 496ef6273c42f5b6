package phases

import (
	"context"
	"fmt"
	"sync"

	"github.com/shiftctl/shiftctl/internal/diagnose"
	"github.com/shiftctl/shiftctl/internal/engine"
	"github.com/shiftctl/shiftctl/internal/kube"
	"github.com/shiftctl/shiftctl/internal/render"
	"github.com/shiftctl/shiftctl/internal/resource"
)

var (
	sdnCreated       = stage{"master-additional", "sdn"}
	examplesLoaded   = stage{"master-additional", "examples"}
	manageIQPrepared = stage{"master-additional", "manageiq"}
	projectTemplate  = stage{"master-additional", "project-template"}
	approverCreated  = stage{"master-additional", "approver"}
)

// masterAdditional waits for no pod: the nodes have yet to join.
func (r *run) masterAdditional() engine.Phase {
	return r.optional("master-additional", "Master Additional Install", func() []engine.Step {
		var components []component
		add := func(wanted bool, g stage, want func() []engine.Resource) {
			if wanted {
				components = append(components, component{stage: g, want: want, unwatched: true})
			}
		}
		hosted := r.planned.Hosted
		add(r.planned.Network.SDN, sdnCreated, r.sdn)
		add(hosted.Examples != nil, examplesLoaded, r.examples)
		add(hosted.ManageIQ, manageIQPrepared, r.manageIQ)
		add(hosted.ProjectTemplate != nil, projectTemplate, r.projectTemplate)
		add(hosted.Approver, approverCreated, r.approver)
		return append(r.cockpit(), r.componentSteps(components...)...)
	})
}

func (r *run) sdn() []engine.Resource {
	resources := append(r.objects(render.SDNAccess()...), r.grant("privileged", render.SDNNamespace, render.SDNAccount))
	resources = append(resources, r.heldNetworkPods()...)
	// Their pods are replaced only by hand, so a change needs no consent.
	for _, object := range render.SDN(r.cluster) {
		resources = append(resources, resource.Object{API: r.api, Want: object})
	}
	return resources
}

// heldNetworkPods goes before any new image. Early releases of openshift-ansible let these
// DaemonSets roll by themselves, which would cut off the pods of nodes that are not drained.
func (r *run) heldNetworkPods() (resources []engine.Resource) {
	for _, name := range render.SDNDaemonSets(r.cluster) {
		resources = append(resources, resource.UpdatedOnDelete{API: r.api, Ref: kube.Ref{Kind: "DaemonSet", Namespace: render.SDNNamespace, Name: name}})
	}
	return resources
}

func (r *run) examples() (resources []engine.Resource) {
	// The logins come first: a stream is imported once, as soon as it exists.
	secrets := map[string]int{}
	for _, login := range r.cluster.Hosts[0].Logins {
		name, data := render.ImportSecret(r.cluster, login)
		secret := resource.Secret{API: r.api, Namespace: render.ExamplesNamespace, Name: name, Type: "kubernetes.io/dockerconfigjson", Given: data, Unmounted: true}
		if at, repeated := secrets[name]; repeated {
			resources[at] = secret
		} else {
			secrets[name], resources = len(resources), append(resources, secret)
		}
	}
	return append(resources, r.objects(render.Examples(r.cluster.Hosted.Examples)...)...)
}

func (r *run) manageIQ() []engine.Resource {
	return append(r.objects(render.ManageIQ()...),
		r.grant("privileged", render.ManageIQNamespace, render.ManageIQAdmin), r.grant("privileged", render.ManageIQNamespace, render.ManageIQInspector))
}

func (r *run) projectTemplate() []engine.Resource {
	template := r.cluster.Hosted.ProjectTemplate
	return []engine.Resource{r.namespace(template.Namespace), resource.Object{API: r.api, Want: render.ProjectTemplate(template)}}
}

func (r *run) approver() []engine.Resource {
	return append(r.sharedProject(render.InfraNamespace), r.objects(render.Approver(r.cluster)...)...)
}

// namespace is made if it is missing, and otherwise left as it is.
func (r *run) namespace(name string) engine.Resource {
	return resource.Object{API: r.api, Want: render.Project(name, ""), Seed: true}
}

// sdnPods are those of openshift-sdn on one node.
type sdnPods func() []*diagnose.Pods

func (r *run) watchSDN(s *site, node func() *diagnose.Node) sdnPods {
	return sync.OnceValue(func() (all []*diagnose.Pods) {
		if !r.cluster.Network.SDN {
			return nil
		}
		for _, name := range render.SDNDaemonSets(r.cluster) {
			all = append(all, &diagnose.Pods{
				API: r.api, ControlPlane: node().ControlPlane, Owner: kube.Ref{Kind: "DaemonSet", Namespace: render.SDNNamespace, Name: name},
				Selector: kube.PodSelector{Namespace: render.SDNNamespace, Labels: "app=" + name, NodeName: s.Facts.NodeName},
			})
		}
		return all
	})
}

// run says why they do not.
func (p sdnPods) run(ctx context.Context) error {
	for _, pods := range p() {
		if _, err := pods.Running(ctx); err != nil {
			return fmt.Errorf("%s: %w", pods.Owner, err)
		}
	}
	return nil
}
