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
	modes, size := []string{"ReadWriteOnce"}, Tree{"storage": v.Size}
	onNode := Tree{"matchExpressions": []Tree{{"key": cluster.HostnameLabel, "operator": "In", "values": []string{home.Hostname}}}}
	return []Object{
		object("v1", "PersistentVolume", "", v.Name, Tree{
			"metadata": Tree{"labels": Tree{NodeVolumeLabel: v.Set}, "annotations": Tree{NodeVolumeAnnotation: home.Node}},
			"spec": Tree{
				"hostPath": Tree{"path": v.Path}, "nodeAffinity": Tree{"required": Tree{"nodeSelectorTerms": []Tree{onNode}}},
				"capacity": size, "accessModes": modes, "storageClassName": cluster.NodeStorageClass,
				"claimRef": Tree{"namespace": namespace, "name": v.Claim},
			},
		}),
		object("v1", "PersistentVolumeClaim", namespace, v.Claim, Tree{
			"spec": Tree{
				"accessModes": modes, "resources": Tree{"requests": size}, "storageClassName": cluster.NodeStorageClass, "volumeName": v.Name,
			},
		}),
	}
}
