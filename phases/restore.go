package phases

import (
	"context"
	"errors"
	"path"
	"slices"
	"time"

	"github.com/shiftctl/shiftctl/internal/archive"
	"github.com/shiftctl/shiftctl/internal/backup"
	"github.com/shiftctl/shiftctl/internal/cluster"
	"github.com/shiftctl/shiftctl/internal/diagnose"
	"github.com/shiftctl/shiftctl/internal/engine"
	"github.com/shiftctl/shiftctl/internal/pki"
	"github.com/shiftctl/shiftctl/internal/render"
	"github.com/shiftctl/shiftctl/internal/resource"
	"github.com/shiftctl/shiftctl/inventory"
)

// RestoreOptions name an archive, and what to take from it.
type RestoreOptions struct {
	Archive string
	// IdentityFiles or Passphrase open one that is encrypted. Passphrase may be called more than once.
	IdentityFiles []string
	Passphrase    func() (string, error)
	// DataOnly leaves the hosts their keys and configuration.
	DataOnly bool
	// Again begins anew where an earlier restore of the archive would be continued, or found finished.
	Again bool
	// OnlyContinue refuses to begin a restore. It is for consent that was given without naming the archive.
	OnlyContinue bool
	// Backup is for what the restore replaces. Unless it says otherwise, the keys of Archive open it.
	Backup BackupOptions
}

const restoreCommand = "restore"

// Restore reads all of the archive, and plans to take the cluster back to it.
// Of the inventory it minds only the roles and the ways to the hosts.
func Restore(inv *inventory.Inventory, wanted RestoreOptions, options Options) (*Plan, error) {
	opened, err := archive.Open(wanted.Archive, archive.Keys{IdentityFiles: wanted.IdentityFiles, Passphrase: wanted.Passphrase})
	if err != nil {
		return nil, err
	}
	to, err := wanted.Backup.destination()
	if err == nil && len(to.lock) == 0 && !to.plain {
		to.lock, err = opened.SameLock()
	}
	if err != nil {
		return nil, err
	}
	request := options.forRoles(cluster.AllGrowth)
	restoring := conduct{
		concerns: func(r *run, h *cluster.Host) bool { return h.IsNode || backedUp(r, h) },
		spares:   func(r *run, h *cluster.Host) bool { return !backedUp(r, h) },
		deed:     "replace all of the cluster's data", ignoresOthers: true, asksItself: true,
	}
	plan, err := newPlan(restoreCommand, restoring, func(r *run) []engine.Phase {
		x := newRestorer(r, opened, wanted)
		return []engine.Phase{r.initialize(x.judge, x.ask), x.backUp(to), x.prepare(), x.stop(), x.replace(), x.start(), x.nodes()}
	}, inv, request)
	if err == nil && len(plan.cluster.EtcdMembers()) == 0 {
		return nil, errors.New("the inventory has no host in [etcd]; list there the members that are to get the data")
	}
	return plan, err
}

func newRestorer(r *run, opened *archive.Archive, wanted RestoreOptions) *restorer {
	x := &restorer{run: r, archive: opened, wanted: wanted, hosts: map[string]*restoredHost{}}
	for name, s := range r.sites {
		x.hosts[name] = &restoredHost{site: s}
	}
	return x
}

// restorer is one run of a restore. The init phase fills it in.
type restorer struct {
	*run
	archive *archive.Archive
	wanted  RestoreOptions
	hosts   map[string]*restoredHost
	attempt backup.Attempt
	// expired is why the control plane will not serve, or nil.
	expired error
	// nothingToSave is why there is no backup of what is replaced, or "".
	nothingToSave string
}

type restoredHost struct {
	*site
	// own has the host's keys and configuration as they are, and source as they will be: own, or the archive's.
	own, source *archive.Host
	// rebuilt is true of a bare host, and begunRebuilding of one that an earlier run has set to work on.
	rebuilt, begunRebuilding bool
	record                   backup.Record
	member                   backup.Member
	// buildsEarly is true of a member whose new data can be made while the cluster still runs.
	buildsEarly bool
	hasData     bool
}

// backUp is the way back from a restore of the wrong archive.
func (x *restorer) backUp(to backupDestination) engine.Phase {
	phase := x.backupFirst(to)
	phase.SkipIf = func() string { return x.nothingToSave }
	return phase
}

// replaced is true if the host has got that far in the attempt that this run is part of.
func (x *restorer) replaced(h *restoredHost) bool {
	return h.record.Token == x.attempt.Token && h.record.Stage != backup.Begun
}

// underWay is true if all that is left is to start.
func (x *restorer) underWay() bool {
	return !slices.ContainsFunc(x.holders, func(s *site) bool { return !x.replaced(x.hosts[s.Name]) })
}

func (x *restorer) data(h *restoredHost) backup.Data {
	return backup.Data{Member: h.member, Archive: x.archive, Attempt: x.attempt}
}

var (
	hostRebuilt       = stage{"prepare", "files"}
	rebuiltRunning    = stage{"prepare", "services"}
	rebuiltResolving  = stage{"prepare", "resolver"}
	snapshotUploaded  = stage{"prepare", "snapshot"}
	restoreRecorded   = stage{"stop", "record"}
	volumesRecorded   = stage{"stop", "volumes"}
	controlPlaneDown  = stage{"stop", "control-plane"}
	filesRestored     = stage{"replace", "files"}
	dataBuilt         = stage{"replace", "build"}
	dataSwapped       = stage{"replace", "data"}
	memberRestarted   = stage{"start", "etcd"}
	masterRestarted   = stage{"start", "api"}
	v2KeysRestored    = stage{"start", "flannel"}
	dataAmended       = stage{"start", "volumes and tokens"}
	managersRestarted = stage{"start", "controllers"}
	restoreFinished   = stage{"start", "record"}
	restoredServes    = stage{"start", "certificates"}
)

