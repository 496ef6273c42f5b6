package render

import "github.com/shiftctl/shiftctl/internal/cluster"

// persistentVolume is the persistent volume of a component's storage, or nil if the install makes none.
func persistentVolume(s cluster.Storage, claimNamespace string) Object {
	var source tree
	switch s.Kind {
	case cluster.NFSStorage:
		source = tree{"nfs": tree{"server": s.NFSHost, "path": s.NFSPath()}}
	case cluster.HostPathStorage:
		source = tree{"hostPath": tree{"path": s.HostPath}}
	case cluster.GlusterFSStorage:
		source = tree{"glusterfs": withoutUnset(tree{"endpoints": s.GlusterEndpoints, "path": s.GlusterPath, "readOnly": s.GlusterReadOnly}, "readOnly")}
	case cluster.OpenStackStorage:
		source = tree{"cinder": tree{"fsType": s.CinderFileSystem, "volumeID": s.CinderVolume}}
	default:
	}
	if source == nil || !s.CreateVolume {
		return nil
	}
	source["capacity"], source["accessModes"] = tree{"storage": s.Size}, s.AccessModes
	if s.Class != nil && *s.Class != "" {
		source["storageClassName"] = *s.Class
	}
	if s.CreateClaim {
		// Another claim of the right size could otherwise take it.
		source["claimRef"] = tree{"namespace": claimNamespace, "name": s.ClaimName()}
	}
	return object("v1", "PersistentVolume", "", s.VolumeName+"-volume", tree{"metadata": tree{"labels": labelsOf(s.Labels)}, "spec": source})
}

// volumeClaim is the claim to a component's storage, or nil if the install makes none.
func volumeClaim(s cluster.Storage, namespace string) Object {
	if !s.UsesClaim() || s.Kind == cluster.NodeStorage || !s.CreateVolume || !s.CreateClaim {
		return nil
	}
	spec := tree{"accessModes": s.AccessModes, "resources": tree{"requests": tree{"storage": s.Size}}}
	if s.Class != nil {
		spec["storageClassName"] = *s.Class
	} else if persistentVolume(s, namespace) != nil {
		// A default class would have another volume made.
		spec["storageClassName"] = ""
	}
	return object("v1", "PersistentVolumeClaim", namespace, s.ClaimName(), tree{"metadata": tree{"annotations": labelsOf(s.Annotations)}, "spec": spec})
}
