package cluster

import (
	_ "embed"
	"encoding/json"
	"reflect"
	"regexp"
	"strconv"
	"strings"
	"sync"

	"github.com/shiftctl/shiftctl/internal/vars"
	"github.com/shiftctl/shiftctl/inventory"
)

//go:embed upstream_variables.tsv
var upstreamTable string

// upstreamVariable is what openshift-ansible has where an inventory sets nothing. Each is JSON, or empty for none.
type upstreamVariable struct {
	roleDefault string
	// fallback is used without being defined, so Jinja does not see it.
	fallback string
	// isDerived is true of a role's default that follows from other variables.
	isDerived bool
}

var upstreamVariables = sync.OnceValue(func() map[string]upstreamVariable {
	all := map[string]upstreamVariable{}
	for line := range strings.Lines(upstreamTable) {
		switch columns := append(strings.Split(strings.TrimSpace(line), "\t"), "", ""); {
		case strings.HasPrefix(line, "#"):
		case columns[1] == "derived":
			all[columns[0]] = upstreamVariable{fallback: columns[2], isDerived: true}
		default:
			all[columns[0]] = upstreamVariable{roleDefault: columns[1], fallback: columns[2]}
		}
	}
	return all
})

// composedName matches the variable names that upstream puts together at run time, or that the table leaves out.
var composedName = regexp.MustCompile(`^(r_openshift_|r_etcd_|(calico|contiv|flannel|kuryr|nsx|nuage)_|` +
	`openshift_(hosted_registry|hosted_etcd|metrics|logging|loggingops)_storage_` +
	`(kind|host|labels|annotations|access_modes|create_pvc?|volume_(name|size)|nfs_(directory|options))$)`)

func upstreamReads(name string) bool {
	_, listed := upstreamVariables()[name]
	return listed || composedName.MatchString(name)
}

// isUpstreamDefault reports whether openshift-ansible does the same with a value as without it.
func isUpstreamDefault(name string, value any) bool {
	var usual any
	known := upstreamVariables()[name]
	if json.Unmarshal([]byte(known.roleDefault+known.fallback), &usual) != nil {
		return false
	}
	if number, is := usual.(float64); is {
		usual = strconv.FormatFloat(number, 'f', -1, 64)
	}
	given, isScalar := vars.AsText(value)
	if text, _ := vars.AsText(usual); isScalar {
		truth, isSwitch := vars.AsBoolean(value)
		usualTruth, wasSwitch := vars.AsBoolean(usual)
		return given == text || isSwitch && wasSwitch && truth == usualTruth
	}
	var decoded any
	encoded, _ := json.Marshal(value)
	return json.Unmarshal(encoded, &decoded) == nil && reflect.DeepEqual(decoded, usual)
}

// derivedDefaults are the roles' defaults that follow from other variables, as Jinja expressions.
var derivedDefaults = map[string]string{
	"openshift_service_type":  `'origin' if openshift.common.deployment_type == 'origin' else 'atomic-openshift'`,
	"openshift_client_binary": `'oc'`,
	"openshift_container_cli": `'crictl' if openshift_use_crio | bool else 'docker'`,
	"openshift_facts_default_registry_url": `'` + originImages + `' if openshift_service_type == 'origin' else '` +
		enterpriseImages + `'`,
	"openshift_facts_registry_url":           `oreg_url if oreg_url is defined else openshift_facts_default_registry_url`,
	"openshift_facts_registry_host":          `openshift_facts_registry_url.partition('/') | first`,
	"openshift_facts_versioned_registry_url": `openshift_facts_registry_url.replace('${version}', openshift_image_tag)`,
	"openshift_facts_pod_image":              `openshift_facts_versioned_registry_url.replace('${component}', 'pod')`,
	"openshift_facts_control_plane_image":    `openshift_facts_versioned_registry_url.replace('${component}', 'control-plane')`,
	"osn_image":                              `openshift_facts_versioned_registry_url.replace('${component}', 'node')`,
	"openshift_cluster_network_cidr":         `osm_cluster_network_cidr if osm_cluster_network_cidr is defined else '10.128.0.0/14'`,
	"openshift_host_subnet_length":           `osm_host_subnet_length if osm_host_subnet_length is defined else 9`,
	"openshift_console_hostname":             `'console.%s' % openshift_master_default_subdomain`,
	"openshift_metrics_hawkular_hostname":    `'hawkular-metrics.%s' % openshift_master_default_subdomain`,
	"openshift_logging_kibana_hostname":      `'kibana.%s' % openshift_master_default_subdomain`,
	"openshift_logging_kibana_ops_hostname":  `'kibana-ops.%s' % openshift_master_default_subdomain`,
}

