package render

import (
	"github.com/shiftctl/shiftctl/internal/cluster"
	"github.com/shiftctl/shiftctl/internal/layout"
)

// RegistryConsoleClient is the OAuth client of the registry's console.
const RegistryConsoleClient = "cockpit-oauth-client"

// RegistryConsole is all but that client's secret.
func RegistryConsole(c *cluster.Cluster) []Object {
	const namespace, name, port = layout.RegistryNamespace, "registry-console", 9090
	console, labels := c.RegistryConsole, Tree{"name": name}
	probe := WithValue(probeAt("HTTP", port, "/ping"), []string{"timeoutSeconds"}, 5)
	return []Object{
		object("v1", "Service", namespace, name, Tree{
			"metadata": Tree{"labels": labels}, "spec": Tree{"selector": labels, "ports": []Tree{{"name": name, "port": 9000, "targetPort": port}}},
		}),
		object("route.openshift.io/v1", "Route", namespace, name, Tree{"spec": Tree{
			"host": console.RouteHost, "to": Tree{"kind": "Service", "name": name}, "tls": Tree{"termination": "passthrough"},
		}}),
		oauthClient(RegistryConsoleClient, "https://"+console.RouteHost),
		deploymentConfigOf(namespace, name, labels, console.Replicas, Tree{"type": "Rolling"}, Tree{
			"nodeSelector": LabelsOf(console.Selector),
			"containers": []Tree{{
				"name": name, "image": console.Image, "ports": []Tree{{"containerPort": port}},
				"readinessProbe": probe, "livenessProbe": WithValue(probe, []string{"initialDelaySeconds"}, 10),
				"env": environment(Tree{
					"OPENSHIFT_OAUTH_PROVIDER_URL": c.PublicURL(c.Hosts[0]), "OPENSHIFT_OAUTH_CLIENT_ID": RegistryConsoleClient,
					"KUBERNETES_INSECURE": "false", "COCKPIT_KUBE_INSECURE": "false", "REGISTRY_ONLY": "true",
					"REGISTRY_HOST": c.Hosted.Registry.RouteHost,
				}),
			}},
		}),
	}
}

func oauthClient(name, redirect string) Object {
	return object("oauth.openshift.io/v1", "OAuthClient", "", name, Tree{"redirectURIs": []string{redirect}})
}
