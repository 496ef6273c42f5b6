package artifact

import (
	"context"
	"encoding/json"
	"os"
	"path/filepath"
)

// image is put together from the archives that the recipe "images" leaves.
type image struct {
	Repositories, Tags []string
	Layers             []string
	Entrypoint         []string
	User               string
}

func (p payload) images() []image {
	component := func(name, entrypoint, user string, layers ...string) image {
		return image{
			Repositories: []string{"openshift/origin-" + name, "openshift3/ose-" + name},
			Tags:         []string{"v3.11", "v3.11.0"},
			Layers:       append([]string{"base"}, layers...),
			Entrypoint:   []string{entrypoint},
			User:         user,
		}
	}
	client := []string{"oc"}
	if p.standIn {
		// Its commands are thin, and hyperkube does their work.
		client = []string{"hyperkube", "oc"}
	}
	with := func(layer string) []string { return append(append([]string{}, client...), layer) }
	return []image{
		placeholders(),
		component("pod", "/usr/bin/pod", "1001"),
		component("control-plane", "/usr/bin/openshift", "", with("openshift")...),
		component("node", "/usr/bin/bash", "", with("openshift-node-config")...),
		component("deployer", "/usr/bin/openshift-deploy", "1001", client...),
		{Repositories: []string{"coreos/etcd"}, Tags: []string{"v3.2.32"}, Layers: []string{"base", "etcd"}},
		{Repositories: []string{"rhel7/etcd"}, Tags: []string{"3.2.32"}, Layers: []string{"base", "etcd"}},
	}
}

// placeholders stand for the images that cannot be had: each only waits, as the pod image does.
// Under the tag "crashing" the imitated kubelet reports one as exiting.
func placeholders() image {
	all := image{Tags: []string{"v3.11", "v3.11.0", "crashing"}, Layers: []string{"base"}, Entrypoint: []string{"/usr/bin/pod"}, User: "1001"}
	for _, name := range []string{
		"placeholder",
		"web-console", "console", "metrics-server",
		"haproxy-router", "docker-registry", "docker-builder",
		"service-catalog", "template-service-broker", "ansible-service-broker",
		"metrics-cassandra", "metrics-hawkular-metrics", "metrics-heapster", "metrics-schema-installer",
		"logging-elasticsearch5", "logging-kibana5", "logging-curator5", "logging-fluentd", "logging-eventrouter",
	} {
		all.Repositories = append(all.Repositories, "openshift/origin-"+name, "openshift3/ose-"+name)
	}
	return all
}

func (b Builder) images(ctx context.Context, debian, etcd input, p payload) (input, error) {
	images := p.images()
	described, err := json.Marshal(images)
	if err != nil {
		return input{}, err
	}
	r := p.recipe("images")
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
