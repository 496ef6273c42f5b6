package phases

import (
	"context"
	"slices"
	"strings"
	"time"

	"github.com/shiftctl/shiftctl/internal/engine"
	"github.com/shiftctl/shiftctl/internal/etcd"
	"github.com/shiftctl/shiftctl/internal/kube"
	"github.com/shiftctl/shiftctl/internal/pki"
	"github.com/shiftctl/shiftctl/internal/render"
	"github.com/shiftctl/shiftctl/internal/resource"
)

// leaver is how the cluster knows the host that is being removed. A dead one
// gives no facts, so each of its names leads to the next.
type leaver struct {
	// names are its names and addresses, and others those of the hosts that stay.
	names, others []string
	// node is empty, and member nil, if there is none.
	node   string
	member *etcd.Member
}

func (l *leaver) goesBy(name string) bool {
	return slices.Contains(l.names, strings.ToLower(name)) && !l.isOthers(name)
}

func (l *leaver) isOthers(name string) bool { return slices.Contains(l.others, strings.ToLower(name)) }

// is decides for something that has a name and addresses. An address may have
// gone to another host since, so it counts only where the name is no other's.
func (l *leaver) is(name string, addresses ...string) bool {
	return l.goesBy(name) || !l.isOthers(name) && slices.ContainsFunc(addresses, l.goesBy)
}

func (l *leaver) isServer(server render.BalancedMaster) bool {
	return l.is(server.Name, server.Address)
}

func (l *leaver) stays(server render.BalancedMaster) bool {
	return l.isOthers(server.Name) || l.isOthers(server.Address)
}

// resembles compares first labels, since an inventory often has another domain than the host itself, or none.
func (l *leaver) resembles(name string) bool {
	short := func(full string) string { first, _, _ := strings.Cut(full, "."); return first }
	return !l.isOthers(name) && !isAddress(l.names[0]) && short(name) == short(l.names[0])
}

func (s *site) names() []string {
	names := []string{s.Name, render.ServerName(s.Name)}
	if s.found.Known {
		names = append(names, s.Facts.Hostname, s.Facts.NodeName, s.Facts.IP, s.EtcdIP())
	}
	return names
}

func lowered(names []string) []string {
	for i, name := range names {
		names[i] = strings.ToLower(name)
	}
	return slices.DeleteFunc(names, func(name string) bool { return name == "" })
}

func (r *run) newLeaver() *leaver {
	l := &leaver{names: []string{r.removal.Host}}
	for _, s := range r.sites {
		switch {
		case s.Name == r.removal.Host:
			l.names = append(s.names(), s.Connection.Address, s.EtcdIP())
		case s.found.Known && !s.found.IsNode() && !s.found.HasEtcdData:
			// A replacement may have the dead host's name and address, and owns nothing yet.
		default:
			l.others = append(l.others, s.names()...)
		}
	}
	l.names, l.others = lowered(l.names), lowered(l.others)
	return l
}

// identifyLeaver also refuses a removal that the cluster would not survive.
func (r *run) identifyLeaver(ctx context.Context) error {
	r.leaver = r.newLeaver()
	host := r.sites[r.removal.Host]
	if host != nil && host.found.Known {
		if err := r.judgeLiveLeaver(ctx, host); err != nil {
			return err
		}
	}
	if err := r.askBalancers(ctx); err != nil {
		return err
	}
	// The quorum is judged before the API is asked, which would only time out without one.
	survey, err := etcd.Look(ctx, r.etcd.Ways)
	if err != nil {
		problem := &engine.Problem{Cause: err.Error(), Fix: "Start the members that stay."}
		for _, s := range r.holdersWhere(func(s *site) bool { return s.found.HasEtcdPod }) {
			problem.Details = append(problem.Details, detailsOf(r.watchEtcd(s).Why(ctx))...)
		}
		return problem
	}
	if err := r.identifyMember(ctx, survey); err != nil {
		return err
	}
	// A first install may have lost a founder before there was any API.
	if r.hasRun() {
		if err := r.identifyInAPI(ctx); err != nil {
			return err
		}
		if err := r.identifyMember(ctx, survey); err != nil {
			return err
		}
	}
	return r.judgeIdentity(host, survey)
}

const ownRolesFix = "List it in the groups that it has in the cluster, and run the command again."

func (r *run) judgeLiveLeaver(ctx context.Context, host *site) error {
	found := host.found
	etcdCA, err := host.on.ReadFile(ctx, pki.MemberEtcdCA)
	problem := &engine.Problem{Host: host.Name}
	switch {
	case err != nil:
		return err
	case r.removal.Dead && (found.IsNode() || found.HasEtcdData):
		problem.Cause, problem.Fix = "it answers, so it is not dead", "Leave out --dead, and it is drained and stopped."
	case r.removal.Dead:
		return nil // It has been rebuilt.
	case len(found.NodeCA) > 0 && !pki.Contains(found.NodeCA, r.material[pki.ClusterCA.Cert()]), etcdCA != nil && !pki.Contains(etcdCA, r.material[pki.EtcdCA.Cert()]):
		problem.Cause, problem.Fix = "the machine that answers belongs to another cluster", "Correct its address, or only take it out of the inventory."
	case r.leaver.isOthers(found.NodeName), r.leaver.isOthers(found.IP):
		problem.Cause, problem.Fix = "the machine that answers, "+found.NodeName+", is another host of the inventory", "Correct its address."
	case found.HasAPIPod && !host.IsMaster:
		problem.Cause, problem.Fix = "it runs a master, and is not in [masters]", ownRolesFix
	case (found.HasEtcdData || found.HasEtcdPod) && !host.IsEtcd:
		problem.Cause, problem.Fix = "it has an etcd member, and is not in [etcd]", ownRolesFix
	default:
		return nil
	}
	return problem
}

