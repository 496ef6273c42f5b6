package cluster

import (
	"cmp"
	"slices"
	"strings"
)

// Image is one that the inventory needs, with the phase that first does.
type Image struct {
	Name  string `json:"name"`
	Phase string `json:"phase"`
}

// partImage is an image of a part that may be off.
type partImage struct {
	part string
	// needs is a switch that must be true as well.
	needs string
	// variable, if set in the inventory, gives the name, or if untagged all of it but the tag.
	variable string
	untagged bool
	// origin and enterprise are the names under each product. One without a slash is a
	// component of the image format; "~" before it drops the format's "ose-" or "origin-".
	// "@" before a full name moves it to the mirror, if there is one.
	origin, enterprise string
}

func component(part, variable, name string) partImage {
	return partImage{part: part, variable: variable, origin: name, enterprise: name}
}

func monitoringImage(variable, origin, enterprise string) partImage {
	return partImage{part: "monitoring", variable: "openshift_cluster_monitoring_operator_" + variable, untagged: true, origin: origin, enterprise: enterprise}
}

func glusterImage(origin, enterprise string) partImage {
	return partImage{origin: "@docker.io/" + origin + ":latest", enterprise: "@" + redHatRegistry + "/rhgs3/" + enterprise + "-rhel7:latest"}
}

func (i partImage) when(name string) partImage {
	i.needs = name
	return i
}

// partImages follows the defaults of upstream's roles. The tags of OKD's
// monitoring images are those built into its cluster-monitoring-operator.
var partImages = []partImage{
	{"hosted", "openshift_hosted_manage_registry_console", "openshift_cockpit_deployer_image", false, "@registry.access.redhat.com/openshift3/registry-console:v3.11", "~registry-console"},
	{"monitoring", "", "openshift_cluster_monitoring_operator_image", false, "quay.io/openshift/origin-cluster-monitoring-operator:v3.11", "cluster-monitoring-operator"},
	monitoringImage("prometheus_operator_repo", "quay.io/coreos/prometheus-operator:v0.23.2", "prometheus-operator"),
	monitoringImage("prometheus_repo", "docker.io/openshift/prometheus:v2.3.2", "~prometheus"),
	monitoringImage("alertmanager_repo", "docker.io/openshift/prometheus-alertmanager:v0.15.2", "~prometheus-alertmanager"),
	monitoringImage("node_exporter_repo", "docker.io/openshift/prometheus-node-exporter:v0.16.0", "~prometheus-node-exporter"),
	monitoringImage("prometheus_reloader_repo", "quay.io/coreos/prometheus-config-reloader:v0.23.2", "prometheus-config-reloader"),
	monitoringImage("configmap_reloader_repo", "quay.io/coreos/configmap-reload:v0.0.1", "configmap-reloader"),
	monitoringImage("grafana_image", "docker.io/grafana/grafana:5.2.1", "~grafana"),
	monitoringImage("kube_state_metrics_image", "quay.io/coreos/kube-state-metrics:v1.3.1", "kube-state-metrics"),
	monitoringImage("kube_rbac_proxy_image", "quay.io/coreos/kube-rbac-proxy:v0.3.1", "kube-rbac-proxy"),
	monitoringImage("proxy_image", "docker.io/openshift/oauth-proxy:v1.1.0", "~oauth-proxy"),
	component("web-console", "openshift_web_console_image", "web-console"),
	component("console", "openshift_console_image_name", "console"),
	component("metrics", "openshift_metrics_cassandra_image", "metrics-cassandra"),
	component("metrics", "openshift_metrics_hawkular_metrics_image", "metrics-hawkular-metrics"),
	component("metrics", "openshift_metrics_heapster_image", "metrics-heapster"),
	component("metrics", "openshift_metrics_schema_installer_image", "metrics-schema-installer"),
	component("metrics", "openshift_metrics_hawkular_agent_image", "metrics-hawkular-openshift-agent").when("openshift_metrics_install_hawkular_agent"),
	component("metrics-server", "openshift_metrics_server_image", "metrics-server"),
	component("logging", "openshift_logging_elasticsearch_image", "logging-elasticsearch5"),
	component("logging", "openshift_logging_kibana_image", "logging-kibana5"),
	component("logging", "openshift_logging_curator_image", "logging-curator5"),
	component("logging", "openshift_logging_fluentd_image", "logging-fluentd"),
	component("logging", "openshift_logging_eventrouter_image", "logging-eventrouter").when("openshift_logging_install_eventrouter"),
	{"logging", "", "openshift_logging_elasticsearch_proxy_image", false, "~oauth-proxy:v1.1.0", "~oauth-proxy"},
	{"logging", "", "openshift_logging_kibana_proxy_image", false, "~oauth-proxy:v1.1.0", "~oauth-proxy"},
	component("service-catalog", "openshift_service_catalog_image", "service-catalog"),
	component("service-catalog", "template_service_broker_image", "template-service-broker").when("template_service_broker_install"),
	component("service-catalog", ansibleBrokerImage, "ansible-service-broker").when("ansible_service_broker_install"),
	{"olm", "", "olm_operator_image", false, "quay.io/coreos/olm:0.7.1", "operator-lifecycle-manager"},
	{"olm", "", "olm_catalog_operator_image", false, "quay.io/coreos/catalog:0.7.1", "operator-lifecycle-manager"},
	component("the node problem detector", "openshift_node_problem_detector_image", "node-problem-detector"),
}

