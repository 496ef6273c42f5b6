package cluster

import "slices"

var metricsVariables = variableSection{"Metrics", slices.Concat(
	[]variable{
		tuning(metricsPrefix+"install_metrics", kindSwitch, "false", "Heapster, Hawkular and Cassandra"),
		tuning(metricsPrefix+"project", kindText, "openshift-infra", "the project of the metrics' pods"),
		tuning(metricsPrefix+"start_cluster", kindSwitch, "true", "false makes the objects and starts no pod"),
		tuning(metricsPrefix+"startup_timeout", kindNumber, "500", "the seconds that Hawkular and Heapster give themselves to start"),
		tuning(metricsPrefix+"duration", kindNumber, "7", "the days for which metrics are kept"),
		tuning(metricsPrefix+"resolution", kindText, "30s", "how often they are collected"),
		tuning(metricsPrefix+"heapster_standalone", kindSwitch, "false", "Heapster alone, which stores nothing"),
		tuning(metricsPrefix+"heapster_allowed_users", kindList, "system:master-proxy", "the users who may ask Heapster"),
		tuning(metricsPrefix+"heapster_image", kindText, "", "Heapster's image"),
		tuning(metricsPrefix+"hawkular_metrics_image", kindText, "", "Hawkular's image"),
		tuning(metricsPrefix+"hawkular_replicas", kindNumber, "1", "its pods"),
		tuning(metricsPrefix+"hawkular_hostname", kindText, "", "its route's name; by default hawkular-metrics in the routes' domain"),
		tuning(metricsPrefix+"hawkular_cert", kindText, "", "the route's certificate, on the bastion"),
		tuning(metricsPrefix+"hawkular_key", kindText, "", "its key"),
		tuning(metricsPrefix+"hawkular_ca", kindText, "", "its CA"),
		tuning(metricsPrefix+"hawkular_route_annotations", kindMapping, "", "the route's annotations"),
		tuning(metricsPrefix+"hawkular_user_write_access", kindSwitch, "false", "let users store metrics of their own"),
		tuning(metricsPrefix+"schema_installer_image", kindText, "", "the image of the job that makes Cassandra's tables"),
		tuning(metricsPrefix+"schema_job_nodeselector", kindText, "", "its nodes"),
		tuning(metricsPrefix+"cassandra_image", kindText, "", "Cassandra's image"),
		tuning(metricsPrefix+"cassandra_replicas", kindNumber, "1", "its members"),
		tuning(metricsPrefix+"cassandra_storage_type", kindText, "", "emptydir, pv, nfs or dynamic; by default it follows "+metricsStoragePrefix+"kind, and one of the two is required"),
		tuning(metricsPrefix+"cassandra_storage_group", kindNumber, "65534", "the group that owns its volumes"),
		tuning(metricsPrefix+"cassandra_pvc_prefix", kindText, "metrics-cassandra", "what its claims are named after"),
		tuning(metricsPrefix+"cassandra_pvc_size", kindText, "", "their size; by default the volume's"),
		tuning(metricsPrefix+"cassandra_pvc_storage_class_name", kindText, "", "their storage class"),
	},
	metricsPodVariables("cassandra", "Cassandra", "1G", "2G"),
	metricsPodVariables("hawkular", "Hawkular", "1.5G", "2.5G"),
	metricsPodVariables("heapster", "Heapster", "0.9375G", "3.75G"),
)}

func metricsPodVariables(part, of, memoryRequest, memoryLimit string) []variable {
	prefix := metricsPrefix + part
	return []variable{
		tuning(prefix+"_nodeselector", kindText, "", "the nodes of "+of),
		tuning(prefix+"_requests_cpu", kindText, "", "its CPU request"),
		tuning(prefix+"_limits_cpu", kindText, "", "its CPU limit"),
		tuning(prefix+"_requests_memory", kindText, memoryRequest, "its memory request"),
		tuning(prefix+"_limits_memory", kindText, memoryLimit, "its memory limit"),
	}
}
