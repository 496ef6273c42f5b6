package render

import (
	"cmp"
)

func mount(name, path string) Tree { return Tree{"name": name, "mountPath": path} }

func readOnlyMount(name, path string) Tree {
	return Tree{"name": name, "mountPath": path, "readOnly": true}
}

func secretVolume(name, secret string) Tree {
	return Tree{"name": name, "secret": Tree{"secretName": secret}}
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
		mount := Tree{"name": m.name, "mountPath": cmp.Or(m.at, m.path)}
		if m.readOnly {
			mount["readOnly"] = true
		}
		if m.propagation != "" {
			mount["mountPropagation"] = m.propagation
		}
		volumes = append(volumes, Tree{"name": m.name, "hostPath": Tree{"path": m.path}})
		mounts = append(mounts, mount)
	}
	return volumes, mounts
}
