package cluster

// part is an optional piece of deploy_cluster.yml. An inventory may ask for one
// that shiftctl does not install and be valid; an install then refuses it by name.
type part struct {
	name string
	// isPhase is true of one that shiftctl installs, in the phase of that name. The others have only switches, which are off by default.
	isPhase bool
	// It is asked for by hosts in any of the groups, or by any true switch.
	groups, switches []string
	// settings are the prefixes of the variables that only tune it.
	settings []string
}

// parts is searched in order for the one that a variable tunes.
var parts = []part{
	{name: "nfs", isPhase: true, groups: []string{"nfs"}},
	{
		name: "master-additional", isPhase: true,
		switches: []string{
			"openshift_use_openshift_sdn", "openshift_install_examples", "openshift_use_manageiq", "osm_use_cockpit",
			"openshift_project_request_template_manage", "openshift_master_bootstrap_auto_approve",
		},
		settings: []string{"openshift_examples_", "osm_cockpit_", "openshift_project_request_template_", "openshift_sdn_", "openshift_manageiq_"},
	},
	{name: "glusterfs", isPhase: true, groups: []string{"glusterfs", "glusterfs_registry"}, settings: []string{"openshift_storage_glusterfs_", "glusterfs_"}},
	{
		name: "service-catalog", isPhase: true, switches: []string{"openshift_enable_service_catalog"},
		settings: []string{"openshift_service_catalog_", "ansible_service_broker_", "template_service_broker_", "openshift_template_service_broker_", "openshift_hosted_etcd_"},
	},
	{
		name: "hosted", isPhase: true,
		switches: []string{"openshift_hosted_manage_router", "openshift_hosted_manage_registry", "openshift_hosted_manage_registry_console"},
		settings: []string{"openshift_hosted_", "openshift_router_selector", "openshift_registry_selector", "openshift_cockpit_", "openshift_storageclass_"},
	},
	{name: "monitoring", isPhase: true, switches: []string{"openshift_cluster_monitoring_operator_install"}, settings: []string{"openshift_cluster_monitoring_"}},
	{name: "web-console", isPhase: true, switches: []string{"openshift_web_console_install"}, settings: []string{"openshift_web_console_"}},
	{name: "console", isPhase: true, switches: []string{"openshift_console_install"}, settings: []string{"openshift_console_"}},
	{name: "metrics-server", isPhase: true, switches: []string{"openshift_metrics_server_install"}, settings: []string{"openshift_metrics_server_"}},
	{name: "metrics", isPhase: true, switches: []string{"openshift_metrics_install_metrics"}, settings: []string{"openshift_metrics_"}},
	{
		name: "logging", isPhase: true, switches: []string{"openshift_logging_install_logging"},
		settings: []string{"openshift_logging_", "openshift_loggingops_", "logging_elasticsearch_", "openshift_prometheus_namespace", "openshift_master_logging_public_url"},
	},
	{name: "olm", isPhase: true, switches: []string{"openshift_enable_olm"}, settings: []string{"olm_"}},

	{name: "Calico", switches: []string{"openshift_use_calico"}, settings: []string{"calico_"}},
	{name: "Contiv", switches: []string{"openshift_use_contiv"}, settings: []string{"contiv_"}},
	{name: "flannel", switches: []string{"openshift_use_flannel"}, settings: []string{"flannel_"}},
	{name: "Kuryr", switches: []string{"openshift_use_kuryr"}, settings: []string{"kuryr_"}},
	{name: "NSX", switches: []string{"openshift_use_nsx"}, settings: []string{"nsx_"}},
	{name: "Nuage", switches: []string{"openshift_use_nuage"}, settings: []string{"nuage_"}},
	{name: "metering", switches: []string{"openshift_metering_install"}, settings: []string{"openshift_metering_"}},
	{name: "management", switches: []string{"openshift_management_install_management"}, settings: []string{"openshift_management_"}},
	{name: "the availability monitor", switches: []string{"openshift_monitor_availability_install"}, settings: []string{"openshift_monitor_"}},
	{name: "the descheduler", switches: []string{"openshift_descheduler_install"}, settings: []string{"openshift_descheduler_"}},
	{name: "the node problem detector", switches: []string{"openshift_node_problem_detector_install"}, settings: []string{"openshift_node_problem_detector_"}},
	{name: "auto-heal", switches: []string{"openshift_autoheal_deploy"}, settings: []string{"openshift_autoheal_"}},
	{name: "the cluster autoscaler", switches: []string{"openshift_cluster_autoscaler_install", "openshift_cluster_autoscaler_deploy"}, settings: []string{"openshift_cluster_autoscaler_"}},
}

func (p part) String() string {
	if p.isPhase {
		return "the phase " + p.name
	}
	return p.name
}

// partTunedBy returns nil for a variable that belongs to no part.
func partTunedBy(name string) *part {
	for i := range parts {
		if hasAnyPrefix(name, parts[i].settings) {
			return &parts[i]
		}
	}
	return nil
}

// OptionalPhase is one that an inventory may do without.
type OptionalPhase struct {
	AskedFor bool
	// Reason is why it is not asked for.
	Reason string
}

// askedFor holds the names of the parts that an inventory asks for.
type askedFor map[string]bool

func readParts(r *reader, product Product) (askedFor, map[string]OptionalPhase) {
	asked, phases := askedFor{}, map[string]OptionalPhase{}
	for _, p := range parts {
		if p.isPhase {
			phases[p.name] = readOptionalPhase(r, p, product)
			asked[p.name] = phases[p.name].AskedFor
			continue
		}
		for _, name := range p.switches {
			if r.boolean(name) {
				asked[p.name] = true
				r.lack(name, "asks for "+p.name+", which shiftctl does not have", "set it to false")
			}
		}
	}
	return asked, phases
}

func readOptionalPhase(r *reader, p part, product Product) OptionalPhase {
	phase := OptionalPhase{Reason: "not asked for"}
	if len(p.groups) > 0 {
		phase.AskedFor, phase.Reason = len(hostsOf(r.Inventory, p.groups...)) > 0, "no hosts in ["+p.groups[0]+"]"
	}
	for _, name := range p.switches {
		followsMetrics := name == "openshift_metrics_server_install" && !r.isSet(name) && r.boolean("openshift_metrics_install_metrics")
		if (r.boolean(name) || followsMetrics) && (name != "osm_use_cockpit" || product.Enterprise) {
			phase.AskedFor = true
		} else if r.isSet(name) {
			phase.Reason = "turned off in the inventory"
		}
	}
	phase.AskedFor = phase.AskedFor || p.name == "hosted" && (len(r.mapping("openshift_additional_projects")) > 0 || r.text(cloudKind) != "")
	return phase
}
