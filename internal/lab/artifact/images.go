package artifact

import (
	"context"
	"encoding/json"
	"maps"
	"os"
	"path/filepath"
	"slices"
)

// image is put together from the archives that the recipe "images" leaves.
type image struct {
	Repositories, Tags []string
	Layers             []string
	Config             imageConfig
}

// imageConfig has the fields of docker's that the lab sets.
type imageConfig struct {
	Entrypoint, Cmd, Env  []string            `json:",omitempty"`
	User, WorkingDir      string              `json:",omitempty"`
	Labels                map[string]string   `json:",omitempty"`
	ExposedPorts, Volumes map[string]struct{} `json:",omitempty"`
}

const unprivileged = "1001"

func asRoot(program string) imageConfig { return imageConfig{Entrypoint: []string{program}} }

func asUser(program string) imageConfig {
	return imageConfig{Entrypoint: []string{program}, User: unprivileged}
}

// withCommand is for an image whose pods name their own.
func withCommand(command ...string) imageConfig { return imageConfig{Cmd: command, User: unprivileged} }

func named(repository, tag string, config imageConfig, layers ...string) image {
	return image{[]string{repository}, []string{tag}, append([]string{"base"}, layers...), config}
}

// component is an image that both products have.
func component(name string, config imageConfig, layers ...string) image {
	return image{
		[]string{"openshift/origin-" + name, "openshift3/ose-" + name}, []string{"v3.11", "v3.11.0"}, append([]string{"base"}, layers...), config,
	}
}

// images lists the placeholders first, so that a real image takes its namesake's tags.
func (p payload) images() []image {
	client := []string{"oc"}
	if p.standIn {
		// Its commands are thin, and hyperkube does their work.
		client = []string{"hyperkube", "oc"}
	}
	with := func(layers ...string) []string { return slices.Concat(client, layers) }
	node := with("openshift-node-config")
	if p.has(SDN) {
		node = with("openshift", "openshift-node-config", "sdn")
	}
	images := append(placeholders(),
		component("pod", asUser("/usr/bin/pod")),
		component("control-plane", asRoot("/usr/bin/openshift"), with("openshift")...),
		component("node", asRoot("/usr/bin/bash"), node...),
		component("deployer", asUser("/usr/bin/openshift-deploy"), client...),
		named("coreos/etcd", "v3.2.32", imageConfig{}, "etcd"),
		named("rhel7/etcd", "3.2.32", imageConfig{}, "etcd"),
		// Without the base layer it has no program to hold a pod's namespaces.
		image{Repositories: []string{"lab/no-pause"}, Tags: []string{"latest"}, Layers: []string{"etcd"}},
		named("lab/pages", "latest", imageConfig{
			Cmd: []string{"/usr/libexec/s2i/run"}, User: unprivileged, ExposedPorts: map[string]struct{}{"8080/tcp": {}},
			Labels: map[string]string{"io.openshift.s2i.scripts-url": "image:///usr/libexec/s2i"},
		}, "pages"),
	)
	if !p.standIn {
		images = append(images, component("docker-builder", asRoot("/usr/bin/openshift-docker-build"), with("builder")...))
	}
	for _, program := range slices.Sorted(maps.Keys(p.further)) {
		images = append(images, imagesOf[program]...)
	}
	return images
}

