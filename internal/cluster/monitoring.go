package cluster

import (
	"cmp"
	"regexp"
	"strings"
	"time"

	"gopkg.in/yaml.v3"
)

// Monitoring is the cluster monitoring operator, with what it is told to set up.
type Monitoring struct {
	Deployment
	Images               MonitoringImages
	ClusterID, Retention string
	// A claim is nil where the data lasts as long as the pod.
	PrometheusClaim, AlertmanagerClaim *MonitoringClaim
	// AlertmanagerConfig is empty for the default. It may hold passwords.
	AlertmanagerConfig string
	WatchesEtcd        bool
	EtcdAddresses      []string
	Proxy              Proxy
	// Patience is how long the running operator has to show its first work.
	Patience time.Duration
}

// MonitoringImages have no tags, which are the operator's to add.
type MonitoringImages struct {
	PrometheusOperator, PrometheusReloader, ConfigMapReloader string
	Prometheus, Alertmanager, NodeExporter, Grafana           string
	StateMetrics, RBACProxy, OAuthProxy                       string
}

// MonitoringClaim is one for each replica.
type MonitoringClaim struct {
	Size, Class string
	// ClassSetting names the variable behind Class, for messages.
	ClassSetting string
	// StatefulSet is the one that the operator makes, with so many replicas.
	StatefulSet string
	replicas    int
}

// The operator's StatefulSets.
const (
	PrometheusSet   = "prometheus-k8s"
	AlertmanagerSet = "alertmanager-main"
)

var retention = regexp.MustCompile(`^\d+(ms|[smhdwy])$`)

func readMonitoring(r *reader, c *Cluster, asked askedFor) Monitoring {
	const prefix = monitoringPrefix
	untagged := func(suffix string) string {
		image := r.imageNamedBy(c, prefix+suffix)
		if at := strings.LastIndex(image, ":"); at > strings.LastIndex(image, "/") {
			return image[:at]
		}
		return image
	}
	return Monitoring{
		Deployment: readDeployment(r, c, prefix+"image", prefix+"node_selector"),
		Images: MonitoringImages{
			PrometheusOperator: untagged("prometheus_operator_repo"), PrometheusReloader: untagged("prometheus_reloader_repo"),
			ConfigMapReloader: untagged("configmap_reloader_repo"), Prometheus: untagged("prometheus_repo"), Alertmanager: untagged("alertmanager_repo"),
			NodeExporter: untagged("node_exporter_repo"), Grafana: untagged("grafana_image"), StateMetrics: untagged("kube_state_metrics_image"),
			RBACProxy: untagged("kube_rbac_proxy_image"), OAuthProxy: untagged("proxy_image"),
		},
		ClusterID:       cmp.Or(r.text(prefix+"cluster_id"), r.text("openshift_clusterid"), c.Master.PublicHostname, c.Master.ClusterHostname, "openshift"),
		Retention:       r.matching(prefix+"prometheus_retention", retention, "a time such as 15d"),
		PrometheusClaim: readMonitoringClaim(r, prefix+"prometheus_storage_", PrometheusSet, 2), AlertmanagerClaim: readMonitoringClaim(r, prefix+"alertmanager_storage_", AlertmanagerSet, 3),
		AlertmanagerConfig: read(r, prefix+"alertmanager_config", asAlertmanagerConfig, "YAML text with a route and receivers"),
		Proxy:              readMonitoringProxy(r, asked),
		WatchesEtcd:        r.boolean(prefix + "etcd_enabled"),
		EtcdAddresses:      r.wordsMatching(prefix+"etcd_hosts", isAddress, "an IP address"),
		Patience:           time.Duration(r.integer(prefix+"crd_retries", 1, 10000)*r.integer(prefix+"crd_delay", 1, 3600)) * time.Second,
	}
}

// readMonitoringProxy gives none that has a password: the operator reads it from a ConfigMap, which is no secret.
func readMonitoringProxy(r *reader, asked askedFor) Proxy {
	for _, name := range []string{"openshift_https_proxy", "openshift_http_proxy"} {
		if asked["monitoring"] && passwordInURL.MatchString(r.text(name)) {
			r.warn(name, "has a password, so monitoring is given no proxy", "if it needs one, add http to its ConfigMap cluster-monitoring-config")
			return Proxy{}
		}
	}
	return readProxy(r)
}

func readMonitoringClaim(r *reader, prefix, statefulSet string, replicas int) *MonitoringClaim {
	claim := &MonitoringClaim{
		StatefulSet: statefulSet, replicas: replicas,
		Size:  r.matching(prefix+"capacity", volumeSize, "a size such as 10Gi"),
		Class: r.matching(prefix+"class_name", objectName, "the name of a storage class"), ClassSetting: r.setting(prefix + "class_name"),
	}
	if !r.isSet(prefix + "enabled") {
		claim.Class = NodeStorageClass
	} else if !r.boolean(prefix + "enabled") {
		return nil
	}
	return claim
}

func asAlertmanagerConfig(value any) (string, bool) {
	text, _ := value.(string)
	var config struct{ Route, Receivers any }
	return text, yaml.Unmarshal([]byte(text), &config) == nil && config.Route != nil && config.Receivers != nil
}
