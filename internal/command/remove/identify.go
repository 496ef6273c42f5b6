package remove

import (
	"context"
	"slices"
	"time"

	"github.com/shiftctl/shiftctl/internal/engine"
	"github.com/shiftctl/shiftctl/internal/etcd"
	"github.com/shiftctl/shiftctl/internal/health"
	"github.com/shiftctl/shiftctl/internal/kube"
	"github.com/shiftctl/shiftctl/internal/layout"
	"github.com/shiftctl/shiftctl/internal/pki"
	"github.com/shiftctl/shiftctl/internal/render"
	"github.com/shiftctl/shiftctl/internal/session"
)

const (
	ownRolesFix = "List it in the groups that it has in the cluster, and run the command again."
	notDeadFix  = "Mend the way to it and leave out --dead, or switch it off first."
)

// identify finds the host's Node and etcd member, and refuses a removal that the cluster would not survive.
func (r *Removal) identify(ctx context.Context, l *session.Live) error {
	r.target = newTarget(l, r.Host)
	if h := l.Host(r.Host); h != nil && h.Found.Known {
		if err := r.checkAnsweringHost(ctx, h); err != nil {
			return err
		}
	}
	if err := r.askLoadBalancers(ctx, l); err != nil {
		return err
	}
	// The quorum is checked before the API is asked, which would only time out without one.
	status, err := etcd.Status(ctx, l.Etcd.Clients)
	if err != nil {
		problem := &engine.Problem{Cause: err.Error(), Fix: "Start the members that stay."}
		for _, h := range l.ControlPlane.Where(func(h *session.Host) bool { return h.Found.HasEtcdPod }) {
			problem.Details = append(problem.Details, health.Details(health.WatchEtcd(h).Why(ctx))...)
		}
		return problem
	}
	findMember := func(ctx context.Context, _ *session.Live) error { return r.findMember(ctx, status) }
	tasks := []session.InitTask{findMember}
	// A first install may have lost a founder before there was any API. Otherwise the Node may give further names.
	if l.HasAPIPod() {
		tasks = append(tasks, health.RequireAPI, r.findNode, r.refuseAPIHost, findMember)
	}
	if err := session.InOrder(tasks...)(ctx, l); err != nil {
		return err
	}
	return r.checkIdentity(status)
}

func (r *Removal) checkAnsweringHost(ctx context.Context, h *session.Host) error {
	refuse := func(cause, fix string) error { return &engine.Problem{Host: h.Name, Cause: cause, Fix: fix} }
	found, keys := h.Found, h.Live.Keys.Shared
	switch etcdCA, err := h.Exec.ReadFile(ctx, pki.MemberEtcdCA); {
	case err != nil:
		return err
	case r.Dead && (found.IsNode() || found.HasEtcdData):
		return refuse("it answers, so it is not dead", "Leave out --dead, and it is drained and stopped.")
	case r.Dead:
		return nil // It has been rebuilt.
	case len(found.NodeCA) > 0 && !pki.Contains(found.NodeCA, keys[pki.ClusterCA.Cert()]),
		etcdCA != nil && !pki.Contains(etcdCA, keys[pki.MasterEtcdCA]):
		return refuse("the machine that answers belongs to another cluster", "Correct its address, or only take it out of the inventory.")
	case r.target.isOthers(found.NodeName), r.target.isOthers(found.IP):
		return refuse("the machine that answers, "+found.NodeName+", is another host of the inventory", "Correct its address.")
	case found.HasAPIPod && !h.IsMaster:
		return refuse("it runs a master, and is not in [masters]", ownRolesFix)
	case (found.HasEtcdData || found.HasEtcdPod) && !h.IsEtcd:
		return refuse("it has an etcd member, and is not in [etcd]", ownRolesFix)
	default:
		return nil
	}
}

// askLoadBalancers learns a dead master's address, which they have under its inventory name.
func (r *Removal) askLoadBalancers(ctx context.Context, l *session.Live) error {
	for _, h := range l.Locked().Where(func(h *session.Host) bool { return h.Balancer != nil && r.Dead }) {
		config, err := h.Exec.ReadFile(ctx, layout.BalancerConfigPath)
		if err != nil {
			return err
		}
		for _, server := range render.BalancedMasters(config) {
			if r.target.hasName(server.Name) {
				r.target.addNames(server.Address)
			}
		}
	}
	return nil
}

