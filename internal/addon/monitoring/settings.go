package monitoring

import (
	"cmp"
	"fmt"
	"regexp"
	"strings"
	"time"

	"go.yaml.in/yaml/v3"

	"github.com/shiftctl/shiftctl/internal/cluster"
	"github.com/shiftctl/shiftctl/internal/vars"
)

// Settings describe the operator, with what it is told to set up.
type Settings struct {
	cluster.PodSet
	Images Images
	// ProxyTag is empty where it is the one that is built into the operator.
	ProxyTag             string
	ClusterID, Retention string
	// A claim is nil where the data lasts as long as the pod.
	PrometheusClaim, AlertmanagerClaim *Claim
	// AlertmanagerConfig is empty for the default. It may hold passwords.
	AlertmanagerConfig string
	WatchesEtcd        bool
	EtcdAddresses      []string
	Proxy              cluster.Proxy
	// Timeout is how long the running operator has to show its first work.
	Timeout time.Duration
}

// Images have no tags, which are the operator's to add.
type Images struct {
	PrometheusOperator, PrometheusReloader, ConfigMapReloader string
	Prometheus, Alertmanager, NodeExporter, Grafana           string
	StateMetrics, RBACProxy, OAuthProxy                       string
}

// Claim describes the volume claim of each replica.
type Claim struct {
	Size, Class string
	// ClassSetting names the variable behind Class, for messages.
	ClassSetting string
	// StatefulSet is the one that the operator makes, with so many replicas.
	StatefulSet string
	replicas    int
}

// The operator's StatefulSets.
const (
	prometheusSet   = "prometheus-k8s"
	alertmanagerSet = "alertmanager-main"
)

var retention = regexp.MustCompile(`^\d+(ms|[smhdwy])$`)

// SettingsOf returns what the inventory says of monitoring.
func SettingsOf(s cluster.HasSettings) Settings { return cluster.SettingsOf[Settings](s) }

func read(r *cluster.Reader) any {
	untagged := func(suffix string) string {
		image := r.Image(prefix + suffix)
		if at := strings.LastIndex(image, ":"); at > strings.LastIndex(image, "/") {
			return image[:at]
		}
		return image
	}
	proxyTag := strings.TrimPrefix(r.Image(prefix+"proxy_image"), untagged("proxy_image")+":")
	if proxyTag == builtInProxyTag {
		proxyTag = ""
	}
	return Settings{
		ProxyTag: proxyTag,
		PodSet:   r.Deployment(prefix+"image", prefix+"node_selector"),
		Images: Images{
			PrometheusOperator: untagged("prometheus_operator_repo"), PrometheusReloader: untagged("prometheus_reloader_repo"),
			ConfigMapReloader: untagged("configmap_reloader_repo"), Prometheus: untagged("prometheus_repo"),
			Alertmanager: untagged("alertmanager_repo"),
			NodeExporter: untagged("node_exporter_repo"), Grafana: untagged("grafana_image"), StateMetrics: untagged("kube_state_metrics_image"),
			RBACProxy: untagged("kube_rbac_proxy_image"), OAuthProxy: untagged("proxy_image"),
		},
		ClusterID: cmp.Or(r.Text(prefix+"cluster_id"), r.Text("openshift_clusterid"), r.Cluster.Master.PublicHostname,
			r.Cluster.Master.ClusterHostname, "openshift"),
		Retention:          r.Matching(prefix+"prometheus_retention", retention, "a time such as 15d"),
		PrometheusClaim:    readClaim(r, prefix+"prometheus_storage_", prometheusSet, 2),
		AlertmanagerClaim:  readClaim(r, prefix+"alertmanager_storage_", alertmanagerSet, 3),
		AlertmanagerConfig: vars.Read(r.Reader, prefix+"alertmanager_config", asAlertmanagerConfig, "YAML text with a route and receivers"),
		Proxy:              readProxy(r),
		WatchesEtcd:        r.Boolean(prefix + "etcd_enabled"),
		EtcdAddresses:      r.WordsMatching(prefix+"etcd_hosts", vars.IsAddress, "an IP address"),
		Timeout:            time.Duration(r.Integer(prefix+"crd_retries", 1, 10000)*r.Integer(prefix+"crd_delay", 1, 3600)) * time.Second,
	}
}

// readProxy gives none that has a password: the operator reads it from a ConfigMap, which is no secret.
func readProxy(r *cluster.Reader) cluster.Proxy {
	for _, name := range []string{"openshift_https_proxy", "openshift_http_proxy"} {
		if r.AsksFor(phase) && vars.PasswordInURL.MatchString(r.Text(name)) {
			r.Warn(name, "contains a password, so monitoring is configured without a proxy",
				"if monitoring needs a proxy, add an http section to the ConfigMap cluster-monitoring-config")
			return cluster.Proxy{}
		}
	}
	return r.Proxy()
}

func readClaim(r *cluster.Reader, prefix, statefulSet string, replicas int) *Claim {
	claim := &Claim{
		StatefulSet: statefulSet, replicas: replicas,
		Size:         r.Matching(prefix+"capacity", vars.VolumeSize, "a size such as 10Gi"),
		Class:        r.Matching(prefix+"class_name", vars.ObjectNamePattern, "the name of a storage class"),
		ClassSetting: r.Locate(prefix + "class_name"),
	}
	if !r.IsSet(prefix + "enabled") {
		claim.Class = cluster.NodeStorageClass
	} else if !r.Boolean(prefix + "enabled") {
		return nil
	}
	return claim
}

func asAlertmanagerConfig(value any) (string, bool) {
	text, _ := value.(string)
	var config struct{ Route, Receivers any }
	return text, yaml.Unmarshal([]byte(text), &config) == nil && config.Route != nil && config.Receivers != nil
}

// NodeVolumes has a volume for each replica if the storage is the default. The claims have the names that their StatefulSet gives them.
func (m *Claim) NodeVolumes() (volumes []cluster.NodeVolume) {
	if m == nil || m.Class != cluster.NodeStorageClass {
		return nil
	}
	for i := range m.replicas {
		name := fmt.Sprint(m.StatefulSet, "-", i)
		volumes = append(volumes, cluster.NodeVolume{
			Set: m.StatefulSet, Name: name, Claim: m.StatefulSet + "-db-" + name, Path: "/var/lib/openshift_monitoring/" + name, Size: m.Size,
		})
	}
	return volumes
}
