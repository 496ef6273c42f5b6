package logging

import (
	"context"
	"embed"
	"slices"

	"github.com/shiftctl/shiftctl/internal/addon"
	"github.com/shiftctl/shiftctl/internal/addon/glusterfs"
	"github.com/shiftctl/shiftctl/internal/cluster"
	"github.com/shiftctl/shiftctl/internal/component"
	"github.com/shiftctl/shiftctl/internal/engine"
	"github.com/shiftctl/shiftctl/internal/kube"
	"github.com/shiftctl/shiftctl/internal/layout"
	"github.com/shiftctl/shiftctl/internal/manifest"
	"github.com/shiftctl/shiftctl/internal/pki"
	"github.com/shiftctl/shiftctl/internal/resource/api"
	"github.com/shiftctl/shiftctl/internal/session"
	"github.com/shiftctl/shiftctl/internal/step"
)

const phase = "logging"

//go:embed manifests
var files embed.FS

var manifests = manifest.In(files)

// AddOn is aggregated logging.
var AddOn = addon.AddOn{
	Feature: feature, PhaseTitle: "Logging Install", Steps: steps, Discover: findAdoptedMembers,
	Playbooks: map[string]addon.Action{"openshift-logging/config.yml": addon.InstallsOrRemoves},
	Workloads: []addon.Workload{
		{
			Kind: "DaemonSet", Namespace: Namespace, Name: Fluentd, Switch: prefix + "install_logging",
			Image: prefix + "fluentd_image", Selector: prefix + "fluentd_nodeselector",
		},
		{
			Kind: "DeploymentConfig", Namespace: Namespace, Name: Kibana,
			Image: prefix + "kibana_image", SidecarImage: prefix + "kibana_proxy_image",
			Selector: prefix + "kibana_nodeselector", Replicas: prefix + "kibana_replica_count", Route: prefix + "kibana_hostname",
		},
		{
			Kind: "DeploymentConfig", Namespace: Namespace, Name: Kibana + "-ops", Switch: prefix + "use_ops",
			Selector: prefix + "kibana_ops_nodeselector", Replicas: prefix + "kibana_ops_replica_count", Route: prefix + "kibana_ops_hostname",
		},
		{Kind: "DeploymentConfig", Namespace: "default", Name: "logging-eventrouter", Switch: prefix + "install_eventrouter"},
	},
}

// The names of its objects. Kibana, Curator and Fluentd each have a secret of their own name.
const (
	Namespace = "openshift-logging"
	Kibana    = "logging-kibana"
	Curator   = "logging-curator"
	Fluentd   = "logging-fluentd"

	elasticsearchSecret = "logging-elasticsearch"
)

// SignerSecret holds the add-on's CA.
const SignerSecret = "logging-signer"

// CA returns the add-on's CA.
func CA(l *session.Live) component.PrivateCA {
	return component.PrivateCA{Live: l, Namespace: Namespace, Name: SignerSecret, OnMaster: layout.OriginDir + "/logging/ca"}
}

func id(name string) step.ID { return step.ID{Phase: phase, Name: name} }

var (
	projectPrepared = id("the project of logging")
	nodeLabelled    = id("Fluentd's label")
)

func steps(s *session.Session) []engine.Step {
	settings := SettingsOf(s.Spec)
	steps := component.Steps(s, component.Component{
		ID: projectPrepared, Needs: append(component.AfterProjects(s), glusterfs.AfterClassesOf(s, claimsOf(settings))...), Want: project,
		Ready: func(l *session.Live) component.Check {
			return func(ctx context.Context, _ []engine.Resource) error {
				return component.StorageClassesExist(ctx, l, claimsOf(SettingsOf(l.Cluster)))
			}
		},
	})
	stores, stored := elasticsearchSteps(s)
	steps = append(steps, stores...)
	// A node that fails to join keeps only itself from being labelled.
	for _, host := range s.Spec.Nodes() {
		steps = append(steps, step.Isolated(s.HostStep(nodeLabelled, host, step.After(step.NodeReady.On(host.Name)), labelNode)))
	}
	var kibanas, curators [][]cluster.Label
	for _, store := range settings.Stores {
		kibanas = append(kibanas, store.Kibana.Selector)
		curators = append(curators, store.Curator.Selector)
	}
	prepared := step.After(s.Done(projectPrepared))
	steps = append(steps, component.Steps(s,
		component.Component{ID: id("Kibana"), Selectors: kibanas, Needs: stored, Want: kibana},
		component.Component{ID: id("Curator"), Selectors: curators, Needs: prepared, Want: curator, NoWait: true},
		component.Component{ID: id("Fluentd"), Needs: append(slices.Clone(stored), s.Done(nodeLabelled)), Want: fluentd},
	)...)
	if router := settings.EventRouter; router != nil {
		steps = append(steps, component.Steps(s,
			component.Component{ID: id("the event router"), Selectors: component.On(router.Selector), Needs: prepared, Want: eventRouter},
		)...)
	}
	return steps
}

