package render

import (
	"fmt"
	"maps"
	"path"
	"regexp"
	"slices"

	"github.com/shiftctl/shiftctl/internal/cluster"
	"github.com/shiftctl/shiftctl/internal/pki"
)

// MasterConfig is master-config.yaml.
func MasterConfig(c *cluster.Cluster, master *cluster.Host) []byte {
	return YAML(withoutUnset(tree{
		"apiVersion":       "v1",
		"kind":             "MasterConfig",
		"apiLevels":        []string{"v1"},
		"controllers":      "*",
		"pauseControllers": false,
		"admissionConfig":  tree{"pluginConfig": admissionPlugins(c.Master.Admission)},
		"aggregatorConfig": tree{"proxyClientInfo": pairFiles(pki.Aggregator, nil)},
		"authConfig": tree{"requestHeader": tree{
			"clientCA":            path.Base(pki.FrontProxyCA.Cert()),
			"clientCommonNames":   []string{pki.AggregatorUser},
			"usernameHeaders":     []string{"X-Remote-User"},
			"groupHeaders":        []string{"X-Remote-Group"},
			"extraHeaderPrefixes": []string{"X-Remote-Extra-"},
		}},
		"controllerConfig": tree{
			"election":           tree{"lockName": "openshift-master-controllers"},
			"serviceServingCert": tree{"signer": pairFiles(pki.ServiceSigner, nil)},
		},
		"corsAllowedOrigins": allowedOrigins(c, master),
		"dnsConfig":          tree{"bindAddress": everyAddress(cluster.MasterDNSPort), "bindNetwork": "tcp4"},
		"etcdClientInfo":     pairFiles(pki.EtcdClient, tree{"ca": path.Base(pki.MasterEtcdCA), "urls": etcdURLs(c, master)}),
		"etcdStorageConfig": tree{
			"kubernetesStoragePrefix": "kubernetes.io", "kubernetesStorageVersion": "v1",
			"openShiftStoragePrefix": "openshift.io", "openShiftStorageVersion": "v1",
		},
		"imageConfig":            imageConfig(c),
		"imagePolicyConfig":      imagePolicy(c),
		"kubeletClientInfo":      pairFiles(pki.KubeletClient, tree{"ca": path.Base(pki.CABundle), "port": cluster.KubeletPort}),
		"kubernetesMasterConfig": kubernetesMasterConfig(c, master),
		"masterClients": tree{
			"openshiftLoopbackKubeConfig":                 path.Base(LoopbackKubeconfig),
			"openshiftLoopbackClientConnectionOverrides":  clientLimits(c.Master.LoopbackLimit),
			"externalKubernetesKubeConfig":                "",
			"externalKubernetesClientConnectionOverrides": clientLimits(c.Master.ExternalLimit),
		},
		"masterPublicURL": c.PublicURL(master),
		"networkConfig":   networkConfig(c),
		"auditConfig":     c.Master.Audit.Config,
		"oauthConfig":     oauthConfig(c, master),
		"policyConfig": tree{
			// The server never opens this file.
			"bootstrapPolicyFile":               pki.MasterDir + "/policy.json",
			"openshiftInfrastructureNamespace":  InfraNamespace,
			"openshiftSharedResourcesNamespace": "openshift",
		},
		"projectConfig": tree{
			"defaultNodeSelector":    c.Master.DefaultNodeSelector,
			"projectRequestMessage":  c.Master.ProjectRequestMessage,
			"projectRequestTemplate": c.Master.ProjectRequestTemplate,
			"securityAllocator":      tree{"mcsAllocatorRange": c.Master.MCSRange, "mcsLabelsPerProject": c.Master.MCSLabelsPerProject, "uidAllocatorRange": c.Master.UIDRange},
		},
		"routingConfig": tree{"subdomain": c.Master.Subdomain},
		"serviceAccountConfig": tree{
			"limitSecretReferences": false,
			"managedNames":          []string{"default", "builder", "deployer"},
			"masterCA":              path.Base(pki.CABundle),
			"privateKeyFile":        path.Base(pki.ServiceAccountKey),
			"publicKeyFiles":        []string{path.Base(pki.ServiceAccountPublicKey)},
		},
		"servingInfo": pairFiles(pki.APIServer, withoutUnset(tree{
			"bindAddress": everyAddress(c.Master.APIPort), "bindNetwork": "tcp4",
			"clientCA":            path.Base(pki.ClusterCA.Cert()),
			"maxRequestsInFlight": c.Master.MaxRequestsInFlight, "requestTimeoutSeconds": 3600,
			"minTLSVersion": c.Master.MinTLSVersion, "cipherSuites": c.Master.CipherSuites, "namedCertificates": namedCertificates(c),
		}, "minTLSVersion", "cipherSuites", "namedCertificates")),
		"volumeConfig": tree{"dynamicProvisioningEnabled": c.Master.DynamicProvisioning},
	}, "auditConfig"))
}

func pairFiles(pair pki.Pair, more tree) tree {
	info := tree{"certFile": path.Base(pair.Cert()), "keyFile": path.Base(pair.Key())}
	maps.Copy(info, more)
	return info
}

func everyAddress(port int) string { return fmt.Sprintf("0.0.0.0:%d", port) }

