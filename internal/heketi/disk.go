package heketi

import (
	"context"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/shiftctl/shiftctl/internal/remote"
	"github.com/shiftctl/shiftctl/internal/resource"
)

// Disk is what a host says of a block device.
type Disk struct {
	Path   string
	Absent bool
	// Contents lists its signatures, its partitions and what is stacked on them.
	Contents     []string
	VolumeGroups []string
	// Busy gives the reasons why it must not be wiped, whoever asks.
	Busy []string
	// InPool is true on a host whose GlusterFS has peers.
	InPool bool
}

// GlusterState is where a server keeps its peers and volumes, be it a pod or not.
const GlusterState = "/var/lib/glusterd"

// The mounts of a server's pod are not the host's, so its bricks are looked for in its volumes.
// Where LVM gives no answer, as under a filter or for two groups of one name, nothing is known to be unused.
// A thin pool is open whenever its volumes are active, so only they count.
const diskScript = `# look at what a disk holds
[ -z "$(ls -A -- "$2/peers" 2> /dev/null)" ] || echo pool
[ -e "$1" ] || { echo absent; exit 0; }
tree=$(lsblk --raw --noheadings --paths --output NAME,TYPE,MOUNTPOINT -- "$1") || exit
groups=
for part in "$1" $(awk 'NR > 1 && $2 == "part" { print $1 }' <<< "$tree"); do
  signs=$(wipefs --parsable -- "$part") || exit
  sed -n 's/^[^#].*,/holds /p' <<< "$signs"
  if group=$(pvs --noheadings --options vg_name -- "$part" 2> /dev/null); then
    groups+=" $group"
  elif grep -q ',LVM2_member$' <<< "$signs"; then
    echo "busy $part is a physical volume, but LVM reports no volume group for it"
  fi
done
awk 'NR > 1 { print "holds", $1 } $3 != "" { print "busy", $1, "is in use as", $3 }
  NR > 1 && $2 != "part" && $2 != "lvm" { print "busy it is part of", $1 }' <<< "$tree"
names=$(cut -d ' ' -f 1 <<< "$tree")
findmnt --fstab --evaluate --raw --noheadings --output SOURCE | grep -xF -- "$names" | sed 's|.*|busy & is in /etc/fstab|'
for group in $(printf '%s\n' $groups | sort -u); do
  echo "group $group"
  members=$(vgs --noheadings --options pv_name -- "$group") && volumes=$(lvs --noheadings --options lv_name,lv_attr -- "$group") ||
    { echo "busy the host's LVM cannot read the volume group $group"; continue; }
  for other in $members; do
    grep -qxF -- "$other" <<< "$names" || echo "busy the volume group $group is on $other too"
  done
  awk -v group="$group" '$2 ~ /^[^t]....o/ { print "busy the volume", group "/" $1, "is open" }' <<< "$volumes"
  ! grep -rqsF -- "/$group/" "$2/vols" || echo "busy GlusterFS has bricks in $group"
done`

// InspectDisk looks at one. glusterState is GlusterState.
func InspectDisk(ctx context.Context, h *resource.Host, path, glusterState string) (Disk, error) {
	out, err := h.Run(ctx, diskScript, path, glusterState)
	disk := Disk{Path: path}
	for line := range strings.Lines(out) {
		switch key, value, _ := strings.Cut(strings.TrimSpace(line), " "); key {
		case "pool":
			disk.InPool = true
		case "absent":
			disk.Absent = true
		case "holds":
			disk.Contents = append(disk.Contents, value)
		case "group":
			disk.VolumeGroups = append(disk.VolumeGroups, value)
		case "busy":
			disk.Busy = append(disk.Busy, value)
		}
	}
	return disk, err
}

var heketiGroup = regexp.MustCompile(`^vg_[0-9a-f]{32}$`)

// OfSomeHeketi is true of one that a heketi has taken.
func (d Disk) OfSomeHeketi() bool {
	return slices.ContainsFunc(d.VolumeGroups, heketiGroup.MatchString)
}

// Without --force, wipefs refuses a disk of which the kernel has any part open. The trial
// finds that out before the first partition has been erased.
const wipeScript = `# erase the signatures on a disk
set -e
for group in "${@:2}"; do vgchange --activate n -- "$group"; done
wipefs --all --no-act -- "$1" > /dev/null
parts=$(lsblk --raw --noheadings --paths --output NAME,TYPE -- "$1" | awk 'NR > 1 && $2 == "part" { print $1 }')
for part in $parts; do wipefs --all -- "$part"; done
wipefs --all -- "$1"
[ -z "$parts" ] || { udevadm settle; blockdev --rereadpt "$1"; }
[ $# = 1 ] || pvscan --cache`

// WipeDisk makes a disk look empty. What it held is lost.
func WipeDisk(ctx context.Context, h *resource.Host, disk Disk) error {
	_, err := h.Do(ctx, remote.Command{Script: wipeScript, Args: append([]string{disk.Path}, disk.VolumeGroups...), Timeout: 5 * time.Minute})
	return err
}
