package monitoring

import (
	"github.com/shiftctl/shiftctl/internal/cluster"
	"github.com/shiftctl/shiftctl/internal/vars"
)

const prefix = "openshift_cluster_monitoring_operator_"

var feature = cluster.Feature{
	Name: phase, Title: "Monitoring", Switches: []string{prefix + "install"}, Prefixes: []string{"openshift_cluster_monitoring_"},
	Variables: variables, Images: images, Read: read,
	Dependencies: []vars.Dependency{
		vars.Given(prefix + "prometheus_storage_enabled").NeededBy(prefix + "prometheus_storage_class_name"),
		vars.Given(prefix + "alertmanager_storage_enabled").NeededBy(prefix + "alertmanager_storage_class_name"),
		vars.Given(prefix + "etcd_enabled").NeededBy(prefix + "etcd_hosts"),
	},
	Placements: []cluster.Placement{cluster.OnInfra("monitoring", prefix+"node_selector")},
}

var variables = []vars.Variable{
	vars.Boolean(prefix+"install", "true", "monitoring"),
	vars.Text(prefix+"node_selector", "", "the node selector for monitoring; by default the infra nodes"),
	vars.Text(prefix+"cluster_id", "", "the cluster's label on alerts; by default its id or its name"),
	vars.Text(prefix+"prometheus_retention", "", "how long Prometheus keeps samples, such as 15d"),
	vars.Boolean(prefix+"prometheus_storage_enabled", "",
		"true gives each Prometheus a PVC, false an emptyDir; by default each uses a directory on its node"),
	vars.Text(prefix+"prometheus_storage_capacity", "50Gi", "the size of each Prometheus volume"),
	vars.Text(prefix+"prometheus_storage_class_name", "", "the storage class of the Prometheus volumes"),
	vars.Boolean(prefix+"alertmanager_storage_enabled", "",
		"true gives each Alertmanager a PVC, false an emptyDir; by default each uses a directory on its node"),
	vars.Text(prefix+"alertmanager_storage_capacity", "2Gi", "the size of each Alertmanager volume"),
	vars.Text(prefix+"alertmanager_storage_class_name", "", "the storage class of the Alertmanager volumes"),
	vars.Text(prefix+"alertmanager_config", "", "the complete content of alertmanager.yaml; by default alerts are not sent anywhere").Secret(),
	vars.Boolean(prefix+"etcd_enabled", "false", "also monitor etcd"),
	vars.List(prefix+"etcd_hosts", "", "the etcd members' IP addresses; by default the etcd pods on the masters are monitored"),
	vars.Number(prefix+"crd_retries", "30", "how many times to check that the monitoring operator has created the ServiceMonitor CRD"),
	vars.Number(prefix+"crd_delay", "30", "the seconds between checks for the ServiceMonitor CRD"),
	vars.Text(prefix+"image", "", "the operator's image"),
	vars.Text(prefix+"prometheus_operator_repo", "", "the Prometheus operator image, without a tag"),
	vars.Text(prefix+"prometheus_repo", "", "the Prometheus image, without a tag"),
	vars.Text(prefix+"alertmanager_repo", "", "the Alertmanager image, without a tag"),
	vars.Text(prefix+"node_exporter_repo", "", "the node-exporter image, without a tag"),
	vars.Text(prefix+"prometheus_reloader_repo", "", "the Prometheus config reloader image, without a tag"),
	vars.Text(prefix+"configmap_reloader_repo", "", "the configmap-reload image, without a tag"),
	vars.Text(prefix+"grafana_image", "", "the Grafana image, without a tag"),
	vars.Text(prefix+"kube_state_metrics_image", "", "the kube-state-metrics image, without a tag"),
	vars.Text(prefix+"kube_rbac_proxy_image", "", "the kube-rbac-proxy image, without a tag"),
	vars.Text(prefix+"proxy_image", "", "the OAuth proxy image, without a tag"),
}

const builtInProxyTag = "v1.1.0"

// images has, for OKD, the tags that are built into its operator. Prometheus's own builds stand in for those withdrawn from Docker Hub.
var images = []cluster.ImageRule{
	{
		Variable: prefix + "image", PlacedBy: prefix + "node_selector",
		Origin:     cluster.FixedImage("quay.io/openshift/origin-cluster-monitoring-operator:v3.11"),
		Enterprise: cluster.ComponentImage("cluster-monitoring-operator"),
	},
	untagged("prometheus_operator_repo", "quay.io/coreos/prometheus-operator:v0.23.2", cluster.ComponentImage("prometheus-operator")),
	untagged("prometheus_repo", "quay.io/prometheus/prometheus:v2.3.2", cluster.UnprefixedImage("prometheus", "")),
	untagged("alertmanager_repo", "quay.io/prometheus/alertmanager:v0.15.2",
		cluster.UnprefixedImage("prometheus-alertmanager", "")),
	untagged("node_exporter_repo", "quay.io/prometheus/node-exporter:v0.16.0",
		cluster.UnprefixedImage("prometheus-node-exporter", "")),
	untagged("prometheus_reloader_repo", "quay.io/coreos/prometheus-config-reloader:v0.23.2",
		cluster.ComponentImage("prometheus-config-reloader")),
	untagged("configmap_reloader_repo", "quay.io/coreos/configmap-reload:v0.0.1", cluster.ComponentImage("configmap-reloader")),
	untagged("grafana_image", "docker.io/grafana/grafana:5.2.1", cluster.UnprefixedImage("grafana", "")),
	untagged("kube_state_metrics_image", "quay.io/coreos/kube-state-metrics:v1.3.1", cluster.ComponentImage("kube-state-metrics")),
	untagged("kube_rbac_proxy_image", "quay.io/coreos/kube-rbac-proxy:v0.3.1", cluster.ComponentImage("kube-rbac-proxy")),
	{
		Variable: prefix + "proxy_image", Untagged: true, BuiltInTag: builtInProxyTag, PlacedBy: prefix + "node_selector",
		Origin: cluster.FixedImage(cluster.OAuthProxyImage), Enterprise: cluster.UnprefixedImage("oauth-proxy", ""),
	},
}

func untagged(suffix, origin string, enterprise cluster.DefaultImage) cluster.ImageRule {
	return cluster.ImageRule{
		Variable: prefix + suffix, Untagged: true, PlacedBy: prefix + "node_selector", Origin: cluster.FixedImage(origin), Enterprise: enterprise,
	}
}