// playbookFacts are what the playbooks find out or settle for each host, as Jinja expressions.
var playbookFacts = map[string]string{
	"ansible_managed":       `'Ansible managed'`,
	"openshift_release":     `'3.11'`,
	"openshift_version":     `(openshift_release | string).lstrip('v')`,
	"openshift_image_tag":   `'v' ~ openshift_version`,
	"openshift_pkg_version": `'-%s*' % openshift_version`,

	"openshift.common.config_base":     `'/etc/origin'`,
	"openshift.common.data_dir":        `'/var/lib/origin'`,
	"openshift.common.dns_domain":      `'` + DNSDomain + `'`,
	"openshift.common.deployment_type": `openshift_deployment_type if openshift_deployment_type is defined else deployment_type`,
	"openshift.common.portal_net":      `openshift_portal_net`,
	"openshift.common.hostname":        `ansible_fqdn`,
	"openshift.common.raw_hostname":    `ansible_nodename`,
	"openshift.common.ip":              `ansible_default_ipv4.address`,
	"openshift.common.public_hostname": `openshift_public_hostname if openshift_public_hostname is defined else ansible_fqdn`,
	"openshift.common.public_ip":       `openshift_public_ip if openshift_public_ip is defined else ansible_default_ipv4.address`,
	"openshift.common.http_proxy":      `openshift_http_proxy`,
	"openshift.common.https_proxy":     `openshift_https_proxy`,
	"openshift.common.kube_svc_ip": `(openshift_portal_net.split('.')[:3] | join('.')) ~ '.' ~ ` +
		`(openshift_portal_net.split('/')[0].split('.')[3] | int + 1)`,
	"openshift.node.nodename": `ansible_nodename | lower`,

	"openshift.master.api_port":                `openshift_master_api_port`,
	"openshift.master.cluster_hostname":        `openshift_master_cluster_hostname`,
	"openshift.master.cluster_public_hostname": `openshift_master_cluster_public_hostname`,
	"openshift.master.api_url":                 apiURLOf(`openshift_master_cluster_hostname`, `openshift.common.hostname`),
	"openshift.master.public_api_url":          apiURLOf(`openshift_master_cluster_public_hostname`, `openshift.common.public_hostname`),
	"openshift.master.console_url":             `openshift.master.api_url ~ '/console'`,
	"openshift.master.public_console_url":      `openshift.master.public_api_url ~ '/console'`,
}

func apiURLOf(variable, otherwise string) string {
	return `'https://' ~ (` + variable + ` if ` + variable + ` is defined else ` + otherwise + `) ~ ` +
		`('' if openshift_master_api_port | int == 443 else ':' ~ openshift_master_api_port)`
}

// upstreamDefaults gives a declared variable shiftctl's own default where upstream's is derived.
func upstreamDefaults(declared vars.Table) inventory.Defaults {
	inJSON := func(value any) string {
		text, _ := json.Marshal(value)
		return string(text)
	}
	defaults := inventory.Defaults{OfRoles: map[string]string{}, Facts: map[string]string{}}
	defaults.Prefixes = map[string]string{"openshift_release": "v"}
	for name, known := range upstreamVariables() {
		switch own := declared[name]; {
		case known.roleDefault != "":
			defaults.OfRoles[name] = known.roleDefault
		case known.isDerived && known.fallback != "":
			defaults.OfRoles[name] = known.fallback
		case known.isDerived && own.Default != "" && own.Kind != vars.KindList && own.Kind != vars.KindMapping:
			defaults.OfRoles[name] = inJSON(own.Default)
		}
	}
	for name, expression := range derivedDefaults {
		defaults.OfRoles[name] = inJSON("{{ " + expression + " }}")
	}
	for name, expression := range playbookFacts {
		defaults.Facts[name] = inJSON("{{ " + expression + " }}")
	}
	var edits []map[string]any
	for _, edit := range crioEdits() {
		edits = append(edits, edit.Entry())
	}
	defaults.OfRoles["openshift_node_group_edits_crio"] = inJSON(edits)
	return defaults
}

// WithUpstreamDefaults returns a copy of an inventory whose Jinja sees what openshift-ansible defines.
func (s *Schema) WithUpstreamDefaults(inv *inventory.Inventory) *inventory.Inventory {
	return inv.WithDefaults(s.upstreamDefaults())
}
