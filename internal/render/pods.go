package render

import (
	"crypto/sha256"
	"fmt"
	"maps"
	"slices"

	"github.com/shiftctl/shiftctl/internal/cluster"
)

// The functions here are the parts that the pods of every component are made of.

// TemplateSumAnnotation, on a pod template, changes with the template and with the configuration that its pods read at their start.
const TemplateSumAnnotation = "shiftctl.io/template-sum"

// templateOf is a pod template. Its sum covers what the pods read, too.
func templateOf(labels tree, selector []cluster.Label, spec tree, read ...any) tree {
	if len(selector) > 0 {
		spec["nodeSelector"] = labelsOf(selector)
	}
	sum := sha256.Sum256(toJSON([]any{spec, read}))
	return tree{"metadata": tree{"labels": labels, "annotations": tree{TemplateSumAnnotation: fmt.Sprintf("%x", sum[:8])}}, "spec": spec}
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

func portNamed(name string, port int) tree { return tree{"name": name, "containerPort": port} }

func runs(script string) tree { return tree{"exec": tree{"command": []string{script}}} }

func probeAt(scheme string, port int, path string) tree {
	return tree{"httpGet": tree{"scheme": scheme, "port": port, "path": path}}
}

const criticalPodAnnotation = "scheduler.alpha.kubernetes.io/critical-pod"

func requests(cpu, memory string) tree { return tree{"requests": tree{"cpu": cpu, "memory": memory}} }

// environment is sorted by name. A value is text, or a valueFrom.
func environment(values tree) []tree {
	var list []tree
	for _, name := range slices.Sorted(maps.Keys(values)) {
		switch value := values[name].(type) {
		case tree:
			list = append(list, tree{"name": name, "valueFrom": value})
		default:
			// The API drops an empty value, which would then look like a hand edit.
			list = append(list, withoutUnset(tree{"name": name, "value": value}, "value"))
		}
	}
	return list
}

func fromSecret(name, key string) tree { return tree{"secretKeyRef": tree{"name": name, "key": key}} }

func fromField(path string) tree { return tree{"fieldRef": tree{"fieldPath": path}} }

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
