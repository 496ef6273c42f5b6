package recovery

import (
	"encoding/json"
	"fmt"

	"github.com/shiftctl/shiftctl/internal/kube"
	"github.com/shiftctl/shiftctl/internal/resource"
)

const (
	// VolumeOwnersPath lasts from the stop of the old API until the restored volumes have been guarded.
	VolumeOwnersPath = restoreDir + "/volumes.json"
	amendedPath      = restoreDir + "/amended"
)

// VolumeOwners records the claim of each volume.
func VolumeOwners(volumes []kube.PersistentVolume) resource.File {
	owners := map[string]*kube.ClaimRef{}
	for _, volume := range volumes {
		owners[volume.Metadata.Name] = volume.Spec.ClaimRef
	}
	content, _ := json.Marshal(owners) // Text always encodes.
	return resource.File{Path: VolumeOwnersPath, Mode: 0o600, Content: content}
}

// ParseVolumeOwners gives nil for a record that is absent or damaged.
func ParseVolumeOwners(content []byte) (owners map[string]*kube.ClaimRef) {
	if json.Unmarshal(content, &owners) != nil {
		return nil
	}
	return owners
}

// GuardVolume returns the patch that a restored volume needs, and what to tell the operator, or nil.
// One with a later owner stays reserved for that claim, so that no other mounts it and nothing scrubs it.
func GuardVolume(restored kube.PersistentVolume, owners map[string]*kube.ClaimRef) (patch map[string]any, news string) {
	name, had := restored.Metadata.Name, restored.Spec.ClaimRef
	spec := map[string]any{"persistentVolumeReclaimPolicy": "Retain"}
	switch owner := owners[name]; {
	case owner != nil && owner.UID != "" && (had == nil || had.UID != owner.UID):
		spec["claimRef"] = map[string]any{"namespace": owner.Namespace, "name": owner.Name, "uid": owner.UID, "resourceVersion": nil}
		news = fmt.Sprintf("the volume %s has been used by %s/%s since the backup, so it is retained and will not be bound to any claim", name,
			owner.Namespace, owner.Name)
	case owners == nil && had == nil:
		spec = map[string]any{"claimRef": map[string]any{"namespace": "default", "name": "held-back-by-restore"}}
		news = "the volume " + name + " was unbound when the backup was taken, and may have been used since; if it is empty, " +
			"release it with `oc patch pv " + name + ` -p '{"spec": {"claimRef": null}}'` + "`"
	case owners == nil && (restored.Status.Phase == "Released" || restored.Status.Phase == "Failed") &&
		restored.Spec.PersistentVolumeReclaimPolicy != "Retain":
		news = "the volume " + name + " was about to be erased when the backup was taken, and may have been used since, so it is retained"
	default:
		return nil, ""
	}
	return map[string]any{"spec": spec}, news
}

// Amended notes that the restored volumes have been guarded, and drops the record of their owners.
func (a Attempt) Amended() resource.Setting {
	return resource.Setting{
		Summary: "record that the volumes are protected", Args: []string{amendedPath, a.Token, VolumeOwnersPath},
		Test: noted, Set: "# note the volumes as guarded\nset -e" + noteFunction + `note "$1" "$2"; rm -f -- "$3"`,
	}
}
