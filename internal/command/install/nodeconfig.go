package install

import (
	"bytes"

	"github.com/shiftctl/shiftctl/internal/canary"
	"github.com/shiftctl/shiftctl/internal/engine"
	"github.com/shiftctl/shiftctl/internal/health"
	"github.com/shiftctl/shiftctl/internal/layout"
	"github.com/shiftctl/shiftctl/internal/merge"
	"github.com/shiftctl/shiftctl/internal/render"
	"github.com/shiftctl/shiftctl/internal/resource"
	"github.com/shiftctl/shiftctl/internal/session"
	"github.com/shiftctl/shiftctl/internal/step"
)

var (
	kubeletConfigured = step.ID{Phase: step.Tuning.Phase, Name: "kubelet"}
	dnsmasqAnswers    = step.ID{Phase: step.Tuning.Phase, Name: "dnsmasq"}
	resolverSwitched  = step.ID{Phase: step.Tuning.Phase, Name: "resolver"}
)

const (
	dnsmasq = "dnsmasq"
	tuned   = "tuned"
)

// NodeConfig configures each node's kubelet, DNS and tuning.
func NodeConfig(s *session.Session, source Source) engine.Phase {
	phase := engine.Phase{Name: step.Tuning.Phase, Title: "Node Config"}
	for _, host := range s.Spec.Nodes() {
		installed := step.Packages.On(host.Name)
		phase.Steps = append(phase.Steps,
			// The CA's file calls for a restart too, and must not be written in the middle of one.
			step.Rolling(s.HostStep(kubeletConfigured, host, step.After(installed, caTrusted.On(host.Name)), func(h *session.Host) engine.Work {
				return configureKubelet(h, source)
			})),
			step.Rolling(s.HostStep(dnsmasqAnswers, host, step.After(installed), configureDnsmasq)),
			// Only a dnsmasq that has answered becomes the host's resolver.
			s.HostStep(resolverSwitched, host, step.After(dnsmasqAnswers.On(host.Name)), switchResolver),
			s.HostStep(step.Tuning, host, step.After(kubeletConfigured.On(host.Name)), tune),
		)
	}
	return phase
}

func configureDnsmasq(h *session.Host) engine.Work {
	// Once resolv.conf points here, the first two files are the only record of the site's
	// name servers, and belong to the dispatcher script and the operator.
	switched := h.Facts.ResolverSwitched
	files := []resource.Item{
		resource.File{
			Path: "/etc/dnsmasq.d/origin-upstream-dns.conf", Mode: 0o600, Content: render.UpstreamDNS(h.Host),
			CreateOnly: switched, Needed: true, Restarts: []string{dnsmasq},
		},
		resource.File{Path: layout.NodeResolvConf, Mode: 0o600, Content: render.UpstreamResolvConf(h.Host), CreateOnly: switched, Needed: true},
		fixedFile("/etc/dnsmasq.d/origin-dns.conf", "dnsmasq.conf", dnsmasq),
		fixedFile("/etc/systemd/system/dnsmasq.service.d/override.conf", "dnsmasq-limits.conf", dnsmasq),
	}
	if h.DnsmasqSettings != "" {
		files = append(files, resource.File{
			Path: layout.DnsmasqSettingsPath, Mode: 0o644, Content: []byte(h.DnsmasqSettings), Format: merge.Text, Restarts: []string{dnsmasq},
			Validate: `dnsmasq --test --conf-file="$1"`,
		})
	}
	service := resource.Service{Unit: dnsmasq, Disruptive: true}
	inUse := h.Found.DnsmasqRunning && switched
	change := canary.Change{
		Host: h, Trial: resource.Revertible{Name: dnsmasq, Units: []string{dnsmasq}}, Subject: dnsmasq, Installed: inUse, Healthy: inUse,
		Files:   files,
		Restart: func() []engine.Part { return []engine.Part{h.Want(service).WaitFor(health.Dnsmasq(h))} },
	}
	return change.Work(nil, h.Want(append(files, service)...).WaitFor(health.Dnsmasq(h)))
}

const networkManager = "NetworkManager"

func lacksNetworkManager(h *session.Host) bool {
	return h.IsNode && h.Facts.Known && !h.Found.NetworkManager
}

func networkManagerSettings() resource.File {
	settings := fixedFile("/etc/NetworkManager/conf.d/99-origin.conf", "network-manager.conf", networkManager)
	settings.Mode = 0o600
	return settings
}

func switchResolver(h *session.Host) engine.Work {
	dispatcher := fixedFile("/etc/NetworkManager/dispatcher.d/"+layout.ResolverMark, "dns-dispatcher.sh")
	dispatcher.Mode = 0o755
	items := []resource.Item{
		networkManagerSettings(),
		// A restart could take the address away from under the connection.
		resource.Refresh{Name: networkManager, Summary: "reload NetworkManager", Script: `systemctl reload NetworkManager`},
		Resolver(h),
		// The dispatcher goes last, since it would make a switch again that had been rolled back.
		dispatcher,
	}
	if lacksNetworkManager(h) {
		// It got the settings with its package.
		items = items[1:]
	}
	return h.Apply(items...)
}

// Resolver points a node's resolv.conf at its dnsmasq.
func Resolver(h *session.Host) resource.Resolver {
	edit := resource.Edit{Path: "/etc/resolv.conf", Mode: 0o644, Transform: func(live []byte) []byte {
		return render.ResolvConf(live, h.Facts.IP)
	}}
	return resource.Resolver{Edit: edit, Names: health.NamesInUse(h)}
}

func tune(h *session.Host) engine.Work {
	const choice = "tuned-choice"
	var items []resource.Item
	for _, profile := range []string{"openshift", "openshift-control-plane", "openshift-node"} {
		file := fixedFile("/etc/tuned/"+profile+"/tuned.conf", "tuned-"+profile+".conf", tuned)
		if h.Facts.Atomic {
			file.Content = bytes.ReplaceAll(file.Content, []byte("virtual-guest"), []byte("atomic-guest"))
		}
		items = append(items, file)
	}
	items = append(items,
		fixedFile("/etc/tuned/recommend.conf", "tuned-recommend.conf", choice, tuned),
		resource.Refresh{
			Name: choice, Summary: "reset the tuned profile", Script: `rm -f /etc/tuned/active_profile /etc/tuned/profile_mode`,
		},
		resource.Service{Unit: tuned},
	)
	return step.Do(h.Want(items...).WaitFor(health.Units(h, tuned, tuned)))
}
