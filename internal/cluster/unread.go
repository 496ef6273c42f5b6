package cluster

import (
	"slices"
	"strings"
)

// retired are the variables that 3.11 itself refuses, with what to do about each.
var retired = map[string]string{
	"openshift_hostname":                     "remove it, and set the hostname on the host itself",
	"openshift_set_node_ip":                  "remove it",
	"oreg_auth_credentials_replace":          "remove it",
	"openshift_node_labels":                  "move the labels into openshift_node_groups",
	"openshift_node_kubelet_args":            "move the flags into the edits of openshift_node_groups",
	"openshift_master_extensions":            "use openshift_web_console_extension_script_urls",
	"openshift_master_extension_scripts":     "use openshift_web_console_extension_script_urls",
	"openshift_master_extension_stylesheets": "use openshift_web_console_extension_stylesheet_urls",
}

// renamed are refused too. Each has a successor.
var renamed = map[string]string{
	"oreg_url_master": "oreg_url", "oreg_url_node": "oreg_url",
	"openshift_cockpit_deployer_prefix":   "openshift_cockpit_deployer_image",
	"openshift_cockpit_deployer_basename": "openshift_cockpit_deployer_image",
	"openshift_cockpit_deployer_version":  "openshift_cockpit_deployer_image",
	"logging_ops_hostname":                "openshift_logging_kibana_ops_hostname",

	"openshift_hosted_logging_deploy":                         "openshift_logging_install_logging",
	"openshift_hosted_logging_deployer_prefix":                "oreg_url",
	"openshift_hosted_logging_deployer_version":               "openshift_image_tag",
	"openshift_hosted_logging_elasticsearch_cluster_size":     "openshift_logging_es_cluster_size",
	"openshift_hosted_logging_elasticsearch_instance_ram":     "openshift_logging_es_memory_limit",
	"openshift_hosted_logging_elasticsearch_nodeselector":     "openshift_logging_es_nodeselector",
	"openshift_hosted_logging_elasticsearch_ops_cluster_size": "openshift_logging_es_ops_cluster_size",
	"openshift_hosted_logging_elasticsearch_ops_instance_ram": "openshift_logging_es_ops_memory_limit",
	"openshift_hosted_logging_elasticsearch_ops_nodeselector": "openshift_logging_es_ops_nodeselector",
	"openshift_hosted_logging_elasticsearch_pvc_prefix":       "openshift_logging_es_pvc_prefix",
	"openshift_hosted_logging_enable_ops_cluster":             "openshift_logging_use_ops",
	"openshift_hosted_logging_fluentd_nodeselector_label":     "openshift_logging_fluentd_nodeselector",
	"openshift_hosted_logging_hostname":                       "openshift_logging_kibana_hostname",
	"openshift_hosted_logging_journal_read_from_head":         "openshift_logging_fluentd_journal_read_from_head",
	"openshift_hosted_logging_journal_source":                 "openshift_logging_fluentd_journal_source",
	"openshift_hosted_logging_ops_hostname":                   "openshift_logging_kibana_ops_hostname",
	"openshift_hosted_metrics_deploy":                         "openshift_metrics_install_metrics",
	"openshift_hosted_metrics_deployer_prefix":                "oreg_url",
	"openshift_hosted_metrics_deployer_version":               "openshift_image_tag",
	"openshift_hosted_metrics_public_url":                     "openshift_metrics_hawkular_hostname",
}

// unhosted are refused when they follow "openshift_hosted_", and live on after "openshift_".
var unhosted = []string{
	"logging_curator_nodeselector", "logging_curator_ops_nodeselector", "logging_image_pull_secret", "logging_kibana_nodeselector",
	"logging_kibana_ops_nodeselector", "logging_master_public_url", "logging_storage_access_modes", "logging_storage_host",
	"logging_storage_kind", "logging_storage_labels", "logging_storage_volume_size",
	"loggingops_storage_host", "loggingops_storage_kind", "loggingops_storage_labels", "loggingops_storage_volume_size",
	"metrics_storage_access_modes", "metrics_storage_host", "metrics_storage_kind", "metrics_storage_labels",
	"metrics_storage_nfs_directory", "metrics_storage_volume_name", "metrics_storage_volume_size",
}

// retirement says what to do about a variable that 3.11 refuses, and is empty for any other.
func retirement(name string) string {
	if rest, hosted := strings.CutPrefix(name, "openshift_hosted_"); hosted && slices.Contains(unhosted, rest) {
		return "use openshift_" + rest
	}
	if successor := renamed[name]; successor != "" {
		return "use " + successor
	}
	return retired[name]
}

