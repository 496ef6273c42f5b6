package render

import (
	"encoding/json"
	"path"
	"slices"

	"github.com/shiftctl/shiftctl/internal/cluster"
	"github.com/shiftctl/shiftctl/internal/layout"
)

// atomicKubeletPlugins is outside /usr, which an Atomic Host cannot write to.
const atomicKubeletPlugins = layout.OriginDir + "/kubelet-plugins"

func kubeletPluginsOf(h *cluster.Host) string {
	if h.Facts.Atomic {
		return atomicKubeletPlugins
	}
	return layout.KubeletPlugins
}

const flexVolumes = "/volume/exec"

// FlexVolumeDir is where a host keeps the drivers of flex volumes.
func FlexVolumeDir(h *cluster.Host) string { return kubeletPluginsOf(h) + flexVolumes }

func withAtomicPluginDir(config Tree, atomic bool) Tree {
	if !atomic {
		return config
	}
	return WithValue(config, []string{"kubeletArguments", "volume-plugin-dir"}, []string{atomicKubeletPlugins + flexVolumes})
}

// NodeContainerValues fill in the templates that the node's image has for its system container.
//
// The kubelet there has HOME=/root, and looks for registry logins nowhere else. They are mounted
// even while there are none, so that the first one does not call for a new container.
func NodeContainerValues(h *cluster.Host) map[string]string {
	logins := cluster.SystemMount{
		Type: "bind", Source: path.Dir(layout.KubeletDockerConfig), Destination: path.Dir(layout.RootDockerConfig),
		Options: []string{"ro", "bind"},
	}
	mounts := slices.Clone(h.AtomicHost.Mounts)
	if len(h.Logins) > 0 || !slices.ContainsFunc(mounts,
		func(m cluster.SystemMount) bool { return path.Clean(m.Destination) == logins.Destination }) {
		mounts = append(mounts, logins)
	}
	// The text continues a JSON list.
	var more []byte
	for _, mount := range mounts {
		more = append(append(more, ','), must(json.Marshal(mount))...)
	}
	return map[string]string{"DNS_DOMAIN": cluster.DNSDomain, "DOCKER_SERVICE": "docker.service", "ADDTL_MOUNTS": string(more)}
}
