package restore

import (
	"context"
	"path"
	"slices"

	"github.com/shiftctl/shiftctl/internal/archive"
	"github.com/shiftctl/shiftctl/internal/cluster"
	"github.com/shiftctl/shiftctl/internal/engine"
	"github.com/shiftctl/shiftctl/internal/kube"
	"github.com/shiftctl/shiftctl/internal/layout"
	"github.com/shiftctl/shiftctl/internal/masterconfig"
	"github.com/shiftctl/shiftctl/internal/pki"
	"github.com/shiftctl/shiftctl/internal/recovery"
	"github.com/shiftctl/shiftctl/internal/resource"
	"github.com/shiftctl/shiftctl/internal/session"
	"github.com/shiftctl/shiftctl/internal/step"
)

var (
	volumesRecorded  = step.ID{Phase: "stop", Name: "volumes"}
	attemptRecorded  = step.ID{Phase: "stop", Name: "record"}
	controlPlaneDown = step.ID{Phase: "stop", Name: "control-plane"}
	filesRestored    = step.ID{Phase: "replace", Name: "files"}
	dataBuilt        = step.ID{Phase: "replace", Name: "build"}
	dataSwapped      = step.ID{Phase: "replace", Name: "data"}
)

var inControlPlane = (*cluster.HostSpec).InControlPlane

func (r *Restore) unlessReplaced(work func(*host) engine.Work) func(*host) engine.Work {
	return func(h *host) engine.Work {
		if r.replaced(h) {
			return engine.Work{}
		}
		return work(h)
	}
}

// Stop stops the control plane on all of its hosts.
func (r *Restore) Stop() engine.Phase {
	record := func(h *host) engine.Work { return h.Apply(r.attempt.Reached(recovery.Begun)) }
	return engine.Phase{Name: controlPlaneDown.Phase, Title: "Stop Control Plane", Steps: slices.Concat(
		r.onEach(volumesRecorded, inControlPlane, afterAll(snapshotUploaded), r.unlessReplaced(recordVolumes)),
		r.onEach(attemptRecorded, inControlPlane, afterAll(volumesRecorded), r.unlessReplaced(record)),
		r.onEach(controlPlaneDown, inControlPlane, afterAll(attemptRecorded), r.stop),
	)}
}

// recordVolumes notes on a master who has each volume, if any API can still say.
func recordVolumes(h *host) engine.Work {
	if !h.IsMaster {
		return engine.Work{}
	}
	return step.Do(step.Load(func(ctx context.Context) ([]engine.Resource, error) {
		for _, master := range h.Live.Masters() {
			if master.ServesAsFound(ctx) != nil {
				continue
			}
			var list kube.List[kube.PersistentVolume]
			if client, err := master.ClientAsFound(); err == nil && client.Get(ctx, kube.Ref{Kind: "PersistentVolume"}, &list) == nil {
				return h.Exec.Place(recovery.VolumeOwners(list.Items)), nil
			}
		}
		return nil, ctx.Err()
	}))
}

func (r *Restore) stop(h *host) engine.Work {
	if r.underWay() {
		return engine.Work{}
	}
	var items []resource.Item
	// The kubelet of a worker with etcd as a unit runs no part of the control plane, and the start would not enable it again.
	if h.IsMaster || h.member.Pod != nil {
		items = append(items, resource.Stopped(h.Kubelet().Unit))
	}
	items = append(items, resource.Absent(recovery.BuilderPodPath))
	for _, manifest := range recovery.Manifests {
		items = append(items, recovery.Held(manifest))
	}
	for _, component := range []string{layout.Controllers, layout.API, layout.Etcd, recovery.Builder} {
		items = append(items, resource.StoppedPod{Component: component})
	}
	return h.Apply(append(items, resource.Stopped(layout.Etcd))...)
}

// Replace puts the files and the data in place. No member's data is touched before every member has the new.
func (r *Restore) Replace() engine.Phase {
	return engine.Phase{Name: dataSwapped.Phase, Title: "Replace Files and Data", Steps: slices.Concat(
		r.onEach(filesRestored, inControlPlane, afterAll(controlPlaneDown), r.unlessReplaced(r.restoreFiles)),
		r.onEach(dataBuilt, inControlPlane, afterOwn(filesRestored), r.unlessReplaced(r.buildData)),
		r.onEach(dataSwapped, inControlPlane, afterAll(dataBuilt), r.unlessReplaced(r.swapData)),
	)}
}

func (r *Restore) restoreFiles(h *host) engine.Work {
	var resources []engine.Resource
	if h.source != h.own {
		files := *h.source
		// On an Atomic Host the kubelet's unit is atomic's, and names the checkout that the host has now.
		files.Entries = slices.DeleteFunc(slices.Clone(files.Entries), func(e archive.Entry) bool {
			return h.Found.Atomic && path.Base(e.Path) == h.Kubelet().ID()
		})
		resources = append(recovery.Files(h.Exec, &files, archive.Cluster), recovery.Files(h.Exec, &files, archive.Named)...)
		// A rotation that began after the backup ends with the keys that it was about.
		if files.File(session.RotationPath) == nil {
			resources = append(resources, h.Exec.Place(resource.SetAside{Path: session.RotationPath})...)
		}
	}
	if h.IsMaster {
		resources = append(resources, h.Exec.Place(resource.FilePatch{
			File:    resource.File{Path: layout.MasterConfigPath, SecretKeys: cluster.SecretProviderKeys},
			Summary: "remove the etcd members that are not restored", Transform: r.withoutLostMembers,
		})...)
	}
	return step.Apply(resources...)
}

func (r *Restore) withoutLostMembers(config []byte) ([]byte, error) {
	live, err := masterconfig.Parse(config)
	if err != nil {
		return nil, err
	}
	return live.WithoutEtcdMembers(func(name string) bool { return !r.hosts.members().any(func(h *host) bool { return h.answersTo(name) }) })
}

// answersTo goes by the certificate too, which has every name that a master can use for the member.
func (h *host) answersTo(name string) bool {
	chain, unreadable := pki.ParseCertificates(h.source.File(pki.EtcdServer.Cert()))
	return slices.Contains([]string{h.member.Name, h.Facts.Hostname, h.Facts.IP}, name) ||
		unreadable == nil && chain[0].VerifyHostname(name) == nil
}

func (r *Restore) buildData(h *host) engine.Work {
	if !h.IsEtcd || h.buildsEarly {
		return engine.Work{}
	}
	return step.Do(step.Want(r.data(h).Build(), h.Exec.Place(h.Kubelet())[0]).WaitFor(r.dataIsBuilt(h)))
}

func (r *Restore) swapData(h *host) engine.Work {
	if !h.IsEtcd {
		return h.Apply(r.attempt.Reached(recovery.Replaced))
	}
	return step.Apply(h.Exec.Place(resource.Absent(recovery.BuilderPodPath))[0], r.data(h).Swap())
}
