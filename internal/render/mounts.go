package render

import (
	"cmp"

	"github.com/shiftctl/shiftctl/internal/cluster"
)

func mount(name, path string) tree { return tree{"name": name, "mountPath": path} }

func readOnlyMount(name, path string) tree {
	return tree{"name": name, "mountPath": path, "readOnly": true}
}

func secretVolume(name, secret string) tree {
	return tree{"name": name, "secret": tree{"secretName": secret}}
}

func volumeOfConfig(name, configMap string) tree {
	return tree{"name": name, "configMap": tree{"name": configMap}}
}

func volumeOfHost(name, path string) tree { return tree{"name": name, "hostPath": tree{"path": path}} }

// volumeOfData is that of one member, and lasts only as long as its pod where there are no claims.
func volumeOfData(name string, claims []cluster.DataClaim, member int) tree {
	if len(claims) == 0 {
		return tree{"name": name, "emptyDir": tree{}}
	}
	return tree{"name": name, "persistentVolumeClaim": tree{"claimName": claims[member].Name}}
}

// hostMount shows a host's path in a container.
type hostMount struct {
	name, path string
	// at is the place in the container, if that differs.
	at          string
	readOnly    bool
	propagation string
}

func hostVolumes(all ...hostMount) (volumes, mounts []any) {
	for _, m := range all {
		mount := tree{"name": m.name, "mountPath": cmp.Or(m.at, m.path)}
		if m.readOnly {
			mount["readOnly"] = true
		}
		if m.propagation != "" {
			mount["mountPropagation"] = m.propagation
		}
		volumes, mounts = append(volumes, tree{"name": m.name, "hostPath": tree{"path": m.path}}), append(mounts, mount)
	}
	return volumes, mounts
}