const ansibleBrokerImage = "ansible_service_broker_image"

func (i partImage) name(r *reader, c *Cluster) string {
	spec := i.origin
	if c.Product.Enterprise {
		spec = i.enterprise
	}
	images, mirrored := c.Images, r.isSet("oreg_url")
	if i.variable == ansibleBrokerImage && !c.Product.Enterprise && !mirrored {
		images.Format = "docker.io/ansibleplaybookbundle/origin-${component}:${version}"
	}
	name := spec
	if full, movable := strings.CutPrefix(spec, "@"); movable {
		registry, path, _ := strings.Cut(full, "/")
		if mirrored {
			registry = cmp.Or(mirrorRoot(images.Format), registry)
		}
		name = registry + "/" + path
	} else if !strings.Contains(spec, "/") {
		if strings.HasPrefix(spec, "~") {
			images.Format = strings.NewReplacer("ose-${component}", "${component}", "origin-${component}", "${component}").Replace(images.Format)
		}
		short, tag, _ := strings.Cut(strings.TrimPrefix(spec, "~"), ":")
		images.Tag = cmp.Or(tag, images.Tag)
		name = images.Component(short)
	}
	if i.variable == "" || r.text(i.variable) == "" {
		return name
	}
	if i.untagged {
		return r.text(i.variable) + name[strings.LastIndex(name, ":"):]
	}
	return r.text(i.variable)
}

func readAllImages(r *reader, c *Cluster, asked askedFor) []Image {
	images := []Image{{c.Images.Component("node"), "runtime"}, {c.Images.Component("pod"), "runtime"}, {c.Images.OfServers("pod"), "runtime"}}
	if slices.ContainsFunc(c.Hosts, func(h *Host) bool { return h.IsEtcd && h.IsMaster }) {
		images = append(images, Image{c.Images.Etcd, "etcd"})
	}
	images = append(images,
		Image{c.Images.Component("control-plane"), "master"}, Image{c.Images.Component("recycler"), "master"},
		Image{c.Images.OfServers("deployer"), "master"}, Image{c.Images.OfServers("docker-builder"), "master"})
	images = slices.Concat(images, c.Hosted.images(), glusterImages(c.Glusters))
	for _, i := range partImages {
		if asked[i.part] && (i.needs == "" || r.boolean(i.needs)) {
			images = append(images, Image{i.name(r, c), i.part})
		}
	}
	c.imageUses = slices.Clone(images)
	seen := map[string]bool{}
	return slices.DeleteFunc(images, func(image Image) bool {
		repeated := seen[image.Name]
		seen[image.Name] = true
		return repeated
	})
}

func imageCaveats(r *reader, c *Cluster, asked askedFor) []string {
	var caveats []string
	if c.Images.ServerTag == "" {
		caveats = append(caveats, "the servers pull the pod, deployer and docker-builder images under their own version, such as v3.11.117; set openshift_pkg_version to list those")
	}
	for _, p := range parts {
		listed := slices.ContainsFunc(partImages, func(i partImage) bool { return i.part == p.name })
		if asked[p.name] && !p.isPhase && !listed {
			caveats = append(caveats, "the images of "+p.name+" are not listed")
		}
	}
	if r.boolean("openshift_install_examples") {
		caveats = append(caveats, "the images behind the example image streams are not listed: an install does not pull them")
	}
	return caveats
}

// imageNamedBy gives the image that a variable may replace.
func (r *reader) imageNamedBy(c *Cluster, variable string) string {
	return partImages[slices.IndexFunc(partImages, func(i partImage) bool { return i.variable == variable })].name(r, c)
}
