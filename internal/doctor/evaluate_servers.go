package doctor

import (
	"fmt"
	"net"
	"regexp"
	"slices"
	"strings"

	"github.com/shiftctl/shiftctl/internal/cluster"
	"github.com/shiftctl/shiftctl/internal/etcd"
)

// checkServer checks a pod of the control plane, or an etcd that is a unit. Beneath are the parts without which it cannot be healthy.
func checkServer(j *evaluation, h *Host, name string, layer Layer, s *Server, beneath ...component) {
	if s == nil || s.Unhealthy == "" && !s.NoManifest {
		return
	}
	log := fmt.Sprintf("`master-logs %[1]s %[1]s`", s.Component)
	if s.Manifest == "" {
		log = "`journalctl -u etcd`"
	}
	f := Finding{Layer: layer, Fix: "Fix the error that " + log + " shows."}
	beneath = append(on(h, runtimePart, diskPart), beneath...)
	switch {
	case s.NoManifest:
		f.Check, f.Cause = "manifest-missing", "the manifest "+s.Manifest+" is missing"
		// Another master's has that master's address.
		f.Fix = "Unless it was removed on purpose, restore this host's own copy from /etc/origin/node/disabled or a backup. " +
			"On a cluster that shiftctl manages, `shiftctl install` recreates it."
		beneath = nil
	case s.Route.Obstacle != "" && s.Route.Listening:
		f.Check = "port-blocked"
		f.Cause = fmt.Sprintf("%s listens on %s, but connections to it fail: %s", s.Component, s.Route.Address, s.Route.Obstacle)
		f.Details, f.Fix, beneath = s.Route.Rules, "Open that port in the host's firewall.", nil
	case s.Down && s.Exits > 0:
		f.Check = "server-exits"
		f.Cause = "the container " + s.Component + " has exited"
		f.Details = s.LastLogLines
		if len(s.LastLogLines) == 0 {
			f.Details = s.Complaints
		}
		beneath = append(beneath, component{kubeletPart, h.Name})
	case s.Down:
		f.Check = "server-not-started"
		f.Cause = "the kubelet has not started the container " + s.Component
		f.Details = s.Complaints
		f.Fix = "Fix the error that `journalctl -u " + h.Kubelet.Name + "` shows for " + s.Manifest + "."
		beneath = on(h, runtimePart, diskPart, kubeletPart)
	case s.Route.Obstacle != "" && s.Exits > 0:
		// It was caught between two exits.
		f.Check = "server-exits"
		f.Cause = "the container " + s.Component + " has exited, and has not been listening since it restarted"
		f.Details = slices.Concat(s.LastLogLines, s.Errors)
	default:
		f.Check = "server-unhealthy"
		f.Cause = s.Component + " is running, but is not healthy"
		f.Details = append([]string{s.Unhealthy}, s.Errors...)
	}
	j.fault(component{name, h.Name}, f, beneath...)
}

// serving is false of a member whose trouble is its own, and not the want of others.
func serving(h *Host) bool {
	s := h.EtcdServer
	return h.Lost == nil && s != nil && h.EtcdUnit.runs() && !s.NoManifest && s.Route.Obstacle == ""
}

