package cluster

import (
	"cmp"
	"fmt"
	"net/netip"
	"regexp"
	"strconv"
	"strings"

	"github.com/shiftctl/shiftctl/internal/lists"
	"github.com/shiftctl/shiftctl/internal/vars"
)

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
			if c.Matches(&h.HostSpec, router.Selector) {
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
	return lists.Unique(ports)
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
	return Port{from, to, match[3]}, from >= 1 && from <= to && to <= vars.HighestPort
}

func readFirewall(r *Reader) Firewall {
	firewall := Firewall{
		Kind:        IPTables,
		nodePorts:   readPorts(r, "openshift_node_open_ports"),
		masterPorts: readPorts(r, "openshift_master_open_ports"),
	}
	if r.Boolean(FirewalldSetting) {
		firewall.Kind = Firewalld
	}
	if !r.Boolean("os_firewall_enabled") {
		firewall.Kind = NoFirewall
	}
	return firewall
}

func readPorts(r *Reader, name string) []Port {
	var ports []Port
	for _, e := range r.Entries(name) {
		e.Text("service", "") // a label for people
		text := e.Required("port")
		if port, ok := parsePort(text); !ok && text != "" {
			e.Refuse("has a port that is not like 8080/tcp or 9000-9100/udp", "correct it")
		} else if e.Boolean("cond", true) {
			ports = append(ports, port)
		}
		e.Finish()
	}
	return ports
}

func readNetwork(r *Reader) Network {
	n := Network{
		Services:         r.Network("openshift_portal_net"),
		Pods:             r.Network("osm_cluster_network_cidr"),
		HostSubnetLength: r.Integer("osm_host_subnet_length", 2, 30),
		Plugin:           r.Text(pluginVariable),
		SDN:              r.Boolean("openshift_use_openshift_sdn"), OwnOpenVSwitch: r.Boolean("openshift_use_external_openvswitch"),
		MTU:                r.Integer("openshift_node_sdn_mtu", 576, 65000),
		IPTablesSyncPeriod: cmp.Or(r.Satisfying("openshift_node_iptables_sync_period", isPeriod, "a duration such as 30s"), "30s"),
		NodePorts: vars.Read(r.Reader, "openshift_node_port_range", func(value any) (string, bool) {
			text, _ := vars.AsText(value)
			_, ok := parsePort(text + "/tcp")
			return text, text == "" || ok && strings.Contains(text, "-")
		}, "a range such as 30000-32767"),
	}
	if n.Services.Overlaps(n.Pods) {
		r.Refuse(r.FirstSet("openshift_portal_net", "osm_cluster_network_cidr"),
			fmt.Sprintf("makes the service network %s overlap the pod network %s", n.Services, n.Pods), "choose separate ranges")
	}
	if n.HostSubnetLength > 32-n.Pods.Bits() {
		r.Refuse(r.FirstSet("osm_host_subnet_length", "osm_cluster_network_cidr"),
			fmt.Sprintf("leaves no room for a node's %d bits in %s", n.HostSubnetLength, n.Pods), "widen the network or shorten the host subnet")
	}
	return n
}

// FirewalldSetting chooses the firewall.
const FirewalldSetting = "os_firewall_use_firewalld"

func inNetwork(network netip.Prefix, address string) bool {
	parsed, err := netip.ParseAddr(address)
	return err == nil && network.Contains(parsed)
}
