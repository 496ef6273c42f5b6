package cluster

import (
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// The functions here go the other way: from a live setting to the line of an
// INI inventory that asks for it. Each gives "" if no variable does.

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
	"volumeConfig.dynamicProvisioningEnabled":                         provisioningVariable,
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

// MatchingMasterConfig is for a key of master-config.yaml. It masks the identity providers' secrets.
func MatchingMasterConfig(config map[string]any, path []string, mask string) string {
	value := valueAt(config, path...)
	part := func(variable string, pattern *regexp.Regexp) string {
		if match := pattern.FindStringSubmatch(fmt.Sprint(value)); match != nil {
			return variable + "=" + match[1]
		}
		return ""
	}
	switch strings.Join(path, ".") {
	case "oauthConfig.identityProviders":
		return line(providersVariable, providersOf(value, mask))
	case "oauthConfig.masterURL":
		return part("openshift_master_cluster_hostname", hostOfURL)
	case "masterPublicURL", "oauthConfig.masterPublicURL", "oauthConfig.assetPublicURL":
		return part("openshift_master_cluster_public_hostname", hostOfURL)
	case "servingInfo.bindAddress":
		return part("openshift_master_api_port", portOfAddress)
	case "networkConfig.clusterNetworks":
		if networks, _ := value.([]any); len(networks) == 1 {
			network, _ := networks[0].(map[string]any)
			return line("osm_cluster_network_cidr", network["cidr"]) + " and " + line("osm_host_subnet_length", network["hostSubnetLength"])
		}
	}
	for i := range path {
		if variable := masterKeys[strings.Join(path[:i+1], ".")]; variable != "" {
			return line(variable, valueAt(config, path[:i+1]...))
		}
	}
	return ""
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
		if flat["kind"] == htpasswdKind {
			delete(flat, "file")
		}
		for _, key := range SecretProviderKeys {
			if flat[key] != nil {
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
func MatchingScheduler(policy map[string]any, key string) string {
	if key != "predicates" && key != "priorities" {
		return ""
	}
	return line("openshift_master_scheduler_"+key, policy[key])
}

// MatchingHosted is for the replicas and the nodeSelector of the default router and the registry.
func MatchingHosted(name string, settings map[string]any, key string) string {
	prefix := map[string]string{"router": "openshift_hosted_router_", "docker-registry": "openshift_hosted_registry_"}[name]
	selector, _ := settings[key].(map[string]any)
	switch {
	case prefix != "" && key == "replicas":
		return line(prefix+key, settings[key])
	case prefix != "" && len(selector) > 0:
		var terms []string
		for _, label := range slices.Sorted(maps.Keys(selector)) {
			terms = append(terms, fmt.Sprint(label, "=", selector[label]))
		}
		return line(prefix+"selector", strings.Join(terms, ","))
	default:
		return ""
	}
}

// LiveGroup is a node group's configuration, with the keys that differ from the inventory's.
type LiveGroup struct {
	Config map[string]any
	Paths  [][]string
}

// MatchingNodeGroups is for those of several groups at once, since one variable lists them all.
func (c *Cluster) MatchingNodeGroups(live map[string]LiveGroup) string {
	var groups []any
	for _, group := range c.NodeGroups {
		used := slices.ContainsFunc(c.Hosts, func(h *Host) bool { return h.NodeGroup == group.Name })
		// The variable must have a group for masters and one for infra nodes.
		needed := slices.Contains(group.Labels, roleLabel("infra")) && !group.UsesRemoteRuntime()
		if _, differs := live[group.Name]; used || differs || needed {
			groups = append(groups, group.matching(live[group.Name]))
		}
	}
	return line("openshift_node_groups", groups)
}

func (g NodeGroup) matching(live LiveGroup) map[string]any {
	labels, values := []any{}, map[string]any{}
	for _, label := range g.Labels {
		labels = append(labels, label.String())
	}
	for _, edit := range g.Edits {
		values[strings.Join(edit.Path, ".")] = edit.Value
	}
	for _, path := range live.Paths {
		switch key, value := strings.Join(path, "."), valueAt(live.Config, path...); {
		case key == "kubeletArguments.node-labels":
			labels, _ = value.([]any)
		case value == nil:
			delete(values, key)
		default:
			values[key] = value
		}
	}
	entry := map[string]any{"name": g.Name, "labels": labels}
	for _, key := range slices.Sorted(maps.Keys(values)) {
		edits, _ := entry["edits"].([]any)
		entry["edits"] = append(edits, map[string]any{"key": key, "value": values[key]})
	}
	return entry
}

var plainValue = regexp.MustCompile(`^[a-zA-Z][-\w./:=,${}]*$|^\d+(\.\d+){3}/\d+$`)

func line(variable string, value any) string {
	switch text, isText := value.(string); {
	case value == nil:
		return "leave out " + variable
	case isText && plainValue.MatchString(text) && !slices.Contains([]string{"True", "False", "None"}, text):
		return variable + "=" + text
	default:
		return variable + "=" + asPython(value)
	}
}

func asPython(value any) string {
	var items []string
	switch value := value.(type) {
	case nil:
		return "None"
	case bool:
		return map[bool]string{true: "True", false: "False"}[value]
	case float64:
		return strconv.FormatFloat(value, 'f', -1, 64)
	case string:
		return "'" + strings.NewReplacer(`\`, `\\`, `'`, `\'`, "\n", `\n`).Replace(value) + "'"
	case []any:
		for _, item := range value {
			items = append(items, asPython(item))
		}
		return "[" + strings.Join(items, ", ") + "]"
	case map[string]any:
		for _, key := range slices.Sorted(maps.Keys(value)) {
			items = append(items, asPython(key)+": "+asPython(value[key]))
		}
		return "{" + strings.Join(items, ", ") + "}"
	default:
		return fmt.Sprint(value)
	}
}

// MatchingEnvironment is for a key of master.env, or else of the kubelet's environment file.
func MatchingEnvironment(ofMaster bool, key string, value any) string {
	variable := map[string]string{
		"IMAGE_VERSION": "openshift_image_tag", "BOOTSTRAP_CONFIG_NAME": "openshift_node_group_name",
		"HTTP_PROXY": "openshift_http_proxy", "HTTPS_PROXY": "openshift_https_proxy",
		"DEBUG_LOGLEVEL": map[bool]string{true: "openshift_master_debug_level", false: "openshift_node_debug_level"}[ofMaster],
	}[key]
	if variable == "" {
		return ""
	}
	return line(variable, value)
}
