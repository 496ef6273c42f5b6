package render

import (
	"slices"
	"strings"

	"github.com/shiftctl/shiftctl/internal/cluster"
	"github.com/shiftctl/shiftctl/internal/pki"
)

// The names of the service catalog.
const (
	CatalogNamespace = "kube-service-catalog"
	CatalogAccount   = "service-catalog-apiserver"
	CatalogSecret    = "apiserver-ssl"
	CatalogAPI       = "v1beta1." + catalogGroup

	catalogGroup      = "servicecatalog.k8s.io"
	catalogController = "service-catalog-controller"
	catalogPort       = 6443
	authReader        = "extension-apiserver-authentication-reader"
)

const inCatalog inProject = CatalogNamespace

var everyMaster = []cluster.Label{{Key: "node-role.kubernetes.io/master", Value: "true"}}

// CatalogNames are those of its certificate. The API asks for the first.
func CatalogNames() []string {
	const service = "apiserver." + CatalogNamespace
	return []string{service + ".svc", service + ".svc." + cluster.DNSDomain, service}
}

// CatalogAccess is its accounts, their rights, and what users may do with it.
func CatalogAccess() []Object {
	const read, write, readiness = "get list watch", "create update patch delete get list watch", catalogGroup + ":service-catalog-readiness"
	const usersKinds = "servicebrokers serviceclasses serviceplans serviceinstances servicebindings"
	group := func(name string) tree { return tree{"apiGroup": rbacGroup, "kind": "Group", "name": name} }
	aggregated := func(to string, rules ...tree) Object {
		return labelled(clusterRole("system:service-catalog:aggregate-to-"+to, rules...), tree{rbacGroup + "/aggregate-to-" + to: "true"})
	}
	presets := may("settings.k8s.io", "podpresets", "create update delete "+read)
	return []Object{
		inCatalog.account(CatalogAccount), inCatalog.account(catalogController),
		aggregated("admin", may(catalogGroup, usersKinds, write), presets),
		aggregated("edit", may(catalogGroup, usersKinds, write), presets),
		aggregated("view", may(catalogGroup, usersKinds, read)),
		clusterRole("servicecatalog-serviceclass-viewer", may(catalogGroup, "clusterserviceclasses clusterserviceplans", read)),
		binding("", "servicecatalog-serviceclass-viewer-binding", "servicecatalog-serviceclass-viewer", group("system:authenticated")),
		clusterRole(readiness, tree{"nonResourceURLs": []string{"/healthz/ready"}, "verbs": []string{"get"}}),
		binding("", readiness, readiness, group("system:unauthenticated"), group("system:authenticated")),

		clusterRole("sar-creator", may("", "subjectaccessreviews.authorization.k8s.io", "create")),
		inCatalog.clusterWide("service-catalog-sar-creator-binding", "sar-creator", CatalogAccount),
		inCatalog.clusterWide("system:auth-delegator-binding", "system:auth-delegator", CatalogAccount),
		inProject("kube-system").bind(authReader+"-binding", authReader, inCatalog.subject(CatalogAccount)),
		clusterRole("namespace-viewer", may("", "namespaces", read), may("admissionregistration.k8s.io", "validatingwebhookconfigurations mutatingwebhookconfigurations", read)),
		inCatalog.clusterWide("service-catalog-namespace-viewer-binding", "namespace-viewer", CatalogAccount),
		inCatalog.clusterWide("service-catalog-controller-namespace-viewer-binding", "namespace-viewer", catalogController),

		clusterRole(catalogController,
			may("", "secrets", write), may("", "events", "patch create"), presets,
			may(catalogGroup, "clusterservicebrokers serviceinstances servicebindings servicebrokers", read),
			may(catalogGroup, "clusterserviceclasses clusterserviceplans serviceclasses serviceplans", write),
			may(catalogGroup, "clusterservicebrokers/status clusterserviceclasses/status clusterserviceplans/status servicebrokers/status serviceclasses/status "+
				"serviceplans/status serviceinstances/status serviceinstances/reference servicebindings/status servicebindings/finalizers", "update"),
		),
		inCatalog.clusterWide(catalogController+"-binding", catalogController, catalogController),
		inCatalog.role("configmap-accessor", may("", "configmaps", "create update "+read)),
		inCatalog.bind("configmap-accessor-binding", "configmap-accessor", inCatalog.subject(catalogController)),
		inCatalog.role("cluster-info-configmap", mayOnly("configmaps", "cluster-info", "create update "+read)),
		inCatalog.bind("cluster-info-configmap-binding", "cluster-info-configmap", inCatalog.subject(catalogController)),
	}
}

func catalogGates(catalog *cluster.Catalog) []string {
	gates := []string{"--feature-gates", "OriginatingIdentity=true"}
	if catalog.NamespacedBrokers {
		gates = append(gates, "--feature-gates", "NamespacedServiceBroker=true")
	}
	return gates
}

func catalogService(name string) Object {
	return inCatalog.service(name, nil, tree{"app": name}, tree{"name": "secure", "port": 443, "targetPort": catalogPort})
}

