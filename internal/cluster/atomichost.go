package cluster

import (
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/shiftctl/shiftctl/internal/vars"
)

// SystemMount is a mount of the node's system container, in the words of the OCI's config.json.
type SystemMount struct {
	Type        string   `json:"type"`
	Source      string   `json:"source"`
	Destination string   `json:"destination"`
	Options     []string `json:"options,omitempty"`
}

const (
	systemMountsVariable   = "openshift_node_syscon_add_mounts_l"
	systemRegistryVariable = "system_images_registry"
)

var systemRegistry = regexp.MustCompile(`^` + imagePrefix + `$`)

// UnsupportedWaiver names the setting that allows what upstream does not support, for messages.
const UnsupportedWaiver = "openshift_enable_unsupported_configurations"

// AtomicSettings count only on a node that turns out to be an Atomic Host.
type AtomicSettings struct {
	Mounts          []SystemMount
	AllowsFirewalld bool
	// registry is empty where docker chooses.
	registry string
}

func readAtomicSettings(r *Reader) AtomicSettings {
	settings := AtomicSettings{AllowsFirewalld: r.Boolean(UnsupportedWaiver)}
	if registry := r.Matching(systemRegistryVariable, systemRegistry,
		"a registry, such as registry.example.com:5000, or docker"); registry != "docker" {
		settings.registry = strings.TrimSuffix(registry, "/")
	}
	for _, e := range r.Entries(systemMountsVariable) {
		mount := SystemMount{
			Type: e.Text("type", "bind"), Source: e.Required("source"), Destination: e.Required("destination"),
			Options: vars.Field(e, "options", nil, vars.AsTexts, "a list of words"),
		}
		if mount.Destination != "" && !path.IsAbs(mount.Destination) {
			e.Refuse("has a destination that is not an absolute path", "begin it with a slash")
		}
		e.Finish()
		settings.Mounts = append(settings.Mounts, mount)
	}
	return settings
}

// SystemImage is the one that an Atomic Host's kubelet comes out of.
func (c *Cluster) SystemImage(h *Host) string {
	image := c.Images.Component("node")
	if h.AtomicHost.registry == "" || NamesRegistry(image) {
		return image
	}
	return h.AtomicHost.registry + "/" + image
}

// settleAtomicGroups lets a group's first host decide, so that a new one of the other kind changes nothing for the rest.
func (c *Cluster) settleAtomicGroups() {
	for i, group := range c.NodeGroups {
		first := slices.IndexFunc(c.Hosts, func(h *Host) bool { return h.NodeGroup == group.Name && h.Facts.Known })
		c.NodeGroups[i].Atomic = first >= 0 && c.Hosts[first].Facts.Atomic
	}
}
