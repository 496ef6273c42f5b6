package cluster

const monitoringPrefix = "openshift_cluster_monitoring_operator_"

var monitoringVariables = variableSection{"Monitoring and metrics-server", []variable{
	{monitoringPrefix + "install", kindSwitch, clusterWide, "true", public, "monitoring"},
	{monitoringPrefix + "node_selector", kindText, clusterWide, "", public, "its nodes; by default the infra nodes"},
	{monitoringPrefix + "cluster_id", kindText, clusterWide, "", public, "the cluster's label on alerts; by default its id or its name"},
	{monitoringPrefix + "prometheus_retention", kindText, clusterWide, "", public, "how long Prometheus keeps samples, such as 15d"},
	{monitoringPrefix + "prometheus_storage_enabled", kindSwitch, clusterWide, "", public, "true gives each Prometheus a claim, and false an emptyDir; by default each has a directory on its node"},
	{monitoringPrefix + "prometheus_storage_capacity", kindText, clusterWide, "50Gi", public, "its size"},
	{monitoringPrefix + "prometheus_storage_class_name", kindText, clusterWide, "", public, "its storage class"},
	{monitoringPrefix + "alertmanager_storage_enabled", kindSwitch, clusterWide, "", public, "the same for each Alertmanager"},
	{monitoringPrefix + "alertmanager_storage_capacity", kindText, clusterWide, "2Gi", public, "its size"},
	{monitoringPrefix + "alertmanager_storage_class_name", kindText, clusterWide, "", public, "its storage class"},
	{monitoringPrefix + "alertmanager_config", kindText, clusterWide, "", secret, "the whole of alertmanager.yaml; by default alerts go nowhere"},
	{monitoringPrefix + "etcd_enabled", kindSwitch, clusterWide, "false", public, "watch etcd too"},
	{monitoringPrefix + "etcd_hosts", kindList, clusterWide, "", public, "its members' addresses; by default the masters' pods are watched"},
	{monitoringPrefix + "crd_retries", kindNumber, clusterWide, "30", public, "times the delay, how long the running operator has to define ServiceMonitor"},
	{monitoringPrefix + "crd_delay", kindNumber, clusterWide, "30", public, "that delay, in seconds"},
	{monitoringPrefix + "image", kindText, clusterWide, "", public, "the operator's image"},
	{monitoringPrefix + "prometheus_operator_repo", kindText, clusterWide, "", public, "an image, without its tag"},
	{monitoringPrefix + "prometheus_repo", kindText, clusterWide, "", public, "an image, without its tag"},
	{monitoringPrefix + "alertmanager_repo", kindText, clusterWide, "", public, "an image, without its tag"},
	{monitoringPrefix + "node_exporter_repo", kindText, clusterWide, "", public, "an image, without its tag"},
	{monitoringPrefix + "prometheus_reloader_repo", kindText, clusterWide, "", public, "an image, without its tag"},
	{monitoringPrefix + "configmap_reloader_repo", kindText, clusterWide, "", public, "an image, without its tag"},
	{monitoringPrefix + "grafana_image", kindText, clusterWide, "", public, "an image, without its tag"},
	{monitoringPrefix + "kube_state_metrics_image", kindText, clusterWide, "", public, "an image, without its tag"},
	{monitoringPrefix + "kube_rbac_proxy_image", kindText, clusterWide, "", public, "an image, without its tag"},
	{monitoringPrefix + "proxy_image", kindText, clusterWide, "", public, "an image, without its tag"},
	{"openshift_metrics_server_install", kindSwitch, clusterWide, "false", public, "metrics-server; unless set, it follows openshift_metrics_install_metrics"},
	{"openshift_metrics_server_image", kindText, clusterWide, "", public, "its image"},
	{"openshift_metrics_server_node_selector", kindText, clusterWide, "", public, "its nodes; by default the infra nodes"},
	{"openshift_metrics_server_resolution", kindText, clusterWide, "30s", public, "how often it asks the kubelets"},
}}

var olmVariables = variableSection{"Operator lifecycle manager", []variable{
	{"openshift_enable_olm", kindSwitch, clusterWide, "false", public, "the operator lifecycle manager, without any catalog"},
	{"olm_operator_image", kindText, clusterWide, "", public, "the image of olm-operator"},
	{"olm_catalog_operator_image", kindText, clusterWide, "", public, "the image of catalog-operator"},
}}
