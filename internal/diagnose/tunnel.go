package diagnose

import (
	"context"
	"net/netip"
	"strings"

	"github.com/shiftctl/shiftctl/internal/kube"
)

const vxlanPort = "4789"

// TunnelFix is for a node that openshift-sdn does not join to the others.
const TunnelFix = "Open UDP port " + vxlanPort +
	" between the nodes, in their firewalls and in any security group. If it is open, check the logs of the node's sdn and ovs pods."

// TryTunnel connects through openshift-sdn to a port of another node, at the first address of that node's subnet.
// The far end's Host may be nil.
func TryTunnel(ctx context.Context, from, to End, subnet kube.HostSubnet, port uint16) (route Route, err error) {
	route.Address = netip.AddrPortFrom(subnet.Subnet.Addr().Next(), port).String()
	why, err := obstacle(ctx, from.Host, route.Address)
	// A refusal has come through the tunnel too.
	if err != nil || why == "" || strings.Contains(why, "refused") {
		return route, err
	}
	route.Obstacle = why
	for _, end := range []End{from, to} {
		if end.Host != nil {
			rules, _ := blockingRules(ctx, end.Host, end.Name, ":"+vxlanPort) // They only add to a failure that is certain.
			route.Rules = append(route.Rules, rules...)
		}
	}
	return route, nil
}
