package preflight

import (
	"context"
	"errors"
	"net/netip"
	"regexp"
	"slices"

	"github.com/shiftctl/shiftctl/internal/cluster"
)

const publishFix = "Add the name to DNS, or to /etc/hosts on every host."

// namesResolve follows the names by which the parts find each other: every
// kubelet dials the API's, the API dials etcd's and each node's.
func namesResolve(ctx context.Context, s Subject) error {
	var problems []error
	if s.Host.IsNode {
		problems = []error{validNodeName(s.Host.Facts.NodeName), findsAPI(ctx, s)}
	}
	for _, master := range s.Masters {
		problems = append(problems, findsEtcd(ctx, master, s.Host))
		if s.Host.IsNode && s.Cluster.Master.DialsNodesByName() {
			problems = append(problems, findsNode(ctx, master, s.Host))
		}
	}
	for _, member := range s.otherMembers() {
		// The checks of the hosts that are there already, which would ask this, do not run.
		if s.Host.NewRoles.Masters && !member.Host.NewRoles.Any() {
			problems = append(problems, findsEtcd(ctx, s, member.Host))
		}
	}
	return errors.Join(problems...)
}

var nodeNamePattern = regexp.MustCompile(`^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$`)

func validNodeName(name string) error {
	// The name is also the value of a label.
	const longest = 63
	if len(name) <= longest && nodeNamePattern.MatchString(name) {
		return nil
	}
	return Refusal("Rename the host with `hostnamectl set-hostname`.",
		"the node name %q is invalid: it must consist of at most %d letters, digits, dashes and dots", name, longest)
}

// mustResolve gives no addresses and no error where a failure proves nothing.
func (s Subject) mustResolve(ctx context.Context, name, what string) (resolution, error) {
	found, err := s.resolve(ctx, name)
	switch {
	case err != nil || len(found.addresses) > 0:
		return found, err
	case s.resolverDown(), s.Found.ResolverSwitched && found.silent:
		// A running dnsmasq is silent too while the cluster's DNS, first in the search list, is down.
		s.notice("%s was not checked, because dnsmasq on %s does not respond", name, s.Host.Name)
		return found, nil
	default:
		return found, Refusal(publishFix, "%s: %s", what, s.whyUnresolved(found))
	}
}

func findsAPI(ctx context.Context, s Subject) error {
	name := s.Cluster.APIHost()
	found, err := s.mustResolve(ctx, name, "cannot resolve the API hostname "+name)
	if len(found.addresses) == 0 {
		return err
	}
	if _, isName := netip.ParseAddr(name); isName != nil && found.hostsLine == 0 && len(s.Found.Nameservers) == 0 && !s.Found.DnsmasqRunning {
		return Refusal("Add your upstream name servers to /etc/resolv.conf.",
			"/etc/resolv.conf lists only this host as a name server, so the node's dnsmasq would have no upstream server to resolve %s", name)
	}
	if s.Host.IsMaster {
		return nil
	}
	if len(found.outward()) == 0 {
		return Refusal("Make the name resolve to the API's IP address.", "the API hostname %s resolves to %s, which is a loopback address",
			name, found)
	}
	// A name of the cluster's own may lead to a balancer, on any host.
	if other := foreignServerBehind(found, s.Cluster, s.Cluster.Hosts[0]); other != nil && s.Cluster.Master.ClusterHostname == "" {
		return Refusal("Make the name resolve to "+s.Cluster.Hosts[0].Facts.IP+".",
			"the API hostname %s resolves to %s, which is the address of %s", name, found, other.Name)
	}
	return nil
}

// findsEtcd is asked of a master.
func findsEtcd(ctx context.Context, s Subject, member *cluster.Host) error {
	if !member.IsEtcd {
		return nil
	}
	name, listening := member.Facts.Hostname, member.EtcdIP()
	found, err := s.mustResolve(ctx, name, "the API connects to etcd at "+name+", which "+s.Host.Name+" cannot resolve")
	switch {
	case len(found.addresses) == 0:
		return err
	case slices.ContainsFunc(found.addresses, func(address netip.Addr) bool { return address.String() == listening }):
		if len(found.outward()) < len(found.addresses) {
			s.notice("%s resolves to %s on %s; remove the loopback entry", name, found, s.Host.Name)
		}
		return nil
	case len(found.outward()) == 0:
		return Refusal("Make the name resolve to "+listening+".", "%s resolves to %s on %s, but etcd would listen on %s",
			name, found, s.Host.Name, listening)
	case !found.leadsTo(member) && s.Found.HasAPIPod:
		// Address translation may well lead there.
		s.notice("etcd listens on %s, but %s resolves to %s on %s", listening, name, found, s.Host.Name)
		return nil
	default:
		return Refusal(cluster.EtcdAddressFix, "etcd would listen on %s, but %s resolves to %s on %s", listening, name, found, s.Host.Name)
	}
}

// findsNode is asked of a master, whose API reads logs from a kubelet by the node's name.
func findsNode(ctx context.Context, s Subject, node *cluster.Host) error {
	name := node.Facts.NodeName
	if node.IsEtcd && name == node.Facts.Hostname {
		return nil // findsEtcd asks for more.
	}
	found, err := s.mustResolve(ctx, name, "the node would register as \""+name+"\", which "+s.Host.Name+" cannot resolve")
	if len(found.addresses) == 0 {
		return err
	}
	other := foreignServerBehind(found, s.Cluster, node)
	if len(found.outward()) == 0 && node.Name != s.Host.Name {
		other = s.Host
	}
	if other == nil {
		return nil
	}
	return Refusal("Make the name resolve to "+node.Facts.IP+".", "the node would register as %q, which %s resolves to %s, the address of %s",
		name, s.Host.Name, found,
		other.Name)
}

// foreignServerBehind finds the host that a name leads to in place of the one that it should.
func foreignServerBehind(found resolution, c *cluster.Cluster, wanted *cluster.Host) *cluster.Host {
	if found.leadsTo(wanted) {
		return nil
	}
	if i := slices.IndexFunc(c.Hosts, found.leadsTo); i >= 0 {
		return c.Hosts[i]
	}
	return nil
}
