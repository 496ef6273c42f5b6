package phases

import (
	"context"
	"slices"
	"sync"
	"time"

	"github.com/shiftctl/shiftctl/internal/diagnose"
	"github.com/shiftctl/shiftctl/internal/engine"
	"github.com/shiftctl/shiftctl/internal/merge"
	"github.com/shiftctl/shiftctl/internal/render"
	"github.com/shiftctl/shiftctl/internal/resource"
)

var (
	kubeletConfigured = stage{"node-config", "kubelet"}
	dnsmasqAnswering  = stage{"node-config", "dnsmasq"}
	resolverSwitched  = stage{"node-config", "resolver"}
	hostTuned         = stage{"node-config", "tuning"}
)

const (
	dnsmasq = "dnsmasq"
	tuned   = "tuned"
)

func (r *run) nodeConfig() engine.Phase {
	return engine.Phase{Name: "node-config", Title: "Node Config", Steps: r.onNodes(func(s *site) []hostStep {
		return []hostStep{
			// The CA's file calls for a restart too, and must not be written in the middle of one.
			r.tried(s, hostStep{stage: kubeletConfigured, needs: after(packagesInstalled.on(s), caTrusted.on(s)), gate: r.cloudGate(s), items: r.kubeletFiles}, r.nodeServiceTrial(s)),
			r.dnsmasq(s),
			// Only a dnsmasq that has answered becomes the host's resolver.
			{stage: resolverSwitched, needs: after(dnsmasqAnswering.on(s)), items: r.resolverFiles},
			{
				stage: hostTuned, needs: after(kubeletConfigured.on(s)), items: tuningFiles,
				until: unitsRunning(s, tuned, func() []string { return []string{tuned} }),
			},
		}
	})}
}

// fixedFile is a file of render/files that an operator may edit.
func fixedFile(path, name string, restarts ...string) resource.File {
	return resource.File{Path: path, Mode: 0o644, Content: render.Fixed(name), Format: merge.Text, Restarts: restarts}
}

func script(path, name string, restarts ...string) resource.File {
	file := fixedFile(path, name, restarts...)
	file.Mode = 0o500
	return file
}

func (r *run) kubeletFiles(s *site) []resource.Item {
	c, kubelet := r.cluster, []string{r.cluster.Product.NodeUnit()}
	return append([]resource.Item{
		resource.Directory{Path: render.OriginDir, Mode: 0o700},
		resource.Directory{Path: render.PodsDir, Mode: 0o755},
		resource.Directory{Path: render.CertificatesDir, Mode: 0o755},
		resource.Directory{Path: render.DataDir, Mode: 0o755},
		resource.Directory{Path: render.FlexVolumeDir(s.Host), Mode: 0o755},
		resource.File{Path: render.NodeDir + "/bootstrap-node-config.yaml", Mode: 0o600, Content: render.BootstrapNodeConfig(c, s.Host), Format: merge.YAML},
		// This file belongs to the sync pod, which restarts the kubelet at any
		// difference. Seeding it with the same bytes spares that restart. Only a
		// kubelet that is down, perhaps because of this file, gets it written again.
		resource.File{Path: render.NodeDir + "/" + render.NodeConfigKey, Mode: 0o600, Content: r.groupConfig(s), Seed: s.found.KubeletRunning, Needed: true, Restarts: kubelet},
		r.volumeConfig(kubelet),
		fixedFile("/etc/tmpfiles.d/cleanup-cni.conf", "cleanup-cni.conf"),
		environmentFile(render.NodeSysconfigPath(c), render.NodeSysconfig(c, s.Host), kubelet...),
	}, slices.Concat(r.kubeletLauncher(s), r.cloudFiles(s), r.damagedCredentials(s))...)
}

// damagedCredentials has the kubelet ask again for each certificate that it could not start with.
func (r *run) damagedCredentials(s *site) (items []resource.Item) {
	for _, purpose := range s.found.DamagedPairs {
		pair := &resource.DiscardedPair{Dir: render.CertificatesDir, Purpose: purpose, Unit: r.cluster.Product.NodeUnit()}
		// A worker's kubelet wrote this one, and bootstraps only without it.
		if purpose == resource.ClientCertificate && !s.IsMaster {
			pair.Kubeconfig = render.NodeKubeconfig
		}
		items = append(items, pair)
	}
	return items
}

func (r *run) volumeConfig(restarts []string) resource.Item {
	if content := render.VolumeConfig(r.cluster); content != nil {
		return resource.File{Path: render.VolumeConfigPath, Mode: 0o600, Content: content, Format: merge.YAML, Restarts: restarts}
	}
	return resource.Withdrawn{Path: render.VolumeConfigPath, Restarts: restarts}
}

