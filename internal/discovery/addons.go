package discovery

import (
	"context"
	"slices"

	"sigs.k8s.io/yaml"

	"github.com/shiftctl/shiftctl/internal/addon"
	"github.com/shiftctl/shiftctl/internal/addon/logging"
	"github.com/shiftctl/shiftctl/internal/addon/monitoring"
	"github.com/shiftctl/shiftctl/internal/addons"
	"github.com/shiftctl/shiftctl/internal/draft"
	"github.com/shiftctl/shiftctl/internal/kube"
	"github.com/shiftctl/shiftctl/internal/layout"
	"github.com/shiftctl/shiftctl/internal/vars"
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

func (w workload) selector() string { return draft.SelectorText(w.Spec.Template.Spec.NodeSelector) }

// claim is the name of the first that its pods mount, or empty.
func (w workload) claim() string {
	for _, volume := range w.Spec.Template.Spec.Volumes {
		if volume.PersistentVolumeClaim != nil {
			return volume.PersistentVolumeClaim.ClaimName
		}
	}
	return ""
}

var hostedWorkloads = []addon.Workload{
	{
		Kind: "DeploymentConfig", Namespace: "default", Name: "router", Switch: "openshift_hosted_manage_router",
		Image: "openshift_hosted_router_registryurl", Selector: "openshift_hosted_router_selector", Replicas: "openshift_hosted_router_replicas",
	},
	{
		Kind: "DeploymentConfig", Namespace: "default", Name: layout.RegistryName, Switch: "openshift_hosted_manage_registry",
		Image: "openshift_hosted_registry_registryurl", Selector: "openshift_hosted_registry_selector",
		Replicas: "openshift_hosted_registry_replicas", Route: "openshift_hosted_registry_routehost",
	},
	{Kind: "DeploymentConfig", Namespace: "default", Name: "registry-console", Switch: "openshift_hosted_manage_registry_console"},
	{Kind: "StatefulSet", Namespace: layout.InfraNamespace, Name: "bootstrap-autoapprover", Switch: "openshift_master_bootstrap_auto_approve"},
}

func (d *discoverer) addOns(ctx context.Context) error {
	section := d.draft.Section("The add-ons. The image streams and templates in the project openshift stay as they are.")
	section.Set("openshift_install_examples", false)
	all := slices.Clone(hostedWorkloads)
	for _, a := range addons.All {
		all = append(all, a.Workloads...)
	}
	for _, c := range all {
		if err := d.describe(ctx, section, c); err != nil {
			return err
		}
	}
	for _, describe := range []func(context.Context, *draft.Section) error{
		d.registryStorage, d.monitoring, d.cassandra, d.elasticsearch, d.others,
	} {
		if err := describe(ctx, section); err != nil {
			return err
		}
	}
	return nil
}

func (d *discoverer) describe(ctx context.Context, section *draft.Section, c addon.Workload) error {
	var live workload
	exists, err := d.get(ctx, kube.Ref{Kind: c.Kind, Namespace: c.Namespace, Name: c.Name}, &live)
	var route struct{ Spec struct{ Host string } }
	if exists && c.Route != "" {
		_, err = d.get(ctx, kube.Ref{Kind: "Route", Namespace: c.Namespace, Name: c.Name}, &route)
	}
	for _, a := range (vars.Assignments{
		{Name: c.Switch, Value: exists}, {Name: c.Image, Value: live.image(0)}, {Name: c.Selector, Value: live.selector()},
		{Name: c.Replicas, Value: live.Spec.Replicas}, {Name: c.Route, Value: route.Spec.Host}, {Name: c.SidecarImage, Value: live.image(1)},
	}) {
		if a.Name != "" {
			section.Set(a.Name, a.Value)
		}
	}
	return err
}

const monitoringPrefix = "openshift_cluster_monitoring_operator_"

func (d *discoverer) monitoring(ctx context.Context, section *draft.Section) error {
	var live struct{ Data map[string]string }
	exists, err := d.get(ctx, kube.Ref{Kind: "ConfigMap", Namespace: monitoring.Namespace, Name: "cluster-monitoring-config"}, &live)
	var config map[string]struct {
		BaseImage, PrometheusConfigReloaderBaseImage, ConfigReloaderBaseImage, Retention string
		VolumeClaimTemplate                                                              *struct{ Spec claimSpec }
	}
	if !exists || yaml.Unmarshal([]byte(live.Data["config.yaml"]), &config) != nil {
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
func (d *discoverer) others(ctx context.Context, section *draft.Section) error {
	for _, other := range []struct{ kind, labels, what string }{
		{"DeploymentConfig", "router,router!=router", "further routers; openshift_hosted_routers can list them"},
		{"DaemonSet", "glusterfs", "GlusterFS, whose disks only heketi knows"},
		{"DaemonSet", "logging-infra=fluentd", "logging outside the project " + logging.Namespace},
	} {
		var list kube.List[workload]
		if err := d.API.List(ctx, kube.Ref{Kind: other.kind}, other.labels, &list); err != nil && !kube.IsNotFound(err) {
			return err
		}
		if slices.ContainsFunc(list.Items, func(w workload) bool { return w.Metadata.Namespace != logging.Namespace }) {
			section.Note("Not described, and left as it is: %s.", other.what)
		}
	}
	return nil
}
