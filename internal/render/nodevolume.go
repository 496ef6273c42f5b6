package render

import "github.com/shiftctl/shiftctl/internal/cluster"

// These are on the persistent volume of a cluster.NodeVolume.
const (
	NodeVolumeLabel      = "shiftctl.io/node-volume"
	NodeVolumeAnnotation = "shiftctl.io/node"
)

// VolumeHome is the node of a volume. Hostname is the value of its label, which in a cloud may differ from its name.
type VolumeHome struct{ Node, Hostname string }

// NodeVolume is a persistent volume that only one node may mount, and the claim to it.
func NodeVolume(v cluster.NodeVolume, namespace string, home VolumeHome) []Object {
	modes, size := []string{"ReadWriteOnce"}, tree{"storage": v.Size}
	onNode := tree{"matchExpressions": []tree{{"key": cluster.HostnameLabel, "operator": "In", "values": []string{home.Hostname}}}}
	return []Object{
		object("v1", "PersistentVolume", "", v.Name, tree{
			"metadata": tree{"labels": tree{NodeVolumeLabel: v.Set}, "annotations": tree{NodeVolumeAnnotation: home.Node}},
			"spec": tree{
				"hostPath": tree{"path": v.Path}, "nodeAffinity": tree{"required": tree{"nodeSelectorTerms": []tree{onNode}}},
				"capacity": size, "accessModes": modes, "storageClassName": cluster.NodeStorageClass, "claimRef": tree{"namespace": namespace, "name": v.Claim},
			},
		}),
		object("v1", "PersistentVolumeClaim", namespace, v.Claim, tree{
			"spec": tree{"accessModes": modes, "resources": tree{"requests": size}, "storageClassName": cluster.NodeStorageClass, "volumeName": v.Name},
		}),
	}
}
