package discovery

import (
	"context"
	"slices"

	"sigs.k8s.io/yaml"

	"github.com/shiftctl/shiftctl/internal/cluster"
	"github.com/shiftctl/shiftctl/internal/kube"
	"github.com/shiftctl/shiftctl/internal/render"
)

// workload has what is read of a Deployment, a DaemonSet and their like.
type workload struct {
	Metadata kube.Metadata
	Spec     struct {
		Replicas *int
		Template struct {
			Spec struct {
				NodeSelector map[string]string
				Containers   []struct {
					Image     string
					Resources struct{ Limits map[string]string }
				}
				Volumes []struct {
					Name                  string
					PersistentVolumeClaim *struct{ ClaimName string }
					Secret                *struct{ SecretName string }
				}
			}
		}
	}
}

func (w workload) image(container int) string {
	if containers := w.Spec.Template.Spec.Containers; container < len(containers) {
		return containers[container].Image
	}
	return ""
}

func (w workload) selector() string { return cluster.SelectorText(w.Spec.Template.Spec.NodeSelector) }

// claim is the name of the first that its pods mount, or empty.
func (w workload) claim() string {
	for _, volume := range w.Spec.Template.Spec.Volumes {
		if volume.PersistentVolumeClaim != nil {
			return volume.PersistentVolumeClaim.ClaimName
		}
	}
	return ""
}

// component is a workload, and the variables that describe it. Any may be empty.
type component struct {
	kind, namespace, name                        string
	switchedBy, image, selector, replicas, route string
}

var components = []component{
	{
		kind: "DeploymentConfig", namespace: "default", name: "router", switchedBy: "openshift_hosted_manage_router",
		image: "openshift_hosted_router_registryurl", selector: "openshift_hosted_router_selector", replicas: "openshift_hosted_router_replicas",
	},
	{
		kind: "DeploymentConfig", namespace: "default", name: render.RegistryName, switchedBy: "openshift_hosted_manage_registry",
		image: "openshift_hosted_registry_registryurl", selector: "openshift_hosted_registry_selector",
		replicas: "openshift_hosted_registry_replicas", route: "openshift_hosted_registry_routehost",
	},
	{kind: "DeploymentConfig", namespace: "default", name: "registry-console", switchedBy: "openshift_hosted_manage_registry_console"},
	{kind: "StatefulSet", namespace: render.InfraNamespace, name: "bootstrap-autoapprover", switchedBy: "openshift_master_bootstrap_auto_approve"},
	{
		kind: "Deployment", namespace: "openshift-web-console", name: "webconsole", switchedBy: "openshift_web_console_install",
		image: "openshift_web_console_image", selector: "openshift_web_console_nodeselector", replicas: "openshift_web_console_replica_count",
	},
	{
		kind: "Deployment", namespace: render.ConsoleNamespace, name: "console", switchedBy: "openshift_console_install",
		image: "openshift_console_image_name", selector: "openshift_console_nodeselector", replicas: "openshift_console_replica_count", route: "openshift_console_hostname",
	},
	{
		kind: "Deployment", namespace: render.MonitoringNamespace, name: "cluster-monitoring-operator", switchedBy: monitoringPrefix + "install",
		image: monitoringPrefix + "image", selector: monitoringPrefix + "node_selector",
	},
	{kind: "DaemonSet", namespace: render.CatalogNamespace, name: "apiserver", switchedBy: "openshift_enable_service_catalog", image: "openshift_service_catalog_image"},
	{
		kind: "DaemonSet", namespace: "openshift-template-service-broker", name: "apiserver",
		switchedBy: "template_service_broker_install", image: "template_service_broker_image",
	},
	{
		kind: "DeploymentConfig", namespace: render.AnsibleBrokerNamespace, name: "asb", switchedBy: "ansible_service_broker_install",
		image: "ansible_service_broker_image", selector: "ansible_service_broker_node_selector",
	},
	{kind: "Deployment", namespace: "operator-lifecycle-manager", name: "olm-operator", switchedBy: "openshift_enable_olm", image: "olm_operator_image"},
	{kind: "Deployment", namespace: "operator-lifecycle-manager", name: "catalog-operator", image: "olm_catalog_operator_image"},
	{
		kind: "Deployment", namespace: render.MetricsServerNamespace, name: "metrics-server", switchedBy: "openshift_metrics_server_install",
		image: "openshift_metrics_server_image", selector: "openshift_metrics_server_node_selector",
	},
	{
		kind: "ReplicationController", namespace: render.InfraNamespace, name: "heapster", switchedBy: "openshift_metrics_install_metrics",
		image: "openshift_metrics_heapster_image", selector: "openshift_metrics_heapster_nodeselector",
	},
	{
		kind: "ReplicationController", namespace: render.InfraNamespace, name: render.Hawkular, image: "openshift_metrics_hawkular_metrics_image",
		selector: "openshift_metrics_hawkular_nodeselector", replicas: "openshift_metrics_hawkular_replicas", route: "openshift_metrics_hawkular_hostname",
	},
	{
		kind: "DaemonSet", namespace: render.LoggingNamespace, name: render.Fluentd, switchedBy: "openshift_logging_install_logging",
		image: "openshift_logging_fluentd_image", selector: "openshift_logging_fluentd_nodeselector",
	},
	{
		kind: "DeploymentConfig", namespace: render.LoggingNamespace, name: render.Kibana, image: "openshift_logging_kibana_image",
		selector: "openshift_logging_kibana_nodeselector", replicas: "openshift_logging_kibana_replica_count", route: "openshift_logging_kibana_hostname",
	},
	{
		kind: "DeploymentConfig", namespace: render.LoggingNamespace, name: render.Kibana + "-ops", switchedBy: "openshift_logging_use_ops",
		selector: "openshift_logging_kibana_ops_nodeselector", replicas: "openshift_logging_kibana_ops_replica_count", route: "openshift_logging_kibana_ops_hostname",
	},
	{kind: "DeploymentConfig", namespace: "default", name: "logging-eventrouter", switchedBy: "openshift_logging_install_eventrouter"},
}

