package phases

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/shiftctl/shiftctl/internal/diagnose"
	"github.com/shiftctl/shiftctl/internal/engine"
	"github.com/shiftctl/shiftctl/internal/kube"
	"github.com/shiftctl/shiftctl/internal/render"
	"github.com/shiftctl/shiftctl/internal/resource"
)

const (
	drainTime = 10 * time.Minute
	// replacementTime is how long an application's last ready pod waits for another.
	replacementTime = 3 * time.Minute
)

// maintenance takes a host out of service and back, in one turn of a roll.
type maintenance struct {
	// safe are the tests of the gate.
	safe []func(context.Context, *site) error
	// drains is nil where the pods stay.
	drains *resource.Drains
	// id names the work, and is the same in a run that continues it. Only that work lifts its cordons. It is asked after init.
	id func() string
	// goOnAfter, unless 0, is when a drain that has not ended counts as done.
	goOnAfter time.Duration
	work      []engine.Part
	// record notes on the host that it is done.
	record engine.Part
}

func (r *run) maintain(as stage, s *site, due func() bool, m maintenance) hostStep {
	step := hostStep{stage: as, due: due, roll: true, gate: gate("the cluster to be able to spare the host", s, m.safe...)}
	if m.drains == nil || !s.IsNode {
		step.then = slices.Concat(m.work, []engine.Part{m.record})
		return step
	}
	cordon := func() resource.Cordon {
		return resource.Cordon{API: r.api, Node: s.Facts.NodeName, Allowed: r.options.drainLosses(), GoesOn: m.goOnAfter > 0}
	}
	var began time.Time
	drained := false
	drain := wanting(func() []engine.Resource {
		began = time.Now()
		return []engine.Resource{resource.Borrowed{Cordon: cordon(), By: r.drainingCommand(), For: m.id()}}
	}, &engine.Condition{What: "the pods to leave", Timeout: drainTime + m.goOnAfter, Holds: func(ctx context.Context) error {
		gone, err := r.kubeletIsGone(ctx, s)
		if gone {
			engine.Notify(ctx, "its kubelet is down, so its pods cannot be seen to end and are not evicted")
		} else if err == nil {
			err = m.drains.Drained(ctx, cordon())
		}
		if err != nil && !resource.IsUnreachable(err) && m.goOnAfter > 0 && time.Since(began) > m.goOnAfter {
			engine.Notify(ctx, fmt.Sprintf("going on after %s, as the inventory says, though %v", m.goOnAfter, err))
			err = nil
		}
		drained = err == nil
		return err
	}})
	cordonIt := drain.Want
	drain.Want = func(ctx context.Context) ([]engine.Resource, error) {
		if err := r.api.Get(ctx, nodeRef(s), nil); kube.IsNotFound(err) && s.found.KubeletRunning {
			return nil, &engine.Problem{
				Cause: "its kubelet runs, and the API has no Node " + s.Facts.NodeName + ", so its pods cannot be drained",
				Fix:   "Compare `oc get nodes` with the host's name. `shiftctl doctor` says why a kubelet has not registered.",
			}
		}
		return cordonIt(ctx)
	}
	giveBack := wanting(func() []engine.Resource { return []engine.Resource{resource.Returned{Cordon: cordon(), For: m.id()}} }, nil)
	shardsSettled, memberBack := r.aroundDrain(s)
	step.then = slices.Concat([]engine.Part{shardsSettled, drain}, m.work, []engine.Part{giveBack, memberBack, m.record})
	step.retreat = func(ctx context.Context, _ bool) engine.Retreat {
		brief, cancel := context.WithTimeout(ctx, 10*time.Second)
		defer cancel()
		switch change, err := (resource.Returned{Cordon: cordon(), For: m.id()}).Observe(brief); {
		case change == nil && err == nil:
			return engine.Retreat{}
		case !drained && r.kubeletAnswers(brief, s) == nil:
			return engine.Retreat{Parts: []engine.Part{giveBack}, Outcome: "The drain was given up, and the node takes pods again."}
		default:
			return engine.Retreat{Outcome: fmt.Sprintf("The node stays cordoned until the run is resumed, or until `oc adm uncordon %s`.", s.Facts.NodeName)}
		}
	}
	return step
}

