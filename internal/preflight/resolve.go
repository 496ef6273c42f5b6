package preflight

import (
	"context"
	"fmt"
	"net/netip"
	"slices"
	"strconv"
	"strings"

	"github.com/shiftctl/shiftctl/internal/cluster"
	"github.com/shiftctl/shiftctl/internal/remote"
)

// lookupSeconds is enough to get past two dead name servers to a third.
const lookupSeconds = 7

// exitTimedOut is the status of timeout(1) for a command that it ended.
const exitTimedOut = 124

const lookupScript = `# look a name up
RES_OPTIONS='timeout:2 attempts:4' timeout "$1" getent "${@:2}"`

// resolution is what a name stands for on one host.
type resolution struct {
	addresses []netip.Addr
	// hostsLine is the first line of /etc/hosts that has the name, or 0.
	hostsLine int
	// silent is true if the name servers did not answer.
	silent bool
}

func (r resolution) String() string {
	var words []string
	for _, address := range r.addresses {
		words = append(words, address.String())
	}
	if r.hostsLine > 0 {
		return fmt.Sprintf("%s (/etc/hosts line %d)", strings.Join(words, ", "), r.hostsLine)
	}
	return strings.Join(words, ", ")
}

// outward leaves out the loopback addresses.
func (r resolution) outward() []netip.Addr {
	return slices.DeleteFunc(slices.Clone(r.addresses), netip.Addr.IsLoopback)
}

// leadsTo reports whether one of the addresses is the host's.
func (r resolution) leadsTo(host *cluster.Host) bool {
	return slices.ContainsFunc(r.addresses, func(address netip.Addr) bool { return owns(host, address) })
}

func owns(host *cluster.Host, address netip.Addr) bool {
	ip := address.String()
	return ip == host.Facts.IP || ip == host.PublicIP() ||
		slices.ContainsFunc(host.Facts.Addresses, func(a cluster.Address) bool { return a.IP == ip })
}

// resolve looks where dnsmasq and the control plane's containers do: in
// /etc/hosts, then in DNS. The host's own lookups would not do, since
// nss-myhostname answers for its name whether or not anything else knows it.
func (s Subject) resolve(ctx context.Context, name string) (resolution, error) {
	if address, err := netip.ParseAddr(name); err == nil {
		return resolution{addresses: []netip.Addr{address}}, nil
	}
	hosts, err := s.Exec.ReadFile(ctx, "/etc/hosts")
	if listed := inHostsFile(string(hosts), name); err != nil || listed.hostsLine > 0 {
		return listed, err
	}
	return s.askDNS(ctx, name)
}

func (s Subject) askDNS(ctx context.Context, name string) (resolution, error) {
	return s.getent(ctx, "-s", "dns", "ahostsv4", "--", name)
}

// resolveAsHost looks a name up as docker and yum do.
func (s Subject) resolveAsHost(ctx context.Context, name string) (resolution, error) {
	if address, err := netip.ParseAddr(name); err == nil {
		return resolution{addresses: []netip.Addr{address}}, nil
	}
	return s.getent(ctx, "ahosts", "--", name)
}

func (s Subject) getent(ctx context.Context, args ...string) (resolution, error) {
	result, err := s.Exec.Try(ctx, remote.Command{Script: lookupScript, Args: append([]string{strconv.Itoa(lookupSeconds)}, args...)})
	found := resolution{silent: result.Exit == exitTimedOut}
	for _, row := range rows(string(result.Stdout)) {
		if address, invalid := netip.ParseAddr(row[0]); invalid == nil && !slices.Contains(found.addresses, address) {
			found.addresses = append(found.addresses, address)
		}
	}
	return found, err
}

// inHostsFile ignores IPv6, on which no server listens, but for ::1: that hides a name's DNS record.
func inHostsFile(text, name string) resolution {
	var found resolution
	for i, line := range strings.Split(text, "\n") {
		line, _, _ = strings.Cut(line, "#")
		words := strings.Fields(strings.ToLower(line))
		if len(words) < 2 || !slices.Contains(words[1:], strings.ToLower(name)) {
			continue
		}
		if address, err := netip.ParseAddr(words[0]); err == nil && (address.Is4() || address.IsLoopback()) {
			if found.addresses = append(found.addresses, address); found.hostsLine == 0 {
				found.hostsLine = i + 1
			}
		}
	}
	return found
}

// resolverDown is true of a node whose own dnsmasq has stopped. No name
// resolves there, and the install repairs that, so a failed lookup proves nothing.
func (s Subject) resolverDown() bool { return s.Found.ResolverSwitched && !s.Found.DnsmasqRunning }

// whyUnresolved completes "NAME does not resolve".
func (s Subject) whyUnresolved(found resolution) string {
	servers := strings.Join(s.Found.Nameservers, ", ")
	switch {
	case found.silent:
		return fmt.Sprintf("no answer from the name servers (%s) within %d s", servers, lookupSeconds)
	case servers == "":
		return "it is not in /etc/hosts or DNS"
	default:
		return "it is not in /etc/hosts, and the name servers (" + servers + ") return no address"
	}
}
