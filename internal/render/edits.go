package render

import (
	"slices"
	"strings"

	"github.com/shiftctl/shiftctl/internal/cluster"
	"github.com/shiftctl/shiftctl/internal/layout"
)

// The functions here edit files that belong to the system. Each returns its
// input unchanged when there is nothing to do.

func splitLines(content []byte) []string {
	if len(content) == 0 {
		return nil
	}
	return strings.Split(strings.TrimSuffix(string(content), "\n"), "\n")
}

func editedOrSame(content []byte, edited []string) []byte {
	if slices.Equal(splitLines(content), edited) {
		return content
	}
	return lines(edited...)
}

// ResolvConf makes the node's dnsmasq its only name server. Pods inherit the
// search list, and glibc reads only its start, so the cluster's domain goes first.
func ResolvConf(live []byte, ip string) []byte {
	if strings.Contains(string(live), layout.ResolverMark) && slices.Contains(splitLines(live), "nameserver "+ip) {
		return live
	}
	edited := []string{"# Names are resolved by this node's dnsmasq; see /etc/NetworkManager/dispatcher.d/" + layout.ResolverMark}
	var search []string
	for _, line := range splitLines(live) {
		switch fields := strings.Fields(line); {
		case len(fields) == 0, fields[0] == "nameserver", strings.Contains(line, layout.ResolverMark):
		case fields[0] == "search", fields[0] == "domain":
			search = slices.DeleteFunc(fields[1:], func(domain string) bool { return domain == cluster.DNSDomain })
		default:
			edited = append(edited, line)
		}
	}
	return lines(append(edited, strings.Join(append([]string{"search", cluster.DNSDomain}, search...), " "), "nameserver "+ip)...)
}

// UpstreamDNS tells dnsmasq the site's name servers.
func UpstreamDNS(h *cluster.Host) []byte { return lines(prefixed("server=", h.Facts.Nameservers)...) }

// UpstreamResolvConf tells the cluster's DNS the same.
func UpstreamResolvConf(h *cluster.Host) []byte {
	return lines(prefixed("nameserver ", h.Facts.Nameservers)...)
}

// FstabWithoutSwap comments out the swap entries.
func FstabWithoutSwap(live []byte) []byte {
	edited := splitLines(live)
	for i, line := range edited {
		if fields := strings.Fields(line); len(fields) > 2 && fields[2] == "swap" && !strings.HasPrefix(fields[0], "#") {
			edited[i] = "#" + line
		}
	}
	return editedOrSame(live, edited)
}

// FstabWith adds a mount, or gives the entry of its path what the inventory says.
func FstabWith(live []byte, m cluster.Mount) []byte {
	wanted := []string{m.Device, m.Path, m.FileSystem, m.Options}
	edited := splitLines(live)
	for i, line := range edited {
		if fields := strings.Fields(line); len(fields) >= len(wanted) && fields[1] == m.Path && !strings.HasPrefix(fields[0], "#") {
			// The same disk may be named by its UUID there, which outlasts a new order of disks.
			if slices.Equal(fields[2:4], wanted[2:]) && (fields[0] == m.Device || strings.Contains(fields[0], "=")) {
				return live
			}
			edited[i] = strings.Join(append(wanted, fields[len(wanted):]...), " ")
			return lines(edited...)
		}
	}
	return lines(append(edited, strings.Join(wanted, " ")+" 0 0")...)
}
