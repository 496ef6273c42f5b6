package cluster

import (
	"fmt"
	"net/netip"
	"regexp"
	"strconv"
	"strings"
)

const highestPort = 65535

// Ports of the cluster's own services.
const (
	EtcdClientPort  = 2379
	EtcdPeerPort    = 2380
	MasterDNSPort   = 8053
	ControllersPort = 8444
	KubeletPort     = 10250
	CRIOStreamPort  = 10010
)

// FirewallKind is the service that filters a host's traffic.
type FirewallKind string

const (
	NoFirewall FirewallKind = ""
	IPTables   FirewallKind = "iptables"
	Firewalld  FirewallKind = "firewalld"
)

// Firewall holds a host's firewall settings.
type Firewall struct {
	Kind                   FirewallKind
	nodePorts, masterPorts []Port
}

// Port is a port or a range of them.
type Port struct {
	From, To int
	Protocol string
}

// Span is the number, or both ends joined by the separator.
func (p Port) Span(separator string) string {
	if p.From == p.To {
		return strconv.Itoa(p.From)
	}
	return fmt.Sprintf("%d%s%d", p.From, separator, p.To)
}

func (p Port) String() string { return p.Span("-") + "/" + p.Protocol }

func tcp(port int) Port { return Port{port, port, "tcp"} }
func udp(port int) Port { return Port{port, port, "udp"} }

// OpenPorts lists what the host's roles must be reachable on.
func (c *Cluster) OpenPorts(h *Host) []Port {
	var ports []Port
	if h.IsNode {
		// Beside the kubelet: the proxy's health, the router with its statistics,
		// the range that monitoring scrapes, and VXLAN.
		ports = []Port{tcp(KubeletPort), tcp(10256), tcp(80), tcp(443), tcp(1936), {9000, 10000, "tcp"}, udp(4789)}
		for _, protocol := range []string{"tcp", "udp"} {
			if port, ok := parsePort(c.Network.NodePorts + "/" + protocol); ok {
				ports = append(ports, port)
			}
		}
		if h.CRIO {
			ports = append(ports, tcp(CRIOStreamPort))
		}
		for _, router := range c.Hosted.Routers {
			if c.Matches(h, router.Selector) {
				for _, port := range router.HostPorts() {
					ports = append(ports, tcp(port))
				}
			}
		}
		ports = append(ports, h.Firewall.nodePorts...)
	}
	// The stock rules let in only port 22, and would lock the operator out.
	for _, port := range h.Facts.SSHPorts {
		if port != 22 {
			ports = append(ports, tcp(port))
		}
	}
	if h.IsMaster {
		ports = append(ports, tcp(c.Master.APIPort), tcp(ControllersPort), tcp(MasterDNSPort), udp(MasterDNSPort))
		ports = append(ports, h.Firewall.masterPorts...)
	}
	if h.IsEtcd {
		ports = append(ports, tcp(EtcdClientPort), tcp(EtcdPeerPort))
	}
	if h.Gluster == GlusterInPod {
		ports = append(ports, glusterPorts...)
	}
	if h.IsNFS {
		ports = append(ports, tcp(nfsPort))
	}
	if h.Balancer != nil {
		ports = append(append(ports, tcp(c.Master.APIPort)), h.Balancer.ports...)
	}
	return unique(ports)
}

var portPattern = regexp.MustCompile(`^(\d+)(?:-(\d+))?/(tcp|udp)$`)

func parsePort(text string) (Port, bool) {
	match := portPattern.FindStringSubmatch(text)
	if match == nil {
		return Port{}, false
	}
	from, _ := strconv.Atoi(match[1])
	to := from
	if match[2] != "" {
		to, _ = strconv.Atoi(match[2])
	}
	return Port{from, to, match[3]}, from >= 1 && from <= to && to <= highestPort
}

func readFirewall(r *reader) Firewall {
	firewall := Firewall{
		Kind:        IPTables,
		nodePorts:   readPorts(r, "openshift_node_open_ports"),
		masterPorts: readPorts(r, "openshift_master_open_ports"),
	}
	if r.boolean(FirewalldSetting) {
		firewall.Kind = Firewalld
	}
	if !r.boolean("os_firewall_enabled") {
		firewall.Kind = NoFirewall
	}
	return firewall
}

func readPorts(r *reader, name string) []Port {
	var ports []Port
	for _, e := range r.entries(name) {
		e.text("service", "") // a label for people
		text := e.required("port")
		if port, ok := parsePort(text); !ok && text != "" {
			e.refuse("has a port that is not like 8080/tcp or 9000-9100/udp", "correct it")
		} else if e.boolean("cond", true) {
			ports = append(ports, port)
		}
		e.finish()
	}
	return ports
}

func readNetwork(r *reader) Network {
	n := Network{
		Services:         r.network("openshift_portal_net"),
		Pods:             r.network("osm_cluster_network_cidr"),
		HostSubnetLength: r.integer("osm_host_subnet_length", 2, 30),
		Plugin:           r.text(pluginVariable),
		SDN:              r.boolean("openshift_use_openshift_sdn"), OwnOpenVSwitch: r.boolean("openshift_use_external_openvswitch"),
		MTU: r.integer("openshift_node_sdn_mtu", 576, 65000),
		NodePorts: read(r, "openshift_node_port_range", func(value any) (string, bool) {
			text, _ := asText(value)
			_, ok := parsePort(text + "/tcp")
			return text, text == "" || ok && strings.Contains(text, "-")
		}, "a range such as 30000-32767"),
	}
	if n.Services.Overlaps(n.Pods) {
		r.refuse(r.firstSet("openshift_portal_net", "osm_cluster_network_cidr"),
			fmt.Sprintf("makes the service network %s overlap the pod network %s", n.Services, n.Pods), "choose separate ranges")
	}
	if n.HostSubnetLength > 32-n.Pods.Bits() {
		r.refuse(r.firstSet("osm_host_subnet_length", "osm_cluster_network_cidr"),
			fmt.Sprintf("leaves no room for a node's %d bits in %s", n.HostSubnetLength, n.Pods), "widen the network or shorten the host subnet")
	}
	return n
}

// FirewalldSetting chooses the firewall.
const FirewalldSetting = "os_firewall_use_firewalld"

func isAddress(text string) bool {
	_, err := netip.ParseAddr(text)
	return err == nil
}

func inNetwork(network netip.Prefix, address string) bool {
	parsed, err := netip.ParseAddr(address)
	return err == nil && network.Contains(parsed)
}
