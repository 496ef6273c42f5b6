package phases

import (
	"context"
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
			{stage: kubeletConfigured, needs: after(packagesInstalled.on(s)), items: r.kubeletFiles},
			{stage: dnsmasqAnswering, needs: after(packagesInstalled.on(s)), items: dnsmasqFiles, until: r.dnsmasqAnswers(s), roll: true},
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
		resource.File{Path: render.NodeDir + "/" + render.NodeConfigKey, Mode: 0o600, Content: r.groupConfig(s), Seed: s.found.KubeletRunning, Restarts: kubelet},
		r.volumeConfig(kubelet),
		fixedFile("/etc/tmpfiles.d/cleanup-cni.conf", "cleanup-cni.conf"),
		environmentFile(render.NodeSysconfigPath(c), render.NodeSysconfig(c, s.Host), kubelet...),
	}, append(r.kubeletLauncher(s), r.cloudFiles(s)...)...)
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
		resource.File{Path: "/etc/dnsmasq.d/origin-upstream-dns.conf", Mode: 0o600, Content: render.UpstreamDNS(s.Host), Seed: seed, Restarts: []string{dnsmasq}},
		resource.File{Path: render.NodeResolvConf, Mode: 0o600, Content: render.UpstreamResolvConf(s.Host), Seed: seed},
		fixedFile("/etc/dnsmasq.d/origin-dns.conf", "dnsmasq.conf", dnsmasq),
		fixedFile("/etc/systemd/system/dnsmasq.service.d/override.conf", "dnsmasq-limits.conf", dnsmasq),
		resource.Service{Unit: dnsmasq, Disruptive: true},
	}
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
