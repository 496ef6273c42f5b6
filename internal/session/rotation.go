package session

import (
	"cmp"
	"context"

	"github.com/shiftctl/shiftctl/internal/engine"
	"github.com/shiftctl/shiftctl/internal/pki"
	"github.com/shiftctl/shiftctl/internal/resource"
)

// RotationPath is where each master records a CA rotation that has not ended.
const RotationPath = resource.StateDir + "/rotation.json"

// ReadRotation returns the record that has come furthest, or nil. A stage is recorded only once it holds everywhere.
func (k *Keys) ReadRotation(ctx context.Context) (latest *pki.Rotation, _ error) {
	for _, h := range k.live.Masters() {
		content, err := h.Exec.ReadFile(ctx, RotationPath)
		if err != nil {
			return nil, err
		} else if content == nil {
			continue
		}
		record, err := pki.ParseRotation(content)
		switch {
		case err != nil:
			return nil, &engine.Problem{
				Host: h.Name, Cause: RotationPath + ": " + err.Error(),
				Fix: "Copy the file from another master, or use the version of shiftctl that wrote it.",
			}
		case latest != nil && latest.Successions[0].New != record.Successions[0].New:
			return nil, &engine.Problem{
				Host: h.Name, Cause: RotationPath + " on this host belongs to a different CA rotation than on the other masters",
				Fix: "Move the older file out of the way.",
			}
		case latest == nil || cmp.Or(record.Done-latest.Done, record.Begun-latest.Begun) > 0:
			latest = record
		}
	}
	return latest, nil
}

// RefuseRotation keeps a command away from a cluster whose CAs are being replaced.
func RefuseRotation(ctx context.Context, l *Live) error {
	rotation, err := l.Keys.ReadRotation(ctx)
	if rotation == nil {
		return err
	}
	return &engine.Problem{
		Cause: "the rotation of the CAs " + rotation.Names() + " is unfinished",
		Fix:   "Run `shiftctl certs rotate-ca`, which shows how to finish it.",
	}
}
