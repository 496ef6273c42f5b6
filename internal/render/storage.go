package render

import (
	"slices"

	"github.com/shiftctl/shiftctl/internal/cluster"
)

// persistentVolume is the persistent volume of a component's storage, or nil if the install makes none.
func persistentVolume(s cluster.Storage, claimNamespace string) Object {
	var source Tree
	switch s.Kind {
	case cluster.NFSStorage:
		source = Tree{"nfs": Tree{"server": s.NFSHost, "path": s.NFSPath()}}
	case cluster.HostPathStorage:
		source = Tree{"hostPath": Tree{"path": s.HostPath}}
	case cluster.GlusterFSStorage:
		source = Tree{
			"glusterfs": withoutUnset(Tree{"endpoints": s.GlusterEndpoints, "path": s.GlusterPath, "readOnly": s.GlusterReadOnly}, "readOnly"),
		}
	case cluster.OpenStackStorage:
		source = Tree{"cinder": Tree{"fsType": s.CinderFileSystem, "volumeID": s.CinderVolume}}
	default:
	}
	if source == nil || !s.CreateVolume {
		return nil
	}
	source["capacity"], source["accessModes"] = Tree{"storage": s.Size}, s.AccessModes
	if s.Class != nil && *s.Class != "" {
		source["storageClassName"] = *s.Class
	}
	if s.CreateClaim {
		// Another claim of the right size could otherwise take it.
		source["claimRef"] = Tree{"namespace": claimNamespace, "name": s.ClaimName()}
	}
	return object("v1", "PersistentVolume", "", s.VolumeName+"-volume", Tree{"metadata": Tree{"labels": LabelsOf(s.Labels)}, "spec": source})
}

// volumeClaim is the claim to a component's storage, or nil if the install makes none.
func volumeClaim(s cluster.Storage, namespace string) Object {
	if !s.UsesClaim() || s.Kind == cluster.NodeStorage || !s.CreateVolume || !s.CreateClaim {
		return nil
	}
	spec := Tree{"accessModes": s.AccessModes, "resources": Tree{"requests": Tree{"storage": s.Size}}}
	if s.Class != nil {
		spec["storageClassName"] = *s.Class
	} else if persistentVolume(s, namespace) != nil {
		// A default class would have another volume made.
		spec["storageClassName"] = ""
	}
	return object("v1", "PersistentVolumeClaim", namespace, s.ClaimName(),
		Tree{"metadata": Tree{"annotations": LabelsOf(s.Annotations)}, "spec": spec})
}

// DataClaims returns the claims of pods that hold data. It reserves the volume that the install makes for the first of them.
func DataClaims(namespace string, storage cluster.Storage, claims []cluster.DataClaim, labels Tree) []Object {
	volume := persistentVolume(storage, namespace)
	if len(claims) == 0 {
		return []Object{volume, volumeClaim(storage, namespace)}
	}
	if volume != nil {
		volume = WithValue(volume, []string{"spec", "claimRef"}, Tree{"namespace": namespace, "name": claims[0].Name})
	}
	objects := []Object{volume}
	for _, claim := range claims {
		objects = append(objects, annotatedWith(Claim(namespace, claim, labels), LabelsOf(storage.Annotations)))
	}
	return objects
}

// Claim returns a PersistentVolumeClaim for an add-on's data.
func Claim(namespace string, claim cluster.DataClaim, labels Tree) Object {
	spec := Tree{"accessModes": claim.AccessModes, "resources": Tree{"requests": Tree{"storage": claim.Size}}}
	if claim.Class != nil {
		spec["storageClassName"] = *claim.Class
	}
	if len(claim.Selector) > 0 {
		spec["selector"] = Tree{"matchLabels": LabelsOf(claim.Selector)}
	}
	return object("v1", "PersistentVolumeClaim", namespace, claim.Name, Tree{"metadata": Tree{"labels": labels}, "spec": spec})
}

// GlusterEndpoints tell a kubelet where to ask for a volume. Their port is not
// used, and without a service they would be collected.
func GlusterEndpoints(namespace, name string, addresses []string) []Object {
	var servers []Tree
	// The API sorts them, which would look like a hand edit.
	for _, address := range slices.Sorted(slices.Values(addresses)) {
		servers = append(servers, Tree{"ip": address})
	}
	ports := []Tree{{"port": 1}}
	return []Object{
		object("v1", "Service", namespace, name, Tree{"spec": Tree{"ports": ports}}),
		object("v1", "Endpoints", namespace, name, Tree{"subsets": []Tree{{"addresses": servers, "ports": ports}}}),
	}
}