// withoutEffect gives the reason for each variable that changes nothing,
// though it looks as if it should. A name that ends in an underscore is a prefix.
var withoutEffect = append(glusterWithoutEffect(), []ignoredVariable{
	{"containerized", "3.11 always runs the control plane in pods, and the node in a container only on Atomic Host"},
	{"openshift_is_atomic", "Atomic Host is detected, not declared"},
	{"openshift_ip", "3.11 uses the address of the default route; etcd_ip changes only etcd's address"},
	{"docker_storage_driver", "docker's storage is set by container_runtime_docker_storage_type"},
	{"docker_upgrade", "upgrade does not update docker"},
	{"persistentlocalstorage_provisionner_image", "shiftctl reads this variable only with the prefix openshift_"},
	{"openshift_hostname_check", "it applies only to openshift_kubelet_name_override"},
	{"openshift_named_certificates_redeploy", "it applies only to openshift-ansible's certificate redeployment"},
	{"openshift_restart_nodes_serial", "nodes restart one at a time"},
	{"openshift_upgrade_control_plane_", "masters are upgraded one at a time, and the upgrade stops at the first failure"},
	{"openshift_upgrade_", "an upgrade within 3.11 migrates no storage and keeps the scheduler's rules"},
	{"openshift_certificate_expiry_", "it applies only to openshift-ansible's upgrades and expiry report"},
	{"openshift_openstack_", "it applies only to provisioning machines"},
	{"openshift_aws_", "it applies only to provisioning machines"},
	{"openshift_gcp_", "it applies only to provisioning machines"},
	{"openshift_prometheus_", "3.11 replaced that Prometheus with cluster monitoring"},
	{"openshift_grafana_", "3.11 replaced that Grafana with cluster monitoring"},
	{"openshift_logging_image_prefix", "the images follow oreg_url"},
	{"openshift_metrics_image_prefix", "the images follow oreg_url"},
	{"openshift_logging_image_version", "the images follow openshift_image_tag"},
	{"openshift_metrics_image_version", "the images follow openshift_image_tag"},
	{"openshift_hosted_router_wait", "an install always waits for the routers"},
	{"openshift_hosted_registry_wait", "an install always waits for the registry"},
	{"openshift_examples_load_xpaas", "middleware templates are loaded from shiftctl_examples_dir"},
	{"openshift_logging_master_public_url", "3.11 does not use it; Kibana gets the URL from the API"},
	{"openshift_master_logging_public_url", "the console's link follows openshift_logging_kibana_hostname"},
	{"openshift_logging_purge_logging", "it applies only to an uninstall, and shiftctl's uninstall keeps the data"},
	{"openshift_metrics_hawkular_agent_", "it applies only to the Hawkular agent, which shiftctl does not support"},
	{"oreg_test_login", "the preflight check docker_image_availability tests the login"},
	{"skip_sanity_checks", "the inventory is always validated"},
	{"openshift_skip_deprecation_check", "the inventory is always validated"},
	{"ansible_python_interpreter", "shiftctl runs no Python"},
}...)

type ignoredVariable struct{ name, reason string }

// subjects say what a variable is for, by the start of its name.
var subjects = []struct{ prefix, subject string }{
	{"openshift_cloudprovider_", "advanced cloud provider configuration"},
	{"openshift_no_proxy", "advanced proxy configuration"},
	{"openshift_crio_", "advanced CRI-O configuration"},
	{"openshift_named_certificates_from_remote", "named certificates that are supplied on the masters"},
	{"openshift_loadbalancer_", "advanced load balancer configuration"},
	{"container_runtime_", "advanced docker storage configuration"},
	{"openshift_kubelet_name_override", "a node name that differs from the hostname"},
	{"etcd_", "advanced etcd configuration"}, {"openshift_etcd_", "advanced etcd configuration"},
	{"openshift_master_", "advanced control plane configuration"}, {"osm_", "advanced control plane configuration"},
	{"openshift_node_", "advanced node configuration"}, {"osn_", "advanced node configuration"},
	{"openshift_docker_", "advanced docker configuration"},
}

func subjectOf(name string) string {
	for _, known := range subjects {
		if strings.HasPrefix(name, known.prefix) {
			return known.subject
		}
	}
	return "advanced openshift-ansible configuration"
}
