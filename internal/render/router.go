package render

import (
	"fmt"
	"strconv"

	"github.com/shiftctl/shiftctl/internal/cluster"
)

// RouterPasswordKey is in a router's RouterStatsSecret.
const RouterPasswordKey = "password"

// RouterCertificateSecret holds a router's default certificate.
func RouterCertificateSecret(r cluster.Router) string { return r.Name + "-certs" }

// RouterStatsSecret holds the password of a router's statistics.
func RouterStatsSecret(r cluster.Router) string { return r.Name + "-stats" }

// RouterHasCertificate is false of one that shows its service's.
func RouterHasCertificate(r cluster.Router) bool { return r.Certificate != nil || r.MakesCertificate }

// routerServingSecret is made by the controllers, for the router's service.
func routerServingSecret(r cluster.Router) string {
	if !RouterHasCertificate(r) {
		return RouterCertificateSecret(r)
	}
	return r.Name + "-metrics-tls"
}

// RouterAccess is a router's account with its rights.
func RouterAccess(r cluster.Router) []Object {
	name, subject := r.Name, accountSubject(r.Namespace, r.Account)
	if r.Namespace != "default" {
		name = r.Namespace + "-" + name
	}
	objects := []Object{Account(r.Namespace, r.Account), binding("", "router-"+name+"-role", "system:router", subject)}
	if r.Namespace == "default" {
		// A shard that picks routes by their projects' labels must list the projects.
		objects = append(objects, binding("", "router-"+name+"-reader", "cluster-reader", subject))
	}
	return objects
}

// Router is its service and its deployment.
func Router(r cluster.Router) []Object {
	service := tcpService(r.Namespace, r.Name, Tree{"router": r.Name}, r.HostPorts()...)
	deployment, _ := withEdits(routerDeployment(r), r.Edits)
	return []Object{
		WithValue(service, []string{"metadata", "annotations"}, Tree{servingCertRequest: routerServingSecret(r)}),
		deployment,
	}
}

func routerDeployment(r cluster.Router) Object {
	const certificates, metrics = "/etc/pki/tls/private", "/etc/pki/tls/metrics/"
	env := Tree{
		"DEFAULT_CERTIFICATE_DIR": certificates, "ROUTER_SERVICE_NAME": r.Name, "ROUTER_SERVICE_NAMESPACE": r.Namespace,
		"ROUTER_SERVICE_HTTP_PORT": strconv.Itoa(r.Ports[0]), "ROUTER_SERVICE_HTTPS_PORT": strconv.Itoa(r.Ports[1]),
		"ROUTER_THREADS": "0", "EXTENDED_VALIDATION": strconv.FormatBool(r.ExtendedValidation),
		"STATS_PORT": strconv.Itoa(r.StatsPort), "STATS_USERNAME": "admin", "STATS_PASSWORD": fromSecret(RouterStatsSecret(r), RouterPasswordKey),
	}
	if RouterHasCertificate(r) {
		env["DEFAULT_CERTIFICATE_PATH"] = certificates + "/tls.crt"
	}
	if r.InnerPort != 0 {
		env["ROUTER_SERVICE_NO_SNI_PORT"] = strconv.Itoa(r.InnerPort)
		env["ROUTER_SERVICE_SNI_PORT"] = strconv.Itoa(r.InnerPort + 1)
	}
	var ports, volumes, mounts []Tree
	for _, port := range r.Ports {
		if port != r.StatsPort {
			ports = append(ports, Tree{"containerPort": port})
		}
	}
	// Without statistics it is haproxy that answers, and only on one path.
	readyPath := "/healthz"
	if r.StatsPort != 0 {
		readyPath = "/healthz/ready"
		ports = append(ports, Tree{"name": "stats", "containerPort": r.StatsPort})
		env["ROUTER_LISTEN_ADDR"] = fmt.Sprint("0.0.0.0:", r.StatsPort)
		env["ROUTER_METRICS_TYPE"] = "haproxy"
		env["ROUTER_METRICS_TLS_CERT_FILE"] = metrics + "tls.crt"
		env["ROUTER_METRICS_TLS_KEY_FILE"] = metrics + "tls.key"
		volumes = []Tree{secretVolume("metrics-server-certificate", routerServingSecret(r))}
		mounts = []Tree{readOnlyMount("metrics-server-certificate", metrics)}
	}
	probe := func(path string) Tree {
		return Tree{"httpGet": Tree{"host": "localhost", "port": r.HealthPort(), "path": path}, "initialDelaySeconds": 10}
	}
	// A second pod on a node would find the ports taken.
	strategy := Tree{"type": "Rolling", "rollingParams": Tree{"maxUnavailable": "25%", "maxSurge": 0}}
	return deploymentConfigOf(r.Namespace, r.Name, Tree{"router": r.Name}, r.Replicas, strategy, Tree{
		"hostNetwork": true, "serviceAccountName": r.Account, "nodeSelector": LabelsOf(r.Selector),
		"volumes": append(volumes, secretVolume("server-certificate", RouterCertificateSecret(r))),
		"containers": []Tree{{
			"name": "router", "image": r.Image, "imagePullPolicy": "IfNotPresent", "ports": ports, "env": environment(env),
			"resources":     requests("256Mi"),
			"volumeMounts":  append(mounts, readOnlyMount("server-certificate", certificates)),
			"livenessProbe": probe("/healthz"), "readinessProbe": probe(readyPath),
		}},
	})
}
