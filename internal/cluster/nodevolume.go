package cluster

import (
	"slices"
	"strings"
)

// NodeVolume is a directory on one node, where a pod keeps its data when the inventory names no storage.
// The run chooses the node, and the persistent volume records it.
type NodeVolume struct {
	// Set names the component. Its volumes are spread over the nodes.
	Set               string
	Name, Claim, Path string
	Size              string
}

// NodeStorageClass keeps such volumes and all others apart. No object defines it, so nothing provisions it.
const NodeStorageClass = "shiftctl-node"

// NodeVolumes has a volume if the registry's storage is the default.
func (g *Registry) NodeVolumes() []NodeVolume {
	if s := g.Storage; s.Kind == NodeStorage {
		return []NodeVolume{{Set: "registry", Name: s.VolumeName + "-volume", Claim: s.ClaimName(), Path: s.HostPath, Size: s.Size}}
	}
	return nil
}

// HostnameLabel is the one by which a selector names a node.
const HostnameLabel = "kubernetes.io/hostname"

// CheckHostPath refuses a host path that would be a different directory on each node where its pod may run.
func (r *Reader) CheckHostPath(s Storage, selector []Label, pin string) {
	pinned := slices.ContainsFunc(selector, func(label Label) bool { return label.Key == HostnameLabel })
	if hosts := r.Cluster.hostsMatching(selector); s.Kind == HostPathStorage && len(hosts) > 1 && !pinned {
		r.Refuse(s.Prefix+"kind", "is hostpath, but its pod may move between "+strings.Join(NamesOf(hosts), " and ")+", leaving the data behind",
			"set "+pin+" to select the node that has the data")
	}
}

// PinByMapping is the inventory line that keeps a pod on one node, for a selector that is a mapping.
func PinByMapping(variable string) string { return variable + "={'" + HostnameLabel + "': 'NODE'}" }
