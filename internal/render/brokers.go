package render

import (
	"strings"

	"github.com/shiftctl/shiftctl/internal/cluster"
)

// The names of the catalog's two brokers.
const (
	templateBrokerNamespace = "openshift-template-service-broker"
	TemplateBrokerConfigKey = "apiserver-config.yaml"
	AnsibleBrokerNamespace  = "openshift-ansible-service-broker"
	AnsibleBrokerConfigKey  = "broker-config"
	AnsibleBrokerLogin      = "asb-registry-auth"

	templateBrokerClient = "templateservicebroker-client"
	ansibleBrokerClient  = "asb-client"
	bundleGroup          = "automationbroker.io"
)

const (
	inTemplateBroker inProject = templateBrokerNamespace
	inAnsibleBroker  inProject = AnsibleBrokerNamespace
)

// TemplateBroker runs on every master.
func TemplateBroker(b *cluster.TemplateBroker) []Object {
	const p, name, port, secret, tokenReader = inTemplateBroker, "apiserver", 8443, "apiserver-serving-cert", "templateservicebroker-auth-reader"
	labels := tree{name: "true"}
	config := string(YAML(tree{"apiVersion": "config.templateservicebroker.openshift.io/v1", "kind": "TemplateServiceBrokerConfig", "templateNamespaces": append([]string{}, b.Namespaces...)}))
	container := containerOf("c", cluster.PodSet{Image: b.Image}, tree{
		"command": []string{
			"/usr/bin/template-service-broker", "start", "template-service-broker", "--secure-port=8443", "--audit-log-path=-",
			"--tls-cert-file=/var/serving-cert/tls.crt", "--tls-private-key-file=/var/serving-cert/tls.key", "--v=0", "--config=/var/apiserver-config/" + TemplateBrokerConfigKey,
		},
		"ports":          []tree{{"containerPort": port}},
		"volumeMounts":   []tree{mount("serving-cert", "/var/serving-cert"), mount("apiserver-config", "/var/apiserver-config")},
		"readinessProbe": catalogProbe(port, "/healthz", 5, 3), "livenessProbe": catalogProbe(port, "/healthz", 10, 3),
	})
	return []Object{
		Project(string(p), ""), p.account(name), p.account(templateBrokerClient), p.token(templateBrokerClient),
		p.clusterWide(templateBrokerClient, "system:openshift:"+templateBrokerClient, templateBrokerClient),
		p.clusterWide("auth-delegator-"+string(p), "system:auth-delegator", name),
		p.clusterWide("tsb-"+string(p), "system:openshift:controller:template-service-broker", name),
		inProject("kube-system").bind(authReader+"-"+string(p), authReader, p.subject(name)),
		p.role(tokenReader, mayOnly("secrets", templateBrokerClient, "get")), p.bind(tokenReader, tokenReader, inCatalog.subject(catalogController)),
		p.configMap("apiserver-config", nil, tree{TemplateBrokerConfigKey: config}),
		annotatedWith(p.service(name, nil, labels, tree{"port": 443, "targetPort": port}), tree{servingCertRequest: secret}),
		p.daemonSet(name, labels, templateOf(labels, everyMaster, tree{
			"serviceAccountName": name, "containers": []tree{container},
			"volumes": []tree{secretVolume("serving-cert", secret), volumeOfConfig("apiserver-config", "apiserver-config")},
		}, config)),
	}
}

func ansibleBrokerConfig(b *cluster.AnsibleBroker) string {
	list := func(items []string) []string { return append([]string{}, items...) }
	outside := withoutUnset(tree{
		"type": b.Registry.Type, "name": b.Registry.Name, "url": b.Registry.URL, "org": b.Registry.Organization, "tag": b.Registry.Tag,
		"white_list": list(b.Registry.Allowed), "black_list": list(b.Registry.Denied),
	}, "url", "org")
	if b.Registry.User != "" {
		outside["auth_type"], outside["auth_name"] = "secret", AnsibleBrokerLogin
	}
	return string(YAML(tree{
		"registry": []tree{outside, {"type": "local_openshift", "name": "localregistry", "white_list": list(b.LocalAllowed), "namespaces": list(b.LocalNamespaces)}},
		"dao":      tree{"type": "crd"},
		"log":      tree{"stdout": true, "level": b.LogLevel, "color": true},
		"openshift": tree{
			"host": "", "ca_file": "", "bearer_token_file": "", "namespace": AnsibleBrokerNamespace, "sandbox_role": b.SandboxRole,
			"image_pull_policy": b.PullPolicy, "keep_namespace": b.KeepsSandbox, "keep_namespace_on_error": b.KeepsSandboxOnErr,
		},
		"broker": tree{
			"dev_broker": b.ForDevelopers, "bootstrap_on_startup": b.Bootstraps, "refresh_interval": b.Refresh, "launch_apb_on_bind": b.LaunchesOnBind,
			"output_request": b.LogsRequests, "recovery": b.Recovers, "auto_escalate": b.Escalates,
			"ssl_cert": "/etc/tls/private/tls.crt", "ssl_cert_key": "/etc/tls/private/tls.key", "auth": []tree{{"type": "basic", "enabled": false}},
		},
		"secrets": []tree{},
	}))
}

