package render

import (
	"crypto/sha256"
	"fmt"

	"github.com/shiftctl/shiftctl/internal/cluster"
)

// The API server looks for the web console under these names, and the admin console's image expects the rest.
const (
	webConsoleNamespace = "openshift-web-console"
	WebConsoleConfigKey = "webconsole-config.yaml"

	ConsoleNamespace   = "openshift-console"
	ConsoleConfigKey   = "console-config.yaml"
	ConsoleOAuthSecret = "console-oauth-config"
	ConsoleOAuthKey    = "clientSecret"
	ConsoleOAuthClient = "openshift-console"
	ConsoleRoute       = "console"

	consolePort    = 8443
	servingCertDir = "/var/serving-cert"
	groupReadable  = 0o440
)

// consoleService has the controllers put a certificate in the secret NAME-serving-cert.
func consoleService(namespace, name string, selector, annotations tree) Object {
	annotations[servingCertRequest] = name + "-serving-cert"
	return object("v1", "Service", namespace, name, tree{
		"metadata": tree{"labels": tree{"app": namespace}, "annotations": annotations},
		"spec":     tree{"selector": selector, "ports": []tree{{"name": "https", "port": 443, "targetPort": consolePort}}},
	})
}

func consoleVolumes(name string) []tree {
	return []tree{
		{"name": "serving-cert", "secret": tree{"secretName": name + "-serving-cert", "defaultMode": groupReadable}},
		{"name": name + "-config", "configMap": tree{"name": name + "-config", "defaultMode": groupReadable}},
	}
}

func webConsoleURL(c *cluster.Cluster) string { return c.PublicURL(c.Hosts[0]) + "/console/" }

func webConsoleConfig(c *cluster.Cluster) tree {
	w := c.WebConsole
	return tree{
		"apiVersion": "webconsole.config.openshift.io/v1", "kind": "WebConsoleConfiguration",
		"clusterInfo": tree{
			"consolePublicURL": webConsoleURL(c), "masterPublicURL": c.PublicURL(c.Hosts[0]), "logoutPublicURL": w.LogoutURL,
			"adminConsolePublicURL": w.AdminConsoleURL, "metricsPublicURL": w.MetricsURL, "loggingPublicURL": w.LoggingURL,
		},
		"extensions": withoutUnset(tree{
			"scriptURLs": append([]string{}, w.Scripts...), "stylesheetURLs": append([]string{}, w.Stylesheets...), "properties": w.Properties,
		}, "properties"),
		"features": tree{"inactivityTimeoutMinutes": w.InactivityMinutes, "clusterResourceOverridesEnabled": w.ResourceOverrides},
		"servingInfo": tree{
			"bindAddress": fmt.Sprint("0.0.0.0:", consolePort), "bindNetwork": "tcp4",
			"certFile": servingCertDir + "/tls.crt", "keyFile": servingCertDir + "/tls.key",
		},
	}
}

// webConsoleAlive fails once the configuration, $1, is not what the server started with. Operators
// edit that ConfigMap and expect the console to follow. Without the variable, each curl leaks kernel memory.
const webConsoleAlive = `first=/tmp/config-at-start
[ -e $first ] || cat "$1" > $first
[ "$(cat "$1")" = "$(cat $first)" ] || { echo "restarting for a new configuration"; exit 1; }
NSS_SDB_USE_CACHE=no exec curl --insecure --fail --silent --show-error --output /dev/null "$2"`

// WebConsole is the whole of it.
func WebConsole(c *cluster.Cluster) []Object {
	const namespace, name, configDir = webConsoleNamespace, "webconsole", "/var/webconsole-config"
	const configPath = configDir + "/" + WebConsoleConfigKey
	app := tree{"app": namespace}
	return []Object{
		Project(namespace, ""),
		labelled(Account(namespace, name), app),
		labelled(yamlConfigMap(namespace, name+"-config", WebConsoleConfigKey, webConsoleConfig(c)), app),
		consoleService(namespace, name, tree{name: "true"}, tree{"prometheus.io/scrape": "true", "prometheus.io/scheme": "https"}),
		deployed{
			namespace: namespace, name: name, pods: c.WebConsole.Deployment, labels: tree{"app": namespace, name: "true"},
			// Two versions side by side would serve pages whose assets the other lacks.
			strategy: tree{"type": "RollingUpdate", "rollingUpdate": tree{"maxUnavailable": "100%"}},
			pod:      tree{"serviceAccountName": name, "volumes": consoleVolumes(name)},
			container: tree{
				"command":         []string{"/usr/bin/origin-web-console", "--audit-log-path=-", "-v=0", "--config=" + configPath},
				"imagePullPolicy": "IfNotPresent", "ports": []tree{{"containerPort": consolePort}}, "resources": requests("100m", "100Mi"),
				"volumeMounts":   []tree{mount("serving-cert", servingCertDir), mount(name+"-config", configDir)},
				"readinessProbe": probeAt("HTTPS", consolePort, "/healthz"),
				"livenessProbe": tree{"exec": tree{"command": []string{
					"/bin/sh", "-c", webConsoleAlive, "probe", configPath, fmt.Sprintf("https://127.0.0.1:%d/console/", consolePort),
				}}},
			},
		}.object(),
	}
}

