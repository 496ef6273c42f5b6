package phases

import (
	"context"

	"github.com/shiftctl/shiftctl/internal/cluster"
	"github.com/shiftctl/shiftctl/internal/diagnose"
	"github.com/shiftctl/shiftctl/internal/engine"
	"github.com/shiftctl/shiftctl/internal/kube"
	"github.com/shiftctl/shiftctl/internal/render"
	"github.com/shiftctl/shiftctl/internal/resource"
)

// sharedProject is one that the API or another phase may have made. Its pods may run on any node, unless it says otherwise.
func (r *run) sharedProject(name string) []engine.Resource {
	anyNode := resource.Mark{API: r.api, On: kube.Ref{Kind: "Namespace", Name: name}, Key: "openshift.io/node-selector"}
	if name == "default" || name == render.InfraNamespace {
		// They are the API's own, and must never be taken for an add-on's.
		return []engine.Resource{anyNode}
	}
	return []engine.Resource{resource.Object{API: r.api, Want: render.Project(name, ""), Seed: true}, anyNode}
}

// afterProjects keeps two phases from making one project at the same time.
func (r *run) afterProjects() []engine.Need {
	if !r.planned.OptionalPhases[projectsMade.phase].AskedFor {
		return nil
	}
	return after(r.done(projectsMade))
}

// classesExist is checked before a claim is made, since its class cannot be corrected afterwards.
func (r *run) classesExist(ctx context.Context, claims []cluster.DataClaim) error {
	for _, claim := range claims {
		if claim.ClassSetting == "" {
			continue
		}
		if err := diagnose.StorageClass(ctx, r.api, *claim.Class, claim.ClassSetting); err != nil {
			return err
		}
	}
	return nil
}

// podsProxy is the first master's, with the short names of the services in default.
func (r *run) podsProxy() cluster.Proxy {
	return r.cluster.ProxyOf(r.cluster.Hosts[0]).Excepting(".default")
}

// siteProxySecret is nothing where there is no proxy.
func (r *run) siteProxySecret(namespace string) []engine.Resource {
	values := resource.Data{}
	for _, variable := range r.podsProxy().Environment() {
		values[variable.Key] = []byte(variable.Value)
	}
	if len(values) == 0 {
		return nil
	}
	return []engine.Resource{resource.Secret{API: r.api, Namespace: namespace, Name: render.SiteProxySecret, Given: values}}
}
