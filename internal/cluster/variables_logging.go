package cluster

import "slices"

var loggingVariables = variableSection{"Logging", slices.Concat(
	[]variable{
		tuning(loggingPrefix+"install_logging", kindSwitch, "false", "Fluentd, Elasticsearch, Kibana and Curator"),
		tuning(loggingPrefix+"use_ops", kindSwitch, "false", "a second Elasticsearch, Kibana and Curator, for the logs of the hosts and of the cluster's own projects"),
		tuning(loggingPrefix+"elasticsearch_image", kindText, "", "Elasticsearch's image"),
		tuning(loggingPrefix+"elasticsearch_proxy_image", kindText, "", "that of the proxy before its metrics"),
		tuning(loggingPrefix+"elasticsearch_storage_type", kindText, "", "pvc or emptydir; pvc if any storage is described, and otherwise required"),
		tuning(loggingPrefix+"elasticsearch_kibana_index_mode", kindText, "unique", "unique, shared_ops or shared_non_ops: who shares Kibana's saved objects"),
		tuning("logging_elasticsearch_rollout_override", kindSwitch, "false", "true leaves the restart of a working Elasticsearch to you"),
		tuning("openshift_prometheus_namespace", kindText, "openshift-metrics", "the project whose account prometheus may read Elasticsearch's metrics"),
		tuning(loggingPrefix+"kibana_image", kindText, "", "Kibana's image"),
		tuning(loggingPrefix+"kibana_proxy_image", kindText, "", "that of the proxy that logs its users in"),
		tuning(loggingPrefix+"curator_image", kindText, "", "Curator's image"),
		tuning(loggingPrefix+"fluentd_image", kindText, "", "Fluentd's image"),
		tuning(loggingPrefix+"fluentd_nodeselector", kindText, "logging-infra-fluentd=true", "the one label that selects its nodes, and that each node is given"),
		tuning(loggingPrefix+"fluentd_audit_container_engine", kindSwitch, "false", "collect the container engine's audit log"),
		tuning(loggingPrefix+"fluentd_audit_file", kindText, "", "that log's path"),
		tuning(loggingPrefix+"fluentd_audit_pos_file", kindText, "", "the file that holds the place in it"),
		tuning(loggingPrefix+"fluentd_merge_json_log", kindSwitch, "true", "make fields of a message that is JSON"),
		tuning(loggingPrefix+"install_eventrouter", kindSwitch, "false", "log the cluster's events"),
		tuning(loggingPrefix+"eventrouter_image", kindText, "", "the event router's image"),
		tuning(loggingPrefix+"eventrouter_nodeselector", kindText, "", "its nodes"),
	},
	loggingAllowanceVariables("eventrouter_", "the event router", "100m", "128Mi"),
	loggingAllowanceVariables("fluentd_", "Fluentd", "100m", "756Mi"),
	logStoreVariables("", "", "logging-es"),
	logStoreVariables("ops_", "the ops ", "logging-es-ops"),
)}

func loggingAllowanceVariables(part, of, cpuRequest, memory string) []variable {
	return []variable{
		tuning(loggingPrefix+part+"cpu_request", kindText, cpuRequest, "the CPU request of "+of),
		tuning(loggingPrefix+part+"cpu_limit", kindText, "", "its CPU limit"),
		tuning(loggingPrefix+part+"memory_limit", kindText, memory, "its memory, as request and limit"),
	}
}

func logStoreVariables(ops, the, claimPrefix string) []variable {
	es, kibana, curator := loggingPrefix+"es_"+ops, loggingPrefix+"kibana_"+ops, loggingPrefix+"curator_"+ops
	return slices.Concat(
		loggingAllowanceVariables("es_"+ops, the+"Elasticsearch", "1", "16Gi"),
		[]variable{
			tuning(es+"nodeselector", kindText, "", "its nodes; required"),
			tuning(es+"cluster_size", kindNumber, "1", "its members"),
			tuning(es+"number_of_shards", kindNumber, "1", "the shards of a new index"),
			tuning(es+"number_of_replicas", kindNumber, "0", "the copies of each"),
			tuning(es+"pvc_dynamic", kindSwitch, "false", "have its volumes provisioned"),
			tuning(es+"pvc_size", kindText, "", "the size of its claims; by default the volume's"),
			tuning(es+"pvc_prefix", kindText, claimPrefix, "what they are named after"),
			tuning(es+"pvc_storage_class_name", kindText, "", "their storage class"),
			tuning(es+"storage_group", kindNumber, "65534", "the group that owns its volumes"),
		},
		loggingAllowanceVariables("kibana_"+ops, the+"Kibana", "100m", "736Mi"),
		[]variable{
			tuning(kibana+"nodeselector", kindText, "", "its nodes"),
			tuning(kibana+"replica_count", kindNumber, "1", "its pods"),
			tuning(kibana+"hostname", kindText, "", "its route's name; by default kibana, or kibana-ops, in the routes' domain"),
			tuning(kibana+"cert", kindText, "", "the route's certificate, on the bastion"),
			tuning(kibana+"key", kindText, "", "its key"),
			tuning(kibana+"ca", kindText, "", "its CA"),
		},
		loggingAllowanceVariables("kibana_"+ops+"proxy_", "the proxy of "+the+"Kibana", "100m", "256Mi"),
		loggingAllowanceVariables("curator_"+ops, the+"Curator", "100m", "256Mi"),
		[]variable{
			tuning(curator+"nodeselector", kindText, "", "its nodes"),
			tuning(curator+"default_days", kindNumber, "30", "the days for which logs are kept"),
			tuning(curator+"run_hour", kindNumber, "3", "the hour at which it runs"),
			tuning(curator+"run_minute", kindNumber, "30", "the minute"),
		},
	)
}
