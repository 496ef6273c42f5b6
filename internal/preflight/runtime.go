package preflight

import (
	"context"
	"strings"

	"github.com/shiftctl/shiftctl/internal/cluster"
	"github.com/shiftctl/shiftctl/internal/engine"
	"github.com/shiftctl/shiftctl/internal/shell"
)

// RuntimeFit guards data, so no setting turns it off.
func RuntimeFit(ctx context.Context, s Subject) error {
	runs := map[bool]bool{false: s.Found.DockerRunning, true: s.Found.CRIORunning}
	if was := s.Found.KubeletUsesCRIO; s.Found.KubeletConfigured && was != s.Host.CRIO && runs[was] {
		// The old one's containers would go on running beside the new one's.
		return &engine.Problem{
			Host:  s.Host.Name,
			Cause: "the inventory switches this node between docker and CRI-O, but a node cannot change its container runtime in place",
			Fix:   "Revert the inventory change, or remove the host with `shiftctl remove` and add it again with `shiftctl scaleup`.",
		}
	}
	if wanted := s.Host.Docker.Storage; wanted != nil && !s.Host.WithoutDocker {
		return storageIsFree(ctx, s, wanted)
	}
	return nil
}

const diskScript = `# look at what docker's storage would take the place of
[ -z "$(ls -A -- "$3/containers" "$3"/image/*/imagedb/content/sha256 2> /dev/null | grep -v ':$')" ] || echo used=yes
! systemctl -q is-active docker ||
  echo "live=$(timeout 20 docker info --format '{{if or .Images .Containers}}{{.Driver}} in {{.DockerRootDir}}{{end}}')"
[ -n "$1" ] || exit 0
[ -b "$1" ] || { echo absent=yes; exit 0; }
parts=$(lsblk --list --noheadings --paths --output NAME -- "$1") && signs=$(wipefs --parsable -- "$1") || exit
pvs --noheadings --options vg_name $parts 2> /dev/null | grep -qx " *$2 *" && echo ours=yes
lvs "$2/docker-root-lv" > /dev/null 2>&1 && echo made=yes
echo "holds=$(sed 1d <<< "$parts" | xargs) $(sed -n 's/^[^#].*,//p' <<< "$signs" | xargs)"`

func storageIsFree(ctx context.Context, s Subject, wanted *cluster.DockerStorage) error {
	out, err := s.Exec.Run(ctx, diskScript, wanted.Device, wanted.VolumeGroup, wanted.Path)
	if err != nil {
		return err
	}
	return checkDisk(s.Host.Name, out, wanted)
}

func checkDisk(host, said string, wanted *cluster.DockerStorage) error {
	found := assignments(said)
	problem := &engine.Problem{Host: host, Fix: "Correct " + cluster.DockerDeviceSetting + "."}
	switch holds := strings.TrimSpace(found["holds"]); {
	case found["live"] != "" && found["live"] != "overlay2 in "+strings.TrimSuffix(wanted.Path, "/"):
		problem.Cause = "docker stores its images and containers with " + found["live"] +
			", and would no longer see them with overlay2 in " + wanted.Path
		problem.Fix = "Restore this host's previous storage settings, or drain it, stop docker and empty that directory."
	case found["ours"] != "" && (found["made"] != "" || found["used"] == ""):
		return nil
	case found["absent"] != "":
		problem.Cause = wanted.Device + ", the disk for docker storage, is not a block device"
	case holds != "" && found["ours"] == "":
		problem.Cause = wanted.Device + ", the disk for docker storage, is not empty"
		problem.Details = shell.LastLines("it contains: " + holds)
		problem.Fix += " shiftctl does not wipe this disk; if you do not need its data, erase it with `wipefs --all`."
	case found["used"] != "" && wanted.Device != "":
		problem.Cause = "docker has images or containers in " + wanted.Path + ", which a new volume there would hide"
		problem.Fix = "Remove " + cluster.DockerDeviceSetting + " for this host, or stop docker and empty that directory."
	default:
		return nil
	}
	return problem
}
