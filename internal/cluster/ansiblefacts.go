package cluster

import (
	"strings"
)

// forAnsible gives the facts under the names by which an inventory's Jinja knows them.
func (f Facts) forAnsible() map[string]any {
	short, _, _ := strings.Cut(f.NodeName, ".")
	_, domain, _ := strings.Cut(f.Hostname, ".")
	if !f.Known {
		// Cutting a placeholder would unmark it.
		short, domain = f.NodeName, strings.Replace(f.Hostname, "HOSTNAME", "DOMAIN", 1)
	}
	major, _, _ := strings.Cut(f.Version, ".")
	distribution := map[string]string{
		"centos": "CentOS", "rhel": "RedHat", "fedora": "Fedora", "ol": "OracleLinux", "scientific": "Scientific",
	}[f.Distribution]
	facts := map[string]any{
		"ansible_fqdn": f.Hostname, "ansible_nodename": f.NodeName, "ansible_hostname": short, "ansible_domain": domain,
		"ansible_default_ipv4": map[string]any{"address": f.IP, "mtu": f.MTU, "interface": f.Interface},
		"ansible_distribution": distribution, "ansible_distribution_major_version": major, "ansible_os_family": "RedHat",
		"ansible_architecture":    f.Architecture,
		"ansible_processor_vcpus": f.CPUs, "ansible_memtotal_mb": int(f.MemoryBytes >> 20),
	}
	addresses := []any{}
	for _, link := range f.Addresses {
		addresses = append(addresses, link.IP)
		if name := "ansible_" + strings.NewReplacer("-", "_", ":", "_").Replace(link.Interface); facts[name] == nil {
			facts[name] = map[string]any{"device": link.Interface, "ipv4": map[string]any{"address": link.IP}}
		}
	}
	facts["ansible_all_ipv4_addresses"] = addresses
	return facts
}
