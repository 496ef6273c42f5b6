package render

import (
	"fmt"
	"maps"
	"path"
	"regexp"
	"slices"

	"github.com/shiftctl/shiftctl/internal/cluster"
	"github.com/shiftctl/shiftctl/internal/encryption"
	"github.com/shiftctl/shiftctl/internal/layout"
	"github.com/shiftctl/shiftctl/internal/pki"
)

// MasterConfig is master-config.yaml.
func MasterConfig(c *cluster.Cluster, master *cluster.Host) []byte {
	return YAML(withoutUnset(Tree{
		"apiVersion":       "v1",
		"kind":             "MasterConfig",
		"apiLevels":        []string{"v1"},
		"controllers":      "*",
		"pauseControllers": false,
		"admissionConfig":  Tree{"pluginConfig": admissionPlugins(c.Master.Admission)},
		"aggregatorConfig": Tree{"proxyClientInfo": pairFiles(pki.Aggregator, nil)},
		"authConfig": Tree{"requestHeader": Tree{
			"clientCA":            path.Base(pki.FrontProxyCA.Cert()),
			"clientCommonNames":   []string{pki.AggregatorUser},
			"usernameHeaders":     []string{"X-Remote-User"},
			"groupHeaders":        []string{"X-Remote-Group"},
			"extraHeaderPrefixes": []string{"X-Remote-Extra-"},
		}},
		"controllerConfig": Tree{
			"election":           Tree{"lockName": "openshift-master-controllers"},
			"serviceServingCert": Tree{"signer": pairFiles(pki.ServiceSigner, nil)},
		},
		"corsAllowedOrigins": allowedOrigins(c, master),
		"dnsConfig":          Tree{"bindAddress": everyAddress(cluster.MasterDNSPort), "bindNetwork": "tcp4"},
		"etcdClientInfo":     pairFiles(pki.EtcdClient, Tree{"ca": path.Base(pki.MasterEtcdCA), "urls": etcdURLs(c, master)}),
		"etcdStorageConfig": Tree{
			"kubernetesStoragePrefix": "kubernetes.io", "kubernetesStorageVersion": "v1",
			"openShiftStoragePrefix": "openshift.io", "openShiftStorageVersion": "v1",
		},
		"imageConfig":            imageConfig(c),
		"imagePolicyConfig":      imagePolicy(c),
		"kubeletClientInfo":      pairFiles(pki.KubeletClient, Tree{"ca": path.Base(pki.CABundle), "port": cluster.KubeletPort}),
		"kubernetesMasterConfig": kubernetesMasterConfig(c, master),
		"masterClients": Tree{
			"openshiftLoopbackKubeConfig":                 path.Base(layout.LoopbackKubeconfig),
			"openshiftLoopbackClientConnectionOverrides":  clientLimits(c.Master.LoopbackLimit),
			"externalKubernetesKubeConfig":                "",
			"externalKubernetesClientConnectionOverrides": clientLimits(c.Master.ExternalLimit),
		},
		"masterPublicURL": c.PublicURL(master),
		"networkConfig":   networkConfig(c),
		"auditConfig":     c.Master.Audit.Config,
		"oauthConfig":     oauthConfig(c, master),
		"policyConfig": Tree{
			// The server never opens this file.
			"bootstrapPolicyFile":               pki.MasterDir + "/policy.json",
			"openshiftInfrastructureNamespace":  layout.InfraNamespace,
			"openshiftSharedResourcesNamespace": "openshift",
		},
		"projectConfig": Tree{
			"defaultNodeSelector":    c.Master.DefaultNodeSelector,
			"projectRequestMessage":  c.Master.ProjectRequestMessage,
			"projectRequestTemplate": c.Master.ProjectRequestTemplate,
			"securityAllocator": Tree{
				"mcsAllocatorRange": c.Master.MCSRange, "mcsLabelsPerProject": c.Master.MCSLabelsPerProject, "uidAllocatorRange": c.Master.UIDRange,
			},
		},
		"routingConfig": Tree{"subdomain": c.Master.Subdomain},
		"serviceAccountConfig": Tree{
			"limitSecretReferences": false,
			"managedNames":          []string{"default", "builder", "deployer"},
			"masterCA":              path.Base(pki.CABundle),
			"privateKeyFile":        path.Base(pki.ServiceAccountKey),
			"publicKeyFiles":        []string{path.Base(pki.ServiceAccountPublicKey)},
		},
		"servingInfo": pairFiles(pki.APIServer, withoutUnset(Tree{
			"bindAddress": everyAddress(c.Master.APIPort), "bindNetwork": "tcp4",
			"clientCA":            path.Base(pki.ClusterCA.Cert()),
			"maxRequestsInFlight": c.Master.MaxRequestsInFlight, "requestTimeoutSeconds": 3600,
			"minTLSVersion": c.Master.MinTLSVersion, "cipherSuites": c.Master.CipherSuites, "namedCertificates": namedCertificates(c),
		}, "minTLSVersion", "cipherSuites", "namedCertificates")),
		"volumeConfig": Tree{"dynamicProvisioningEnabled": c.Master.DynamicProvisioning},
	}, "auditConfig"))
}

func pairFiles(pair pki.Pair, more Tree) Tree {
	info := Tree{"certFile": path.Base(pair.Cert()), "keyFile": path.Base(pair.Key())}
	maps.Copy(info, more)
	return info
}

func everyAddress(port int) string { return fmt.Sprintf("0.0.0.0:%d", port) }

func imageConfig(c *cluster.Cluster) Tree { return Tree{"format": c.Images.Format, "latest": false} }

func clientLimits(limit cluster.RateLimit) Tree {
	const protobuf = "application/vnd.kubernetes.protobuf"
	return Tree{"contentType": protobuf, "acceptContentTypes": protobuf + ",application/json", "qps": limit.QPS, "burst": limit.Burst}
}

