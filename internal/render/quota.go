package render

import "github.com/shiftctl/shiftctl/internal/cluster"

// VolumeConfig is nil where there is no quota on local volumes.
func VolumeConfig(c *cluster.Cluster) []byte {
	if c.LocalQuota == "" {
		return nil
	}
	return YAML(Tree{"apiVersion": "kubelet.config.openshift.io/v1", "kind": "VolumeConfig", "localQuota": Tree{"perFSGroup": c.LocalQuota}})
}
