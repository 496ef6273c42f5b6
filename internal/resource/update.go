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
	behind, _, err := u.compare(ctx, h)
	return behind, err
}

// compare also lists the builds that are still installed beside their updates, as when the host went down in a transaction.
func (u Updated) compare(ctx context.Context, h *Host) (behind Packages, superseded []string, _ error) {
	installed, err := Packages(u).installed(ctx, h)
	if err != nil {
		return nil, nil, err
	}
	for _, p := range u {
		if !slices.ContainsFunc(installed[p.Name], p.Accepts) {
			behind = append(behind, p)
			continue
		}
		for _, version := range slices.DeleteFunc(installed[p.Name], p.Accepts) {
			superseded = append(superseded, p.Name+"-"+version)
		}
	}
	return behind, superseded, nil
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
	behind, superseded, err := u.compare(ctx, h)
	if len(behind)+len(superseded) == 0 {
		return nil, err
	}
	specs := behind.specs()
	change := &engine.Change{Summary: "finish the interrupted update of the packages", Disruptive: true, Adjusts: true}
	if len(behind) > 0 {
		change.Summary = "update the packages to " + strings.TrimPrefix(behind[0].Version, "-")
	}
	for _, build := range superseded {
		change.Diff += "-" + build + "\n"
	}
	for _, spec := range specs {
		change.Diff += "+" + spec + "\n"
	}
	change.Apply = func(ctx context.Context) (err error) {
		// This is the transaction's own last part. Whatever requires an old build is updated next.
		if len(superseded) > 0 {
			_, err = h.Do(ctx, remote.Command{Script: `rpm --erase --nodeps "$@"`, Args: superseded, NoTimeout: true})
		}
		if err != nil || len(specs) == 0 {
			return err
		}
		return h.Yum().yumInstall(ctx, specs...)
	}
	return change, nil
}
