package resource

import (
	"context"
	"slices"
	"strings"

	"github.com/shiftctl/shiftctl/internal/engine"
	"github.com/shiftctl/shiftctl/internal/remote"
)

// Updated are packages at the versions given, whichever are installed.
type Updated Packages

func (u Updated) ID() string { return "the packages' versions" }

// Behind lists the packages that have an update.
func (u Updated) Behind(ctx context.Context, h *Host) (Packages, error) {
	installed, err := Packages(u).installed(ctx, h)
	if err != nil {
		return nil, err
	}
	return slices.DeleteFunc(slices.Clone(Packages(u)), func(p Package) bool { return p.Accepts(installed[p.Name]) }), nil
}

// Download fills yum's cache, and installs nothing.
func (u Updated) Download(ctx context.Context, h *Host) error {
	behind, err := u.Behind(ctx, h)
	if len(behind) == 0 {
		return err
	}
	// The build was chosen from fresh metadata, and the host's own may be hours old.
	if _, err := h.Do(ctx, remote.Command{Script: "yum -q clean expire-cache", NoTimeout: true}); err != nil {
		return err
	}
	return h.Yum().yumInstall(ctx, append([]string{"--downloadonly"}, behind.specs()...)...)
}

func (u Updated) observe(ctx context.Context, h *Host) (*engine.Change, error) {
	behind, err := u.Behind(ctx, h)
	if len(behind) == 0 {
		return nil, err
	}
	specs := behind.specs()
	return &engine.Change{
		Summary: "update the packages to " + strings.TrimPrefix(behind[0].Version, "-"), Diff: "+" + strings.Join(specs, "\n+") + "\n",
		Disruptive: true, Adjusts: true,
		Apply: func(ctx context.Context) error { return h.Yum().yumInstall(ctx, specs...) },
	}, nil
}
