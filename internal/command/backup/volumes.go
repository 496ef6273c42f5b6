package backup

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/shiftctl/shiftctl/internal/kube"
	"github.com/shiftctl/shiftctl/internal/recovery"
	"github.com/shiftctl/shiftctl/internal/session"
)

// GuardVolumes keeps each restored volume from a claim that is not its present owner's. Volumes do not go
// back with etcd's data, so one that has changed hands since the backup holds its later owner's files.
func GuardVolumes(ctx context.Context, l *session.Live) error {
	recorded, err := l.ReadSharedFile(ctx, recovery.VolumeOwnersPath)
	if err != nil {
		return err
	}
	var restored kube.List[kube.PersistentVolume]
	if err := l.API.Get(ctx, kube.Ref{Kind: "PersistentVolume"}, &restored); err != nil {
		return fmt.Errorf("listing the volumes: %w", err)
	}
	owners := recovery.ParseVolumeOwners(recorded)
	if owners == nil && len(restored.Items) > 0 {
		l.Notify("the API could not report which claims owned the volumes before the restore; " +
			"check any PV that was released or claimed since the backup")
	}
	for _, volume := range restored.Items {
		name := volume.Metadata.Name
		if patch, news := recovery.GuardVolume(volume, owners); patch != nil {
			if err := l.API.Patch(ctx, kube.Ref{Kind: "PersistentVolume", Name: name}, patch); err != nil {
				return fmt.Errorf("protecting the volume %s from reuse: %w", name, err)
			}
			l.Notify(news)
		}
		delete(owners, name)
	}
	if newer := slices.Sorted(maps.Keys(owners)); len(newer) > 0 {
		l.Notify("these PVs were created after the backup, so they are gone from the API; their data is still on the storage: " +
			strings.Join(newer, ", "))
	}
	return nil
}