func claimsOf(settings *Settings) (claims []cluster.DataClaim) {
	for _, store := range settings.Stores {
		claims = append(claims, store.Claims...)
	}
	return claims
}

func project(l *session.Live) []engine.Resource {
	annotate := func(project, key, value string) engine.Resource {
		return api.LabelOrAnnotation{API: l.API, On: kube.Ref{Kind: "Namespace", Name: project}, Key: key, Value: value, Enforced: true}
	}
	list := component.New(l).
		Add(noSecondLogging{l.API, SettingsOf(l.Cluster)}).
		SharedProject(Namespace).
		Add(annotate(Namespace, "quota.openshift.io/cluster-resource-override-enabled", "false"))
	// The web console finds the logs of the cluster's own projects by these annotations.
	for _, project := range []string{"default", "openshift", layout.InfraNamespace, "kube-system", Namespace} {
		list.Add(annotate(project, "openshift.io/logging.data.prefix", ".operations"))
		for _, ops := range SettingsOf(l.Cluster).Stores[1:] {
			list.Add(annotate(project, "openshift.io/logging.ui.hostname", ops.Route.Host))
		}
	}
	return list.Add(CA(l).Own()).Resources
}

func labelNode(h *session.Host) engine.Work {
	label := SettingsOf(h.Live.Cluster).Fluentd.Selector[0]
	return step.Apply(api.LabelOrAnnotation{API: h.Live.API, On: h.NodeRef(), Label: true, Key: label.Key, Value: label.Value})
}

// identity is spelled as the roles in Elasticsearch's image expect it.
func identity(name string, hosts ...string) pki.Identity {
	return pki.Identity{Name: name, Organization: "Logging", Unit: "OpenShift", Hosts: hosts}
}

// clientSecret has a client's pair and the CA under each of the prefixes.
func clientSecret(l *session.Live, name, user string, prefixes ...string) engine.Resource {
	return CA(l).Secret(name, func(s *component.Signing) {
		for _, prefix := range prefixes {
			s.Pair(prefix+"cert", prefix+"key", identity("system.logging."+user))
			s.CA(prefix + "ca")
		}
	})
}

func fluentd(l *session.Live) []engine.Resource {
	return component.New(l).
		Grant("privileged", Namespace, "aggregated-"+Fluentd).
		Add(clientSecret(l, Fluentd, "fluentd", "", "ops-")).
		Objects(manifests.Objects("fluentd.yaml", SettingsOf(l.Cluster))...).Resources
}

func curator(l *session.Live) []engine.Resource {
	return component.New(l).Add(clientSecret(l, Curator, "curator", "")).Objects(manifests.Objects("curator.yaml", SettingsOf(l.Cluster))...).
		Resources
}

func eventRouter(l *session.Live) []engine.Resource {
	return component.New(l).SharedProject("default").Objects(manifests.Objects("eventrouter.yaml", SettingsOf(l.Cluster).EventRouter)...).
		Resources
}

func kibana(l *session.Live) []engine.Resource {
	settings := SettingsOf(l.Cluster)
	hosts := []string{"kibana", "kibana-ops"}
	for _, store := range settings.Stores {
		hosts = append(hosts, store.Route.Host)
	}
	proxy := CA(l).Secret(Kibana+"-proxy", func(s *component.Signing) {
		s.Pair("server-cert", "server-key", pki.Identity{Name: hosts[0], Hosts: hosts, WithCA: true})
	}, "oauth-secret", "session-secret")
	values := struct {
		*Settings
		ProxyVariables []string
	}{settings, component.ProxyVariables(l)}
	list := component.New(l).
		Add(clientSecret(l, Kibana, "kibana", ""), proxy).
		ProxySecret(Namespace).
		Objects(manifests.Objects("kibana.yaml", values)...)
	for _, store := range settings.Stores {
		list.Add(CA(l).RouteCertificates(Kibana+store.Suffix, store.Route))
	}
	return list.OAuthSecretFrom("kibana-proxy", proxy, "oauth-secret").Resources
}
