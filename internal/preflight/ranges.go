package preflight

import (
	"cmp"
	"context"
	"errors"
	"net/netip"
	"regexp"
	"slices"
	"strings"

	"github.com/shiftctl/shiftctl/internal/cluster"
	"github.com/shiftctl/shiftctl/internal/lists"
)

const (
	dockerBridge = "docker0"
	rangeFix     = "Choose a range that is not used in your network."
)

// networkUse is a range of addresses that the host depends on.
type networkUse struct {
	network netip.Prefix
	what    string
	fix     string
	// route marks a way to other networks, which may be meant for the cluster's.
	route bool
}

// rangesFree refuses a service or pod network that would capture traffic meant for something else.
func rangesFree(ctx context.Context, s Subject) error {
	uses, err := readNetworkUses(ctx, s)
	if err != nil {
		return err
	}
	var problems []error
	for _, planned := range []struct {
		setting string
		network netip.Prefix
		// routed is true where the operator's plugin may depend on routes into the range.
		routed bool
	}{
		{cluster.ServiceNetworkSetting, s.Cluster.Network.Services, false},
		{cluster.PodNetworkSetting, s.Cluster.Network.Pods, s.Cluster.Network.Plugin == "cni"},
	} {
		for _, use := range uses {
			if !planned.network.Overlaps(use.network) {
				continue
			}
			problem := Refusal(cmp.Or(use.fix, rangeFix), "%s %s overlaps %s", planned.setting, planned.network, use.what)
			if use.route && (planned.routed || use.network.Bits() <= planned.network.Bits()) {
				s.notice("%s; other hosts in that range will be unreachable", problem.Cause)
			} else {
				problems = append(problems, s.unlessServing(problem))
			}
		}
	}
	return errors.Join(problems...)
}

const networksScript = `# list addresses, routes and connections
ip -4 -o address show | sed 's/^/address /'
[ "$1" = node ] && exit
ip -4 route show | sed 's/^/route /'
ss -tn | sed 's/^/connection /'`

// podInterface matches what network plugins and service proxies make.
var podInterface = regexp.MustCompile(`^(lo$|cni|tun0$|br0$|cbr0$|veth|flannel|cali|tunl|vxlan|weave|cilium|kube-|ovn-)`)

// readNetworkUses leaves out a node's routes and connections, among which are its pods'.
func readNetworkUses(ctx context.Context, s Subject) ([]networkUse, error) {
	kind := "bare"
	if s.Found.IsNode() {
		kind = "node"
	}
	out, err := s.read(ctx, networksScript, kind)
	if err != nil {
		return nil, err
	}
	var uses []networkUse
	var liveBridge netip.Prefix
	add := func(network string, use networkUse) {
		if use.network = parseNetwork(network); use.network.IsValid() && !slices.Contains(uses, use) {
			uses = append(uses, use)
		}
	}
	for _, row := range rows(out) {
		switch {
		case len(row) < 5:
		case row[0] == "address" && row[2] == dockerBridge:
			liveBridge = parseNetwork(row[4])
		case row[0] == "address" && isSiteInterface(s, row[2]):
			add(row[4], networkUse{what: "the host's address " + row[4] + " on " + row[2]})
		case row[0] == "route" && leavesCluster(s, lists.After(row, "via")):
			add(row[1], networkUse{what: "the route to " + row[1] + " via " + lists.After(row, "via"), route: true})
		case row[0] == "connection" && len(row) > 5:
			client, _ := splitEndpoint(row[5])
			if _, port := splitEndpoint(row[4]); slices.Contains(s.Found.SSHPorts, port) {
				add(client, networkUse{what: client + ", from which the host is reached over SSH"})
			}
		}
	}
	for _, server := range s.Found.Nameservers {
		add(server, networkUse{what: "the name server " + server})
	}
	docker, err := readDockerSettings(ctx, s)
	if bridge := docker.bridge(liveBridge, uses); bridge.IsValid() {
		add(bridge.String(), networkUse{what: "docker's bridge " + bridge.Masked().String(), fix: cluster.DockerBridgeFix})
	}
	return uses, err
}

// isSiteInterface trusts only the default route's on a node, where a plugin may have made any other.
func isSiteInterface(s Subject, name string) bool {
	return name == s.Found.Interface || !s.Found.IsNode() && !podInterface.MatchString(name)
}

func leavesCluster(s Subject, gateway string) bool {
	address, err := netip.ParseAddr(gateway)
	return err == nil && !slices.ContainsFunc(s.Cluster.Hosts, func(h *cluster.Host) bool { return owns(h, address) })
}

// parseNetwork takes a single address too. What it cannot read is not valid, and overlaps nothing.
func parseNetwork(text string) netip.Prefix {
	if !strings.Contains(text, "/") {
		text += "/32"
	}
	network, _ := netip.ParsePrefix(text)
	return network
}

// bridge is the network that docker will have, as far as that can be known.
func (d dockerSettings) bridge(live netip.Prefix, uses []networkUse) netip.Prefix {
	preferred := netip.MustParsePrefix("172.17.0.0/16")
	switch {
	case d.option("bip") != "":
		return parseNetwork(d.option("bip"))
	case d.option("bridge") != "", d.option("b") != "":
		return netip.Prefix{}
	case live.IsValid():
		return live
	case slices.ContainsFunc(uses, func(use networkUse) bool { return use.network.Overlaps(preferred) }):
		// docker avoids the host's networks, though not the cluster's.
		return netip.Prefix{}
	default:
		return preferred
	}
}