func checkEtcd(j *evaluation) {
	// Those that are down go first: they are why the others have no quorum.
	var down []component
	j.onEach(func(j *evaluation, h *Host) {
		if !h.Etcd || serving(h) {
			return
		}
		if checkUnit(j, h, etcdPart, Etcd, h.EtcdUnit, on(h, diskPart, etcdCertsPart)...); h.EtcdUnit.runs() {
			checkServer(j, h, etcdPart, Etcd, h.EtcdServer, on(h, etcdCertsPart)...)
		}
	})
	for _, h := range j.Hosts {
		if h.Etcd && !serving(h) {
			down = append(down, on(h, etcdPart, hostPart)...)
		}
	}
	down = append(down, j.strayMembers()...)
	j.onEach(func(j *evaluation, h *Host) {
		if h.Etcd && serving(h) {
			checkServer(j, h, etcdPart, Etcd, h.EtcdServer, append(on(h, etcdCertsPart, clockPart), down...)...)
		}
	})
	j.noneLeft(etcdPart, func(h *Host) bool { return h.Etcd })
	checkQuorum(j, down)
	for _, alarm := range j.EtcdAlarms {
		f := Finding{
			Check: "etcd-alarm", Layer: Etcd, Cause: "etcd has raised the alarm " + alarm + ", and rejects writes",
			Fix: "Run `shiftctl backup`. Replace the etcd member that `etcdctl3 alarm list` names, and run `etcdctl3 alarm disarm`. " +
				"Restore an earlier backup only if no member is healthy.",
		}
		if alarm == etcd.NoSpace {
			f.Fix = "The etcd database has reached its quota. Run `shiftctl etcd defrag`."
		}
		j.fault(component{name: etcdPart}, f)
	}
	j.onEach(checkSpace)
}

// fullPercent leaves time to act before the quota is reached.
const fullPercent = 80

func checkSpace(j *evaluation, h *Host) {
	if db := h.Database; db != nil && db.Size >= db.Quota/100*fullPercent && !slices.Contains(j.EtcdAlarms, etcd.NoSpace) {
		j.warn(h.Name, Finding{
			Check: "etcd-space", Layer: Etcd, Cause: fmt.Sprintf("the etcd database uses at least %d%% of its quota", fullPercent),
			Details: []string{fmt.Sprintf("%d of %d MiB", db.Size>>20, db.Quota>>20)},
			Fix:     "Run `shiftctl etcd defrag`. When the quota is reached, etcd rejects writes.",
		})
	}
}

// strayMembers checks the members that etcd counts and that are no host that was examined.
func (j *evaluation) strayMembers() (down []component) {
	for _, member := range j.Members {
		if member.Down == nil || slices.ContainsFunc(j.Hosts, func(h *Host) bool { return slices.Contains(member.PeerURLs, h.PeerURL) }) {
			continue
		}
		var lost []component
		for _, h := range j.Hosts {
			if h.Etcd && (member.Name == h.Name || member.Address() == h.Name || strings.HasPrefix(member.Name, h.Name+".") ||
				strings.HasPrefix(h.Name, member.Name+".")) {
				lost = on(h, hostPart)
			}
		}
		stray := component{name: "member " + member.String()}
		j.fault(stray, Finding{
			Check: "etcd-member-down", Layer: Etcd, Cause: "etcd member " + member.String() + " is down",
			Details: []string{member.Down.Error()},
			Fix:     "Start the member. If it is permanently lost, run `shiftctl remove " + member.String() + " --dead`.",
		}, lost...)
		down = append(down, stray)
	}
	return down
}

// checkQuorum adds the way out for members that will not come back.
func checkQuorum(j *evaluation, down []component) {
	root := j.rootOf(down...)
	if root == nil || len(j.Members) < 2 || slices.ContainsFunc(j.Members, func(m etcd.Member) bool { return m.Down == nil }) {
		return
	}
	const wayOut = " etcd has no quorum until a majority of its members are back. If they are permanently lost, " +
		"delete them from the inventory, run `shiftctl backup`, and pass that new archive to `shiftctl restore`; " +
		"an older backup would lose recent writes."
	told := map[*Finding]bool{}
	for _, member := range down {
		if cause := j.broken[member]; cause != nil && !told[cause] {
			told[cause] = true
			cause.Fix += wayOut
		}
	}
	j.broken[component{name: etcdPart}] = root
}

