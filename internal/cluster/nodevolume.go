package cluster

import (
	"fmt"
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

// NodeVolumes has one if the registry's storage is the default.
func (g *Registry) NodeVolumes() []NodeVolume {
	if s := g.Storage; s.Kind == NodeStorage {
		return []NodeVolume{{Set: "registry", Name: s.VolumeName + "-volume", Claim: s.ClaimName(), Path: s.HostPath, Size: s.Size}}
	}
	return nil
}

// NodeVolumes has one for each replica if the storage is the default. The claims have the names that their StatefulSet gives them.
func (m *MonitoringClaim) NodeVolumes() (volumes []NodeVolume) {
	if m == nil || m.Class != NodeStorageClass {
		return nil
	}
	for i := range m.replicas {
		name := fmt.Sprint(m.StatefulSet, "-", i)
		volumes = append(volumes, NodeVolume{Set: m.StatefulSet, Name: name, Claim: m.StatefulSet + "-db-" + name, Path: "/var/lib/openshift_monitoring/" + name, Size: m.Size})
	}
	return volumes
}

// HostnameLabel is the one by which a selector names a node.
const HostnameLabel = "kubernetes.io/hostname"

// checkHostPath refuses a host path that would be a different directory on each node where its pod may run.
func (c *Cluster) checkHostPath(r *reader, prefix string, s Storage, selector []Label, pin string) {
	pinned := slices.ContainsFunc(selector, func(label Label) bool { return label.Key == HostnameLabel })
	if hosts := c.hostsMatching(selector); s.Kind == HostPathStorage && len(hosts) > 1 && !pinned {
		r.refuse(prefix+"kind", "is hostpath, and its pod may move between "+strings.Join(NamesOf(hosts), " and ")+", leaving the data behind",
			"set "+pin+", with the node that has the data")
	}
}

// pinByMapping is the inventory line that keeps a pod on one node, for a selector that is a mapping.
func pinByMapping(variable string) string { return variable + "={'" + HostnameLabel + "': 'NODE'}" }
