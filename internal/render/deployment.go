package render

import "fmt"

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
