package phases

import (
	"bytes"
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/shiftctl/shiftctl/internal/backup"
	"github.com/shiftctl/shiftctl/internal/engine"
	"github.com/shiftctl/shiftctl/internal/expiry"
	"github.com/shiftctl/shiftctl/internal/kube"
	"github.com/shiftctl/shiftctl/internal/pki"
	"github.com/shiftctl/shiftctl/internal/render"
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
		if err := d.followRotation(ctx); err != nil {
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

func (r *run) guardVolumes(ctx context.Context) error {
	recorded, err := r.onAnyMaster(ctx, backup.VolumeOwnersPath)
	if err != nil {
		return err
	}
	var restored kube.List[kube.PersistentVolume]
	if err := r.api.Get(ctx, kube.Ref{Kind: "PersistentVolume"}, &restored); err != nil {
		return fmt.Errorf("listing the volumes: %w", err)
	}
	owners := backup.ParseVolumeOwners(recorded)
	if owners == nil && len(restored.Items) > 0 {
		engine.Notify(ctx, "no API could say who had the volumes before the restore; check any that was released or claimed since the backup")
	}
	for _, volume := range restored.Items {
		name := volume.Metadata.Name
		if patch, news := backup.GuardVolume(volume, owners); patch != nil {
			if err := r.api.Patch(ctx, kube.Ref{Kind: "PersistentVolume", Name: name}, patch); err != nil {
				return fmt.Errorf("guarding the volume %s: %w", name, err)
			}
			engine.Notify(ctx, news)
		}
		delete(owners, name)
	}
	if newer := slices.Sorted(maps.Keys(owners)); len(newer) > 0 {
		engine.Notify(ctx, "these volumes are newer than the backup, so their data stays on its storage without an object: "+strings.Join(newer, ", "))
	}
	return nil
}

// finishRestore does, once there is an API, what a restore of expired certificates had to leave undone.
func (p *pass) finishRestore(s *site) engine.Step {
	return engine.Step{Want: func(ctx context.Context) ([]engine.Resource, error) {
		files, err := s.on.ReadFiles(ctx, backup.HeldPath(render.ControllersPodPath), backup.PendingV2KeysPath)
		if err != nil || files[0] == nil || files[1] == nil {
			return nil, err
		}
		return slices.Concat(
			[]engine.Resource{&act{summary: "guard the restored volumes", do: p.guardVolumes}}, backup.V2Keys(p.members()[0].way, backup.ParseV2Keys(files[1])),
			s.on.Place(backup.Released(render.ControllersPodPath), resource.Absent(backup.PendingV2KeysPath)),
		), nil
	}}
}

// followRotation is for data from before a rotation, on hosts that keep their newer keys.
func (x *restorer) followRotation(ctx context.Context) (err error) {
	own := x.hosts[x.control.Name].source.File
	p := &pass{renewer: &renewer{run: x.run, parts: expiry.Parts, rotation: pki.RotationBetween(x.archived, own)}, to: pki.OldDropped}
	if p.rotation == nil {
		return nil
	}
	if p.renewal, err = pki.NewRenewal(x.keyPolicy(), x.keyHolders(), p.rotation, time.Now()); err != nil {
		return asProblems(err)
	}
	resources, err := p.objectChanges(ctx)
	if err != nil {
		return err
	}
	if old, key := x.archived(pki.ServiceAccountKey), own(pki.ServiceAccountKey); !bytes.Equal(bytes.TrimSpace(old), bytes.TrimSpace(key)) {
		change, err := pki.NewAccountKeyChange(old, key)
		if err != nil {
			return err
		}
		rewrites, err := oldTokens(ctx, x.api, change)
		if err != nil {
			return err
		}
		for _, rewrite := range rewrites {
			resources = append(resources, rewrite)
		}
	}
	for _, wanted := range resources {
		if err := ensure(ctx, wanted); err != nil {
			return err
		}
	}
	engine.Notify(ctx, "the backup is older than the cluster's CAs, so its certificates and tokens are signed again; run `shiftctl install` next, for the catalog's brokers")
	return nil
}
