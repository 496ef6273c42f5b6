package install

import (
	"context"
	"errors"

	"github.com/shiftctl/shiftctl/internal/cluster"
	"github.com/shiftctl/shiftctl/internal/render"
	"github.com/shiftctl/shiftctl/internal/resource"
	"github.com/shiftctl/shiftctl/internal/session"
)

// mounts go before the packages, whose directories they would hide. Each is in /etc/fstab only once it has worked.
func mounts(h *session.Host) (items []resource.Item) {
	for _, m := range h.Mounts {
		items = append(items,
			mountOf(m),
			resource.Edit{Path: "/etc/fstab", Mode: 0o644, Transform: func(live []byte) []byte { return render.FstabWith(live, m) }},
		)
	}
	return items
}

func mountOf(m cluster.Mount) resource.Mount {
	return resource.Mount{
		Device: m.Device, Path: m.Path, FileSystem: m.FileSystem, Options: m.Options, FormatOptions: m.FormatOptions, Force: m.Force,
		Fix: "Correct " + cluster.MountsSetting + ", or prepare the disk and the directory by hand.",
	}
}

// checkMounts refuses a disk or a directory before anything has changed.
func checkMounts(ctx context.Context, h *session.Host) error {
	var problems []error
	for _, m := range h.Mounts {
		_, err := h.Exec.Place(mountOf(m))[0].Observe(ctx)
		problems = append(problems, err)
	}
	return errors.Join(problems...)
}