func (x *restorer) stop() engine.Phase {
	return x.phase(controlPlaneDown, "Stop Control Plane", holdsKeys, func(h *restoredHost) []restoreStep {
		return []restoreStep{
			{
				stage: volumesRecorded, needs: after(snapshotUploaded.everywhere()), needed: func() bool { return h.IsMaster && !x.replaced(h) },
				want: func() []engine.Resource { return []engine.Resource{volumeRecord{x, h}} },
			},
			{
				stage: restoreRecorded, needs: after(volumesRecorded.everywhere()), needed: func() bool { return !x.replaced(h) },
				want: func() []engine.Resource { return h.on.Place(x.attempt.Reached(backup.Begun)) },
			},
			{
				stage: controlPlaneDown, needs: after(restoreRecorded.everywhere()), needed: func() bool { return !x.underWay() },
				want: func() []engine.Resource { return h.on.Place(x.stopped(h)...) },
			},
		}
	})
}

func (x *restorer) stopped(h *restoredHost) (items []resource.Item) {
	// The kubelet of a worker with etcd as a unit runs no part of the control plane, and the start would not enable it again.
	if h.IsMaster || h.member.Pod != nil {
		items = append(items, resource.Stopped(x.kubelet().Unit))
	}
	items = append(items, resource.Absent(backup.BuilderPodPath))
	for _, manifest := range backup.Manifests {
		items = append(items, backup.Held(manifest))
	}
	for _, component := range []string{render.Controllers, render.API, render.Etcd, backup.Builder} {
		items = append(items, resource.StoppedPod{Component: component})
	}
	return append(items, resource.Stopped(render.Etcd))
}

func (x *restorer) replace() engine.Phase {
	return x.phase(dataSwapped, "Replace Files and Data", holdsKeys, func(h *restoredHost) []restoreStep {
		pending := func() bool { return !x.replaced(h) }
		return []restoreStep{
			{stage: filesRestored, needs: after(controlPlaneDown.everywhere()), needed: pending, want: func() []engine.Resource { return x.files(h) }},
			{
				stage: dataBuilt, needs: after(filesRestored.on(h.site)), needed: func() bool { return !h.buildsEarly && pending() && h.IsEtcd },
				want: func() []engine.Resource {
					return append([]engine.Resource{x.data(h).Build()}, h.on.Place(x.kubelet())...)
				},
				what: "etcdctl to restore the snapshot", timeout: time.Hour, until: func() *engine.Condition { return x.built(h) },
			},
			// No member's data is touched before every member has the new.
			{stage: dataSwapped, needs: after(dataBuilt.everywhere()), needed: pending, want: func() []engine.Resource {
				if !h.IsEtcd {
					return h.on.Place(x.attempt.Reached(backup.Replaced))
				}
				return append(h.on.Place(resource.Absent(backup.BuilderPodPath)), x.data(h).Swap())
			}},
		}
	})
}

func (x *restorer) files(h *restoredHost) (resources []engine.Resource) {
	if h.source != h.own {
		files := *h.source
		// On an Atomic Host the kubelet's unit is atomic's, and names the checkout that the host has now.
		files.Entries = slices.DeleteFunc(slices.Clone(files.Entries), func(e archive.Entry) bool { return h.found.Atomic && path.Base(e.Path) == x.kubelet().ID() })
		resources = append(backup.Files(h.on, &files, archive.Cluster), backup.Files(h.on, &files, archive.Named)...)
		// A rotation that began after the backup ends with the keys that it was about.
		if files.File(rotationPath) == nil {
			resources = append(resources, h.on.Place(resource.SetAside{Path: rotationPath})...)
		}
	}
	if !h.IsMaster {
		return resources
	}
	return append(resources, h.on.Place(resource.Amendment{
		File: resource.File{Path: render.MasterConfigPath, SecretKeys: cluster.SecretProviderKeys}, Summary: "drop the members that are left out", Transform: x.withoutLost,
	})...)
}

func (x *restorer) withoutLost(config []byte) ([]byte, error) {
	live, err := render.ParseLiveConfig(config)
	if err != nil {
		return nil, err
	}
	return live.WithoutEtcdMembers(func(host string) bool {
		return len(x.hostsWhere(func(h *restoredHost) bool { return h.IsEtcd && h.answersTo(host) })) == 0
	})
}

// answersTo goes by the certificate too, which has every name that a master can use for the member.
func (h *restoredHost) answersTo(name string) bool {
	chain, unreadable := pki.ParseCertificates(h.source.File(pki.EtcdServer.Cert()))
	return slices.Contains([]string{h.member.Name, h.Facts.Hostname, h.Facts.IP}, name) || unreadable == nil && chain[0].VerifyHostname(name) == nil
}

func (x *restorer) built(h *restoredHost) *engine.Condition {
	data := x.data(h)
	pod := x.watchStaticPod(h.site, backup.Builder, backup.BuilderPodPath, "", data.Built)
	var ended diagnose.Streak
	return &engine.Condition{Holds: data.Built, Diagnose: func(ctx context.Context, _ error) error {
		// The diagnosis is made for servers, and fits only for as long as no container has started.
		switch containers, err := h.on.Containers(ctx, backup.Builder); {
		case err != nil || len(containers) > 0 && !containers[0].Exited:
			return err
		case len(containers) == 0:
			return pod.Why(ctx)
		default:
			// For a while it may be an interrupted run's.
			return ended.Judge(&engine.Problem{
				Cause: "the container " + backup.Builder + " has ended without a result", Fix: "See `" + h.on.Runtime().Client + " logs " + containers[0].ID + "`.",
			}, 3*time.Minute)
		}
	}}
}