// kubeletIsGone asks the API too. A kubelet that is only restarting is no reason to pass over a drain, and the budgets with it.
func (r *run) kubeletIsGone(ctx context.Context, s *site) (bool, error) {
	running, err := s.on.Run(ctx, `! systemctl -q is-active "$1" || echo yes`, r.kubelet().Unit)
	if err != nil || running != "" {
		return false, err
	}
	var node kube.Node
	if err := r.api.Get(ctx, nodeRef(s), &node); err != nil && !kube.IsNotFound(err) {
		return false, err
	}
	return node.Ready() != nil, nil
}

// drainingCommand is the one that gives a cordoned node back.
func (r *run) drainingCommand() string {
	if r.upgrade != nil {
		return r.command
	}
	return "restart --drain"
}

// noticeCordons tells of the nodes that a run which was killed has left cordoned.
func (r *run) noticeCordons(ctx context.Context) error {
	for _, node := range r.nodesIfListed(ctx) {
		noticeCordon(ctx, node)
	}
	return ctx.Err()
}

func noticeCordon(ctx context.Context, node kube.Node) {
	if by := resource.CordonedBy(node); by != "" {
		engine.Notify(ctx, fmt.Sprintf("%[1]s was cordoned by an unfinished `shiftctl %[2]s`, and stays so until that is resumed or `oc adm uncordon %[1]s` is run", node.Metadata.Name, by))
	}
}

// refuseOthersCordons takes the place of that notice in a run that drains.
func (r *run) refuseOthersCordons(ctx context.Context, work string) error {
	var problems []error
	for _, node := range r.nodesIfListed(ctx) {
		problems = append(problems, resource.OthersCordon(node, work))
	}
	return errors.Join(append(problems, ctx.Err())...)
}

// nodesIfListed has none where the API does not answer, which the run may be about to mend.
func (r *run) nodesIfListed(ctx context.Context) []kube.Node {
	if !r.serving.Load() {
		return nil
	}
	brief, cancel := context.WithTimeout(ctx, 5*time.Second)
	defer cancel()
	var nodes kube.List[kube.Node]
	_ = r.api.Get(brief, kube.Ref{Kind: "Node"}, &nodes)
	return nodes.Items
}

// restarted is a part that restarts a service or a pod.
func (s *site) restarted(name string, item func() resource.Item, until *engine.Condition) engine.Part {
	return s.part(func() []resource.Item {
		s.on.OweRestart(name)
		return []resource.Item{item()}
	}, until)
}

func (r *run) restartedKubelet(s *site) engine.Part {
	return s.restarted(r.kubelet().Unit, func() resource.Item { return r.kubelet() }, r.nodeServes(s))
}

func (r *run) nodeServes(s *site) *engine.Condition {
	var watch resource.UnitWatch
	node := sync.OnceValue(func() *diagnose.Node { return r.watchNode(s, r.watchControlPlane(), nil) })
	sdn := r.watchSDN(s, node)
	return &engine.Condition{
		What: "the node to be Ready", Timeout: joinTimeout,
		Holds: func(ctx context.Context) error {
			if err := watch.Running(ctx, s.on, r.kubelet().Unit); err != nil {
				return err
			}
			if err := r.kubeletAnswers(ctx, s); err != nil {
				return err
			}
			return sdn.run(ctx)
		},
		Diagnose: func(ctx context.Context, _ error) error { return node().Ready(ctx) },
	}
}

// hostServes waits for all that runs on a host, from the bottom up.
func (r *run) hostServes(s *site) (parts []engine.Part) {
	if s.IsEtcd {
		parts = append(parts, engine.Part{Until: r.memberHealthy(s)})
	}
	if s.IsMaster {
		parts = append(parts, engine.Part{Until: r.apiRuns(s)}, engine.Part{Until: r.controllersRun(s)})
	}
	if s.IsNode {
		parts = append(parts, engine.Part{Until: r.nodeServes(s)})
	}
	return parts
}

// newNetworkPods replaces the pods of openshift-sdn, which wait for a drain to follow their DaemonSets.
func (r *run) newNetworkPods(s *site) engine.Part {
	replace := &act{summary: "replace the pods of openshift-sdn", disruptive: true, do: func(ctx context.Context) error {
		old, err := r.api.Pods(ctx, kube.PodSelector{Namespace: render.SDNNamespace, NodeName: s.Facts.NodeName})
		for _, pod := range old {
			err = cmp.Or(err, r.api.Delete(ctx, kube.Ref{Kind: "Pod", Namespace: render.SDNNamespace, Name: pod.Metadata.Name}))
		}
		return err
	}}
	return replace.part(r.nodeServes(s))
}
