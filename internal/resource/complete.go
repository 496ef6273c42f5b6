package resource

import (
	"context"
	"fmt"
	"slices"

	"github.com/shiftctl/shiftctl/internal/engine"
	"github.com/shiftctl/shiftctl/internal/kube"
)

// Secured is the part of a host's resource that no running program notices: a stricter mode, or the copy of a CA that the host lacks.
// It is nil for a resource that has no such part.
func Secured(wanted engine.Resource) engine.Resource {
	placed, ok := wanted.(Placed)
	if !ok {
		return nil
	}
	if file, ok := fileOf(placed.Item); ok {
		return placed.turn.host.Place(securedFile{file})[0]
	}
	if directory, ok := placed.Item.(Directory); ok {
		return placed.turn.host.Place(securedDirectory{directory})[0]
	}
	return nil
}

type securedFile struct{ File }

func (f securedFile) observe(ctx context.Context, h *Host) (*engine.Change, error) {
	state, err := h.inspect(ctx, f.Path)
	switch mode := f.Mode & (state.mode | 0o700); {
	case err != nil:
		return nil, err
	case !state.exists && (f.Irreplaceable || f.Seed && f.Needed) && len(f.Restarts) == 0:
		return f.File.observe(ctx, h)
	case state.exists && !f.Seed && mode != state.mode:
		return h.change(modeSummary(f.Path, state.mode, mode), "", write{path: f.Path, mode: mode, exists: true}), nil
	default:
		return nil, nil
	}
}

type securedDirectory struct{ Directory }

func (d securedDirectory) observe(ctx context.Context, h *Host) (*engine.Change, error) {
	if mode, err := h.folderMode(ctx, d.Path); mode == "" || err != nil {
		return nil, err
	}
	return d.Directory.observe(ctx, h)
}

// supportingKinds do nothing until a pod uses them.
var supportingKinds = []string{"ServiceAccount", "ConfigMap", "Role", "RoleBinding", "ClusterRole", "ClusterRoleBinding"}

// Supporting makes a secret, an account or a right if it is absent. It is nil for any other resource.
func Supporting(wanted engine.Resource) engine.Resource {
	switch wanted := wanted.(type) {
	case Secret:
		return ifAbsent{wanted, wanted.API, wanted.Ref()}
	case Object:
		if ref := kube.RefOf(wanted.Want); slices.Contains(supportingKinds, ref.Kind) {
			return ifAbsent{wanted, wanted.API, ref}
		}
	}
	return nil
}

type ifAbsent struct {
	engine.Resource
	api *API
	ref kube.Ref
}

func (i ifAbsent) Observe(ctx context.Context) (*engine.Change, error) {
	if exists, err := i.api.Has(ctx, i.ref); exists || err != nil {
		return nil, err
	}
	return i.Resource.Observe(ctx)
}

// Has reports whether there is such an object.
func (a *API) Has(ctx context.Context, ref kube.Ref) (bool, error) {
	err := a.Get(ctx, ref, nil)
	if err != nil && !kube.IsNotFound(err) {
		return false, fmt.Errorf("reading %s: %w", ref, Unobservable(err))
	}
	return err == nil, nil
}
