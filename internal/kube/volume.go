package kube

import "context"

// PersistentVolume is a volume as the API has it.
type PersistentVolume struct {
	Metadata Metadata
	Spec     struct {
		HostPath, Local *struct{ Path string }
		ClaimRef        *ClaimRef

		PersistentVolumeReclaimPolicy string
	}
	Status struct{ Phase string }
}

// ClaimRef names the claim that has a volume. Without a UID it only reserves it.
type ClaimRef struct {
	Namespace string `json:"namespace"`
	Name      string `json:"name"`
	UID       string `json:"uid"`
}

// NodePath returns the directory of a volume that lies on a node's own disk, or "".
func (v PersistentVolume) NodePath() string {
	switch {
	case v.Spec.HostPath != nil:
		return v.Spec.HostPath.Path
	case v.Spec.Local != nil:
		return v.Spec.Local.Path
	default:
		return ""
	}
}

// VolumeOf returns the volume that a claim is bound to, or an empty one.
func (c *Client) VolumeOf(ctx context.Context, namespace, claim string) (volume PersistentVolume, _ error) {
	var live struct{ Spec struct{ VolumeName string } }
	err := c.Get(ctx, Ref{Kind: "PersistentVolumeClaim", Namespace: namespace, Name: claim}, &live)
	if err == nil && live.Spec.VolumeName != "" {
		err = c.Get(ctx, Ref{Kind: "PersistentVolume", Name: live.Spec.VolumeName}, &volume)
	}
	if IsNotFound(err) {
		err = nil
	}
	return volume, err
}