func ansibleBrokerAccess(sandboxRole string) []Object {
	const p = inAnsibleBroker
	objects := []Object{
		p.account("asb"), p.account(ansibleBrokerClient), p.token(ansibleBrokerClient),
		clusterRole("asb-auth",
			may("", "namespaces", "create delete"), may("authorization.openshift.io", "subjectrulesreview", "create"),
			may("authorization.k8s.io", "subjectaccessreviews", "create"), may("authentication.k8s.io", "tokenreviews", "create"),
			may("image.openshift.io", "images", "get list"), may("", "images", "get list"),
			may("network.openshift.io", "clusternetworks", "get"), may("network.openshift.io", "netnamespaces", "get update"),
			may("networking.k8s.io", "networkpolicies", "create delete"), may(bundleGroup, "bundles bundlebindings bundleinstances", "*"),
		),
		clusterRole("asb-access", tree{"nonResourceURLs": []string{"/osb", "/osb/*"}, "verbs": strings.Fields("get post put patch delete")}),
		labelled(clusterRole("asb-user-access", may(bundleGroup, "access", "create")),
			joined(tree{rbacGroup + "/aggregate-to-admin": "true"}, tree{rbacGroup + "/aggregate-to-" + sandboxRole: "true"})),
		p.clusterWide("asb-admin", "admin", "asb"), p.clusterWide("asb-auth", "asb-auth", "asb"), p.clusterWide("asb-access", "asb-access", ansibleBrokerClient),
	}
	for _, kind := range []string{"Bundle", "BundleBinding", "BundleInstance"} {
		singular := strings.ToLower(kind)
		objects = append(objects, object("apiextensions.k8s.io/v1beta1", "CustomResourceDefinition", "", singular+"s."+bundleGroup, tree{"spec": tree{
			"group": bundleGroup, "version": "v1alpha1", "scope": "Namespaced", "names": tree{"kind": kind, "singular": singular, "plural": singular + "s"},
		}}))
	}
	return objects
}

// AnsibleBroker is all but its project and its login.
func AnsibleBroker(b *cluster.AnsibleBroker, storage cluster.Storage, proxy cluster.Proxy) []Object {
	const p, name, port, configDir = inAnsibleBroker, "asb", 1338, "/etc/ansible-service-broker"
	labels, config := tree{"app": string(p), "service": name}, ansibleBrokerConfig(b)
	probe := tree{"httpGet": tree{"scheme": "HTTPS", "port": port, "path": "/healthz"}, "initialDelaySeconds": 15, "timeoutSeconds": 1}
	container := containerOf(name, b.PodSet, tree{
		"env": environment(joined(siteProxyEnvironment(proxy), tree{"BROKER_CONFIG": configDir + "/config.yaml"})), "ports": []tree{{"containerPort": port}},
		"volumeMounts":   []tree{mount("config-volume", configDir), mount("asb-tls", "/etc/tls/private")},
		"readinessProbe": probe, "livenessProbe": probe, "terminationMessagePath": "/tmp/termination-log",
	})
	configVolume := withValue(volumeOfConfig("config-volume", "broker-config"), []string{"configMap", "items"}, []tree{{"key": AnsibleBrokerConfigKey, "path": "config.yaml"}})
	return append(ansibleBrokerAccess(b.SandboxRole),
		persistentVolume(storage, string(p)), volumeClaim(storage, string(p)),
		p.configMap("broker-config", tree{"app": string(p)}, tree{AnsibleBrokerConfigKey: config}),
		annotatedWith(p.service(name, labels, labels, tree{"name": "port-1338", "port": port, "targetPort": port}), tree{servingCertRequest: "asb-tls"}),
		p.route("asb-1338", labels, tree{"to": tree{"kind": "Service", "name": name}, "port": tree{"targetPort": port}, "tls": tree{"termination": "reencrypt"}}),
		p.deploymentConfig(name, labels, b.Replicas, templateOf(labels, b.Selector, tree{
			"serviceAccountName": name, "containers": []tree{container}, "volumes": []tree{configVolume, secretVolume("asb-tls", "asb-tls")},
		}, config)),
	)
}

// TemplateBrokerRegistration takes the CA of the services' certificates.
func TemplateBrokerRegistration(ca []byte) Object {
	return inTemplateBroker.broker("template-service-broker", "https://apiserver."+templateBrokerNamespace+".svc:443/brokers/template.openshift.io", templateBrokerClient, ca)
}

// AnsibleBrokerRegistration takes the CA of the services' certificates.
func AnsibleBrokerRegistration(ca []byte) Object {
	return inAnsibleBroker.broker("ansible-service-broker", "https://asb."+AnsibleBrokerNamespace+".svc:1338/osb", ansibleBrokerClient, ca)
}

func (p inProject) broker(name, url, token string, ca []byte) Object {
	return object(catalogGroup+"/v1beta1", "ClusterServiceBroker", "", name, tree{"spec": tree{
		"url": url, "caBundle": ca, "authInfo": tree{"bearer": tree{"secretRef": tree{"namespace": string(p), "name": token}}},
	}})
}
