package draft

import (
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/shiftctl/shiftctl/internal/cluster"
	"github.com/shiftctl/shiftctl/internal/vars"
)

// The Matching functions return the variables that ask for a live setting. Each gives none if no variable does.

// masterKeys name the variable that sets a key of master-config.yaml, and all below it.
var masterKeys = map[string]string{
	"admissionConfig.pluginConfig":                                    "openshift_master_admission_plugin_config",
	"auditConfig":                                                     "openshift_master_audit_config",
	"imageConfig.format":                                              "oreg_url",
	"imagePolicyConfig":                                               "openshift_master_image_policy_config",
	"kubernetesMasterConfig.apiServerArguments":                       "osm_api_server_args",
	"kubernetesMasterConfig.controllerArguments":                      "osm_controller_args",
	"kubernetesMasterConfig.podEvictionTimeout":                       "openshift_master_pod_eviction_timeout",
	"kubernetesMasterConfig.schedulerArguments":                       "openshift_master_scheduler_args",
	"kubernetesMasterConfig.servicesNodePortRange":                    "openshift_node_port_range",
	"kubernetesMasterConfig.servicesSubnet":                           "openshift_portal_net",
	"masterClients.externalKubernetesClientConnectionOverrides.burst": "openshift_master_external_ratelimit_burst",
	"masterClients.externalKubernetesClientConnectionOverrides.qps":   "openshift_master_external_ratelimit_qps",
	"masterClients.openshiftLoopbackClientConnectionOverrides.burst":  "openshift_master_loopback_ratelimit_burst",
	"masterClients.openshiftLoopbackClientConnectionOverrides.qps":    "openshift_master_loopback_ratelimit_qps",
	"networkConfig.externalIPNetworkCIDRs":                            "openshift_master_external_ip_network_cidrs",
	"networkConfig.ingressIPNetworkCIDR":                              "openshift_master_ingress_ip_network_cidr",
	"networkConfig.networkPluginName":                                 "os_sdn_network_plugin_name",
	"networkConfig.serviceNetworkCIDR":                                "openshift_portal_net",
	"oauthConfig.alwaysShowProviderSelection":                         "openshift_master_oauth_always_show_provider_selection",
	"oauthConfig.grantConfig.method":                                  "openshift_master_oauth_grant_method",
	"oauthConfig.sessionConfig.sessionMaxAgeSeconds":                  "openshift_master_session_max_seconds",
	"oauthConfig.sessionConfig.sessionName":                           "openshift_master_session_name",
	"oauthConfig.templates":                                           "openshift_master_oauth_templates",
	"oauthConfig.tokenConfig.accessTokenMaxAgeSeconds":                "openshift_master_access_token_max_seconds",
	"oauthConfig.tokenConfig.authorizeTokenMaxAgeSeconds":             "openshift_master_auth_token_max_seconds",
	"projectConfig.defaultNodeSelector":                               "osm_default_node_selector",
	"projectConfig.projectRequestMessage":                             "osm_project_request_message",
	"projectConfig.projectRequestTemplate":                            "osm_project_request_template",
	"projectConfig.securityAllocator.mcsAllocatorRange":               "osm_mcs_allocator_range",
	"projectConfig.securityAllocator.mcsLabelsPerProject":             "osm_mcs_labels_per_project",
	"projectConfig.securityAllocator.uidAllocatorRange":               "osm_uid_allocator_range",
	"routingConfig.subdomain":                                         "openshift_master_default_subdomain",
	"servingInfo.cipherSuites":                                        "openshift_master_cipher_suites",
	"servingInfo.maxRequestsInFlight":                                 "openshift_master_max_requests_inflight",
	"servingInfo.minTLSVersion":                                       "openshift_master_min_tls_version",
	"volumeConfig.dynamicProvisioningEnabled":                         "openshift_master_dynamic_provisioning_enabled",
}

func valueAt(tree map[string]any, path ...string) (value any) {
	value = tree
	for _, key := range path {
		mapping, _ := value.(map[string]any)
		value = mapping[key]
	}
	return value
}

var (
	hostOfURL     = regexp.MustCompile(`^https://([^:/]+)`)
	portOfAddress = regexp.MustCompile(`:(\d+)$`)
)

// MatchingMasterConfig is for a key of master-config.yaml. Unless mask is empty, it stands for the identity providers' secrets.
func MatchingMasterConfig(config map[string]any, path []string, mask string) vars.Assignments {
	value := valueAt(config, path...)
	part := func(variable string, pattern *regexp.Regexp) vars.Assignments {
		if match := pattern.FindStringSubmatch(fmt.Sprint(value)); match != nil {
			return vars.Assign(variable, match[1])
		}
		return nil
	}
	switch strings.Join(path, ".") {
	case "oauthConfig.identityProviders":
		return vars.Assign("openshift_master_identity_providers", providersOf(value, mask))
	case "oauthConfig.masterURL":
		return part("openshift_master_cluster_hostname", hostOfURL)
	case "masterPublicURL", "oauthConfig.masterPublicURL", "oauthConfig.assetPublicURL":
		return part("openshift_master_cluster_public_hostname", hostOfURL)
	case "servingInfo.bindAddress":
		return part("openshift_master_api_port", portOfAddress)
	case "networkConfig.clusterNetworks":
		if networks, _ := value.([]any); len(networks) == 1 {
			network, _ := networks[0].(map[string]any)
			return vars.Assignments{
				{Name: "osm_cluster_network_cidr", Value: network["cidr"]},
				{Name: "osm_host_subnet_length", Value: network["hostSubnetLength"]},
			}
		}
	}
	for i := range path {
		if variable := masterKeys[strings.Join(path[:i+1], ".")]; variable != "" {
			return vars.Assign(variable, valueAt(config, path[:i+1]...))
		}
	}
	return nil
}

