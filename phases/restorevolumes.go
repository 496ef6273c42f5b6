package phases

import (
	"bytes"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/shiftctl/shiftctl/internal/backup"
	"github.com/shiftctl/shiftctl/internal/engine"
	"github.com/shiftctl/shiftctl/internal/kube"
	"github.com/shiftctl/shiftctl/internal/pki"
	"github.com/shiftctl/shiftctl/internal/resource"
)

// Volumes do not go back with etcd's data. One that has changed hands since the backup holds its later owner's files.

// volumeRecord notes on a master who has each volume, for as long as an API can say.
type volumeRecord struct {
	x *restorer
	h *restoredHost
}

func (volumeRecord) ID() string { return "the record of the volumes" }

func (v volumeRecord) Observe(ctx context.Context) (*engine.Change, error) {
	for _, s := range v.x.masters() {
		var list kube.List[kube.PersistentVolume]
		if v.x.servesAsFound(ctx, s) != nil {
			continue
		}
		if client, err := v.x.clientAsFound(s); err == nil && client.Get(ctx, kube.Ref{Kind: "PersistentVolume"}, &list) == nil {
			return v.h.on.Place(backup.VolumeOwners(list.Items))[0].Observe(ctx)
		}
	}
	return nil, ctx.Err()
}

// dataAmendment is what must change in the restored data before the controllers act on it. It is done once in
// an attempt, since afterwards volumes change hands rightly.
type dataAmendment struct{ *restorer }

func (*dataAmendment) ID() string { return "the restored volumes and tokens" }

func (d *dataAmendment) Observe(ctx context.Context) (*engine.Change, error) {
	noted, err := d.apiHost().on.Place(d.attempt.Amended())[0].Observe(ctx)
	if noted == nil {
		return nil, err
	}
	return &engine.Change{Summary: "keep each volume from a claim that is not its present owner's", Apply: func(ctx context.Context) error {
		if err := d.guardVolumes(ctx); err != nil {
			return err
		}
		if err := d.resignTokens(ctx); err != nil {
			return err
		}
		for _, s := range d.masters() {
			if err := ensure(ctx, s.on.Place(d.attempt.Amended())[0]); err != nil {
				return blame(s, err)
			}
		}
		return nil
	}}, nil
}

func (x *restorer) guardVolumes(ctx context.Context) error {
	recorded, err := x.onAnyMaster(ctx, backup.VolumeOwnersPath)
	if err != nil {
		return err
	}
	var restored kube.List[kube.PersistentVolume]
	if err := x.api.Get(ctx, kube.Ref{Kind: "PersistentVolume"}, &restored); err != nil {
		return fmt.Errorf("listing the volumes: %w", err)
	}
	owners := backup.ParseVolumeOwners(recorded)
	if owners == nil && len(restored.Items) > 0 {
		engine.Notify(ctx, "no API could say who had the volumes before the restore; check any that was released or claimed since the backup")
	}
	for _, volume := range restored.Items {
		name := volume.Metadata.Name
		if patch, news := backup.GuardVolume(volume, owners); patch != nil {
			if err := x.api.Patch(ctx, kube.Ref{Kind: "PersistentVolume", Name: name}, patch); err != nil {
				return fmt.Errorf("guarding the volume %s: %w", name, err)
			}
			engine.Notify(ctx, news)
		}
		delete(owners, name)
	}
	var newer []string
	for name := range owners {
		newer = append(newer, name)
	}
	if slices.Sort(newer); len(newer) > 0 {
		engine.Notify(ctx, "these volumes are newer than the backup, so their data stays on its storage without an object: "+strings.Join(newer, ", "))
	}
	return nil
}

// resignTokens is for data from before a rotation, on hosts that keep their newer keys.
func (x *restorer) resignTokens(ctx context.Context) error {
	old, key := x.archived(pki.ServiceAccountKey), x.hosts[x.control.Name].source.File(pki.ServiceAccountKey)
	if bytes.Equal(bytes.TrimSpace(old), bytes.TrimSpace(key)) {
		return nil
	}
	change, err := pki.NewAccountKeyChange(old, key)
	var rewrites []resource.RewriteObject
	if err == nil {
		rewrites, err = oldTokens(ctx, x.api, change)
	}
	for _, rewrite := range rewrites {
		if err := ensure(ctx, rewrite); err != nil {
			return err
		}
	}
	engine.Notify(ctx, "the backup is older than the cluster's CAs; run `shiftctl install` next, to give the router and the registry certificates of the new ones")
	return err
}
