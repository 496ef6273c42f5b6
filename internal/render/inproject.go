package render

import (
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"maps"
	"strings"

	"github.com/shiftctl/shiftctl/internal/cluster"
)

// inProject makes the objects of one namespace.
type inProject string

// TemplateSumAnnotation, on a pod template, changes with the template and with the configuration that its pods read at their start.
const TemplateSumAnnotation = "shiftctl.io/template-sum"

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
		spec := tree{"accessModes": claim.AccessModes, "resources": tree{"requests": tree{"storage": claim.Size}}}
		if claim.Class != nil {
			spec["storageClassName"] = *claim.Class
		}
		if len(claim.Selector) > 0 {
			spec["selector"] = tree{"matchLabels": labelsOf(claim.Selector)}
		}
		objects = append(objects, annotatedWith(p.object("v1", "PersistentVolumeClaim", claim.Name, labels, tree{"spec": spec}), labelsOf(storage.Annotations)))
	}
	return objects
}

func annotatedWith(o Object, annotations tree) Object {
	for key, value := range annotations {
		o = withValue(o, []string{"metadata", "annotations", key}, value)
	}
	return o
}

func withSpec(o Object, fields tree) Object {
	for key, value := range fields {
		o = withValue(o, []string{"spec", key}, value)
	}
	return o
}

func joined(trees ...tree) tree {
	all := tree{}
	for _, one := range trees {
		maps.Copy(all, one)
	}
	return all
}

// may is a rule of a role. It takes its resources and verbs as words.
func may(group, resources, verbs string) tree {
	return tree{"apiGroups": []string{group}, "resources": strings.Fields(resources), "verbs": strings.Fields(verbs)}
}

func mayOnly(resource, name, verbs string) tree {
	return joined(may("", resource, verbs), tree{"resourceNames": []string{name}})
}

// templateOf is a pod template. Its sum covers what the pods read, too.
func templateOf(labels tree, selector []cluster.Label, spec tree, read ...any) tree {
	if len(selector) > 0 {
		spec["nodeSelector"] = labelsOf(selector)
	}
	sum := sha256.Sum256(toJSON([]any{spec, read}))
	return tree{"metadata": tree{"labels": labels, "annotations": tree{TemplateSumAnnotation: fmt.Sprintf("%x", sum[:8])}}, "spec": spec}
}

// TemplateSumOf is the one that a workload's present pods have.
func TemplateSumOf(workload Object) string {
	var fields struct {
		Spec struct {
			Template struct {
				Metadata struct{ Annotations map[string]string }
			}
		}
	}
	_ = json.Unmarshal(toJSON(workload), &fields) // It has just been encoded.
	return fields.Spec.Template.Metadata.Annotations[TemplateSumAnnotation]
}

func containerOf(name string, pods cluster.PodSet, fields tree) tree {
	resources := tree{}
	for kind, amounts := range map[string]tree{
		"requests": {"cpu": pods.CPURequest, "memory": pods.MemoryRequest}, "limits": {"cpu": pods.CPULimit, "memory": pods.MemoryLimit},
	} {
		if len(withoutUnset(amounts, "cpu", "memory")) > 0 {
			resources[kind] = amounts
		}
	}
	if len(resources) > 0 {
		fields["resources"] = resources
	}
	return joined(fields, tree{"name": name, "image": pods.Image, "imagePullPolicy": "IfNotPresent"})
}

func volumeOfConfig(name, configMap string) tree {
	return tree{"name": name, "configMap": tree{"name": configMap}}
}

func volumeOfHost(name, path string) tree { return tree{"name": name, "hostPath": tree{"path": path}} }

// volumeOfData is that of one member, and lasts only as long as its pod where there are no claims.
func volumeOfData(name string, claims []cluster.DataClaim, member int) tree {
	if len(claims) == 0 {
		return tree{"name": name, "emptyDir": tree{}}
	}
	return tree{"name": name, "persistentVolumeClaim": tree{"claimName": claims[member].Name}}
}

func portNamed(name string, port int) tree { return tree{"name": name, "containerPort": port} }

func runs(script string) tree { return tree{"exec": tree{"command": []string{script}}} }

func fromLimit(container, resource string) tree {
	return tree{"resourceFieldRef": tree{"containerName": container, "resource": "limits." + resource}}
}

// SiteProxySecret holds the site's proxy for a project's pods, since its URL may have a password.
const SiteProxySecret = "site-proxy"

func siteProxyEnvironment(proxy cluster.Proxy) tree {
	values := tree{}
	for _, variable := range proxy.Environment() {
		values[variable.Key] = fromSecret(SiteProxySecret, variable.Key)
	}
	return values
}