func EtcdClientURL(member *cluster.Host) string {
	return fmt.Sprintf("https://%s:%d", member.Facts.Hostname, cluster.EtcdClientPort)
}

func etcdURLs(c *cluster.Cluster, master *cluster.Host) []string {
	var urls []string
	for _, member := range c.EtcdMembers() {
		urls = append(urls, EtcdClientURL(member))
	}
	return OwnFirst(urls, master)
}

// OwnFirst sorts the others, so that the inventory's order does not matter.
func OwnFirst(urls []string, master *cluster.Host) []string {
	slices.Sort(urls)
	if at := slices.Index(urls, EtcdClientURL(master)); at > 0 {
		return slices.Concat(urls[at:at+1], urls[:at], urls[at+1:])
	}
	return urls
}

func allowedOrigins(c *cluster.Cluster, master *cluster.Host) []string {
	return OriginsOf(slices.Concat(c.APINames(master), c.Master.CORSOrigins))
}

func OriginsOf(names []string) []string {
	var patterns []string
	for _, name := range append([]string{"127.0.0.1", "localhost"}, names...) {
		patterns = append(patterns, `^(?i)https://`+regexp.QuoteMeta(name)+`(:|\z)`)
	}
	return patterns
}

func namedCertificates(c *cluster.Cluster) (all []Tree) {
	for _, named := range c.Certificates.Named {
		all = append(all, Tree{"certFile": named.Cert, "keyFile": named.Key, "names": named.Names})
	}
	return all
}

func admissionPlugins(settings cluster.AdmissionSettings) Tree {
	plugin := func(kind string, configuration Tree) Tree {
		typed := Tree{"apiVersion": "v1", "kind": kind}
		maps.Copy(typed, configuration)
		return Tree{"configuration": typed}
	}
	plugins := Tree{
		"BuildDefaults":  plugin("BuildDefaultsConfig", settings.BuildDefaults),
		"BuildOverrides": plugin("BuildOverridesConfig", settings.BuildOverrides),
	}
	if settings.Plugins == nil {
		plugins["openshift.io/ImagePolicy"] = plugin("ImagePolicyConfig", Tree{"executionRules": []Tree{{
			"name":                    "execution-denied",
			"onResources":             []Tree{{"resource": "pods"}, {"resource": "builds"}},
			"matchImageAnnotations":   []Tree{{"key": "images.openshift.io/deny-execution", "value": "true"}},
			"reject":                  true,
			"skipOnResolutionFailure": true,
		}}})
	}
	maps.Copy(plugins, settings.Plugins)
	return plugins
}

func kubernetesMasterConfig(c *cluster.Cluster, master *cluster.Host) Tree {
	serverArguments := map[string][]string{"storage-backend": {"etcd3"}, "storage-media-type": {"application/vnd.kubernetes.protobuf"}}
	controllers := map[string][]string{
		"cluster-signing-cert-file":                  {pki.ClusterCA.Cert()},
		"cluster-signing-key-file":                   {pki.ClusterCA.Key()},
		"pv-recycler-pod-template-filepath-hostpath": {layout.RecyclerPath},
		"pv-recycler-pod-template-filepath-nfs":      {layout.RecyclerPath},
	}
	var evictionTimeout any
	if c.Master.PodEvictionTimeout != "" {
		evictionTimeout = c.Master.PodEvictionTimeout
	}
	maps.Copy(serverArguments, cloudFlags(c))
	maps.Copy(controllers, cloudFlags(c))
	if c.Cloud != nil && c.Cloud.Kind == "aws" {
		// Its checks of attached volumes use up the account's quota of requests.
		controllers["disable-attach-detach-reconcile-sync"] = []string{"true"}
	}
	if master.Facts.Atomic {
		controllers["flex-volume-plugin-dir"] = []string{FlexVolumeDir(master)}
	}
	if c.Master.Encryption != nil {
		serverArguments[encryption.Flag] = []string{layout.EncryptionConfigPath}
	}
	maps.Copy(serverArguments, c.Master.APIServerArguments)
	maps.Copy(controllers, c.Master.ControllerArguments)
	return Tree{
		"apiServerArguments":    serverArguments,
		"controllerArguments":   controllers,
		"masterCount":           len(c.Masters()),
		"masterIP":              master.Facts.IP,
		"podEvictionTimeout":    evictionTimeout,
		"proxyClientInfo":       pairFiles(pki.ProxyClient, nil),
		"schedulerArguments":    c.Master.SchedulerArguments,
		"schedulerConfigFile":   layout.SchedulerPath,
		"servicesNodePortRange": c.Network.NodePorts,
		"servicesSubnet":        c.Network.Services.String(),
		"staticNodeNames":       []string{},
	}
}

func networkConfig(c *cluster.Cluster) Tree {
	config := Tree{
		"clusterNetworks":        []Tree{{"cidr": c.Network.Pods.String(), "hostSubnetLength": c.Network.HostSubnetLength}},
		"networkPluginName":      c.Network.Plugin,
		"serviceNetworkCIDR":     c.Network.Services.String(),
		"externalIPNetworkCIDRs": c.Master.ExternalNetworks,
	}
	if c.Master.IngressNetwork.IsValid() {
		config["ingressIPNetworkCIDR"] = c.Master.IngressNetwork.String()
	}
	return withoutUnset(config, "externalIPNetworkCIDRs")
}

// imagePolicy forces the registry's name: builds, nodes and its certificate must agree on it.
func imagePolicy(c *cluster.Cluster) Tree {
	return WithValue(c.Master.Admission.ImagePolicy, []string{"internalRegistryHostname"}, layout.InternalRegistry)
}
