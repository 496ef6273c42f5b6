package render

import "github.com/shiftctl/shiftctl/internal/cluster"

// inProject makes the objects of one namespace.
type inProject string

const servingCertRequest = "service.alpha.openshift.io/serving-cert-secret-name"

func (p inProject) object(apiVersion, kind, name string, labels, fields tree) Object {
	made := object(apiVersion, kind, string(p), name, fields)
	if len(labels) == 0 {
		return made
	}
	return labelled(made, labels)
}

func (p inProject) account(name string) Object { return Account(string(p), name) }

func (p inProject) subject(account string) tree { return accountSubject(string(p), account) }

// clusterWide gives an account a cluster role in every project.
func (p inProject) clusterWide(name, role, account string) Object {
	return binding("", name, role, p.subject(account))
}

func (p inProject) role(name string, rules ...tree) Object {
	return p.object(rbacGroup+"/v1", "Role", name, nil, tree{"rules": rules})
}

// bind gives one of the project's own roles.
func (p inProject) bind(name, role string, subject tree) Object {
	return withValue(binding(string(p), name, role, subject), []string{"roleRef", "kind"}, "Role")
}

func (p inProject) service(name string, labels, selector tree, ports ...tree) Object {
	return p.object("v1", "Service", name, labels, tree{"spec": tree{"selector": selector, "ports": ports}})
}

func (p inProject) configMap(name string, labels, data tree) Object {
	return p.object("v1", "ConfigMap", name, labels, tree{"data": data})
}

// route leads to the service of the same name, unless spec says otherwise.
func (p inProject) route(name string, labels, spec tree) Object {
	if spec["to"] == nil {
		spec["to"] = tree{"kind": "Service", "name": name}
	}
	return p.object("route.openshift.io/v1", "Route", name, labels, tree{"spec": spec})
}

// token is filled in by the controllers, so the object itself holds no secret.
func (p inProject) token(account string) Object {
	return annotatedWith(p.object("v1", "Secret", account, nil, tree{"type": "kubernetes.io/service-account-token"}), tree{"kubernetes.io/service-account.name": account})
}

func (p inProject) daemonSet(name string, labels, template tree) Object {
	return p.object("apps/v1", "DaemonSet", name, labels, tree{"spec": tree{"selector": tree{"matchLabels": labels}, "template": template}})
}

func (p inProject) deploymentConfig(name string, labels tree, replicas int, template tree) Object {
	return p.object("apps.openshift.io/v1", "DeploymentConfig", name, labels, tree{"spec": tree{"replicas": replicas, "selector": labels, "template": template}})
}

// dataClaims reserves the volume that the install makes for the first of them.
func (p inProject) dataClaims(storage cluster.Storage, claims []cluster.DataClaim, labels tree) []Object {
	volume := persistentVolume(storage, string(p))
	if len(claims) == 0 {
		return []Object{volume, volumeClaim(storage, string(p))}
	}
	if volume != nil {
		volume = withValue(volume, []string{"spec", "claimRef"}, tree{"namespace": string(p), "name": claims[0].Name})
	}
	objects := []Object{volume}
	for _, claim := range claims {
		objects = append(objects, annotatedWith(p.claim(claim, labels), labelsOf(storage.Annotations)))
	}
	return objects
}

func (p inProject) claim(claim cluster.DataClaim, labels tree) Object {
	spec := tree{"accessModes": claim.AccessModes, "resources": tree{"requests": tree{"storage": claim.Size}}}
	if claim.Class != nil {
		spec["storageClassName"] = *claim.Class
	}
	if len(claim.Selector) > 0 {
		spec["selector"] = tree{"matchLabels": labelsOf(claim.Selector)}
	}
	return p.object("v1", "PersistentVolumeClaim", claim.Name, labels, tree{"spec": spec})
}
