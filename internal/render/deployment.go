package render

import (
	"fmt"

	"github.com/shiftctl/shiftctl/internal/cluster"
)

// deploymentConfigOf is rolled out whenever its pod changes.
func deploymentConfigOf(namespace, name string, labels tree, replicas int, strategy, pod tree) Object {
	return object("apps.openshift.io/v1", "DeploymentConfig", namespace, name, tree{
		"metadata": tree{"labels": labels},
		"spec": tree{
			"replicas": replicas, "selector": labels, "strategy": strategy, "triggers": []tree{{"type": "ConfigChange"}},
			"template": tree{"metadata": tree{"labels": labels}, "spec": pod},
		},
	})
}

// tcpService passes each port on as it is.
func tcpService(namespace, name string, labels tree, ports ...int) Object {
	var list []tree
	for _, port := range ports {
		list = append(list, tree{"name": fmt.Sprint(port, "-tcp"), "port": port, "targetPort": port, "protocol": "TCP"})
	}
	return object("v1", "Service", namespace, name, tree{"metadata": tree{"labels": labels}, "spec": tree{"selector": labels, "ports": list}})
}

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
