package preflight

import (
	"context"
	"errors"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/shiftctl/shiftctl/internal/cluster"
)

const dnsPort = 53

// socket is a listener. Its address is empty if it takes them all.
type socket struct {
	protocol, address string
	port              int
	owner             string
}

func (a socket) collides(b socket) bool {
	return a.protocol == b.protocol && a.port == b.port && (a.address == "" || b.address == "" || a.address == b.address)
}

func portsFree(ctx context.Context, s Subject) error {
	out, err := s.read(ctx, `ss -lntup`)
	if err != nil {
		return err
	}
	taken := parseListeners(out)
	var problems []error
	reported := map[int]bool{}
	for _, wanted := range socketsToCome(s) {
		i := slices.IndexFunc(taken, func(held socket) bool {
			// The service is restarted with the node's settings, and NetworkManager is told to end its own.
			ours := held.port == dnsPort && held.owner == "dnsmasq" && (s.Found.DnsmasqRunning || s.Found.IsNode() || held.address == "127.0.0.1")
			return held.collides(wanted) && !ours
		})
		if i >= 0 && !reported[wanted.port] {
			reported[wanted.port] = true
			problems = append(problems, Refusal("Stop and disable that program, or move it to another port.",
				"port %d/%s, which %s needs, is in use by %s", wanted.port, wanted.protocol, wanted.owner, taken[i].owner))
		}
	}
	return errors.Join(problems...)
}

// socketsToCome leaves out those of the parts that are set up, which may be listening already.
func socketsToCome(s Subject) []socket {
	var wanted []socket
	dns := func(address string, port int, owner string) {
		wanted = append(wanted, socket{"udp", address, port, owner}, socket{"tcp", address, port, owner})
	}
	if s.Host.IsNode {
		dns(s.Host.Facts.IP, dnsPort, "the node's dnsmasq")
	}
	if s.Host.Balancer != nil && !s.Found.HaproxyRunning {
		wanted = append(wanted, socket{"tcp", "", s.Cluster.Master.APIPort, "haproxy"},
			socket{"tcp", "127.0.0.1", cluster.BalancerStatsPort, "haproxy"})
	}
	if s.Host.IsNode && !s.Found.IsNode() {
		dns("127.0.0.1", dnsPort, "the cluster DNS")
		wanted = append(wanted, socket{"tcp", "", cluster.KubeletPort, "the kubelet"})
	}
	if s.Host.IsMaster && !s.Found.HasMasterConfig && !s.Found.HasAPIPod {
		dns("", cluster.MasterDNSPort, "the master's DNS")
		wanted = append(wanted, socket{"tcp", "", s.Cluster.Master.APIPort, "the API"},
			socket{"tcp", "", cluster.ControllersPort, "the controller manager"})
	}
	if s.Host.IsEtcd && !s.Found.HasEtcdPod && !s.Found.HasEtcdData {
		wanted = append(wanted, socket{"tcp", s.Host.EtcdIP(), cluster.EtcdClientPort, "etcd"},
			socket{"tcp", s.Host.EtcdIP(), cluster.EtcdPeerPort, "etcd"})
	}
	return wanted
}

var socketOwner = regexp.MustCompile(`users:\(\("([^"]+)"`)

func parseListeners(out string) []socket {
	var listeners []socket
	for _, row := range rows(out) {
		if len(row) < 5 {
			continue
		}
		// The first column will not do: iproute 3.10 calls UDP sockets tcp too.
		held := socket{protocol: map[string]string{"LISTEN": "tcp", "UNCONN": "udp"}[row[1]], owner: "another program"}
		held.address, held.port = splitEndpoint(row[4])
		if slices.Contains([]string{"*", "0.0.0.0", "::"}, held.address) {
			held.address = ""
		}
		if owner := socketOwner.FindStringSubmatch(strings.Join(row, " ")); owner != nil {
			held.owner = owner[1]
		}
		listeners = append(listeners, held)
	}
	return listeners
}

// splitEndpoint reads ADDRESS:PORT as any version of ss prints it.
func splitEndpoint(endpoint string) (address string, port int) {
	colon := strings.LastIndex(endpoint, ":")
	port, _ = strconv.Atoi(endpoint[colon+1:])
	address, _, _ = strings.Cut(endpoint[:max(colon, 0)], "%")
	return strings.TrimPrefix(strings.Trim(address, "[]"), "::ffff:"), port
}
