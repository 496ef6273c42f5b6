package render

import "github.com/shiftctl/shiftctl/internal/cluster"

// The names of metrics-server.
const (
	MetricsServerNamespace = "openshift-metrics-server"
	MetricsServerSecret    = "metrics-server-certs"
	MetricsServerAPI       = "v1beta1.metrics.k8s.io"

	metricsServer = "metrics-server"
)

// MetricsServerNames are those of its certificate. The API asks for the first.
func MetricsServerNames() []string {
	const service = metricsServer + "." + MetricsServerNamespace + ".svc"
	return []string{service, service + "." + cluster.DNSDomain, metricsServer}
}

func metricsServerLabels(infra string) tree {
	return tree{"kubernetes.io/cluster-service": "true", "metrics-server-infra": infra}
}

func metricsServerAccess() []Object {
	const role, read = "system:" + metricsServer, "get list watch"
	account, support := accountSubject(MetricsServerNamespace, metricsServer), metricsServerLabels("support")
	return []Object{
		labelled(Account(MetricsServerNamespace, metricsServer), support),
		labelled(clusterRole(role, may("", "pods nodes nodes/stats namespaces", read)), support),
		labelled(binding("", role, role, account), support),
		labelled(binding("", metricsServer+":system:auth-delegator", "system:auth-delegator", account), support),
		labelled(inProject("kube-system").bind(metricsServer+"-auth-reader", authReader, account), support),
		labelled(clusterRole("system:aggregated-metrics-reader", may("metrics.k8s.io", "pods nodes", read)),
			tree{rbacGroup + "/aggregate-to-admin": "true", rbacGroup + "/aggregate-to-cluster-reader": "true"}),
	}
}

// MetricsServer is all but its project, its secret and its place in the API.
func MetricsServer(m cluster.MetricsServer) []Object {
	const namespace, name = MetricsServerNamespace, metricsServer
	selector := tree{"k8s-app": name}
	deployment := deployed{
		namespace: namespace, name: name, pods: m.Deployment, labels: selector, podAnnotations: tree{criticalPodAnnotation: ""},
		pod: tree{"serviceAccountName": name, "priorityClassName": "system-cluster-critical", "volumes": []tree{secretVolume(MetricsServerSecret, MetricsServerSecret)}},
		container: tree{
			"command": []string{
				"/usr/bin/metrics-server", "--source=kubernetes.summary_api:?useServiceAccount=true&kubeletHttps=true&kubeletPort=10250",
				"--tls-cert-file=/certs/tls.crt", "--tls-private-key-file=/certs/tls.key", "--metric_resolution=" + m.Resolution, "--secure-port=8443",
			},
			"ports": []tree{{"name": "https", "containerPort": 8443}}, "volumeMounts": []tree{readOnlyMount(MetricsServerSecret, "/certs")},
		},
	}.object()
	return append(metricsServerAccess(),
		object("v1", "Service", namespace, name, tree{
			"metadata": tree{"labels": withValue(metricsServerLabels(name), []string{"kubernetes.io/name"}, "Metrics-server")},
			"spec":     tree{"selector": selector, "ports": []tree{{"port": 443, "targetPort": "https"}}},
		}),
		labelled(deployment, withValue(metricsServerLabels(name), []string{"k8s-app"}, name)),
	)
}

// MetricsServerRegistration has the API pass requests on to a server that the CA vouches for.
func MetricsServerRegistration(ca []byte) Object {
	return object("apiregistration.k8s.io/v1beta1", "APIService", "", MetricsServerAPI, tree{
		"metadata": tree{"labels": metricsServerLabels("support")},
		"spec": tree{
			"service": tree{"namespace": MetricsServerNamespace, "name": metricsServer}, "caBundle": ca,
			"group": "metrics.k8s.io", "version": "v1beta1", "groupPriorityMinimum": 100, "versionPriority": 100,
		},
	})
}
