package metrics

import (
	"context"
	"crypto/sha1"
	"embed"
	"encoding/base64"
	"errors"
	"fmt"
	"strings"

	"github.com/shiftctl/shiftctl/internal/addon"
	"github.com/shiftctl/shiftctl/internal/addon/glusterfs"
	"github.com/shiftctl/shiftctl/internal/cluster"
	"github.com/shiftctl/shiftctl/internal/component"
	"github.com/shiftctl/shiftctl/internal/engine"
	"github.com/shiftctl/shiftctl/internal/kube"
	"github.com/shiftctl/shiftctl/internal/layout"
	"github.com/shiftctl/shiftctl/internal/manifest"
	"github.com/shiftctl/shiftctl/internal/pki"
	"github.com/shiftctl/shiftctl/internal/render"
	"github.com/shiftctl/shiftctl/internal/resource/api"
	"github.com/shiftctl/shiftctl/internal/session"
	"github.com/shiftctl/shiftctl/internal/step"
)

const phase = "metrics"

//go:embed manifests
var files embed.FS

var manifests = manifest.In(files)

// AddOn is Hawkular metrics.
var AddOn = addon.AddOn{
	Feature: feature, PhaseTitle: "Metrics Install", Steps: steps,
	Playbooks: map[string]addon.Action{
		"openshift-metrics/config.yml": addon.InstallsOrRemoves, "openshift-metrics/schema.yml": addon.InstallsPart,
	},
	Workloads: []addon.Workload{
		{
			Kind: "ReplicationController", Namespace: layout.InfraNamespace, Name: "heapster", Switch: prefix + "install_metrics",
			Image: prefix + "heapster_image", Selector: prefix + "heapster_nodeselector",
		},
		{
			Kind: "ReplicationController", Namespace: layout.InfraNamespace, Name: Hawkular, Image: prefix + "hawkular_metrics_image",
			Selector: prefix + "hawkular_nodeselector", Replicas: prefix + "hawkular_replicas", Route: prefix + "hawkular_hostname",
		},
	},
}

// Hawkular names the server, its service and its route.
const Hawkular = "hawkular-metrics"

// SignerSecret holds the add-on's CA.
const SignerSecret = "metrics-signer"

// CA returns the add-on's CA in a project.
func CA(l *session.Live, namespace string) component.PrivateCA {
	return component.PrivateCA{Live: l, Namespace: namespace, Name: SignerSecret}
}

// steps starts each part once the one beneath it is ready, as it would give up and exit meanwhile.
// That holds for Cassandra's members too, of which no two may join at once.
func steps(s *session.Session) []engine.Step {
	m := SettingsOf(s.Spec)
	chain := []component.Component{{
		ID: step.ID{Phase: phase, Name: "the project of metrics"}, Needs: component.AfterProjects(s),
		Want: func(l *session.Live) []engine.Resource { return component.New(l).SharedProject(m.Namespace).Resources },
	}}
	then := func(name string, c component.Component) {
		c.ID = step.ID{Phase: phase, Name: name}
		c.Needs = append(c.Needs, s.Done(chain[len(chain)-1].ID))
		c.Last = replacePods
		c.Ready = podsAreCurrent
		chain = append(chain, c)
	}
	if !m.Standalone {
		chain[0].Needs = append(chain[0].Needs, glusterfs.AfterClassesOf(s, m.Claims)...)
		chain[0].Ready = projectIsPrepared
		for member := range m.Cassandra.Replicas {
			name := "Cassandra"
			if member > 0 {
				name = fmt.Sprintf("member %d of Cassandra", member+1)
			}
			then(name, component.Component{
				Selectors: component.On(m.Cassandra.Selector), Needs: component.AfterExports(s.Spec.AddOnStorage.Metrics),
				Load: func(ctx context.Context, l *session.Live) ([]engine.Resource, error) {
					return cassandra(ctx, l, member)
				},
			})
		}
		then("Hawkular", component.Component{Selectors: component.On(m.Hawkular.Selector, m.Schema.Selector), Want: hawkular})
	}
	then("Heapster", component.Component{Selectors: component.On(m.Heapster.Selector), Want: heapster})
	return component.Steps(s, chain...)
}

func projectIsPrepared(l *session.Live) component.Check {
	return func(ctx context.Context, _ []engine.Resource) error {
		if _, err := component.ReadProjectIdentity(ctx, l, SettingsOf(l.Cluster).Namespace); err != nil {
			return err
		}
		return component.StorageClassesExist(ctx, l, SettingsOf(l.Cluster).Claims)
	}
}

// currentPods stands in for the replication controllers among resources, which replace no pod by themselves.
func currentPods(l *session.Live, resources []engine.Resource) (all []api.CurrentPods) {
	for _, workload := range component.Workloads(resources) {
		if ref := kube.RefOf(workload.Want); ref.Kind == "ReplicationController" {
			all = append(all, api.CurrentPods{API: l.API, Controller: ref})
		}
	}
	return all
}

