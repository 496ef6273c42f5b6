package component

import (
	"context"
	"fmt"
	"slices"

	"github.com/shiftctl/shiftctl/internal/cluster"
	"github.com/shiftctl/shiftctl/internal/diagnose"
	"github.com/shiftctl/shiftctl/internal/engine"
	"github.com/shiftctl/shiftctl/internal/kube"
	"github.com/shiftctl/shiftctl/internal/layout"
	"github.com/shiftctl/shiftctl/internal/render"
	"github.com/shiftctl/shiftctl/internal/resource/api"
	"github.com/shiftctl/shiftctl/internal/session"
	"github.com/shiftctl/shiftctl/internal/step"
)

// List collects a component's resources, in order.
type List struct {
	live      *session.Live
	Resources []engine.Resource
}

// New returns an empty list.
func New(l *session.Live) *List { return &List{live: l} }

// Objects returns a list of objects alone.
func Objects(l *session.Live, objects ...render.Object) []engine.Resource {
	return New(l).Objects(objects...).Resources
}

// Add appends resources.
func (r *List) Add(resources ...engine.Resource) *List {
	r.Resources = append(r.Resources, resources...)
	return r
}

// Objects appends API objects, and skips one that is nil. A change to a workload replaces its pods, so it needs consent.
func (r *List) Objects(objects ...render.Object) *List { return r.WithDocument("", objects...) }

// WithDocument is Objects, with the YAML under one key of the ConfigMaps merged setting by setting, since operators edit it.
func (r *List) WithDocument(key string, objects ...render.Object) *List {
	for _, wanted := range objects {
		if wanted == nil {
			continue
		}
		kind := kube.RefOf(wanted).Kind
		object := api.Object{API: r.live.API, Want: wanted, Disruptive: slices.Contains(workloadKinds, kind)}
		// A volume or a claim holds data, and little of it can be changed.
		object.CreateOnly = kind == "PersistentVolume" || kind == "PersistentVolumeClaim"
		if key != "" && kind == "ConfigMap" {
			object.Document = key
			object.Disruptive = true
		}
		r.Add(object)
	}
	return r
}

// CreateOnly appends an object that is made if it is missing, and otherwise left as it is.
func (r *List) CreateOnly(object render.Object) *List {
	return r.Add(api.Object{API: r.live.API, Want: object, CreateOnly: true})
}

// Job appends a job that runs again when its pod's template has changed.
func (r *List) Job(job render.Object) *List {
	return r.Add(api.NoStaleJob{API: r.live.API, Want: job}).CreateOnly(job)
}

// Grant appends a service account's right to use a security context constraint.
func (r *List) Grant(constraint, namespace, account string) *List {
	return r.Add(api.Grant{API: r.live.API, Constraint: constraint, Namespace: namespace, Account: account})
}

// SharedProject appends a project that the API or another phase may have made. Its pods may run on any node, unless it says otherwise.
func (r *List) SharedProject(name string) *List {
	// These two are the API's own, and must never be taken for an add-on's.
	if name != "default" && name != layout.InfraNamespace {
		r.CreateOnly(render.Project(name, ""))
	}
	return r.Add(api.LabelOrAnnotation{API: r.live.API, On: kube.Ref{Kind: "Namespace", Name: name}, Key: "openshift.io/node-selector"})
}

// GlobalNetwork lets a project reach all others, where the SDN keeps them apart.
func (r *List) GlobalNetwork(namespace string) *List {
	if r.live.Cluster.Network.Plugin == "redhat/openshift-ovs-multitenant" {
		r.Add(api.GlobalNetwork{API: r.live.API, Namespace: namespace})
	}
	return r
}

// ProxySecret appends the secret with PodsProxy, if there is a proxy.
func (r *List) ProxySecret(namespace string) *List {
	values := api.Data{}
	for _, variable := range PodsProxy(r.live).Environment() {
		values[variable.Key] = []byte(variable.Value)
	}
	if len(values) > 0 {
		r.Add(api.Secret{API: r.live.API, Namespace: namespace, Name: render.SiteProxySecret, Given: values})
	}
	return r
}

