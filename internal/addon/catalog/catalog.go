package catalog

import (
	"embed"
	"slices"
	"strings"

	"github.com/shiftctl/shiftctl/internal/addon"
	"github.com/shiftctl/shiftctl/internal/cluster"
	"github.com/shiftctl/shiftctl/internal/component"
	"github.com/shiftctl/shiftctl/internal/engine"
	"github.com/shiftctl/shiftctl/internal/manifest"
	"github.com/shiftctl/shiftctl/internal/pki"
	"github.com/shiftctl/shiftctl/internal/render"
	"github.com/shiftctl/shiftctl/internal/resource/api"
	"github.com/shiftctl/shiftctl/internal/session"
	"github.com/shiftctl/shiftctl/internal/step"
)

const phase = "service-catalog"

// The names of its projects, its certificate's secret and its APIService.
const (
	Namespace              = "kube-service-catalog"
	AnsibleBrokerNamespace = "openshift-ansible-service-broker"
	Secret                 = "apiserver-ssl"
	API                    = "v1beta1.servicecatalog.k8s.io"
)

// ServerNames are those of its certificate. The API asks for the first.
func ServerNames() []string {
	const service = "apiserver." + Namespace
	return []string{service + ".svc", service + ".svc." + cluster.DNSDomain, service}
}

//go:embed manifests
var files embed.FS

var manifests = manifest.In(files)

// AddOn is the service catalog.
var AddOn = addon.AddOn{
	Feature: feature, PhaseTitle: "Service Catalog Install", Steps: steps,
	Playbooks: map[string]addon.Action{"openshift-service-catalog/config.yml": addon.InstallsAnyway},
	Workloads: []addon.Workload{
		{
			Kind: "DaemonSet", Namespace: Namespace, Name: "apiserver", Switch: "openshift_enable_service_catalog",
			Image: "openshift_service_catalog_image",
		},
		{
			Kind: "DaemonSet", Namespace: "openshift-template-service-broker", Name: "apiserver",
			Switch: "template_service_broker_install", Image: "template_service_broker_image",
		},
		{
			Kind: "DeploymentConfig", Namespace: AnsibleBrokerNamespace, Name: "asb", Switch: brokerPrefix + "install",
			Image: brokerPrefix + "image", Selector: brokerPrefix + "node_selector",
		},
	},
}

var (
	serverRuns    = step.ID{Phase: phase, Name: "the service catalog"}
	apiRegistered = step.ID{Phase: phase, Name: "the API servicecatalog.k8s.io"}
)

// steps registers the API only once its server runs: while an API is registered and unserved, no project can be deleted.
// The controller manager comes after that, since its readiness probe asks for the registered API.
func steps(s *session.Session) []engine.Step {
	settings := SettingsOf(s.Spec)
	components := []component.Component{
		{ID: serverRuns, Want: server},
		{
			ID: apiRegistered, Needs: step.After(s.Done(serverRuns)), Want: registration,
			Ready: component.APIService(API, "the service catalog", "-n "+Namespace+" daemonset/apiserver"),
		},
		{ID: step.ID{Phase: phase, Name: "the catalog's controller manager"}, Needs: step.After(s.Done(apiRegistered)), Want: controllers},
	}
	if settings.Templates != nil {
		broker := component.Component{ID: step.ID{Phase: phase, Name: "the template broker"}, Want: templateBroker}
		components = append(components, broker, brokerRegistration(s, broker.ID, templateBrokerAddress))
	}
	if settings.Ansible != nil {
		broker := component.Component{
			ID: step.ID{Phase: phase, Name: "the Ansible broker"}, Selectors: component.On(settings.Ansible.Selector), Want: ansibleBroker,
		}
		components = append(components, broker, brokerRegistration(s, broker.ID, ansibleBrokerAddress))
	}
	return component.Steps(s, components...)
}

func server(l *session.Live) []engine.Resource {
	const namespace = Namespace
	var members []string
	for _, member := range l.Cluster.EtcdMembers() {
		members = append(members, render.EtcdClientURL(member))
	}
	slices.Sort(members)
	values := struct {
		*Settings
		EtcdServers string
	}{SettingsOf(l.Cluster), strings.Join(members, ",")}
	return component.New(l).
		Objects(render.Project(namespace, "")).
		GlobalNetwork(namespace).
		Objects(manifests.Objects("rbac.yaml", nil)...).
		Grant("hostmount-anyuid", namespace, "service-catalog-apiserver").
		Add(api.Secret{API: l.API, Namespace: namespace, Name: Secret, Made: component.ServingPair(l, ServerNames())}).
		Objects(manifests.Objects("apiserver.yaml", values)...).Resources
}

func registration(l *session.Live) []engine.Resource {
	return component.Objects(l, manifests.Document("apiservice.yaml", l.Keys.Certificate(pki.ClusterCA, "CLUSTER_CA")))
}

func controllers(l *session.Live) []engine.Resource {
	return component.Objects(l, manifests.Objects("controllers.yaml", SettingsOf(l.Cluster))...)
}

func templateBroker(l *session.Live) []engine.Resource {
	objects := manifests.Objects("template-broker.yaml", SettingsOf(l.Cluster).Templates)
	return component.New(l).WithDocument("apiserver-config.yaml", objects...).Resources
}

func ansibleBroker(l *session.Live) []engine.Resource {
	const namespace = AnsibleBrokerNamespace
	broker := SettingsOf(l.Cluster).Ansible
	list := component.New(l).Objects(render.Project(namespace, ""))
	if login := broker.Registry; login.User != "" {
		list.Add(api.Secret{
			API: l.API, Namespace: namespace, Name: "asb-registry-auth",
			Given: api.Data{"username": []byte(login.User), "password": []byte(login.Password)},
		})
	}
	values := struct {
		*AnsibleBroker
		ProxyVariables []string
	}{broker, component.ProxyVariables(l)}
	objects := slices.Concat(
		manifests.Objects("ansible-broker-rbac.yaml", broker),
		render.DataClaims(namespace, l.Cluster.AddOnStorage.Broker, nil, nil),
		manifests.Objects("ansible-broker.yaml", values),
	)
	return list.ProxySecret(namespace).WithDocument("broker-config", objects...).Resources
}

// brokerAddress is how the catalog reaches a broker.
type brokerAddress struct{ Name, URL, Namespace, TokenSecret string }

var (
	templateBrokerAddress = brokerAddress{
		Name: "template-service-broker", Namespace: "openshift-template-service-broker", TokenSecret: "templateservicebroker-client",
		URL: "https://apiserver.openshift-template-service-broker.svc:443/brokers/template.openshift.io",
	}
	ansibleBrokerAddress = brokerAddress{
		Name: "ansible-service-broker", Namespace: AnsibleBrokerNamespace, TokenSecret: "asb-client",
		URL: "https://asb." + AnsibleBrokerNamespace + ".svc:1338/osb",
	}
)

// brokerRegistration does not wait for the broker's offers, which may come from a registry that the cluster cannot reach.
func brokerRegistration(s *session.Session, broker step.ID, at brokerAddress) component.Component {
	return component.Component{
		ID: step.ID{Phase: phase, Name: "the registration of " + broker.Name}, Needs: step.After(s.Done(broker), s.Done(apiRegistered)),
		NoWait: true,
		Want: func(l *session.Live) []engine.Resource {
			values := struct {
				brokerAddress
				CA []byte
			}{at, l.Keys.Certificate(pki.ServiceSigner, "SERVICE_CA")}
			return component.Objects(l, manifests.Document("broker-registration.yaml", values))
		},
	}
}