const consoleOAuthDir = "/var/oauth-config"

func consoleConfig(c *cluster.Cluster) tree {
	a := c.Console
	info := tree{"consoleBaseAddress": "https://" + a.Hostname, "consoleBasePath": "", "masterPublicURL": c.PublicURL(c.Hosts[0]), "developerConsolePublicURL": ""}
	if a.LinksToWebConsole {
		info["developerConsolePublicURL"] = webConsoleURL(c)
	}
	return tree{
		"apiVersion": "console.openshift.io/v1beta1", "kind": "ConsoleConfig", "clusterInfo": info,
		"servingInfo": tree{"bindAddress": fmt.Sprint("https://0.0.0.0:", consolePort), "certFile": servingCertDir + "/tls.crt", "keyFile": servingCertDir + "/tls.key"},
		"auth": tree{
			"clientID": ConsoleOAuthClient, "clientSecretFile": consoleOAuthDir + "/" + ConsoleOAuthKey,
			"oauthEndpointCAFile": a.LoginCAFile, "logoutRedirect": a.LogoutURL,
		},
		"customization": tree{"branding": a.Branding, "documentationBaseURL": a.DocumentationURL},
	}
}

func oauthClient(name, redirect string) Object {
	return object("oauth.openshift.io/v1", "OAuthClient", "", name, tree{"redirectURIs": []string{redirect}})
}

// Console is the admin console but for its project, and for the secrets of its OAuth client and its route.
func Console(c *cluster.Cluster) []Object {
	const namespace, name, configDir = ConsoleNamespace, "console", "/var/console-config"
	app, labels, config := tree{"app": namespace}, tree{"app": namespace, "component": "ui"}, consoleConfig(c)
	size := tree{"cpu": "100m", "memory": "100Mi"}
	return []Object{
		labelled(Account(namespace, name), app),
		labelled(yamlConfigMap(namespace, name+"-config", ConsoleConfigKey, config), app),
		consoleService(namespace, name, labels, tree{}),
		withValue(oauthClient(ConsoleOAuthClient, "https://"+c.Console.Hostname+"/"), []string{"grantMethod"}, "auto"),
		object("route.openshift.io/v1", "Route", namespace, ConsoleRoute, tree{"metadata": tree{"labels": app}, "spec": tree{
			"host": c.Console.Hostname, "to": tree{"kind": "Service", "name": name}, "port": tree{"targetPort": "https"},
			"tls": tree{"termination": "reencrypt", "insecureEdgeTerminationPolicy": "Redirect"},
		}}),
		deployed{
			namespace: namespace, name: name, pods: c.Console.Deployment, labels: labels,
			// The server reads its configuration only when it starts.
			podAnnotations: tree{"shiftctl.io/config-sum": fmt.Sprintf("%.8x", sha256.Sum256(YAML(config)))},
			pod: tree{
				"volumes": append(consoleVolumes(name), tree{"name": "oauth-config", "secret": tree{"secretName": ConsoleOAuthSecret, "defaultMode": groupReadable}}),
				"affinity": tree{"podAntiAffinity": tree{"preferredDuringSchedulingIgnoredDuringExecution": []tree{{
					"weight": 100, "podAffinityTerm": tree{"labelSelector": tree{"matchLabels": app}, "topologyKey": cluster.HostnameLabel},
				}}}},
			},
			container: tree{
				"command":         []string{"/opt/bridge/bin/bridge", "--public-dir=/opt/bridge/static", "--config=" + configDir + "/" + ConsoleConfigKey},
				"imagePullPolicy": "IfNotPresent", "ports": []tree{{"containerPort": consolePort}}, "resources": tree{"requests": size, "limits": size},
				"volumeMounts":   []tree{readOnlyMount("serving-cert", servingCertDir), readOnlyMount("oauth-config", consoleOAuthDir), mount(name+"-config", configDir)},
				"readinessProbe": probeAt("HTTPS", consolePort, "/health"),
				"livenessProbe":  withValue(probeAt("HTTPS", consolePort, "/health"), []string{"initialDelaySeconds"}, 30),
			},
		}.object(),
	}
}
