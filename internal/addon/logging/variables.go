package logging

import (
	"slices"

	"github.com/shiftctl/shiftctl/internal/cluster"
	"github.com/shiftctl/shiftctl/internal/vars"
)

const prefix = "openshift_logging_"

var feature = cluster.Feature{
	Name: phase, Title: "Logging", Switches: []string{prefix + "install_logging"}, Variables: variables, Read: read,
	Dependencies: []vars.Dependency{
		vars.Given(prefix+"use_ops").NeededBy(prefix+"*_ops_*", "openshift_loggingops_*"),
		vars.Given(prefix + "install_eventrouter").NeededBy(prefix + "eventrouter_*"),
	},
	Prefixes: []string{
		prefix, "openshift_loggingops_", "logging_elasticsearch_", "openshift_prometheus_namespace", "openshift_master_logging_public_url",
	},
	Images: []cluster.ImageRule{
		{
			Variable: prefix + "elasticsearch_image", PlacedBy: prefix + "es_nodeselector", Origin: cluster.ComponentImage("logging-elasticsearch5"),
		},
		{Variable: prefix + "kibana_image", PlacedBy: prefix + "kibana_nodeselector", Origin: cluster.ComponentImage("logging-kibana5")},
		{Variable: prefix + "curator_image", PlacedBy: prefix + "curator_nodeselector", Origin: cluster.ComponentImage("logging-curator5")},
		{Variable: prefix + "fluentd_image", Origin: cluster.ComponentImage("logging-fluentd")},
		{
			Variable: prefix + "eventrouter_image", PlacedBy: prefix + "eventrouter_nodeselector", Switch: prefix + "install_eventrouter",
			Origin: cluster.ComponentImage("logging-eventrouter"),
		},
		proxyImage(prefix+"elasticsearch_proxy_image", prefix+"es_nodeselector"),
		proxyImage(prefix+"kibana_proxy_image", prefix+"kibana_nodeselector"),
	},
	Placements: []cluster.Placement{
		elasticsearchPlacement("Elasticsearch", prefix+"es_nodeselector"),
		cluster.Anywhere("Kibana", prefix+"kibana_nodeselector"),
		cluster.Anywhere("Curator", prefix+"curator_nodeselector"),
		elasticsearchPlacement("the ops Elasticsearch", prefix+"es_ops_nodeselector").If(prefix + "use_ops"),
		cluster.Anywhere("the ops Kibana", prefix+"kibana_ops_nodeselector").If(prefix + "use_ops"),
		cluster.Anywhere("the ops Curator", prefix+"curator_ops_nodeselector").If(prefix + "use_ops"),
		cluster.Anywhere("the event router", prefix+"eventrouter_nodeselector").If(prefix + "install_eventrouter"),
	},
}

func proxyImage(variable, placedBy string) cluster.ImageRule {
	return cluster.ImageRule{
		Variable: variable, PlacedBy: placedBy, Enterprise: cluster.UnprefixedImage("oauth-proxy", ""),
		Origin: cluster.PublishedAs(cluster.OAuthProxyImage, cluster.UnprefixedImage("oauth-proxy", "v1.1.0")),
	}
}

func elasticsearchPlacement(component, variable string) cluster.Placement {
	return cluster.Placement{Component: component, Variables: []string{variable}, RequiredBy: prefix + "install_logging"}
}

