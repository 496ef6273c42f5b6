package resource

import (
	"context"

	"github.com/shiftctl/shiftctl/internal/engine"
)

// Secured is the part of a host's resource that no running program notices: a stricter mode, or the copy of a CA that the host lacks.
// It is nil for a resource that has no such part.
func Secured(wanted engine.Resource) engine.Resource {
	placed, ok := wanted.(Placed)
	if !ok {
		return nil
	}
	if file, ok := fileOf(placed.Item); ok {
		return placed.slot.host.Place(securedFile{file})[0]
	}
	if directory, ok := placed.Item.(Directory); ok {
		return placed.slot.host.Place(securedDirectory{directory})[0]
	}
	return nil
}

type securedFile struct{ File }

func (f securedFile) observe(ctx context.Context, h *Host) (*engine.Change, error) {
	state, err := h.inspect(ctx, f.Path)
	switch mode := f.Mode & (state.mode | 0o700); {
	case err != nil:
		return nil, err
	case !state.exists && (f.Irreplaceable || f.CreateOnly && f.Needed) && len(f.Restarts) == 0:
		return f.File.observe(ctx, h)
	case state.exists && !f.CreateOnly && mode != state.mode:
		return h.change(modeSummary(f.Path, state.mode, mode), "", write{path: f.Path, mode: mode, exists: true}), nil
	default:
		return nil, nil
	}
}

type securedDirectory struct{ Directory }

func (d securedDirectory) observe(ctx context.Context, h *Host) (*engine.Change, error) {
	if mode, err := h.directoryMode(ctx, d.Path); mode == "" || err != nil {
		return nil, err
	}
	return d.Directory.observe(ctx, h)
}