func (d *discoverer) addOns(ctx context.Context) error {
	section := d.draft.Section("The add-ons. The image streams and templates in the project openshift stay as they are.")
	section.Set("openshift_install_examples", false)
	for _, c := range components {
		if err := d.describe(ctx, section, c); err != nil {
			return err
		}
	}
	for _, describe := range []func(context.Context, *cluster.DraftSection) error{d.registryStorage, d.monitoring, d.cassandra, d.elasticsearch, d.others} {
		if err := describe(ctx, section); err != nil {
			return err
		}
	}
	return nil
}

func (d *discoverer) describe(ctx context.Context, section *cluster.DraftSection, c component) error {
	var live workload
	exists, err := d.get(ctx, kube.Ref{Kind: c.kind, Namespace: c.namespace, Name: c.name}, &live)
	var route struct{ Spec struct{ Host string } }
	if exists && c.route != "" {
		_, err = d.get(ctx, kube.Ref{Kind: "Route", Namespace: c.namespace, Name: c.name}, &route)
	}
	for _, a := range (cluster.Assignments{
		{Name: c.switchedBy, Value: exists}, {Name: c.image, Value: live.image(0)}, {Name: c.selector, Value: live.selector()},
		{Name: c.replicas, Value: live.Spec.Replicas}, {Name: c.route, Value: route.Spec.Host},
	}) {
		if a.Name != "" {
			section.Set(a.Name, a.Value)
		}
	}
	return err
}

const monitoringPrefix = "openshift_cluster_monitoring_operator_"

func (d *discoverer) monitoring(ctx context.Context, section *cluster.DraftSection) error {
	var live struct{ Data map[string]string }
	exists, err := d.get(ctx, kube.Ref{Kind: "ConfigMap", Namespace: render.MonitoringNamespace, Name: "cluster-monitoring-config"}, &live)
	var config map[string]struct {
		BaseImage, PrometheusConfigReloaderBaseImage, ConfigReloaderBaseImage, Retention string
		VolumeClaimTemplate                                                              *struct{ Spec claimSpec }
	}
	if !exists || yaml.Unmarshal([]byte(live.Data[render.MonitoringConfigKey]), &config) != nil {
		return err
	}
	for _, image := range [][2]string{
		{"prometheus_operator_repo", config["prometheusOperator"].BaseImage},
		{"prometheus_reloader_repo", config["prometheusOperator"].PrometheusConfigReloaderBaseImage},
		{"configmap_reloader_repo", config["prometheusOperator"].ConfigReloaderBaseImage},
		{"prometheus_repo", config["prometheusK8s"].BaseImage}, {"alertmanager_repo", config["alertmanagerMain"].BaseImage},
		{"node_exporter_repo", config["nodeExporter"].BaseImage}, {"grafana_image", config["grafana"].BaseImage},
		{"kube_state_metrics_image", config["kubeStateMetrics"].BaseImage}, {"kube_rbac_proxy_image", config["kubeRbacProxy"].BaseImage},
		{"proxy_image", config["auth"].BaseImage},
	} {
		section.Set(monitoringPrefix+image[0], image[1])
	}
	section.Set(monitoringPrefix+"prometheus_retention", config["prometheusK8s"].Retention)
	for _, part := range [][2]string{{"prometheus", "prometheusK8s"}, {"alertmanager", "alertmanagerMain"}} {
		prefix, claim := monitoringPrefix+part[0]+"_storage_", config[part[1]].VolumeClaimTemplate
		if section.Set(prefix+"enabled", claim != nil); claim != nil {
			section.Set(prefix+"capacity", claim.Spec.Resources.Requests.Storage)
			section.Set(prefix+"class_name", claim.Spec.StorageClassName)
		}
	}
	return nil
}

// others names what has no part in the inventory, and so stays as it is.
func (d *discoverer) others(ctx context.Context, section *cluster.DraftSection) error {
	for _, other := range []struct{ kind, labels, what string }{
		{"DeploymentConfig", "router,router!=router", "further routers; openshift_hosted_routers can list them"},
		{"DaemonSet", "glusterfs", "GlusterFS, whose disks only heketi knows"},
		{"DaemonSet", "logging-infra=fluentd", "logging outside the project " + render.LoggingNamespace},
	} {
		var list kube.List[workload]
		if err := d.API.List(ctx, kube.Ref{Kind: other.kind}, other.labels, &list); err != nil && !kube.IsNotFound(err) {
			return err
		}
		if slices.ContainsFunc(list.Items, func(w workload) bool { return w.Metadata.Namespace != render.LoggingNamespace }) {
			section.Note("Not described, and left as it is: %s.", other.what)
		}
	}
	return nil
}
