package render

import "github.com/shiftctl/shiftctl/internal/cluster"

// deployed describes a Deployment of pods with one container, which has its name.
type deployed struct {
	namespace, name string
	pods            cluster.Deployment
	// labels are on the Deployment and on its pods, and select them.
	labels, podAnnotations tree
	// strategy may be nil.
	strategy, pod, container tree
}

func (d deployed) object() Object {
	d.container["name"], d.container["image"] = d.name, d.pods.Image
	d.pod["containers"] = []tree{d.container}
	if len(d.pods.Selector) > 0 {
		d.pod["nodeSelector"] = labelsOf(d.pods.Selector)
	}
	return object("apps/v1", "Deployment", d.namespace, d.name, tree{
		"metadata": tree{"labels": d.labels},
		"spec": withoutUnset(tree{
			"replicas": d.pods.Replicas, "selector": tree{"matchLabels": d.labels}, "strategy": d.strategy,
			"template": tree{"metadata": withoutUnset(tree{"labels": d.labels, "annotations": d.podAnnotations}, "annotations"), "spec": d.pod},
		}, "strategy"),
	})
}

func probeAt(scheme string, port int, path string) tree {
	return tree{"httpGet": tree{"scheme": scheme, "port": port, "path": path}}
}

func readOnlyMount(name, path string) tree {
	return tree{"name": name, "mountPath": path, "readOnly": true}
}

func yamlConfigMap(namespace, name, key string, document tree) Object {
	return object("v1", "ConfigMap", namespace, name, tree{"data": tree{key: string(YAML(document))}})
}
