package upgrade

import (
	"cmp"
	"context"
	"slices"
	"strings"
	"sync"

	"github.com/shiftctl/shiftctl/internal/canary"
	"github.com/shiftctl/shiftctl/internal/cluster"
	"github.com/shiftctl/shiftctl/internal/command/install"
	"github.com/shiftctl/shiftctl/internal/engine"
	"github.com/shiftctl/shiftctl/internal/health"
	"github.com/shiftctl/shiftctl/internal/kube"
	"github.com/shiftctl/shiftctl/internal/layout"
	"github.com/shiftctl/shiftctl/internal/maintenance"
	"github.com/shiftctl/shiftctl/internal/resource"
	"github.com/shiftctl/shiftctl/internal/session"
	"github.com/shiftctl/shiftctl/internal/step"
	"github.com/shiftctl/shiftctl/internal/version"
)

// marker is a pending restart that a host has from its download until its upgrade has been seen through.
const marker = "upgrade"

// Download fetches each host's packages and images, before anything is stopped.
func (u *Upgrade) Download() engine.Phase {
	return u.onHosts(step.ID{Phase: "download", Name: "all"}, "Download", func(*cluster.HostSpec) bool { return true }, u.download)
}

func (u *Upgrade) download(h *session.Host) engine.Work {
	if !u.due(h) || !u.hosts[h.Name].downloads {
		return engine.Work{}
	}
	resources := append(h.Exec.Place(append(install.Vault(h), install.Repositories(h)...)...), &step.Action{
		Summary: "download the packages", Do: func(ctx context.Context) error { return u.packagesOf(h).Download(ctx, h.Exec) },
	})
	if h.IsNode {
		resources = append(resources, &step.Action{Summary: "pull the images", Do: func(ctx context.Context) error { return pullImages(ctx, h) }})
	}
	return step.Apply(append(resources, h.Exec.Place(u.downloadRecord(h))...)...)
}

