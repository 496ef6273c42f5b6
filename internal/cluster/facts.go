package cluster

import (
	"slices"
	"strings"

	"github.com/shiftctl/shiftctl/internal/vars"
)

// Facts are what only a host can tell about itself.
type Facts struct {
	// Known is false for placeholders.
	Known bool
	// Hostname goes into URLs and certificates. NodeName is the Node object's,
	// and may be shorter.
	Hostname, NodeName string
	// IP, Interface and MTU are those of the default route.
	IP, Interface string
	MTU           int
	// Addresses are all IPv4 addresses but the loopback's.
	Addresses    []Address
	Architecture string
	CPUs         int
	// Distribution and Version are ID and VERSION_ID of /etc/os-release.
	Distribution, Version string
	Atomic                bool
	SELinux               bool
	MemoryBytes           int64
	// UsesNTPD is true where ntp is installed and chrony is not.
	UsesNTPD bool
	// Nameservers are the site's, never the node's own dnsmasq.
	Nameservers []string
	// ResolverSwitched is true once resolv.conf points at dnsmasq.
	ResolverSwitched bool
	// SSHPorts are those that sshd listens on.
	SSHPorts []int
	// Login is the account that SSH logged in to.
	Login Account
}

// Address is an interface's.
type Address struct{ Interface, IP string }

// Account is a user on a host.
type Account struct{ User, Group, Home string }

// Placeholder marks a value that cannot be known without the hosts. It needs
// no quoting in any of the formats that are rendered.
func Placeholder(what, host string) string {
	if host == "" {
		return "__" + what + "__"
	}
	return "__" + what + "_OF_" + host + "__"
}

func placeholderFacts(host string) Facts {
	return Facts{
		Hostname:    Placeholder("HOSTNAME", host),
		NodeName:    Placeholder("NODE_NAME", host),
		IP:          Placeholder("IP", host),
		Nameservers: []string{Placeholder("NAMESERVER", host)},
		Interface:   Placeholder("INTERFACE", host),
		CPUs:        1,
		// The supported systems ship with it on.
		SELinux: true,
	}
}

// WithFacts returns a copy of the cluster with each host's facts, by inventory
// name; a host without any keeps its placeholders. Values that depend on facts
// are checked now, so there may be problems. The Cluster is nil if one is an error.
func (c *Cluster) WithFacts(facts map[string]Facts) (*Cluster, []vars.Problem) {
	var problems []vars.Problem
	if c.reload != nil {
		forAnsible := map[string]map[string]any{}
		for name, f := range facts {
			forAnsible[name] = f.forAnsible()
		}
		c, problems = c.reload(forAnsible)
		problems = vars.Blocking(problems)
		if c == nil {
			return nil, problems
		}
	}
	known := *c
	known.Hosts = make([]*Host, len(c.Hosts))
	for i, host := range c.Hosts {
		copied := *host
		if found, ok := facts[host.Name]; ok {
			copied.Facts = found
		}
		known.Hosts[i] = &copied
	}
	known.NodeGroups = slices.Clone(c.NodeGroups)
	known.settleGroupMTUs()
	known.settleAtomicGroups()
	return &known, problems
}

// ChooseHostname picks the name for URLs and certificates as openshift-ansible
// does: the first usable candidate, or else the address.
func ChooseHostname(ip string, candidates ...string) string {
	for _, name := range candidates {
		name = strings.ToLower(name)
		if name != "" && len(name) <= vars.LongestHostname &&
			!strings.HasPrefix(name, "localhost") && !strings.HasSuffix(name, "localdomain") {
			return name
		}
	}
	return ip
}