func replacePods(l *session.Live, resources []engine.Resource) (replacements []engine.Resource) {
	for _, pods := range currentPods(l, resources) {
		replacements = append(replacements, pods)
	}
	return replacements
}

func podsAreCurrent(l *session.Live) component.Check {
	return func(ctx context.Context, resources []engine.Resource) (err error) {
		for _, pods := range currentPods(l, resources) {
			err = errors.Join(err, pods.Ready(ctx))
		}
		return err
	}
}

// cassandraMember has a controller of its own, since it has a claim of its own.
type cassandraMember struct {
	*Settings
	// Number counts from 1. Claim is empty where the data lasts only as long as the pod.
	Number   int
	Claim    string
	Identity component.ProjectIdentity
}

func memberOf(m *Settings, index int, identity component.ProjectIdentity) cassandraMember {
	member := cassandraMember{Settings: m, Number: index + 1, Identity: identity}
	if len(m.Claims) > 0 {
		member.Claim = m.Claims[index].Name
	}
	return member
}

// cassandra has what the members share with the first. Each names the certificates, so as to follow their changes.
func cassandra(ctx context.Context, l *session.Live, member int) ([]engine.Resource, error) {
	const name = "hawkular-cassandra"
	m := SettingsOf(l.Cluster)
	identity, err := component.ReadProjectIdentity(ctx, l, m.Namespace)
	if err != nil {
		return nil, err
	}
	ca := CA(l, m.Namespace)
	certificates := ca.Secret("hawkular-cassandra-certs", func(s *component.Signing) {
		s.Pair("tls.crt", "tls.key", pki.Identity{Name: name, Hosts: []string{name}, WithCA: true})
		s.CA("tls.peer.truststore.crt", "tls.client.truststore.crt")
	})
	list := component.New(l)
	if member == 0 {
		claims := render.DataClaims(m.Namespace, l.Cluster.AddOnStorage.Metrics, m.Claims, map[string]any{"metrics-infra": name})
		list.Add(ca.Own(), certificates).Objects(claims...).Objects(manifests.Objects("cassandra.yaml", m)...)
	} else {
		list.Add(certificates)
	}
	return list.Objects(manifests.Document("cassandra-member.yaml", memberOf(m, member, identity))).Resources, nil
}

func hawkularSecrets(l *session.Live) []engine.Resource {
	const name, user = Hawkular, "hawkular"
	m := SettingsOf(l.Cluster)
	ca := CA(l, m.Namespace)
	certificates := ca.Secret(name+"-certs", func(s *component.Signing) {
		hosts := []string{name, name + "." + m.Namespace + ".svc." + cluster.DNSDomain, m.Route.Host}
		s.Pair("tls.crt", "tls.key", pki.Identity{Name: name, Hosts: hosts, WithCA: true})
		s.CA("tls.truststore.crt", "ca.crt")
	})
	account := ca.Secret(name+"-account", func(s *component.Signing) {
		// Hawkular reads only MD5 and SHA-1 here, and a random password of this length needs no salt.
		sum := sha1.Sum(s.Data[name+".password"])
		s.Data[name+".username"] = []byte(user)
		s.Data[name+".htpasswd"] = []byte(user + ":{SHA}" + base64.StdEncoding.EncodeToString(sum[:]) + "\n")
	}, name+".password", "jgroups.password")
	return []engine.Resource{certificates, account}
}

func hawkular(l *session.Live) []engine.Resource {
	m := SettingsOf(l.Cluster)
	list := component.New(l).Add(hawkularSecrets(l)...)
	if m.Started {
		// The job runs again when the first member changes, which may then have lost its tables.
		list.Job(manifests.Document("schema.yaml", struct {
			*Settings
			FirstMember cassandraMember
		}{m, memberOf(m, 0, component.ProjectIdentity{})}))
	}
	return list.Objects(manifests.Objects("hawkular.yaml", m)...).Add(CA(l, m.Namespace).RouteCertificates(Hawkular, m.Route)).Resources
}

func heapster(l *session.Live) []engine.Resource {
	m := SettingsOf(l.Cluster)
	list := component.New(l).Add(api.Secret{
		API: l.API, Namespace: m.Namespace, Name: "heapster-secrets", Labels: map[string]string{"metrics-infra": "heapster"},
		Given: api.Data{"heapster.allowed-users": []byte(strings.Join(m.HeapsterUsers, ","))},
	})
	if !m.Standalone {
		// They are named again, so that Heapster follows their changes too.
		list.Add(hawkularSecrets(l)...)
	}
	return list.Objects(manifests.Objects("heapster.yaml", m)...).Resources
}