// imagesOf has the entry points, users and settings of the published images.
var imagesOf = map[Program][]image{
	Router: {component("haproxy-router", imageConfig{
		Entrypoint: []string{"/usr/bin/openshift-router"}, User: unprivileged, WorkingDir: "/var/lib/haproxy/conf",
		Env: []string{
			"TEMPLATE_FILE=/var/lib/haproxy/conf/haproxy-config.template", "RELOAD_SCRIPT=/var/lib/haproxy/reload-haproxy",
			// The default of 20,000 wants more open files than the machine may allow.
			"ROUTER_MAX_CONNECTIONS=400",
		},
	}, "oc", "router")},
	Registry: {component("docker-registry", imageConfig{
		Cmd: []string{"/bin/sh", "-c", "/usr/bin/dockerregistry ${REGISTRY_CONFIGURATION_PATH}"}, User: unprivileged,
		Env: []string{"REGISTRY_CONFIGURATION_PATH=/config.yml"}, Volumes: map[string]struct{}{"/registry": {}},
	}, "dockerregistry")},
	WebConsole: {component("web-console", withCommand("/usr/bin/origin-web-console"), "origin-web-console")},
	Console:    {component("console", withCommand("/opt/bridge/bin/bridge", "--public-dir=/opt/bridge/static"), "bridge")},
	Catalog:    {component("service-catalog", imageConfig{Cmd: []string{"/usr/bin/service-catalog"}}, "service-catalog")},
	TemplateBroker: {
		component("template-service-broker", imageConfig{Cmd: []string{"/usr/bin/template-service-broker"}}, "template-service-broker"),
	},
	AnsibleBroker: {component("ansible-service-broker", imageConfig{
		Entrypoint: []string{"/bin/sh", "-c", `exec asbd -c "$BROKER_CONFIG"`}, User: unprivileged,
	}, "asbd")},
	Monitoring: {
		component("cluster-monitoring-operator", asUser("/usr/bin/operator"), "cluster-monitoring-operator"),
		named("coreos/prometheus-operator", "v0.23.2", asUser("/usr/bin/operator"), "prometheus-operator"),
	},
}

// placeholders stand for the images that cannot be had: each only waits, as the pod image does, and passes its probes.
// Under the tag "crashing" it exits.
func placeholders() []image {
	waits, ends := asUser("/usr/bin/pod"), asUser("/usr/bin/true")
	var all []image
	for name, config := range map[string]imageConfig{
		"placeholder": waits, "web-console": waits, "console": waits, "metrics-server": waits, "cluster-monitoring-operator": waits,
		"haproxy-router": waits, "docker-registry": waits, "docker-builder": waits,
		"service-catalog": waits, "template-service-broker": waits, "ansible-service-broker": waits,
		"metrics-cassandra": waits, "metrics-hawkular-metrics": waits, "metrics-heapster": waits, "metrics-schema-installer": ends,
		"logging-elasticsearch5": waits, "logging-kibana5": waits, "logging-curator5": ends, "logging-fluentd": waits,
		"logging-eventrouter": waits,
		"heketi":              withCommand("/usr/bin/serve", "8080", "/dev/null"),
	} {
		all = append(all, component(name, config, "placeholder"))
	}
	crashing := component("placeholder", waits, "placeholder", "crashing")
	crashing.Tags = []string{"crashing"}
	for repository, tag := range monitoringTags {
		all = append(all, named(repository, tag, waits))
	}
	slices.SortFunc(all, func(a, b image) int { return slices.Compare(a.Repositories, b.Repositories) })
	// Its pod is probed, and the install waits for it.
	return append(all, crashing, named("openshift3/registry-console", "v3.11", withCommand("/usr/bin/serve", "9090", "/dev/null")))
}

// monitoringTags are those that OKD's monitoring operator asks for.
var monitoringTags = map[string]string{
	"coreos/prometheus-operator": "v0.23.2", "coreos/prometheus-config-reloader": "v0.23.2", "coreos/configmap-reload": "v0.0.1",
	"coreos/kube-state-metrics": "v1.3.1", "coreos/kube-rbac-proxy": "v0.3.1", "grafana/grafana": "5.2.1",
	"openshift/prometheus": "v2.3.2", "openshift/prometheus-alertmanager": "v0.15.2",
	"openshift/prometheus-node-exporter": "v0.16.0", "openshift/oauth-proxy": "v1.1.0",
}

func (b Builder) images(ctx context.Context, debian, etcd input, p payload) (input, error) {
	images := p.images()
	described, err := json.Marshal(images)
	if err != nil {
		return input{}, err
	}
	r := p.with(p.recipe("images"), append(slices.Collect(maps.Keys(imagesOf)), SDN)...)
	r.inputs["etcd"] = etcd
	r.finishKey = string(described)
	r.finish = func(out string) error {
		archives := filepath.Join(out, "layers")
		store := newImageStore(out, archives)
		for _, img := range images {
			if err := store.add(img); err != nil {
				return err
			}
		}
		return os.RemoveAll(archives)
	}
	return b.cook(ctx, debian, r)
}
