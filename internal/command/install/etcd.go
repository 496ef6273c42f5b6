package install

import (
	"context"
	"slices"

	"github.com/shiftctl/shiftctl/internal/canary"
	"github.com/shiftctl/shiftctl/internal/cluster"
	"github.com/shiftctl/shiftctl/internal/engine"
	"github.com/shiftctl/shiftctl/internal/etcd"
	"github.com/shiftctl/shiftctl/internal/health"
	"github.com/shiftctl/shiftctl/internal/layout"
	"github.com/shiftctl/shiftctl/internal/merge"
	"github.com/shiftctl/shiftctl/internal/preflight"
	"github.com/shiftctl/shiftctl/internal/render"
	"github.com/shiftctl/shiftctl/internal/resource"
	"github.com/shiftctl/shiftctl/internal/session"
	"github.com/shiftctl/shiftctl/internal/step"
)

var etcdKubelet = step.ID{Phase: step.EtcdMember.Phase, Name: "kubelet"}

// etcdAccount is the package's, as which the service runs.
const etcdAccount = "etcd:etcd"

// Etcd starts the etcd members, and the kubelets of those that are static pods.
func Etcd(s *session.Session) engine.Phase {
	phase := engine.Phase{Name: step.EtcdMember.Phase, Title: "etcd Install"}
	members := s.Spec.HostsWhere(func(host *cluster.HostSpec) bool { return host.IsEtcd })
	prepared := step.After(step.EtcdFiles.Everywhere())
	for _, host := range members {
		needs := step.After(step.Certificates.On(host.Name))
		if host.RunsEtcdService() {
			needs = append(needs, step.Ports.On(host.Name))
		} else {
			phase.Steps = append(phase.Steps, masterKubelet(s, etcdKubelet, host))
			// A kubelet sees a new manifest at once, but one that was there when it started only 20 seconds later.
			prepared = step.After(step.EtcdFiles.Everywhere(), etcdKubelet.Everywhere())
		}
		phase.Steps = append(phase.Steps, s.HostStep(step.EtcdFiles, host, needs, placeEtcdFiles))
	}
	// Founders start together, as one alone would give up. Of those that join,
	// none is added before all that is left to do is to start it.
	for _, host := range members {
		phase.Steps = append(phase.Steps, step.Rolling(s.HostStep(step.EtcdMember, host, prepared, func(h *session.Host) engine.Work {
			return EtcdChange(h).Work(health.EtcdGate(h, mayJoinEtcd), StartEtcd(h))
		})))
	}
	return phase
}

func placeEtcdFiles(h *session.Host) engine.Work {
	shellFunctions := fixedFile("/etc/profile.d/etcdctl.sh", "etcdctl.sh")
	shellFunctions.Mode = 0o755
	data := resource.Directory{Path: layout.EtcdDataDir, Mode: 0o700}
	if h.RunsEtcdService() {
		shellFunctions.Content = render.Fixed("etcdctl-service.sh")
		data.Owner = etcdAccount
		return h.Apply(shellFunctions, data)
	}
	return h.Apply(append(masterScripts(h), shellFunctions, data)...)
}

func etcdMembership(h *session.Host) etcd.Membership {
	return etcd.Membership{Etcd: h.Live.Etcd, Name: h.Facts.Hostname, PeerURL: h.PeerURL()}
}

func mayJoinEtcd(ctx context.Context, h *session.Host) error {
	if !h.Etcd.Joins {
		return nil
	}
	if err := preflight.PeersReach(ctx, h.SubjectAmongPeers(nil)); err != nil {
		return engine.Permanent(err)
	}
	return etcdMembership(h).Safe(ctx)
}

// StartEtcd configures and starts a member that does not serve, after any items that it needs first.
func StartEtcd(h *session.Host, first ...resource.Item) engine.Part {
	resources := h.Exec.Place(append(first, etcdConfig(h), etcdServer(h))...)
	if h.Etcd.Joins {
		resources = slices.Insert(resources, 0, engine.Resource(etcdMembership(h)))
	}
	return step.Want(resources...).WaitFor(health.Etcd(h))
}

// EtcdChange is the canary change of a member that has data.
func EtcdChange(h *session.Host) canary.Change {
	change := canary.Change{
		Host: h, Trial: resource.Revertible{Name: layout.Etcd}, Subject: layout.Etcd, Installed: h.Found.HasEtcdData, Healthy: h.Before.Etcd,
		Files: []resource.Item{etcdConfig(h)}, Recover: func() []engine.Part { return health.ControlPlaneRecovers(h) },
	}
	if h.RunsEtcdService() {
		change.Trial.Units = []string{layout.Etcd}
	} else {
		change.Trial.Pods = []string{layout.Etcd}
	}
	change.Restart = func() []engine.Part { return []engine.Part{h.Want(EtcdRestart(h)).WaitFor(health.Etcd(h))} }
	server := append(change.Revertible(etcdServer(h)), reviveUnless(h.Before.Etcd || h.RunsEtcdService(), layout.Etcd)...)
	change.Manifests = []engine.Part{canary.Costly(h, canary.Fixed(health.CostOfEtcdMember(h)), server...).WaitFor(health.Etcd(h))}
	return change
}

// EtcdRestart makes a restart of a host's member that is pending, and changes none of its files.
func EtcdRestart(h *session.Host) resource.Item {
	if h.RunsEtcdService() {
		return resource.Service{Unit: layout.Etcd, Disruptive: true}
	}
	return resource.StaticPod{Component: layout.Etcd}
}

func etcdServer(h *session.Host) resource.Item {
	if h.RunsEtcdService() {
		return EtcdRestart(h)
	}
	return staticPod(layout.Etcd, layout.EtcdPodPath, render.EtcdPod(h.Live.Cluster, h.Host))
}

func etcdConfig(h *session.Host) resource.File {
	config := resource.File{Path: layout.EtcdConfigPath, Mode: 0o644, Format: merge.Assignments, Restarts: []string{layout.Etcd}}
	switch {
	case h.Etcd.Joins:
		config.Source = func(ctx context.Context) ([]byte, error) {
			start, err := joinersStart(ctx, h)
			return render.EtcdConfig(h.Host, start), err
		}
	case h.Etcd.Start != nil:
		config.Content = render.EtcdConfig(h.Host, *h.Etcd.Start)
	default:
		config.Content = render.EtcdConfig(h.Host, render.EtcdFounding(h.Live.Cluster))
	}
	return config
}

// joinersStart lists the members as they are now, which must agree with the cluster's own list when the new one starts.
func joinersStart(ctx context.Context, h *session.Host) (render.EtcdStart, error) {
	status, err := h.Live.Etcd.Status(ctx)
	start := render.EtcdStart{Joins: true, Peers: []string{render.EtcdPeer(h.Host)}}
	for _, member := range status.Members {
		for _, peerURL := range member.PeerURLs {
			if peerURL != h.PeerURL() {
				start.Peers = append(start.Peers, member.String()+"="+peerURL)
			}
		}
	}
	slices.Sort(start.Peers)
	return start, err
}
