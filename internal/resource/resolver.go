package resource

import (
	"context"
	"slices"
	"strings"

	"github.com/shiftctl/shiftctl/internal/engine"
	"github.com/shiftctl/shiftctl/internal/shell"
)

// Resolver is an Edit of resolv.conf that is rolled back if it costs the host a name.
type Resolver struct {
	Edit
	// Names must resolve after the edit, as far as they did before it.
	Names []string
}

func (r Resolver) observe(ctx context.Context, h *Host) (*engine.Change, error) {
	change, err := r.Edit.observe(ctx, h)
	if change == nil {
		return nil, err
	}
	edit := change.Apply
	change.Apply = func(ctx context.Context) error {
		old, err := h.ReadFile(ctx, r.Path)
		if err != nil {
			return err
		}
		lost, err := h.Resolves(ctx, r.Names)
		if err != nil {
			return err
		}
		if err := edit(ctx); err != nil {
			return err
		}
		// One query may be dropped, or be slow.
		for try := 0; try < 3 && len(lost) > 0; try++ {
			kept, err := h.Resolves(ctx, lost)
			if err != nil {
				return err
			}
			lost = slices.DeleteFunc(lost, func(name string) bool { return slices.Contains(kept, name) })
		}
		if len(lost) == 0 {
			return nil
		}
		return r.rollBack(ctx, h, old, lost)
	}
	return change, nil
}

func (r Resolver) rollBack(ctx context.Context, h *Host, old []byte, lost []string) error {
	undo, err := Edit{Path: r.Path, Mode: r.Mode, Transform: func([]byte) []byte { return append([]byte{}, old...) }}.observe(ctx, h)
	if undo != nil {
		err = undo.Apply(ctx)
	}
	if err != nil {
		return err
	}
	slices.Sort(lost)
	return &engine.Problem{
		Cause:   "the host could no longer resolve " + strings.Join(lost, ", ") + ", so the file was rolled back",
		Details: shell.LastLines(string(r.Transform(old))),
		Fix:     "dnsmasq does resolve these names. Check the options and the search list above, and the firewall rules for port 53.",
	}
}
