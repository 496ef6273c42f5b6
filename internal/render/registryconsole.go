package render

import "github.com/shiftctl/shiftctl/internal/cluster"

// RegistryConsoleClient is the OAuth client of the registry's console.
const RegistryConsoleClient = "cockpit-oauth-client"

// RegistryConsole is all but that client's secret.
func RegistryConsole(c *cluster.Cluster) []Object {
	const namespace, name, port = RegistryNamespace, "registry-console", 9090
	console, labels := c.RegistryConsole, tree{"name": name}
	probe := withValue(probeAt("HTTP", port, "/ping"), []string{"timeoutSeconds"}, 5)
	return []Object{
		object("v1", "Service", namespace, name, tree{
			"metadata": tree{"labels": labels}, "spec": tree{"selector": labels, "ports": []tree{{"name": name, "port": 9000, "targetPort": port}}},
		}),
		object("route.openshift.io/v1", "Route", namespace, name, tree{"spec": tree{
			"host": console.RouteHost, "to": tree{"kind": "Service", "name": name}, "tls": tree{"termination": "passthrough"},
		}}),
		oauthClient(RegistryConsoleClient, "https://"+console.RouteHost),
		deploymentConfigOf(namespace, name, labels, console.Replicas, tree{"type": "Rolling"}, tree{
			"nodeSelector": labelsOf(console.Selector),
			"containers": []tree{{
				"name": name, "image": console.Image, "ports": []tree{{"containerPort": port}},
				"readinessProbe": probe, "livenessProbe": withValue(probe, []string{"initialDelaySeconds"}, 10),
				"env": environment(tree{
					"OPENSHIFT_OAUTH_PROVIDER_URL": c.PublicURL(c.Hosts[0]), "OPENSHIFT_OAUTH_CLIENT_ID": RegistryConsoleClient,
					"KUBERNETES_INSECURE": "false", "COCKPIT_KUBE_INSECURE": "false", "REGISTRY_ONLY": "true", "REGISTRY_HOST": c.Hosted.Registry.RouteHost,
				}),
			}},
		}),
	}
}
