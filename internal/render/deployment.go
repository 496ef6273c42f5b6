package render

import (
	"fmt"
)

// deploymentConfigOf is rolled out whenever its pod changes.
func deploymentConfigOf(namespace, name string, labels Tree, replicas int, strategy, pod Tree) Object {
	return object("apps.openshift.io/v1", "DeploymentConfig", namespace, name, Tree{
		"metadata": Tree{"labels": labels},
		"spec": Tree{
			"replicas": replicas, "selector": labels, "strategy": strategy, "triggers": []Tree{{"type": "ConfigChange"}},
			"template": Tree{"metadata": Tree{"labels": labels}, "spec": pod},
		},
	})
}

// tcpService passes each port on as it is.
func tcpService(namespace, name string, labels Tree, ports ...int) Object {
	var list []Tree
	for _, port := range ports {
		list = append(list, Tree{"name": fmt.Sprint(port, "-tcp"), "port": port, "targetPort": port, "protocol": "TCP"})
	}
	return object("v1", "Service", namespace, name, Tree{"metadata": Tree{"labels": labels}, "spec": Tree{"selector": labels, "ports": list}})
}
