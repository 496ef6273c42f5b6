package render

import "github.com/shiftctl/shiftctl/internal/cluster"

const volumeConfigKey = "volume-config.yaml"

// VolumeConfigPath is fixed in the kubelet, which reads it at its start.
const VolumeConfigPath = NodeDir + "/" + volumeConfigKey

// VolumeConfig is nil where there is no quota on local volumes.
func VolumeConfig(c *cluster.Cluster) []byte {
	if c.LocalQuota == "" {
		return nil
	}
	return YAML(tree{"apiVersion": "kubelet.config.openshift.io/v1", "kind": "VolumeConfig", "localQuota": tree{"perFSGroup": c.LocalQuota}})
}
