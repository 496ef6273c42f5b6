package phases

import (
	"context"
	"slices"
	"strings"
	"time"

	"github.com/shiftctl/shiftctl/internal/engine"
	"github.com/shiftctl/shiftctl/internal/etcd"
	"github.com/shiftctl/shiftctl/internal/kube"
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
	if r.removal.Dead && host != nil && (host.found.IsNode() || host.found.HasEtcdData) {
		return &engine.Problem{Host: host.Name, Cause: "it answers, so it is not dead", Fix: "Leave out --dead, and it is drained and stopped."}
	}
	var survey etcd.Survey
	// The quorum is judged before the API is asked, which would only time out without one.
	if host == nil || host.HoldsKeys() {
		var err error
		if survey, err = etcd.Look(ctx, r.etcd.Ways); err != nil {
			return &engine.Problem{Cause: err.Error(), Fix: "Start the members that stay."}
		}
		if err := r.identifyMember(ctx, survey); err != nil {
			return err
		}
	}
	if err := r.awaitAPI(ctx); err != nil {
		return err
	}
	if err := r.identifyNode(ctx); err != nil {
		return err
	}
	if err := r.identifyMember(ctx, survey); err != nil {
		return err
	}
	switch api := r.control.config.Running().APIHost; {
	case r.leaver.goesBy(api):
		return &engine.Problem{Cause: "the nodes reach the API at " + api + ", which is the host itself", Fix: "A cluster without a name of its own cannot lose that master."}
	case host == nil && r.leaver.node == "" && r.leaver.member == nil:
		return &engine.Problem{Cause: "neither the inventory nor the cluster has a host " + r.removal.Host, Fix: "Give its name as `oc get nodes` or `etcdctl3 member list` prints it."}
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
	short := func(name string) string { first, _, _ := strings.Cut(name, "."); return first }
	var found []kube.Node
	for _, matches := range []func(kube.Node) bool{
		func(n kube.Node) bool { return l.goesBy(n.Metadata.Name) },
		func(n kube.Node) bool { return l.is(n.Metadata.Name, addressesOf(n)...) },
		// Inventories often have the full name of a host that registers with its short one.
		func(n kube.Node) bool {
			return r.removal.Dead && !l.isOthers(n.Metadata.Name) && n.Metadata.Name == short(strings.ToLower(r.removal.Host))
		},
	} {
		if found = slices.DeleteFunc(slices.Clone(nodes.Items), func(n kube.Node) bool { return !matches(n) }); len(found) > 0 {
			break
		}
	}
	switch {
	case len(found) == 0:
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
