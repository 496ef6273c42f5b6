package preflight

import (
	"context"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/shiftctl/shiftctl/internal/cluster"
	"github.com/shiftctl/shiftctl/internal/layout"
	"github.com/shiftctl/shiftctl/internal/parallel"
	"github.com/shiftctl/shiftctl/internal/tcpprobe"
)

// hostsReachable tries both ways between a host and the masters, and between etcd's members.
func hostsReachable(ctx context.Context, s Subject) error {
	var routes []route
	if s.Host.IsNode {
		routes = nodeRoutes(s)
	}
	for _, master := range s.otherMasters() {
		if s.Host.IsEtcd {
			routes = append(routes, route{from: master, to: &s, service: "etcd", name: s.Host.Facts.Hostname, port: cluster.EtcdClientPort})
		}
	}
	for _, member := range s.otherMembers() {
		// A member that is no part of the run has no check of its own to try the way back.
		unchecked := s.Host.NewRoles.Any() && !member.Host.NewRoles.Any()
		if s.Host.IsEtcd {
			routes = append(routes, peerRoute(member, s))
		}
		if s.Host.IsEtcd && unchecked {
			routes = append(routes, peerRoute(s, member))
		}
		if s.Host.IsMaster && unchecked {
			routes = append(routes, route{from: s, to: &member, service: "etcd", name: member.Host.Facts.Hostname, port: cluster.EtcdClientPort})
		}
	}
	return tryAll(ctx, routes)
}

func nodeRoutes(s Subject) []route {
	routes := []route{
		{from: s, service: "the API", name: s.Cluster.APIHost(), port: s.Cluster.Master.APIPort, candidates: slices.Concat(s.Masters, s.Others)},
	}
	if s.Cluster.Master.ClusterHostname == "" && len(s.Masters) > 0 {
		routes[0].to = &s.Masters[0]
	}
	kubelet := s.Host.Facts.IP
	if s.Cluster.Master.DialsNodesByName() {
		kubelet = s.Host.Facts.NodeName
	}
	for _, master := range s.otherMasters() {
		routes = append(routes, route{from: master, to: &s, service: "the kubelet", name: kubelet, port: cluster.KubeletPort})
	}
	return routes
}

func peerRoute(from, to Subject) route {
	return route{from: from, to: &to, service: "its etcd peer", name: to.Host.EtcdIP(), port: cluster.EtcdPeerPort}
}

// PeersReach is for the moment before a member is added, when its firewall has
// been opened: one that could not join would count against the quorum.
func PeersReach(ctx context.Context, s Subject) error {
	var routes []route
	for _, member := range s.otherMembers() {
		if member.Found.HasEtcdData {
			routes = append(routes, peerRoute(member, s), peerRoute(s, member))
		}
	}
	for i := range routes {
		routes[i].opened = true
	}
	return tryAll(ctx, routes)
}

func tryAll(ctx context.Context, routes []route) error {
	return errors.Join(parallel.Each(parallel.All, routes, func(_ int, r route) error { return r.try(ctx) })...)
}

// route is a connection that the cluster will make.
type route struct {
	from          Subject
	service, name string
	port          int
	// to is nil for a name that may lead to one of the candidates, or to a balancer.
	to         *Subject
	candidates []Subject
	// opened is true once the install has seen to the firewall at the far end.
	opened bool
}

func (r route) try(ctx context.Context) error {
	found, err := r.from.resolve(ctx, r.name)
	if err != nil || len(found.outward()) == 0 {
		return err // The rest is for host_names to report.
	}
	answer, err := r.from.probe(ctx, found.outward(), strconv.Itoa(r.port))
	if err != nil || answer == arrived {
		return err
	}
	cause := fmt.Sprintf("%s cannot reach %s at %s:%d, which resolves to %s: %s", r.from.Host.Name, r.service, r.name, r.port, found, answer)
	if i := slices.IndexFunc(r.candidates, func(c Subject) bool { return found.leadsTo(c.Host) }); r.to == nil && i >= 0 {
		r.to = &r.candidates[i]
	}
	if r.to == nil {
		r.from.notice("%s. This can be normal for a load balancer until a master is up", cause)
		return nil
	}
	closed, err := closedUntilInstalled(ctx, *r.to, r.port)
	switch {
	case err != nil:
		return err
	case closed && !r.opened && answer != tcpprobe.NoNetwork:
		// A stock firewall answers "No route to host", which is not worth a word.
		if answer == unanswered {
			r.from.notice("%s. The cause may be the firewall on %s, which the install opens", cause, r.to.Host.Name)
		}
		return nil
	case !found.leadsTo(r.to.Host):
		return Refusal("Make the name resolve to "+r.to.Host.Facts.IP+", the address of "+r.to.Host.Name+".", "%s", cause)
	default:
		return Refusal(fmt.Sprintf("Allow TCP port %d in the hosts' own firewall rules and routes, "+
			"and in any firewall or security group between them.", r.port), "%s", cause)
	}
}

const filterScript = `# list the filter rules
# Even asking iptables would load its kernel modules.
if grep -qx filter /proc/net/ip_tables_names; then iptables-save -t filter | grep -v '^-A \(KUBE\|FORWARD\|OUTPUT\|DOCKER\|OPENSHIFT\)'; fi`

var deniesByDefault = regexp.MustCompile(`(?m)^(:INPUT DROP|-A \S+ -j (REJECT|DROP))`)

// closedUntilInstalled reports whether the host's own firewall may be what
// blocks a port that the install is going to open.
func closedUntilInstalled(ctx context.Context, s Subject, port int) (bool, error) {
	if s.Host.Firewall.Kind == cluster.NoFirewall {
		return false, nil
	}
	if s.Found.Firewall == cluster.Firewalld {
		return true, nil
	}
	rules, err := s.read(ctx, filterScript)
	opened := regexp.MustCompile(fmt.Sprintf(`(?m)^-A %s .*--dport %d -j ACCEPT`, layout.FirewallChain, port))
	if opened.MatchString(rules) && strings.Contains(rules, "-A INPUT -j "+layout.FirewallChain) {
		return false, err
	}
	return s.Found.Firewall == cluster.IPTables || deniesByDefault.MatchString(rules), err
}
