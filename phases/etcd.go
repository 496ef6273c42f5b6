package phases

import (
	"context"
	"slices"
	"sync"
	"time"

	"github.com/shiftctl/shiftctl/internal/checks"
	"github.com/shiftctl/shiftctl/internal/cluster"
	"github.com/shiftctl/shiftctl/internal/diagnose"
	"github.com/shiftctl/shiftctl/internal/engine"
	"github.com/shiftctl/shiftctl/internal/merge"
	"github.com/shiftctl/shiftctl/internal/render"
	"github.com/shiftctl/shiftctl/internal/resource"
)

var (
	memberKubeletRunning = stage{"etcd", "kubelet"}
	memberPrepared       = stage{"etcd", "files"}
	etcdHealthy          = stage{"etcd", "member"}
)

// etcdInstall starts the kubelets of the members that are static pods too.
func (r *run) etcdInstall() engine.Phase {
	prepare := r.onEach(func(s *site) []hostStep {
		switch {
		case !s.IsEtcd:
			return nil
		case s.RunsEtcdService():
			return []hostStep{{stage: memberPrepared, needs: after(keysStored.on(s), portsOpen.on(s)), items: memberFiles}}
		default:
			return []hostStep{r.masterKubelet(memberKubeletRunning, s), {stage: memberPrepared, needs: after(keysStored.on(s)), items: memberFiles}}
		}
	})
	prepared := after(memberPrepared.everywhere())
	if slices.ContainsFunc(prepare, func(step engine.Step) bool { return step.Name == memberKubeletRunning.step }) {
		// A kubelet sees a new manifest at once, but one that was there when it started only 20 seconds later.
		prepared = append(prepared, memberKubeletRunning.everywhere())
	}
	start := r.onEach(func(s *site) []hostStep {
		if !s.IsEtcd {
			return nil
		}
		// Founders start together, as one alone would give up. Of those that join,
		// none is added before all that is left to do is to start it.
		return []hostStep{r.tried(s, hostStep{
			stage: etcdHealthy, needs: prepared,
			objects: r.etcdMember, gate: gate("etcd to be able to spare a member", s, r.mayJoin, r.keepsQuorum), until: r.memberHealthy(s),
		}, r.memberTrial(s))}
	})
	return engine.Phase{Name: "etcd", Title: "etcd Install", Steps: append(prepare, start...)}
}

func memberFiles(s *site) []resource.Item {
	shellFunctions := fixedFile("/etc/profile.d/etcdctl.sh", "etcdctl.sh")
	data := resource.Directory{Path: render.EtcdDataDir, Mode: 0o700}
	if s.RunsEtcdService() {
		shellFunctions.Content, data.Owner = render.Fixed("etcdctl-service.sh"), etcdAccount
	}
	shellFunctions.Mode = 0o755
	return append(masterScripts(s), shellFunctions, data)
}

// etcdAccount is the package's, as which the service runs.
const etcdAccount = "etcd:etcd"

func (r *run) membership(s *site) resource.Membership {
	return resource.Membership{Etcd: r.etcd, Name: s.Facts.Hostname, PeerURL: s.peerURL()}
}

func (r *run) mayJoin(ctx context.Context, s *site) error {
	if !s.joinsEtcd {
		return nil
	}
	if err := checks.PeersReach(ctx, r.amongPeers(s, nil)); err != nil {
		return engine.Final(err)
	}
	return r.membership(s).Safe(ctx)
}

func (r *run) memberTrial(s *site) trial {
	t := trial{
		Trial: resource.Trial{Name: render.Etcd, Pods: []string{render.Etcd}}, subject: render.Etcd,
		applies: func() bool { return s.found.HasEtcdData }, sound: func() bool { return s.before.etcd },
		files:    func() []resource.Item { return []resource.Item{r.memberConfig(s)} },
		recovers: func() []engine.Part { return r.controlPlaneRecovers(s) },
	}
	var server resource.Item = resource.StaticPod{Component: render.Etcd}
	if s.RunsEtcdService() {
		t.Units, t.Pods, server = t.Pods, nil, r.memberServer(s)
	}
	t.runs = func() []engine.Part { return []engine.Part{s.part(just(server), r.memberHealthy(s))} }
	t.manifests = []engine.Part{withCost(s.part(func() []resource.Item {
		return append(t.of([]resource.Item{r.memberServer(s)}), revivedUnless(s.before.etcd || s.RunsEtcdService(), render.Etcd)...)
	}, r.memberHealthy(s)), func(context.Context) string { return r.costOfMember(s) })}
	return t
}

func (r *run) etcdMember(s *site) []engine.Resource {
	resources := s.on.Place(r.memberConfig(s), r.memberServer(s))
	if s.joinsEtcd {
		return append([]engine.Resource{r.membership(s)}, resources...)
	}
	return resources
}

func (r *run) memberConfig(s *site) resource.File {
	config := resource.File{Path: render.EtcdConfigPath, Mode: 0o644, Format: merge.Assignments, Restarts: []string{render.Etcd}}
	switch {
	case s.joinsEtcd:
		config.Source = func(ctx context.Context) ([]byte, error) {
			start, err := r.startOfJoiner(ctx, s)
			return render.EtcdConfig(s.Host, start), err
		}
	case s.etcdStart != nil:
		config.Content = render.EtcdConfig(s.Host, *s.etcdStart)
	default:
		config.Content = render.EtcdConfig(s.Host, render.EtcdFounding(r.cluster))
	}
	return config
}

func (r *run) memberServer(s *site) resource.Item {
	if s.RunsEtcdService() {
		return resource.Service{Unit: render.Etcd, Disruptive: true}
	}
	return staticPod(render.Etcd, render.EtcdPodPath, render.EtcdPod(r.cluster, s.Host))
}

func (r *run) memberHealthy(s *site) *engine.Condition {
	if s.IsMaster {
		return podHealthy(render.Etcd, sync.OnceValue(func() *diagnose.StaticPod { return r.watchEtcd(s) }))
	}
	return unitMemberHealthy(s)
}

func unitMemberHealthy(s *site) *engine.Condition {
	var watch resource.UnitWatch
	return &engine.Condition{What: "etcd to be healthy", Timeout: 6 * time.Minute, Holds: func(ctx context.Context) error {
		if err := watch.Running(ctx, s.on, render.Etcd); err != nil {
			return err
		}
		return s.way.Health(ctx)
	}}
}

func (r *run) watchEtcd(s *site) *diagnose.StaticPod {
	return r.watchStaticPod(s, render.Etcd, render.EtcdPodPath, hostPort(s.EtcdIP(), cluster.EtcdClientPort), func(ctx context.Context) error { return s.way.Health(ctx) })
}