var variables = slices.Concat(
	[]vars.Variable{
		vars.Boolean(prefix+"install_logging", "false", "install logging: Fluentd, Elasticsearch, Kibana and Curator"),
		vars.Boolean(prefix+"use_ops", "false",
			"install a second Elasticsearch, Kibana and Curator for the logs of the hosts and of the infrastructure projects"),
		vars.Text(prefix+"elasticsearch_image", "", "Elasticsearch's image"),
		vars.Text(prefix+"elasticsearch_proxy_image", "", "the image of the proxy in front of Elasticsearch's metrics"),
		vars.Text(prefix+"elasticsearch_storage_type", "",
			"pvc or emptydir; defaults to pvc if storage is configured, and is otherwise required"),
		vars.Text(prefix+"elasticsearch_kibana_index_mode", "unique", "unique, shared_ops or shared_non_ops: who shares Kibana's saved objects"),
		vars.Boolean("logging_elasticsearch_rollout_override", "false",
			"if true, a running Elasticsearch is not restarted; you must roll it out yourself"),
		vars.Text("openshift_prometheus_namespace", "openshift-metrics",
			"the project whose prometheus service account may read Elasticsearch's metrics"),
		vars.Text(prefix+"kibana_image", "", "Kibana's image"),
		vars.Text(prefix+"kibana_proxy_image", "", "the image of Kibana's authentication proxy"),
		vars.Text(prefix+"curator_image", "", "Curator's image"),
		vars.Text(prefix+"fluentd_image", "", "Fluentd's image"),
		vars.Text(prefix+"fluentd_nodeselector", "logging-infra-fluentd=true",
			"the single label that selects Fluentd's nodes; every node is given this label"),
		vars.Boolean(prefix+"fluentd_audit_container_engine", "false", "collect the container engine's audit log"),
		vars.Text(prefix+"fluentd_audit_file", "", "the path of the container engine's audit log"),
		vars.Text(prefix+"fluentd_audit_pos_file", "", "Fluentd's position file for the audit log"),
		vars.Boolean(prefix+"fluentd_merge_json_log", "true", "parse JSON log messages into fields"),
		vars.Boolean(prefix+"install_eventrouter", "false", "log the cluster's events"),
		vars.Text(prefix+"eventrouter_image", "", "the event router's image"),
		vars.Text(prefix+"eventrouter_nodeselector", "", "the event router's node selector"),
	},
	allowanceVariables("eventrouter_", "the event router", "100m", "128Mi"),
	allowanceVariables("fluentd_", "Fluentd", "100m", "756Mi"),
	storeVariables("", "", "logging-es"),
	storeVariables("ops_", "the ops ", "logging-es-ops"),
)

func allowanceVariables(part, of, cpuRequest, memory string) []vars.Variable {
	return []vars.Variable{
		vars.Text(prefix+part+"cpu_request", cpuRequest, "the CPU request of "+of),
		vars.Text(prefix+part+"cpu_limit", "", "the CPU limit of "+of),
		vars.Text(prefix+part+"memory_limit", memory, "the memory request and limit of "+of),
	}
}

func storeVariables(ops, the, claimPrefix string) []vars.Variable {
	es, kibana, curator := prefix+"es_"+ops, prefix+"kibana_"+ops, prefix+"curator_"+ops
	return slices.Concat(
		allowanceVariables("es_"+ops, the+"Elasticsearch", "1", "16Gi"),
		[]vars.Variable{
			vars.Text(es+"nodeselector", "", "Elasticsearch's node selector; required"),
			vars.Number(es+"cluster_size", "1", "the number of Elasticsearch members"),
			vars.Number(es+"number_of_shards", "1", "the number of shards in a new index"),
			vars.Number(es+"number_of_replicas", "0", "the number of replicas of each shard"),
			vars.Boolean(es+"pvc_dynamic", "false", "provision Elasticsearch's volumes dynamically"),
			vars.Text(es+"pvc_size", "", "the size of Elasticsearch's PVCs; by default the volume size"),
			vars.Text(es+"pvc_prefix", claimPrefix, "the name prefix of Elasticsearch's PVCs"),
			vars.Text(es+"pvc_storage_class_name", "", "the storage class of Elasticsearch's PVCs"),
			vars.Number(es+"storage_group", "65534", "the group ID that owns Elasticsearch's volumes"),
		},
		allowanceVariables("kibana_"+ops, the+"Kibana", "100m", "736Mi"),
		[]vars.Variable{
			vars.Text(kibana+"nodeselector", "", "Kibana's node selector"),
			vars.Number(kibana+"replica_count", "1", "the number of Kibana pods"),
			vars.Text(kibana+"hostname", "", "Kibana's hostname; by default kibana, or kibana-ops, under the default subdomain"),
			vars.Text(kibana+"cert", "", "the certificate file of Kibana's route, on the bastion"),
			vars.Text(kibana+"key", "", "the key file of Kibana's route, on the bastion"),
			vars.Text(kibana+"ca", "", "the CA file of Kibana's route, on the bastion"),
		},
		allowanceVariables("kibana_"+ops+"proxy_", "the proxy of "+the+"Kibana", "100m", "256Mi"),
		allowanceVariables("curator_"+ops, the+"Curator", "100m", "256Mi"),
		[]vars.Variable{
			vars.Text(curator+"nodeselector", "", "Curator's node selector"),
			vars.Number(curator+"default_days", "30", "the number of days that logs are kept"),
			vars.Number(curator+"run_hour", "3", "the hour at which Curator runs"),
			vars.Number(curator+"run_minute", "30", "the minute at which Curator runs"),
		},
	)
}
