package teardown

import (
	"slices"
	"strings"

	"github.com/shiftctl/shiftctl/internal/cluster"
	"github.com/shiftctl/shiftctl/internal/layout"
	"github.com/shiftctl/shiftctl/internal/resource"
)

// DNS points a node back at the site's name servers, and only then stops its dnsmasq.
func DNS(nameservers []string) []resource.Item {
	const settings = "/etc/dnsmasq.d/origin-dns.conf"
	stopped := resource.Stopped("dnsmasq")
	// Without that file it is not the cluster's.
	stopped.Args, stopped.Test = append(stopped.Args, settings), `[ -e "$2" ] || exit 0; `+stopped.Test
	unset := removed("dnsmasq's settings", reloadUnits,
		"/etc/dnsmasq.d/origin-upstream-dns.conf", "/etc/dnsmasq.d/node-dnsmasq.conf", "/etc/systemd/system/dnsmasq.service.d/override.conf",
		settings, layout.DnsmasqSettingsPath)
	// A drop-in of that name alone may be the operator's.
	unset.Test = `set -- "$1" "$2" "$4"; ` + unset.Test
	return []resource.Item{
		removed("NetworkManager's script for dnsmasq", "", "/etc/NetworkManager/dispatcher.d/"+layout.ResolverMark),
		resource.Edit{Path: "/etc/resolv.conf", Mode: 0o644, Transform: func(live []byte) []byte { return siteResolvConf(live, nameservers) }},
		removed("the setting that keeps NetworkManager from resolv.conf",
			`! systemctl -q is-active NetworkManager || systemctl reload NetworkManager`,
			"/etc/NetworkManager/conf.d/99-origin.conf"),
		stopped,
		unset,
	}
}

// siteResolvConf undoes either installer's edit. A copy from before the install could be years out of date.
func siteResolvConf(live []byte, nameservers []string) []byte {
	if !strings.Contains(string(live), layout.ResolverMark) {
		return live
	}
	edited := []byte{}
	for line := range strings.Lines(string(live)) {
		switch fields := strings.Fields(line); {
		case len(fields) == 0, fields[0] == "nameserver", strings.Contains(line, layout.ResolverMark):
		case fields[0] == "search":
			if kept := slices.DeleteFunc(fields, func(domain string) bool { return domain == cluster.DNSDomain }); len(kept) > 1 {
				edited = append(edited, strings.Join(kept, " ")+"\n"...)
			}
		default:
			edited = append(edited, strings.TrimSuffix(line, "\n")+"\n"...)
		}
	}
	for _, server := range nameservers {
		edited = append(edited, "nameserver "+server+"\n"...)
	}
	return edited
}