// askBalancers learns a dead master's address, which they have under its inventory name.
func (r *run) askBalancers(ctx context.Context) error {
	for _, s := range r.sites {
		if s.Balancer == nil || !r.visits(s.Host) || !r.removal.Dead {
			continue
		}
		config, err := s.on.ReadFile(ctx, render.BalancerConfigPath)
		if err != nil {
			return err
		}
		for _, server := range render.BalancedMasters(config) {
			if r.leaver.goesBy(server.Name) {
				r.leaver.names = append(r.leaver.names, server.Address)
			}
		}
	}
	return nil
}

func (r *run) identifyInAPI(ctx context.Context) error {
	if err := r.awaitAPI(ctx); err != nil {
		return err
	}
	if err := r.identifyNode(ctx); err != nil {
		return err
	}
	if api := r.control.config.Running().APIHost; r.leaver.goesBy(api) {
		return &engine.Problem{Cause: "the nodes reach the API at " + api + ", which is the host itself", Fix: "A cluster without a name of its own cannot lose that master."}
	}
	return nil
}

// judgeIdentity keeps a run from being Complete with the host's member still counted.
func (r *run) judgeIdentity(host *site, survey etcd.Survey) error {
	l := r.leaver
	unaccounted := slices.IndexFunc(survey.Members, func(m etcd.Member) bool { return m.Down != nil && !l.isOthers(m.Name) && !l.isOthers(m.Address()) })
	switch {
	case host == nil && l.node == "" && l.member == nil && r.resumesPast(memberRemoved.phase):
		return errFinished
	case host == nil && l.node == "" && l.member == nil:
		return &engine.Problem{Cause: "neither the inventory nor the cluster has a host " + r.removal.Host, Fix: "Give its name as `oc get nodes` or `etcdctl3 member list` prints it."}
	case host != nil && l.member != nil && !host.IsEtcd:
		return &engine.Problem{Host: host.Name, Cause: "it is the etcd member " + l.member.String() + ", and is not in [etcd]", Fix: ownRolesFix}
	case host != nil && l.member == nil && host.IsEtcd && r.removal.Dead && unaccounted >= 0:
		stranger := survey.Members[unaccounted].String()
		return &engine.Problem{
			Host: host.Name, Cause: "no etcd member goes by its name, and the member " + stranger + " is down and is no other host",
			Fix: "If they are one, take the host out of the inventory and run `shiftctl remove " + stranger + " --dead`.",
		}
	default:
		return nil
	}
}

func (r *run) identifyMember(ctx context.Context, survey etcd.Survey) error {
	l := r.leaver
	i := slices.IndexFunc(survey.Members, func(m etcd.Member) bool { return l.is(m.Name, m.Address()) })
	if i < 0 {
		return nil
	}
	l.member, l.names = &survey.Members[i], lowered(append(l.names, survey.Members[i].Name, survey.Members[i].Address()))
	if r.removal.Dead && l.member.Down == nil {
		return &engine.Problem{Cause: "the etcd member " + l.member.String() + " is healthy, so the host is not dead", Fix: notDeadFix}
	}
	risk := survey.MayRemove(*l.member)
	if risk != nil && survey.Way.Health(ctx) != nil {
		return &engine.Problem{Cause: risk.Cause, Fix: "Bring enough members back for a quorum. If they are lost, etcd must be restored from a snapshot."}
	}
	return resource.QuorumProblem(risk)
}

const notDeadFix = "Mend the way to it and leave out --dead, or switch it off first."

func (r *run) identifyNode(ctx context.Context) error {
	var nodes kube.List[kube.Node]
	if err := r.api.Get(ctx, kube.Ref{Kind: "Node"}, &nodes); err != nil {
		return err
	}
	l := r.leaver
	addressesOf := func(node kube.Node) (all []string) {
		for _, address := range node.Status.Addresses {
			all = append(all, address.Address)
		}
		return all
	}
	var found []kube.Node
	for _, matches := range []func(kube.Node) bool{
		func(n kube.Node) bool { return l.goesBy(n.Metadata.Name) },
		func(n kube.Node) bool { return l.is(n.Metadata.Name, addressesOf(n)...) },
		func(n kube.Node) bool {
			return r.removal.Dead && l.resembles(n.Metadata.Name)
		},
	} {
		if found = slices.DeleteFunc(slices.Clone(nodes.Items), func(n kube.Node) bool { return !matches(n) }); len(found) > 0 {
			break
		}
	}
	switch {
	case len(found) == 0:
		for _, node := range nodes.Items {
			if node.Ready() != nil && !l.isOthers(node.Metadata.Name) {
				engine.Notify(ctx, "no Node goes by that name; if it is "+node.Metadata.Name+", which is not Ready, remove that with --dead")
			}
		}
		return nil
	case len(found) > 1:
		return &engine.Problem{
			Cause: "both " + found[0].Metadata.Name + " and " + found[1].Metadata.Name + " could be that host", Fix: "Remove it by its Node's name, with --dead.",
		}
	}
	l.node = found[0].Metadata.Name
	l.names = lowered(slices.Concat(l.names, []string{l.node}, addressesOf(found[0])))
	if !r.removal.Dead {
		return nil
	}
	// Ready stays so for a while after a host has gone, so the kubelet is asked.
	brief, cancel := context.WithTimeout(ctx, 5*time.Second)
	defer cancel()
	if _, err := r.api.Fetch(brief, kube.Ref{Kind: "Node", Name: l.node}.Path("proxy", "healthz")); err == nil {
		return &engine.Problem{Cause: "the kubelet of " + l.node + " answers, so the host is not dead", Fix: notDeadFix}
	}
	return ctx.Err()
}
