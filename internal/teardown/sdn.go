package teardown

import "github.com/shiftctl/shiftctl/internal/resource"

// NoSDNGateway takes the addresses and routes off openshift-sdn's tun0, which outlives Open vSwitch until the next boot.
// The next cluster may give the old subnet to another node, which this host could then not reach.
// A VPN's tun0 differs in that it is no Ethernet device.
func NoSDNGateway() resource.Setting {
	return resource.Setting{
		Summary: "remove the SDN's addresses and routes", Args: []string{"/sys/class/net"},
		Test: `! compgen -G "$1/ovs-*" || ! grep -qsx 1 "$1/tun0/type" || [ -z "$(ip -4 address show dev tun0)" ]`,
		Set:  `ip link set dev tun0 down && ip address flush dev tun0`,
	}
}
