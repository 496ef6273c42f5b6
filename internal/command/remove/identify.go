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
	ownRolesFix = "Add the host to the inventory groups that match its roles in the cluster, and run the command again."
	notDeadFix  = "Restore SSH access to the host and omit --dead, or power the host off first."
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
		problem := &engine.Problem{Cause: err.Error(), Fix: "Start the remaining etcd members."}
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
		return refuse("--dead was given, but the host is reachable", "Omit --dead to drain and stop the host.")
	case r.Dead:
		return nil // It has been rebuilt.
	case len(found.NodeCA) > 0 && !pki.Contains(found.NodeCA, keys[pki.ClusterCA.Cert()]),
		etcdCA != nil && !pki.Contains(etcdCA, keys[pki.MasterEtcdCA]):
		return refuse("the machine at this address belongs to another cluster",
			"Correct the host's address, or just delete the host from the inventory.")
	case r.target.isOthers(found.NodeName), r.target.isOthers(found.IP):
		return refuse("the machine at this address, "+found.NodeName+", is a different host of the inventory",
			"Correct the host's address in the inventory.")
	case found.HasAPIPod && !h.IsMaster:
		return refuse("this host runs a master, but is not in [masters]", ownRolesFix)
	case (found.HasEtcdData || found.HasEtcdPod) && !h.IsEtcd:
		return refuse("this host has an etcd member, but is not in [etcd]", ownRolesFix)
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
			Cause: risk.Cause, Fix: "Start enough etcd members to regain quorum. If they are lost, restore etcd from a backup.",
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
				l.Notify("no Node has that name; if you mean " + node.Metadata.Name + ", which is not Ready, remove it by that name with --dead")
			}
		}
		return nil
	case len(found) > 1:
		return &engine.Problem{
			Cause: "both Nodes " + found[0].Metadata.Name + " and " + found[1].Metadata.Name + " match that host",
			Fix:   "Run the command again with the Node's name and --dead.",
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
		return &engine.Problem{Cause: "the kubelet on " + r.target.node + " is responding, so the host is not dead", Fix: notDeadFix}
	}
	return ctx.Err()
}

func (r *Removal) refuseAPIHost(_ context.Context, l *session.Live) error {
	if apiHost := l.Primary.MasterConfig.Running().APIHost; r.target.hasName(apiHost) {
		return &engine.Problem{
			Cause: "nodes use this master's name, " + apiHost + ", as the API address, so it cannot be removed",
			Fix:   "The cluster was installed without a separate openshift_master_cluster_hostname. Keep this master.",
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
			Fix:   "Use the name that `oc get nodes` or `etcdctl3 member list` prints.",
		}
	case host != nil && t.member != nil && !host.IsEtcd:
		return &engine.Problem{Host: host.Name, Cause: "this host is the etcd member " + t.member.String() + ", but is not in [etcd]",
			Fix: ownRolesFix}
	case host != nil && t.member == nil && host.IsEtcd && r.Dead && unknown >= 0:
		member := status.Members[unknown].String()
		return &engine.Problem{
			Host: host.Name, Cause: "no etcd member matches this host; the member " + member + " is down and matches no inventory host, " +
				"so it may be this host",
			Fix: "If they are the same, delete the host from the inventory and run `shiftctl remove " + member + " --dead`.",
		}
	default:
		return nil
	}
}
