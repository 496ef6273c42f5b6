package phases

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/shiftctl/shiftctl/internal/cluster"
	"github.com/shiftctl/shiftctl/internal/engine"
	"github.com/shiftctl/shiftctl/internal/resource"
)

// guardGlusterDisks judges the devices before anything changes, and asks before any is wiped.
// Those that a running heketi may have are judged once it has been asked.
func (r *run) guardGlusterDisks(ctx context.Context) error {
	var problems []error
	var wipes []wipe
	for _, settings := range r.cluster.Glusters {
		if !settings.Heketi.LoadsTopology || r.selection.without[glusterPhase] != "" {
			continue
		}
		for _, server := range settings.Servers {
			used, err := r.usedDisks(ctx, settings, server)
			problems, wipes = append(problems, err), append(wipes, used...)
		}
	}
	if err := errors.Join(problems...); err != nil || r.readOnly {
		return err
	}
	return r.confirmWipes(ctx, wipes...)
}

func (r *run) usedDisks(ctx context.Context, settings *cluster.Gluster, server cluster.GlusterServer) (wipes []wipe, _ error) {
	if !r.selection.changes(server.Host) {
		return nil, nil
	}
	var problems []error
	for _, path := range server.Devices {
		disk, err := r.sites[server.Host].on.Disk(ctx, path, resource.GlusterState)
		switch {
		case resource.IsUnreachable(err):
			return nil, err
		case (r.hasRun() || !settings.Heketi.InPod) && (disk.InPool || disk.OfSomeHeketi()):
		case err != nil:
			problems = append(problems, &engine.Problem{Host: server.Host, Cause: path + " cannot be examined", Details: engine.Problems(err)[0].Details, Fix: "Correct " + server.DevicesSetting + "."})
		case len(disk.Holds) > 0:
			wipes = append(wipes, wipeOf(server, disk))
			fallthrough
		default:
			problems = append(problems, judgeDisk(settings, server, disk))
		}
	}
	return wipes, errors.Join(problems...)
}

// judgeDisk is for one that heketi does not have.
func judgeDisk(settings *cluster.Gluster, server cluster.GlusterServer, disk resource.Disk) error {
	problem := &engine.Problem{Host: server.Host, Fix: "Correct " + server.DevicesSetting + "."}
	switch {
	case disk.Absent:
		problem.Cause = disk.Path + ", a device for GlusterFS, does not exist"
	case len(disk.Busy) > 0:
		problem.Cause, problem.Details = disk.Path+", a device for GlusterFS, is in use", disk.Busy
		problem.Fix += " A device that is in use is never wiped."
	case len(disk.Holds) > 0 && !settings.Wipe:
		problem.Cause, problem.Details = disk.Path+", a device for GlusterFS, holds data", []string{"it holds: " + strings.Join(slices.Concat(disk.Holds, disk.VolumeGroups), ", ")}
		problem.Fix += " If its data can go, set " + settings.WipeSetting + "=true."
	default:
		return nil
	}
	return problem
}

// wipe is one that is due. disk is HOST:DEVICE, and question says what would be lost.
type wipe struct{ disk, question string }

func wipeOf(server cluster.GlusterServer, disk resource.Disk) wipe {
	return wipe{
		server.Host + ":" + disk.Path,
		fmt.Sprintf("%s: wipe %s, and lose what it holds: %s", server.Host, disk.Path, strings.Join(slices.Concat(disk.Holds, disk.VolumeGroups), ", ")),
	}
}

// confirmWipes takes consent only for a disk that the operator has seen or named. Under openshift-ansible the variable
// erases nothing in an install, so inventories have it on; and a device's name may lead to another disk after a boot.
func (r *run) confirmWipes(ctx context.Context, wipes ...wipe) error {
	r.asking.Lock()
	defer r.asking.Unlock()
	var questions, flags []string
	for _, w := range wipes {
		if !slices.Contains(r.options.Wipe, w.disk) && !slices.Contains(r.allowedWipes, w.question) {
			questions, flags = append(questions, w.question), append(flags, "--wipe "+w.disk)
		}
	}
	if len(questions) == 0 {
		return nil
	}
	err := askWith(ctx, r.options.ConfirmWipe, &engine.Problem{
		Cause: "this would wipe devices for GlusterFS", Details: questions, Class: engine.Unconfirmed,
		Fix: "--yes does not allow that. If their data can go, add " + strings.Join(flags, " ") + ".",
	})
	if err == nil {
		r.allowedWipes = append(r.allowedWipes, questions...)
	}
	return err
}
