package cluster

import (
	"maps"
	"slices"
	"strings"

	"github.com/shiftctl/shiftctl/inventory"
)

// Request says what an inventory is read for.
type Request struct {
	Defaults ConnectionDefaults
	Growth   Growth
	// MayBeLive lets certificates be absent from the bastion, for the masters to supply.
	MayBeLive bool
	// OnlyRoles is for a command that needs the hosts and the way to them, and renders nothing.
	OnlyRoles bool
	// OwnCA and NamedCertificates add to OnlyRoles those that the operator supplies, with their problems.
	OwnCA, NamedCertificates bool

	// supposed asks what would be if variables had these values, or with nil none.
	// The answer is a Cluster even if they are refused.
	supposed map[string]any
}

// Load reads and validates an inventory. It returns every problem; the Cluster is nil if any is an Error.
func Load(inv *inventory.Inventory, request Request) (*Cluster, []Problem) {
	s, defaults := newSource(inv, request), request.Defaults
	checkGroupNames(s)
	masters := inv.Hosts("masters")
	if len(masters) == 0 {
		s.add(Problem{Message: "the inventory has no host in [masters]", Fix: "list the master in [masters], [etcd] and [nodes]"})
		return nil, s.allProblems()
	}

	master := s.reader(masters[0])
	c := &Cluster{}
	c.Product, c.Images = readProduct(master)
	asked, phases := readParts(master, c.Product)
	c.OptionalPhases = phases
	c.Network = readNetwork(master)
	c.Master = readMaster(master)
	c.Cloud, c.exceptsNodes = readCloud(master), master.boolean("openshift_generate_no_proxy_hosts")
	c.NodeGroups = readNodeGroups(master)
	c.readHosts(s, defaults)
	c.readGlusterHosts(master, defaults)
	c.settleGroupMTUs()
	if request.OnlyRoles {
		s.keepOnlyConnectionProblems()
		c.readOnlyCertificates(master, request)
	} else {
		c.readTheRest(master, asked)
	}

	if len(s.guessed) > 0 {
		c.reload = func(facts map[string]map[string]any) (*Cluster, []Problem) {
			return Load(inv.WithFacts(facts), request)
		}
	}
	for _, secret := range append(inv.Secrets(), defaults.Password, defaults.BecomePassword) {
		s.secrets[secret] = true
	}
	delete(s.secrets, "")
	c.Secrets = slices.Sorted(maps.Keys(s.secrets))
	if s.refused() && request.supposed == nil {
		c = nil
	}
	return c, s.allProblems()
}

func (c *Cluster) readTheRest(master *reader, asked askedFor) {
	c.Certificates, c.leftToScaleup = readCertificates(master, c, readOwnCA(master, c.Master.CertificateDays)), leftToScaleup(master.source)
	c.Hosted, c.LocalQuota = readHosted(master, c), master.amount(LocalQuotaVariable)
	c.Glusters = readGlusters(master, c)
	c.Upgrade = readUpgrade(master)
	c.AllImages, c.ImageCaveats = readAllImages(master, c, asked), imageCaveats(master, c, asked)
	c.readConsolesAndOperators(master, asked)
	c.AddOnStorage = readAddOnStorage(master)
	c.Exports = readExports(master, c)
	c.readCatalogMetricsAndLogging(master, asked)
	for _, check := range []func(*reader, *Cluster, askedFor){
		checkRoles, checkGlusterFS, checkNetworks, checkPorts, checkNames, checkSelectors,
		checkStorage, checkBrokers, checkRegistries,
	} {
		check(master, c, asked)
	}
	accounted := map[placed]bool{}
	for _, name := range hostsOf(master.Inventory, roleGroups...) {
		accountForVariables(master.reader(name), master, asked, accounted)
	}
}

func (c *Cluster) readOnlyCertificates(master *reader, request Request) {
	if request.OwnCA {
		c.Certificates.OwnCA = readOwnCA(master, c.Master.CertificateDays)
	}
	if request.NamedCertificates {
		c.Certificates = readCertificates(master, c, c.Certificates.OwnCA)
	}
}

// keepOnlyConnectionProblems goes by the message, which begins with the variable's name.
func (s *source) keepOnlyConnectionProblems() {
	s.problems = slices.DeleteFunc(s.problems, func(p Problem) bool {
		name, _, _ := strings.Cut(p.Message, " ")
		return p.Severity != Error || !declarations[name].beforeFacts && name != "etcd_ip" && !s.brokeConnection(p)
	})
}

// brokeConnection is true of a value that could not be evaluated, whose message is the inventory's own.
func (s *source) brokeConnection(p Problem) bool {
	for at := range s.unreadable {
		if declarations[at.name].beforeFacts && at.position == p.Position {
			return true
		}
	}
	return false
}

// allProblems adds the inventory's own warnings, but for those whose line has led to an error.
func (s *source) allProblems() []Problem {
	refused := map[inventory.Position]bool{}
	for _, problem := range s.problems {
		if problem.Severity == Error && problem.Position.Line > 0 {
			refused[problem.Position] = true
		}
	}
	for _, warning := range s.Warnings() {
		if !refused[warning.Position] {
			s.add(Problem{Position: warning.Position, Severity: Warning, Message: warning.Message})
		}
	}
	return s.inFileOrder()
}

// hostsOf lists the hosts of several groups, each once.
func hostsOf(inv *inventory.Inventory, groups ...string) []string {
	var names []string
	for _, group := range groups {
		names = append(names, inv.Hosts(group)...)
	}
	return unique(names)
}

func (c *Cluster) readHosts(s *source, defaults ConnectionDefaults) {
	masters, nodes, etcd, balancers := setOf(s.masters), setOf(s.nodes), setOf(s.etcd), setOf(s.Hosts("lb"))
	for _, name := range unique(slices.Concat(s.masters, s.nodes, s.etcd, s.Hosts("lb"), s.Hosts("nfs"))) {
		r := s.reader(name)
		host := readHost(r, c, defaults)
		host.IsMaster, host.IsNode, host.IsEtcd, host.Joins = masters[name], masters[name] || nodes[name], etcd[name], s.joins[name]
		host.IsNFS = slices.Contains(s.Hosts("nfs"), name)
		if host.IsNode {
			host.readNodeSettings(r, c)
		}
		if host.IsEtcd {
			host.etcdIP = r.address("etcd_ip")
		}
		if balancers[name] {
			host.Balancer = readBalancer(r)
		}
		c.Hosts = append(c.Hosts, host)
	}
}