// pullImages asks the registry again only for a tag that moves, so that images which were loaded by hand will do.
func pullImages(ctx context.Context, h *session.Host) (err error) {
	for _, image := range h.Live.Cluster.RequiredImages(h.Host) {
		if tag := tagOf(image); tag == "v"+version.MinorOf(tag) {
			err = h.Exec.Pull(ctx, image)
		} else {
			err = step.Ensure(ctx, h.Exec.Place(install.Images(h, image)...)...)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// downloadRecord says for which build a host has downloaded. With it come the restarts that no file would call for under a tag that moves.
func (u *Upgrade) downloadRecord(h *session.Host) resource.File {
	host := u.hosts[h.Name]
	file := resource.File{Path: downloadRecordPath(h), Mode: 0o600, Restarts: []string{marker}}
	file.Content = []byte(u.target + " " + h.Live.Cluster.Images.Tag + " " + host.etcdTarget + "\n")
	if h.IsMaster && host.behind {
		file.Restarts = slices.Concat(file.Restarts, layout.ControlPlane, []string{constraintsMarker})
	}
	if h.RunsEtcdService() && host.etcdBehind {
		file.Restarts = append(file.Restarts, layout.Etcd)
	}
	return file
}

func downloadRecordPath(h *session.Host) string { return h.Exec.StateDir + "/downloaded-v1" }

// finished forgets the download too. A host that fell behind again would otherwise go through its next upgrade without a marker.
func finished(h *session.Host) engine.Part {
	return h.Want(resource.Absent(downloadRecordPath(h)),
		resource.Refresh{Name: marker, Summary: "mark the host as upgraded", Script: ":"})
}

// Etcd upgrades the members, one at a time.
func (u *Upgrade) Etcd() engine.Phase {
	return rolling(u.onHosts(step.EtcdMember, "etcd Upgrade", func(host *cluster.HostSpec) bool { return host.IsEtcd }, u.upgradeEtcd))
}

func (u *Upgrade) upgradeEtcd(h *session.Host) engine.Work {
	var packages []resource.Item
	if h.RunsEtcdService() {
		packages = []resource.Item{u.hosts[h.Name].etcdPackage}
	}
	change := install.EtcdChange(h)
	change.Files = slices.Concat(packages, change.Files)
	work := change.Work(health.EtcdGate(h), install.StartEtcd(h, packages...))
	if !h.IsNode {
		work.Parts = append(work.Parts, finished(h))
	}
	return work
}

// Masters upgrades the API servers and the controllers, one master at a time.
func (u *Upgrade) Masters() engine.Phase {
	isMaster := func(host *cluster.HostSpec) bool { return host.IsMaster }
	return rolling(u.onHosts(step.API, "Master Upgrade", isMaster, func(h *session.Host) engine.Work {
		work := install.ChangeMaster(h, install.FromInventory{}, u.hook(h, cluster.BeforeMasterRestart))
		if len(u.hooksOf(h)) > 0 {
			work.Parts = slices.Concat([]engine.Part{step.TakeTurn, u.hook(h, cluster.BeforeMaster)}, work.Parts,
				[]engine.Part{u.hook(h, cluster.AfterMaster)})
		}
		return work
	}))
}

// MasterNodes upgrades the kubelets of the control plane.
func (u *Upgrade) MasterNodes() engine.Phase {
	has := func(host *cluster.HostSpec) bool { return host.IsNode && host.InControlPlane() }
	return rolling(u.onHosts(step.ID{Phase: "master-nodes", Name: "node"}, "Master Node Upgrade", has, u.upgradeNodes(has)))
}

// Workers upgrades the other kubelets, as many at a time as the inventory allows.
func (u *Upgrade) Workers() engine.Phase {
	has := func(host *cluster.HostSpec) bool { return host.IsNode && !host.InControlPlane() }
	upgrade := u.upgradeNodes(has)
	// Nodes that are done count too, so that a share stays the same number when the run is resumed.
	chosen := sync.OnceValue(func() int {
		return len(u.session.Spec.HostsWhere(func(host *cluster.HostSpec) bool { return has(host) && u.hosts[host.Name] != nil }))
	})
	phase := u.onHosts(step.ID{Phase: Nodes, Name: "node"}, "Node Upgrade", has, func(h *session.Host) engine.Work {
		work := upgrade(h)
		work.Limits.MaxUnavailable, work.Limits.MaxFailures = u.session.Spec.Upgrade.Pace(chosen())
		return work
	})
	for i := range phase.Steps {
		phase.Steps[i].RollingGroup = Nodes
	}
	return phase
}

func (u *Upgrade) upgradeNodes(has func(*cluster.HostSpec) bool) func(*session.Host) engine.Work {
	order := maintenance.UnhealthyFirst(func(h *session.Host) bool { return has(&h.HostSpec) && u.due(h) })
	return func(h *session.Host) engine.Work {
		if !u.due(h) {
			return engine.Work{}
		}
		kubelet := install.KubeletChange(h, install.FromInventory{})
		work := maintenance.Window{
			Host: h, Drainer: u.drainer, Guards: []health.Guard{health.KeepsQuorum, health.KeepsAnAPI, order},
			BeforeDrain: u.hook(h, cluster.BeforeDrain), AfterUncordon: u.hook(h, cluster.AfterNode), Record: finished(h),
			Parts: slices.Concat([]engine.Part{u.hook(h, cluster.BeforeNode)}, u.whileDrained(h, kubelet),
				[]engine.Part{u.hook(h, cluster.BeforeUncordon)}),
		}.Work()
		ofDrain := work.Rollback
		work.Rollback = func(ctx context.Context, stopped bool) engine.Rollback {
			files, drain := kubelet.Rollback(ctx, stopped), ofDrain(ctx, stopped)
			if files.Outcome == "" {
				return drain
			}
			return engine.Rollback{
				Parts:   append(files.Parts, drain.Parts...),
				Outcome: strings.TrimSpace(files.Outcome + " The host's packages remain upgraded. " + drain.Outcome),
			}
		}
		return work
	}
}

func (u *Upgrade) whileDrained(h *session.Host, kubelet canary.Change) []engine.Part {
	// The group's ConfigMap may have edits that the inventory lacks, and a kubelet is down here only between two starts.
	files := slices.DeleteFunc(slices.Clone(kubelet.Files), func(item resource.Item) bool { return item.ID() == layout.NodeConfigPath })
	parts := []engine.Part{
		h.Want(kubelet.Revertible(slices.Concat([]resource.Item{u.productOf(h)}, files, install.Excluders(h))...)...),
		maintenance.RestartKubelet(h).WaitFor(health.NodeServes(h)),
		kubelet.Commit(),
	}
	c := h.Live.Cluster
	if c.Network.SDN {
		parts = append(parts, replaceNetworkPods(h))
	}
	switch {
	case c.Upgrade.Reboots:
		return append(parts, maintenance.Reboot(h)...)
	case h.InControlPlane():
		// A new kubelet may start the static pods anew.
		return append(parts, health.HostServes(h)...)
	default:
		return parts
	}
}

// replaceNetworkPods deletes the pods of openshift-sdn, which wait for a drain to follow their DaemonSets.
func replaceNetworkPods(h *session.Host) engine.Part {
	apiClient := h.Live.API
	return step.Want(&step.Action{Summary: "replace the pods of openshift-sdn", Disruptive: true, Do: func(ctx context.Context) error {
		old, err := apiClient.Pods(ctx, kube.PodSelector{Namespace: layout.SDNNamespace, NodeName: h.Facts.NodeName})
		for _, pod := range old {
			err = cmp.Or(err, apiClient.Delete(ctx, kube.Ref{Kind: "Pod", Namespace: layout.SDNNamespace, Name: pod.Metadata.Name}))
		}
		return err
	}}).WaitFor(health.NodeServes(h))
}