func providersOf(value any, mask string) any {
	live, _ := value.([]any)
	providers := []any{}
	for _, item := range live {
		outer, _ := item.(map[string]any)
		inner, _ := outer["provider"].(map[string]any)
		flat := map[string]any{}
		maps.Copy(flat, outer)
		maps.Copy(flat, inner)
		delete(flat, "provider")
		delete(flat, "apiVersion")
		if flat["kind"] == "HTPasswdPasswordIdentityProvider" {
			delete(flat, "file")
		}
		for _, key := range cluster.SecretProviderKeys {
			if flat[key] != nil && mask != "" {
				flat[key] = mask
			}
		}
		providers = append(providers, flat)
	}
	return providers
}

// MatchingHtpasswd spares the operator's terminal the hashes.
const MatchingHtpasswd = "openshift_master_htpasswd_file=<a copy of that file>"

// MatchingScheduler is for a key of scheduler.json.
func MatchingScheduler(policy map[string]any, key string) vars.Assignments {
	if key != "predicates" && key != "priorities" {
		return nil
	}
	return vars.Assign("openshift_master_scheduler_"+key, policy[key])
}

// MatchingHosted is for the replicas and the nodeSelector of the default router and the registry.
func MatchingHosted(name string, settings map[string]any, key string) vars.Assignments {
	prefix := map[string]string{"router": "openshift_hosted_router_", "docker-registry": "openshift_hosted_registry_"}[name]
	selector, _ := settings[key].(map[string]any)
	switch {
	case prefix != "" && key == "replicas":
		return vars.Assign(prefix+key, settings[key])
	case prefix != "" && len(selector) > 0:
		return vars.Assign(prefix+"selector", SelectorText(selector))
	default:
		return nil
	}
}

// SelectorText spells an object's node selector as an inventory does.
func SelectorText[V any](selector map[string]V) string {
	var terms []string
	for _, label := range slices.Sorted(maps.Keys(selector)) {
		terms = append(terms, fmt.Sprintf("%s=%v", label, selector[label]))
	}
	return strings.Join(terms, ",")
}

// LiveGroup is a node group's configuration, with the keys that differ from the inventory's.
type LiveGroup struct {
	Config map[string]any
	Paths  [][]string
}

// MatchingNodeGroups is for those of several groups at once, since one variable lists them all.
func MatchingNodeGroups(c *cluster.Cluster, live map[string]LiveGroup) vars.Assignments {
	var groups []any
	for _, group := range c.NodeGroups {
		used := slices.ContainsFunc(c.Hosts, func(h *cluster.Host) bool { return h.NodeGroup == group.Name })
		// The variable must have a group for masters and one for infra nodes.
		needed := slices.Contains(group.Labels, cluster.RoleLabel("infra")) && !group.UsesRemoteRuntime()
		if _, differs := live[group.Name]; used || differs || needed {
			groups = append(groups, nodeGroupEntry(group, live[group.Name]))
		}
	}
	return vars.Assign("openshift_node_groups", groups)
}

func nodeGroupEntry(g cluster.NodeGroup, live LiveGroup) map[string]any {
	labels, edits := []any{}, slices.Clone(g.Edits)
	for _, label := range g.Labels {
		labels = append(labels, label.String())
	}
	for _, path := range live.Paths {
		key, value := strings.Join(path, "."), valueAt(live.Config, path...)
		edits = slices.DeleteFunc(edits, func(edit cluster.Edit) bool { return edit.Key == key })
		if key == "kubeletArguments.node-labels" {
			labels, _ = value.([]any)
		} else if value != nil {
			edits = append(edits, cluster.Edit{Action: "put", Key: key, Value: value})
		}
	}
	slices.SortStableFunc(edits, func(a, b cluster.Edit) int { return strings.Compare(a.Key, b.Key) })
	entry := map[string]any{"name": g.Name, "labels": labels}
	for _, edit := range edits {
		entries, _ := entry["edits"].([]any)
		entry["edits"] = append(entries, edit.Entry())
	}
	return entry
}

// MatchingEnvironment is for a key of master.env, or else of the kubelet's environment file.
func MatchingEnvironment(ofMaster bool, key string, value any) vars.Assignments {
	variable := map[string]string{
		"IMAGE_VERSION": "openshift_image_tag", "BOOTSTRAP_CONFIG_NAME": "openshift_node_group_name",
		"HTTP_PROXY": "openshift_http_proxy", "HTTPS_PROXY": "openshift_https_proxy",
		"DEBUG_LOGLEVEL": map[bool]string{true: "openshift_master_debug_level", false: "openshift_node_debug_level"}[ofMaster],
	}[key]
	if variable == "" {
		return nil
	}
	return vars.Assign(variable, value)
}