func checkApis(j *evaluation) {
	j.onEach(func(j *evaluation, h *Host) {
		// It finds etcd by name, and waits long for its own member before it tries another.
		checkServer(j, h, apiPart, API, h.API, slices.Concat(on(h, masterCertsPart, etcdCertsPart), etcdBeneath(h.API), j.ownEtcdAndNames(h))...)
	})
	j.noneLeft(apiPart, func(h *Host) bool { return h.Master })
}

// ofStorage matches what a server dies of when etcd does not answer, or takes no writes. The bare word is in its configuration too.
var ofStorage = regexp.MustCompile(`(?i)etcdserver|etcd cluster|etcd failed|mvcc|storage backend|:2379|deadline exceeded|timed ` +
	`out|timeout|poststarthook|leader|\blease|lookup `)

// diedOfItsOwn is true of a server whose last log lines name another cause than etcd.
func diedOfItsOwn(s *Server) bool {
	return s != nil && s.Exits > 0 && (s.Down || s.Route.Obstacle != "") && len(s.LastLogLines) > 0 &&
		!slices.ContainsFunc(s.LastLogLines, ofStorage.MatchString)
}

// etcdBeneath keeps a fault of etcd as a whole from hiding an exit that mending it would not end.
func etcdBeneath(s *Server) []component {
	if diedOfItsOwn(s) {
		return nil
	}
	return []component{{name: etcdPart}}
}

// ownEtcdAndNames are beneath an API only if its trouble is with etcd.
func (j *evaluation) ownEtcdAndNames(h *Host) []component {
	if h.API == nil || diedOfItsOwn(h.API) {
		return nil
	}
	said := strings.Join(slices.Concat([]string{h.API.Unhealthy}, h.API.LastLogLines, h.API.Errors), " ")
	if !slices.ContainsFunc([]string{"etcd", ":2379", "deadline exceeded", "lookup "},
		func(word string) bool { return strings.Contains(said, word) }) {
		return nil
	}
	return on(h, etcdPart, resolverPart, upstreamPart)
}

func checkControllers(j *evaluation, h *Host) {
	checkServer(j, h, controllersPart, API, h.Controllers,
		append(on(h, apiPart, masterCertsPart, resolverPart, upstreamPart), etcdBeneath(h.Controllers)...)...)
}

func checkWayToAPI(j *evaluation, h *Host) {
	route := h.ToAPI
	if route.Obstacle == "" {
		return
	}
	name, _, _ := net.SplitHostPort(route.Address)
	if route.Unresolved() {
		j.fault(component{routePart, h.Name}, Finding{
			Check: "api-name", Layer: DNS, Cause: "the API hostname " + name + " does not resolve", Details: []string{route.Obstacle},
			Fix: "Add the name to DNS, and check that the servers in /etc/dnsmasq.d/origin-upstream-dns.conf respond.",
		}, on(h, resolverPart, upstreamPart)...)
		return
	}
	// A lookup that hangs ends as a connection that gets no answer.
	beneath := append([]component{{name: balancerPart}, {name: apiPart}}, on(h, apiPart, resolverPart, upstreamPart)...)
	if len(route.Rules) > 0 && j.broken[component{apiPart, h.Name}] == nil {
		beneath = nil
	}
	j.fault(component{routePart, h.Name}, Finding{
		Check: "api-route", Layer: API, Cause: "the node cannot reach the API at " + route.Address + ": " + route.Obstacle, Details: route.Rules,
		Fix: "Check which address the API hostname resolves to on the node, the load balancer if there is one, and the firewalls in between.",
	}, beneath...)
}

func checkLogins(j *evaluation, h *Host) {
	if h.AllowsAll && !h.MayAllowAll {
		j.fault(component{"logins", h.Name}, Finding{
			Check: "open-logins", Layer: API, Cause: "anyone can log in with any password, although the inventory does not configure that",
			Details: cluster.HtpasswdSettings(),
			Fix: "Set an identity provider in the inventory, as in these lines, and run `shiftctl install`. If allow-all was added manually, " +
				"remove it from master-config.yaml.",
		})
	}
}
