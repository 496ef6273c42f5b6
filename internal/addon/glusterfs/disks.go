package glusterfs

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/shiftctl/shiftctl/internal/cluster"
	"github.com/shiftctl/shiftctl/internal/engine"
	"github.com/shiftctl/shiftctl/internal/heketi"
	"github.com/shiftctl/shiftctl/internal/session"
	"github.com/shiftctl/shiftctl/internal/shell"
)

// checkDisks examines the devices before anything changes, and asks before any is wiped.
// Those that a running heketi may have are examined once it has been asked.
func checkDisks(ctx context.Context, l *session.Live) error {
	var problems []error
	var wipes []session.Wipe
	for _, settings := range l.Cluster.Glusters {
		if !settings.Heketi.LoadsTopology || !l.Selection.HasPhase(phase) {
			continue
		}
		for _, server := range settings.Servers {
			used, err := usedDisks(ctx, l, settings, server)
			problems = append(problems, err)
			wipes = append(wipes, used...)
		}
	}
	if err := errors.Join(problems...); err != nil || l.ReadOnly() {
		return err
	}
	return l.Consent.ConfirmWipes(ctx, wipes...)
}

func usedDisks(
	ctx context.Context, l *session.Live, settings *cluster.Gluster, server cluster.GlusterServer,
) (wipes []session.Wipe, _ error) {
	if !l.Selection.HasHost(server.Host) {
		return nil, nil
	}
	var problems []error
	for _, path := range server.Devices {
		disk, err := heketi.InspectDisk(ctx, l.Host(server.Host).Exec, path, heketi.GlusterState)
		switch {
		case shell.IsUnreachable(err):
			return nil, err
		case (l.HasAPIPod() || !settings.Heketi.InPod) && (disk.InPool || disk.OfSomeHeketi()):
		case err != nil:
			problems = append(problems, &engine.Problem{
				Host: server.Host, Cause: path + " cannot be examined", Details: engine.Problems(err)[0].Details,
				Fix: "Correct " + server.DevicesSetting + ".",
			})
		case len(disk.Contents) > 0:
			wipes = append(wipes, wipeOf(server, disk))
			fallthrough
		default:
			problems = append(problems, checkDisk(settings, server, disk))
		}
	}
	return wipes, errors.Join(problems...)
}

// checkDisk is for a device that heketi does not have.
func checkDisk(settings *cluster.Gluster, server cluster.GlusterServer, disk heketi.Disk) error {
	problem := &engine.Problem{Host: server.Host, Fix: "Correct " + server.DevicesSetting + "."}
	switch {
	case disk.Absent:
		problem.Cause = disk.Path + ", a device for GlusterFS, does not exist"
	case len(disk.Busy) > 0:
		problem.Cause, problem.Details = disk.Path+", a device for GlusterFS, is in use", disk.Busy
		problem.Fix += " A device that is in use is never wiped."
	case len(disk.Contents) > 0 && !settings.Wipe:
		problem.Cause = disk.Path + ", a device for GlusterFS, contains data"
		problem.Details = []string{"it contains: " + strings.Join(slices.Concat(disk.Contents, disk.VolumeGroups), ", ")}
		problem.Fix += " If you do not need its data, set " + settings.WipeSetting + "=true."
	default:
		return nil
	}
	return problem
}

func wipeOf(server cluster.GlusterServer, disk heketi.Disk) session.Wipe {
	holds := strings.Join(slices.Concat(disk.Contents, disk.VolumeGroups), ", ")
	return session.Wipe{
		Device:   server.Host + ":" + disk.Path,
		Question: fmt.Sprintf("%s: wipe %s and destroy its contents: %s", server.Host, disk.Path, holds),
	}
}
