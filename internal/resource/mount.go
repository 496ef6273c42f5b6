package resource

import (
	"context"
	"slices"
	"strings"
	"time"

	"github.com/shiftctl/shiftctl/internal/engine"
	"github.com/shiftctl/shiftctl/internal/remote"
)

// Mount is a file system on a disk of its own, mounted now. One of the same type that the disk has already is kept with its data.
type Mount struct {
	Device, Path, FileSystem, Options string
	FormatOptions                     []string
	// Force lets a file system of another type go, and Fix says where the settings come from.
	Force bool
	Fix   string
}

func (m Mount) ID() string { return "the file system on " + m.Path }

const mountStateScript = `# look at a disk and at its mount point
lsblk -- "$1" > /dev/null 2>&1 || { echo absent; exit; }
disk=$(readlink -f -- "$1")
# On the top-most mount only, since it hides the others.
source=$(findmnt --noheadings --output SOURCE -- "$2" | tail -n 1)
[ "$(readlink -f -- "${source:-/}")" != "$disk" ] || { echo mounted; exit; }
[ "$(lsblk --list --noheadings --output NAME,MOUNTPOINT -- "$1" | wc -w)" = 1 ] || { echo used; exit; }
[ -z "$(ls -A -- "$2" 2> /dev/null)" ] || { echo hides; exit; }
signs=$(wipefs --parsable -- "$1") || exit
echo holds $(sed -n 's/^[^#].*,//p' <<< "$signs" | sort -u)`

const formatScript = `# format a disk
set -e
wipefs --all -- "$1" > /dev/null
mkfs -t "$2" "${@:3}" "$1" < /dev/null`

const mountScript = `# mount a disk
set -e
mkdir -p -- "$2"
mount -t "$3" -o "$4" -- "$1" "$2"
! selinuxenabled 2> /dev/null || restorecon -- "$2"`

func (m Mount) observe(ctx context.Context, h *Host) (*engine.Change, error) {
	out, err := h.Run(ctx, mountStateScript, m.Device, m.Path)
	if err != nil {
		return nil, err
	}
	state, holds, _ := strings.Cut(strings.TrimSpace(out), " ")
	refusal := map[string]string{
		"absent": m.Device + " is not a block device",
		"used":   m.Device + " has partitions or volumes, or is mounted elsewhere",
		"hides":  m.Path + " has files, which a mount of " + m.Device + " would hide",
	}[state]
	// Only a file system may be forced: any other signature means that the disk is a part of something larger.
	mayGo := m.Force && slices.Contains([]string{"xfs", "ext2", "ext3", "ext4", "vfat"}, holds)
	if holds != "" && holds != m.FileSystem && !mayGo {
		refusal = m.Device + " contains " + holds + ", which formatting would destroy"
	}
	switch {
	case state == "mounted":
		return nil, nil
	case refusal != "":
		return nil, &engine.Problem{Cause: refusal, Fix: m.Fix}
	}
	summary := "mount " + m.Device + " on " + m.Path
	if holds != m.FileSystem {
		summary = "format " + m.Device + " as " + m.FileSystem + ", and mount it on " + m.Path
	}
	return &engine.Change{Summary: summary, Apply: func(ctx context.Context) (err error) {
		if holds != m.FileSystem {
			arguments := append([]string{m.Device, m.FileSystem}, m.FormatOptions...)
			_, err = h.Do(ctx, remote.Command{Script: formatScript, Args: arguments, Timeout: 30 * time.Minute})
		}
		if err == nil {
			_, err = h.Run(ctx, mountScript, m.Device, m.Path, m.FileSystem, m.Options)
		}
		return err
	}}, nil
}