func (r *Removal) findMember(ctx context.Context, status etcd.ClusterStatus) error {
	i := slices.IndexFunc(status.Members, func(m etcd.Member) bool { return r.target.is(m.Name, m.Address()) })
	if i < 0 {
		return nil
	}
	member := &status.Members[i]
	r.target.member = member
	r.target.addNames(member.Name, member.Address())
	if r.Dead && member.Down == nil {
		return &engine.Problem{Cause: "the etcd member " + member.String() + " is healthy, so the host is not dead", Fix: notDeadFix}
	}
	risk := status.MayRemove(*member)
	if risk != nil && status.Client.Health(ctx) != nil {
		return &engine.Problem{
			Cause: risk.Cause, Fix: "Bring enough members back for a quorum. If they are lost, etcd must be restored from a snapshot.",
		}
	}
	return etcd.QuorumProblem(risk)
}

func addressesOf(node kube.Node) (all []string) {
	for _, address := range node.Status.Addresses {
		all = append(all, address.Address)
	}
	return all
}

// matchingNodes tries the surest way to recognise the host first.
func (r *Removal) matchingNodes(nodes []kube.Node) (found []kube.Node) {
	for _, matches := range []func(kube.Node) bool{
		func(n kube.Node) bool { return r.target.hasName(n.Metadata.Name) },
		func(n kube.Node) bool { return r.target.is(n.Metadata.Name, addressesOf(n)...) },
		func(n kube.Node) bool { return r.Dead && r.target.resembles(n.Metadata.Name) },
	} {
		if found = slices.DeleteFunc(slices.Clone(nodes), func(n kube.Node) bool { return !matches(n) }); len(found) > 0 {
			break
		}
	}
	return found
}

func (r *Removal) findNode(ctx context.Context, l *session.Live) error {
	var nodes kube.List[kube.Node]
	if err := l.API.Get(ctx, kube.Ref{Kind: "Node"}, &nodes); err != nil {
		return err
	}
	found := r.matchingNodes(nodes.Items)
	switch {
	case len(found) == 0:
		for _, node := range nodes.Items {
			if node.Ready() != nil && !r.target.isOthers(node.Metadata.Name) {
				l.Notify("no Node goes by that name; if it is " + node.Metadata.Name + ", which is not Ready, remove that with --dead")
			}
		}
		return nil
	case len(found) > 1:
		return &engine.Problem{
			Cause: "both " + found[0].Metadata.Name + " and " + found[1].Metadata.Name + " could be that host",
			Fix:   "Remove it by its Node's name, with --dead.",
		}
	}
	r.target.node = found[0].Metadata.Name
	r.target.addNames(append(addressesOf(found[0]), r.target.node)...)
	if !r.Dead {
		return nil
	}
	// A Node stays Ready for a while after its host has gone, so the kubelet is asked.
	brief, cancel := context.WithTimeout(ctx, 5*time.Second)
	defer cancel()
	if _, err := l.API.Fetch(brief, kube.Ref{Kind: "Node", Name: r.target.node}.Path("proxy", "healthz")); err == nil {
		return &engine.Problem{Cause: "the kubelet of " + r.target.node + " answers, so the host is not dead", Fix: notDeadFix}
	}
	return ctx.Err()
}

func (r *Removal) refuseAPIHost(_ context.Context, l *session.Live) error {
	if apiHost := l.Primary.MasterConfig.Running().APIHost; r.target.hasName(apiHost) {
		return &engine.Problem{
			Cause: "the nodes reach the API at " + apiHost + ", which is the host itself",
			Fix:   "A cluster without a name of its own cannot lose that master.",
		}
	}
	return nil
}

// checkIdentity keeps a run from being Complete with the host's member still counted.
func (r *Removal) checkIdentity(status etcd.ClusterStatus) error {
	t, host := r.target, r.listed
	unknown := slices.IndexFunc(status.Members, func(m etcd.Member) bool {
		return m.Down != nil && !t.isOthers(m.Name) && !t.isOthers(m.Address())
	})
	switch gone := host == nil && t.node == "" && t.member == nil; {
	case gone && r.session.ResumesPast(memberRemoved.Phase):
		return session.ErrFinished
	case gone:
		return &engine.Problem{
			Cause: "neither the inventory nor the cluster has a host " + r.Host,
			Fix:   "Give its name as `oc get nodes` or `etcdctl3 member list` prints it.",
		}
	case host != nil && t.member != nil && !host.IsEtcd:
		return &engine.Problem{Host: host.Name, Cause: "it is the etcd member " + t.member.String() + ", and is not in [etcd]", Fix: ownRolesFix}
	case host != nil && t.member == nil && host.IsEtcd && r.Dead && unknown >= 0:
		member := status.Members[unknown].String()
		return &engine.Problem{
			Host: host.Name, Cause: "no etcd member goes by its name, and the member " + member + " is down and is no other host",
			Fix: "If they are one, take the host out of the inventory and run `shiftctl remove " + member + " --dead`.",
		}
	default:
		return nil
	}
}
