package phases

import (
	"github.com/shiftctl/shiftctl/internal/cluster"
	"github.com/shiftctl/shiftctl/internal/engine"
	"github.com/shiftctl/shiftctl/internal/merge"
	"github.com/shiftctl/shiftctl/internal/render"
	"github.com/shiftctl/shiftctl/internal/resource"
)

// Every file is written after the packages: an RPM resets the modes of its
// folders, and brings the SELinux policy that labels them.
var (
	packagesInstalled = stage{"prerequisites", "packages"}
	systemReady       = stage{"prerequisites", "system"}
	portsOpen         = stage{"prerequisites", "ports"}
	storageReady      = stage{"prerequisites", "storage"}
)

const journald = "systemd-journald"

func (r *run) prerequisites() engine.Phase {
	return engine.Phase{Name: "prerequisites", Title: "Prerequisites", Steps: r.onEach(func(s *site) []hostStep {
		if s.OnlyServesGluster() {
			return nil
		}
		steps := []hostStep{
			{stage: packagesInstalled, items: r.packages},
			{
				stage: systemReady, needs: after(packagesInstalled.on(s)), items: r.system,
				until: unitsRunning(s, "the system's services", func() []string { return systemUnits(s) }),
			},
			{stage: portsOpen, needs: after(systemReady.on(s)), items: r.livePorts},
		}
		if !s.IsNode {
			return steps
		}
		return append(steps, hostStep{
			stage: storageReady, needs: after(packagesInstalled.on(s)), items: storageClients,
			until: unitsRunning(s, "the storage clients", func() []string { return storageUnits(s) }),
		})
	})}
}

func (r *run) packages(s *site) []resource.Item {
	return append(repositories(s), r.subject(s).Packages())
}

func repositories(s *site) []resource.Item {
	const metadata = "yum-metadata"
	items := siteTrust(s)
	for _, repository := range s.PlannedRepositories() {
		items = append(items, resource.File{
			Path: "/etc/yum.repos.d/" + repository.File + ".repo", Mode: 0o644, Content: render.Repository(repository),
			Format: merge.Text, Seed: repository.Default, Restarts: []string{metadata},
		})
	}
	return append(append(items, subscription(s)...), resource.Refresh{Name: metadata, Summary: "expire yum's metadata", Script: `yum -q clean expire-cache`})
}

func systemUnits(s *site) []string {
	var units []string
	if s.IsNode {
		units = append(units, journald)
	}
	if s.Firewall.Kind != cluster.NoFirewall {
		units = append(units, string(s.Firewall.Kind))
	}
	switch {
	case s.ManageClock && s.Facts.UsesNTPD:
		units = append(units, "ntpd")
	case s.ManageClock:
		units = append(units, "chronyd")
	}
	return units
}

const journaldConf = "/etc/systemd/journald.conf"

func (r *run) nodeSystem(s *site) []resource.Item {
	items := []resource.Item{
		resource.File{Path: "/etc/sysctl.d/99-openshift.conf", Mode: 0o644, Content: []byte("net.ipv4.ip_forward=1\n"), Format: merge.Text},
		resource.Sysctl("net.ipv4.ip_forward", "1"),
		resource.Edit{Path: "/etc/fstab", Mode: 0o644, Transform: render.FstabWithoutSwap},
		resource.NoSwap(),
		resource.File{
			Path: journaldConf, Mode: 0o644, Content: render.JournalSettings(s.Host),
			Format: merge.Section("Journal"), Restarts: []string{journald},
		},
	}
	for _, excluder := range r.cluster.Excluders(s.Host) {
		items = append(items, resource.Excluder(excluder))
	}
	if s.Facts.SELinux {
		items = append(items, containerBooleans())
	}
	return items
}

func containerBooleans() resource.Item {
	return resource.SELinuxBooleans("containers", "container_manage_cgroup", "virt_use_nfs", "virt_sandbox_use_nfs", "virt_use_fusefs", "virt_sandbox_use_fusefs")
}

func (r *run) system(s *site) (items []resource.Item) {
	if s.IsNode {
		items = r.nodeSystem(s)
	}
	switch s.Firewall.Kind {
	case cluster.IPTables:
		items = append(items, resource.Edit{Path: "/etc/sysconfig/iptables", Mode: 0o600, Transform: func(live []byte) []byte {
			return render.SavedIPTables(live, render.FirewallRules(r.cluster, s.Host))
		}}, resource.Masked("firewalld"))
	case cluster.Firewalld:
		items = append(items, resource.Masked("iptables"), resource.Masked("ip6tables"))
	case cluster.NoFirewall:
	}
	return append(items, services(systemUnits(s))...)
}

// livePorts opens the ports without reloading a firewall that was already running.
func (r *run) livePorts(s *site) []resource.Item {
	switch s.Firewall.Kind {
	case cluster.IPTables:
		return []resource.Item{resource.IPTablesRules(render.FirewallChain, render.FirewallRules(r.cluster, s.Host))}
	case cluster.Firewalld:
		var ports []string
		for _, port := range r.cluster.OpenPorts(s.Host) {
			ports = append(ports, port.String())
		}
		return []resource.Item{resource.FirewalldPorts(ports)}
	default:
		return nil
	}
}

func storageUnits(s *site) []string {
	if s.UsesISCSI() {
		return []string{"rpcbind", "iscsid", "multipathd"}
	}
	return []string{"rpcbind"}
}

func storageClients(s *site) []resource.Item {
	var items []resource.Item
	if s.UsesISCSI() {
		// A host that has this file has paths that depend on it.
		items = append(items, resource.File{Path: "/etc/multipath.conf", Mode: 0o600, Content: render.Fixed("multipath.conf"), Seed: true})
	}
	return append(items, services(storageUnits(s))...)
}