// PodsProxy is the first master's proxy, which leaves out the short names of the services in the project default too.
func PodsProxy(l *session.Live) cluster.Proxy {
	return l.Cluster.ProxyOf(l.Cluster.Hosts[0]).Excepting(".default")
}

// ProxyVariables names the keys of the secret that ProxySecret appends, sorted.
func ProxyVariables(l *session.Live) (names []string) {
	for _, variable := range PodsProxy(l).Environment() {
		names = append(names, variable.Key)
	}
	slices.Sort(names)
	return names
}

// SecretMaker computes a secret's values from those that it has.
type SecretMaker = func(ctx context.Context, live api.Data) (api.Data, error)

// Passwords makes a random value for each key that has none.
func Passwords(l *session.Live, keys ...string) SecretMaker {
	return func(_ context.Context, live api.Data) (api.Data, error) {
		made := api.Data{}
		for _, key := range keys {
			if made[key] = live[key]; len(made[key]) == 0 {
				made[key] = []byte(l.Keys.NewSecret())
			}
			l.Redactor.Add(string(made[key]))
		}
		return made, nil
	}
}

// OAuthSecretField is the field of an OAuth client that holds its secret.
const OAuthSecretField = "secret"

// OAuthSecret appends the secret of an OAuth client, which no diff shows.
func (r *List) OAuthSecret(client string, value SecretMaker) *List {
	of := kube.Ref{Kind: "OAuthClient", Name: client}
	return r.Add(api.SecretFields{API: r.live.API, Of: of, Keys: []string{OAuthSecretField}, Values: value})
}

// OAuthSecretFrom is OAuthSecret with the value under one key of a Secret.
func (r *List) OAuthSecretFrom(client string, secret api.Secret, key string) *List {
	return r.OAuthSecret(client, func(ctx context.Context, _ api.Data) (api.Data, error) {
		data, err := r.live.API.SecretData(ctx, secret.Namespace, secret.Name)
		return api.Data{OAuthSecretField: data[key]}, err
	})
}

// AfterProjects keeps two phases from making one project at the same time.
func AfterProjects(s *session.Session) []engine.Need {
	if !s.Spec.OptionalPhases[step.Projects.Phase].AskedFor {
		return nil
	}
	return step.After(s.Done(step.Projects))
}

// AfterExports is what pods need before they can mount their storage from the cluster's own NFS server.
func AfterExports(storage cluster.Storage) []engine.Need {
	if storage.Kind == cluster.NFSStorage && storage.NFSIsOurs {
		return step.After(step.NFSExports.Everywhere())
	}
	return nil
}

// StorageClassesExist is checked before claims are made, since a claim's class cannot be corrected afterwards.
func StorageClassesExist(ctx context.Context, l *session.Live, claims []cluster.DataClaim) error {
	for _, claim := range claims {
		if claim.ClassSetting == "" {
			continue
		}
		if err := diagnose.StorageClass(ctx, l.API, *claim.Class, claim.ClassSetting); err != nil {
			return err
		}
	}
	return nil
}

// ProjectIdentity is what a project's pods run as. It is zero offline. Cassandra is told it, since nothing
// assigns it in openshift-infra, and a pod with another SELinux level could not read the data of the last.
type ProjectIdentity struct {
	User, Group int
	Level       string
}

// ReadProjectIdentity reads what the controllers have allotted to a project. Offline it returns zero.
func ReadProjectIdentity(ctx context.Context, l *session.Live, project string) (id ProjectIdentity, err error) {
	if l.Offline {
		return id, nil
	}
	var live struct{ Metadata kube.Metadata }
	if err := l.API.Get(ctx, kube.Ref{Kind: "Namespace", Name: project}, &live); err != nil && !kube.IsNotFound(err) {
		return id, api.Unobservable(err)
	}
	allotted := func(what string) string { return live.Metadata.Annotations["openshift.io/sa.scc."+what] }
	_, userErr := fmt.Sscanf(allotted("uid-range"), "%d", &id.User)
	_, groupErr := fmt.Sscanf(allotted("supplemental-groups"), "%d", &id.Group)
	if id.Level = allotted("mcs"); id.Level == "" || userErr != nil || groupErr != nil {
		return id, engine.Pending(fmt.Errorf("the project %s has not been assigned its UID range, groups and SELinux level yet", project))
	}
	return id, nil
}