func dnsmasqFiles(s *site) []resource.Item {
	// Once resolv.conf points here, these two are the only record of the site's
	// name servers, and belong to the dispatcher script and the operator.
	seed := s.Facts.ResolverSwitched
	return []resource.Item{
		resource.File{Path: "/etc/dnsmasq.d/origin-upstream-dns.conf", Mode: 0o600, Content: render.UpstreamDNS(s.Host), Seed: seed, Needed: true, Restarts: []string{dnsmasq}},
		resource.File{Path: render.NodeResolvConf, Mode: 0o600, Content: render.UpstreamResolvConf(s.Host), Seed: seed, Needed: true},
		fixedFile("/etc/dnsmasq.d/origin-dns.conf", "dnsmasq.conf", dnsmasq),
		fixedFile("/etc/systemd/system/dnsmasq.service.d/override.conf", "dnsmasq-limits.conf", dnsmasq),
	}
}

func (r *run) dnsmasq(s *site) hostStep {
	service := resource.Service{Unit: dnsmasq, Disruptive: true}
	inUse := func() bool { return s.found.DnsmasqRunning && s.Facts.ResolverSwitched }
	return r.tried(s, hostStep{
		stage: dnsmasqAnswering, needs: after(packagesInstalled.on(s)), until: r.dnsmasqAnswers(s),
		items: func(s *site) []resource.Item { return append(dnsmasqFiles(s), service) },
	}, trial{
		Trial: resource.Trial{Name: dnsmasq, Units: []string{dnsmasq}}, subject: dnsmasq, applies: inUse, sound: inUse,
		files: func() []resource.Item { return dnsmasqFiles(s) },
		runs:  func() []engine.Part { return []engine.Part{s.part(just(service), r.dnsmasqAnswers(s))} },
	})
}

// nodeServiceTrial leaves a kubelet that does not work to the later step that starts it.
func (r *run) nodeServiceTrial(s *site) trial {
	works := func() bool {
		return s.found.KubeletRunning && s.runtimeRuns() && !s.before.nodeNotReady && len(s.found.DamagedPairs) == 0
	}
	t := trial{
		Trial: resource.Trial{Name: "node-service", Units: []string{r.planned.Product.NodeUnit()}}, subject: "the kubelet", applies: works, sound: works,
		files: func() []resource.Item { return r.kubeletFiles(s) },
		runs:  func() []engine.Part { return only(inTurn, s.part(just(r.kubelet()), r.kubeletRuns(s))) },
	}
	// A master's servers read the cloud's files too.
	if s.IsMaster && r.planned.Cloud != nil {
		t.Pods = controlPlane
	}
	t.recovers = func() []engine.Part {
		return slices.Concat(
			where(func() bool { return len(t.Pods) > 0 && s.before.api }, r.controlPlaneRuns(s)...),
			r.hostRecovers(s),
			where(func() bool { return s.before.nodeReady }, engine.Part{Until: r.nodeServes(s)}),
		)
	}
	return t
}

func (r *run) dnsmasqAnswers(s *site) *engine.Condition {
	resolver := sync.OnceValue(func() *diagnose.Resolver { return r.watchResolver(s) })
	return &engine.Condition{What: "dnsmasq to answer", Timeout: 2 * time.Minute, Holds: func(ctx context.Context) error { return resolver().Resolves(ctx) }}
}

func (r *run) resolverFiles(s *site) []resource.Item {
	const networkManager = "NetworkManager"
	settings := fixedFile("/etc/NetworkManager/conf.d/99-origin.conf", "network-manager.conf", networkManager)
	settings.Mode = 0o600
	dispatcher := fixedFile("/etc/NetworkManager/dispatcher.d/"+render.ResolverMark, "dns-dispatcher.sh")
	dispatcher.Mode = 0o755
	return []resource.Item{
		settings,
		// A restart could take the address away from under the connection.
		resource.Refresh{Name: networkManager, Summary: "reload NetworkManager", Script: `systemctl reload NetworkManager`},
		resource.Resolver{
			Edit:  resource.Edit{Path: "/etc/resolv.conf", Mode: 0o644, Transform: func(live []byte) []byte { return render.ResolvConf(live, s.Facts.IP) }},
			Names: r.namesInUse(s),
		},
		// It goes last, since it would make a switch again that had been taken back.
		dispatcher,
	}
}

func tuningFiles(s *site) []resource.Item {
	const choice = "tuned-choice"
	var items []resource.Item
	for _, profile := range []string{"openshift", "openshift-control-plane", "openshift-node"} {
		items = append(items, tunedProfile(s, profile))
	}
	return append(items,
		fixedFile("/etc/tuned/recommend.conf", "tuned-recommend.conf", choice, tuned),
		resource.Refresh{Name: choice, Summary: "let tuned choose its profile again", Script: `rm -f /etc/tuned/active_profile /etc/tuned/profile_mode`},
		resource.Service{Unit: tuned},
	)
}