// CatalogServer is its API server, on every master. It is ready once it reaches etcd.
func CatalogServer(c *cluster.Cluster) []Object {
	var members []string
	for _, member := range c.EtcdMembers() {
		members = append(members, etcdClientURL(member))
	}
	slices.Sort(members)
	flags := append([]string{
		"--storage-type", "etcd", "--etcd-servers", strings.Join(members, ","), "--etcd-cafile", pki.MasterEtcdCA,
		"--etcd-certfile", pki.EtcdClient.Cert(), "--etcd-keyfile", pki.EtcdClient.Key(), "--cors-allowed-origins", "localhost",
		"--enable-admission-plugins", "NamespaceLifecycle,DefaultServicePlan,ServiceBindingsLifecycle,ServicePlanChangeValidator,BrokerAuthSarCheck",
	}, catalogGates(c.Catalog)...)
	return []Object{
		catalogService("apiserver"),
		inCatalog.route("apiserver", nil, tree{"port": tree{"targetPort": "secure"}, "tls": tree{"termination": "passthrough"}}),
		catalogDaemon(c.Catalog, "apiserver", CatalogAccount, CatalogSecret, flags),
	}
}

// WithCatalogMembers amends an argument of its server that lists etcd's members, and returns any other as it is.
func WithCatalogMembers(argument []byte, added []*cluster.Host, gone func(host string) bool) []byte {
	listed := strings.Split(string(argument), ",")
	if slices.ContainsFunc(listed, func(member string) bool {
		return !strings.HasPrefix(member, "https://") || !strings.HasSuffix(member, ":2379")
	}) {
		return argument
	}
	members := slices.DeleteFunc(slices.Clone(listed), func(member string) bool { return gone(hostOf(member)) })
	for _, member := range added {
		if !slices.Contains(members, etcdClientURL(member)) {
			members = append(members, etcdClientURL(member))
		}
	}
	if len(members) == 0 || slices.Equal(members, listed) {
		return argument
	}
	slices.Sort(members)
	return []byte(strings.Join(members, ","))
}

// CatalogControllers run on every master. They are ready only once the cluster's API lists the catalog's.
func CatalogControllers(catalog *cluster.Catalog) []Object {
	const name, secret = "controller-manager", "controllermanager-ssl"
	flags := append([]string{
		"--leader-election-namespace", CatalogNamespace, "--leader-elect-resource-lock", "configmaps",
		"--cluster-id-configmap-namespace=" + CatalogNamespace, "--broker-relist-interval", "5m",
	}, catalogGates(catalog)...)
	if catalog.AsyncBindings {
		flags = append(flags, "--feature-gates", "AsyncBindingOperations=true")
	}
	return []Object{
		annotatedWith(catalogService(name), tree{servingCertRequest: secret, "prometheus.io/scrape": "true", "prometheus.io/scheme": "https"}),
		catalogDaemon(catalog, name, catalogController, secret, flags),
	}
}

func catalogDaemon(catalog *cluster.Catalog, name, account, secret string, flags []string) Object {
	container := tree{
		"command": []string{"/usr/bin/service-catalog"}, "args": append([]string{name, "--secure-port", "6443", "-v", "3"}, flags...),
		"ports":          []tree{{"containerPort": catalogPort}},
		"readinessProbe": catalogProbe(catalogPort, "/healthz/ready", 5, 1), "livenessProbe": catalogProbe(catalogPort, "/healthz", 10, 3),
	}
	mounts := []tree{readOnlyMount(secret, "/var/run/kubernetes-service-catalog")}
	volumes := []tree{withValue(secretVolume(secret, secret), []string{"secret", "items"}, []tree{{"key": "tls.crt", "path": "apiserver.crt"}, {"key": "tls.key", "path": "apiserver.key"}})}
	if account == CatalogAccount {
		mounts, volumes = append(mounts, readOnlyMount("etcd-host-cert", pki.MasterDir)), append(volumes, volumeOfHost("etcd-host-cert", pki.MasterDir))
	} else {
		container["env"] = environment(tree{"K8S_NAMESPACE": fromField("metadata.namespace")})
	}
	container["volumeMounts"] = mounts
	labels := tree{"app": name}
	return inCatalog.daemonSet(name, labels, templateOf(labels, everyMaster, tree{
		"serviceAccountName": account, "volumes": volumes, "containers": []tree{containerOf(name, cluster.PodSet{Image: catalog.Image}, container)},
	}))
}

func catalogProbe(port int, path string, period, failures int) tree {
	return tree{
		"httpGet":             tree{"scheme": "HTTPS", "port": port, "path": path},
		"initialDelaySeconds": 30, "timeoutSeconds": 5, "periodSeconds": period, "failureThreshold": failures,
	}
}

// CatalogRegistration has the API pass requests on to a server that the CA vouches for.
func CatalogRegistration(ca []byte) Object {
	return object("apiregistration.k8s.io/v1beta1", "APIService", "", CatalogAPI, tree{"spec": tree{
		"service": tree{"namespace": CatalogNamespace, "name": "apiserver"}, "caBundle": ca,
		"group": catalogGroup, "version": "v1beta1", "groupPriorityMinimum": 20, "versionPriority": 10,
	}})
}