func imageConfig(c *cluster.Cluster) tree { return tree{"format": c.Images.Format, "latest": false} }

func clientLimits(limit cluster.RateLimit) tree {
	const protobuf = "application/vnd.kubernetes.protobuf"
	return tree{"contentType": protobuf, "acceptContentTypes": protobuf + ",application/json", "qps": limit.QPS, "burst": limit.Burst}
}

func etcdClientURL(member *cluster.Host) string {
	return fmt.Sprintf("https://%s:%d", member.Facts.Hostname, cluster.EtcdClientPort)
}

func etcdURLs(c *cluster.Cluster, master *cluster.Host) []string {
	var urls []string
	for _, member := range c.EtcdMembers() {
		urls = append(urls, etcdClientURL(member))
	}
	return ownFirst(urls, master)
}

// ownFirst sorts the others, so that the inventory's order does not matter.
func ownFirst(urls []string, master *cluster.Host) []string {
	slices.Sort(urls)
	if at := slices.Index(urls, etcdClientURL(master)); at > 0 {
		return slices.Concat(urls[at:at+1], urls[:at], urls[at+1:])
	}
	return urls
}

func allowedOrigins(c *cluster.Cluster, master *cluster.Host) []string {
	return originsOf(slices.Concat(c.APINames(master), c.Master.CORSOrigins))
}

func originsOf(names []string) []string {
	var patterns []string
	for _, name := range append([]string{"127.0.0.1", "localhost"}, names...) {
		patterns = append(patterns, `^(?i)https://`+regexp.QuoteMeta(name)+`(:|\z)`)
	}
	return patterns
}

func namedCertificates(c *cluster.Cluster) (all []tree) {
	for _, named := range c.Certificates.Named {
		all = append(all, tree{"certFile": named.Cert, "keyFile": named.Key, "names": named.Names})
	}
	return all
}

func admissionPlugins(settings cluster.AdmissionSettings) tree {
	plugin := func(kind string, configuration tree) tree {
		typed := tree{"apiVersion": "v1", "kind": kind}
		maps.Copy(typed, configuration)
		return tree{"configuration": typed}
	}
	plugins := tree{"BuildDefaults": plugin("BuildDefaultsConfig", settings.BuildDefaults), "BuildOverrides": plugin("BuildOverridesConfig", settings.BuildOverrides)}
	if settings.Plugins == nil {
		plugins["openshift.io/ImagePolicy"] = plugin("ImagePolicyConfig", tree{"executionRules": []tree{{
			"name":                    "execution-denied",
			"onResources":             []tree{{"resource": "pods"}, {"resource": "builds"}},
			"matchImageAnnotations":   []tree{{"key": "images.openshift.io/deny-execution", "value": "true"}},
			"reject":                  true,
			"skipOnResolutionFailure": true,
		}}})
	}
	maps.Copy(plugins, settings.Plugins)
	return plugins
}

func kubernetesMasterConfig(c *cluster.Cluster, master *cluster.Host) tree {
	api := map[string][]string{"storage-backend": {"etcd3"}, "storage-media-type": {"application/vnd.kubernetes.protobuf"}}
	controllers := map[string][]string{
		"cluster-signing-cert-file":                  {pki.ClusterCA.Cert()},
		"cluster-signing-key-file":                   {pki.ClusterCA.Key()},
		"pv-recycler-pod-template-filepath-hostpath": {RecyclerPath},
		"pv-recycler-pod-template-filepath-nfs":      {RecyclerPath},
	}
	var evictionTimeout any
	if c.Master.PodEvictionTimeout != "" {
		evictionTimeout = c.Master.PodEvictionTimeout
	}
	maps.Copy(api, cloudFlags(c))
	maps.Copy(controllers, cloudFlags(c))
	if c.Cloud != nil && c.Cloud.Kind == "aws" {
		// Its checks of attached volumes use up the account's quota of requests.
		controllers["disable-attach-detach-reconcile-sync"] = []string{"true"}
	}
	if master.Facts.Atomic {
		controllers["flex-volume-plugin-dir"] = []string{FlexVolumeDir(master)}
	}
	maps.Copy(api, c.Master.APIServerArguments)
	maps.Copy(controllers, c.Master.ControllerArguments)
	return tree{
		"apiServerArguments":    api,
		"controllerArguments":   controllers,
		"masterCount":           len(c.Masters()),
		"masterIP":              master.Facts.IP,
		"podEvictionTimeout":    evictionTimeout,
		"proxyClientInfo":       pairFiles(pki.ProxyClient, nil),
		"schedulerArguments":    c.Master.SchedulerArguments,
		"schedulerConfigFile":   SchedulerPath,
		"servicesNodePortRange": c.Network.NodePorts,
		"servicesSubnet":        c.Network.Services.String(),
		"staticNodeNames":       []string{},
	}
}

func networkConfig(c *cluster.Cluster) tree {
	config := tree{
		"clusterNetworks":        []tree{{"cidr": c.Network.Pods.String(), "hostSubnetLength": c.Network.HostSubnetLength}},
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
func imagePolicy(c *cluster.Cluster) tree {
	return withValue(c.Master.Admission.ImagePolicy, []string{"internalRegistryHostname"}, InternalRegistry)
}
