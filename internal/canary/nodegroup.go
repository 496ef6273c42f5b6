package canary

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"sync"

	"github.com/shiftctl/shiftctl/internal/cluster"
	"github.com/shiftctl/shiftctl/internal/engine"
	"github.com/shiftctl/shiftctl/internal/health"
	"github.com/shiftctl/shiftctl/internal/kube"
	"github.com/shiftctl/shiftctl/internal/layout"
	"github.com/shiftctl/shiftctl/internal/render"
	"github.com/shiftctl/shiftctl/internal/resource"
	"github.com/shiftctl/shiftctl/internal/resource/api"
	"github.com/shiftctl/shiftctl/internal/session"
	"github.com/shiftctl/shiftctl/internal/step"
)

// NodeGroupSteps lays out, one after another, a step for each node group that has hosts. It returns the need for the last too.
func NodeGroupSteps(s *session.Session, phase string, needs []engine.Need) (steps []engine.Step, _ []engine.Need) {
	for _, group := range s.Spec.NodeGroups {
		if !slices.ContainsFunc(s.Spec.Nodes(), func(host *cluster.HostSpec) bool { return host.NodeGroup == group.Name }) {
			continue
		}
		id := step.ID{Phase: phase, Name: "group " + group.Name}
		steps = append(steps, step.Rolling(s.HostStep(id, s.FirstMaster(), needs, func(h *session.Host) engine.Work {
			return newGroupChange(h.Live, group.Name).work()
		})))
		needs = step.After(s.Done(id))
	}
	return steps, needs
}

// EmptyNodeGroups returns the ConfigMaps of the groups without hosts, which need no canary.
func EmptyNodeGroups(l *session.Live) (resources []engine.Resource) {
	for _, group := range l.Cluster.NodeGroups {
		if len(nodesOf(l, group.Name)) == 0 {
			resources = append(resources, configMapOf(l, group))
		}
	}
	return resources
}

func nodesOf(l *session.Live, group string) session.Hosts {
	return l.Hosts().Where(func(h *session.Host) bool { return h.IsNode && h.NodeGroup == group })
}

func configMapOf(l *session.Live, group cluster.NodeGroup) api.Object {
	nodes := nodesOf(l, group.Name)
	// The sync pods restart the group's kubelets.
	object := api.Object{
		API: l.API, Want: render.NodeGroupConfigMap(l.Cluster, group), Document: layout.NodeConfigKey, Disruptive: len(nodes) > 0,
	}
	if spared := nodes.Where(func(h *session.Host) bool { return !h.Selected() }); len(spared) > 0 {
		object.Frozen = &engine.Problem{
			Cause: "changing node group " + group.Name + " would restart the kubelet of " + spared[0].Name + ", which is outside --limit",
			Fix:   "Include all of the group's hosts in --limit, or exclude the masters.",
		}
	}
	return object
}

// groupChange has one node's sync pod follow a ConfigMap of its own, which holds the group's next
// configuration. The group's is changed only once that node runs with it.
type groupChange struct {
	live  *session.Live
	group cluster.NodeGroup
	nodes session.Hosts
	// canaryMap is the ConfigMap of that node.
	canaryMap kube.Ref
	// canary is nil if there is no change, and none is left from an earlier run.
	canary *session.Host
	// trying is true until the canary has passed, and passed from then on.
	trying, passed bool
	// resumed gives the step its turn where an earlier run has done all that begins a change.
	resumed step.Action
}

var kubeletTrial = resource.Revertible{Name: "kubelet"}

func newGroupChange(l *session.Live, name string) *groupChange {
	nodes := nodesOf(l, name)
	return &groupChange{
		live: l, group: l.Cluster.Group(&nodes[0].HostSpec), nodes: nodes,
		canaryMap: kube.Ref{Kind: "ConfigMap", Namespace: layout.NodeNamespace, Name: render.TrialGroup(name)},
		resumed: step.Action{
			Summary: "finish or roll back the interrupted change to " + name, Disruptive: true,
			Do: func(context.Context) error { return nil },
		},
	}
}

func (g *groupChange) work() engine.Work {
	if !g.live.Serving() {
		return step.Apply(configMapOf(g.live, g.group))
	}
	begin := step.Load(g.begin)
	begin.Temporary = true
	inSync := step.Wait(g.canaryInSync(g.canaryMap.Name))
	inSync.If = func(bool) bool { return g.trying }
	return engine.Work{Parts: []engine.Part{begin, inSync, step.Load(g.promote)}, Rollback: g.rollback}
}

func (g *groupChange) begin(ctx context.Context) ([]engine.Resource, error) {
	l := g.live
	g.canary, g.trying = nil, false
	groupMap := configMapOf(l, g.group)
	now, next, err := groupMap.Documents(ctx)
	if err != nil {
		return nil, err
	}
	changes := now != next && groupMap.Frozen == nil
	if !changes && kube.IsNotFound(l.API.Get(ctx, g.canaryMap, nil)) {
		return nil, nil
	}
	unfinished, err := g.chooseCanary(ctx, changes)
	if err != nil || !changes {
		return nil, err
	}
	if g.canary == nil {
		l.Notify("no node in " + g.group.Name + " is Ready and reachable, so the change is not tested on a canary node first")
		return nil, nil
	}
	g.trying = true
	var resources []engine.Resource
	if unfinished {
		resources = append(resources, &g.resumed)
	}
	trial := following{host: g.canary, configMap: g.canaryMap.Name}
	if l.Options.Check {
		// Its ConfigMap is gone again by the end, and the group's own shows the change.
		return append(resources, trial), nil
	}
	// The canary's ConfigMap is shiftctl's alone, whatever an earlier run has left in it.
	own := &api.Client{Client: l.API.Client, Overwrite: true}
	canaryMap := api.Object{API: own, Want: render.TrialConfigMap(l.Cluster, g.group, next)}
	return append(resources, canaryMap, trial), nil
}

// chooseCanary takes the node of an unfinished change, or else the first that works. With none that works there is nothing to lose.
func (g *groupChange) chooseCanary(ctx context.Context, anew bool) (unfinished bool, err error) {
	var candidates session.Hosts
	for _, h := range g.nodes.Where((*session.Host).Locked) {
		sysconfig, err := h.Exec.ReadFile(ctx, render.NodeSysconfigPath(g.live.Cluster))
		if err != nil {
			return false, err
		}
		switch render.FollowedGroup(sysconfig) {
		case g.canaryMap.Name:
			g.canary = h
			return true, nil
		case g.group.Name:
			candidates = append(candidates, h)
		}
	}
	// A master is the last choice, and masters are listed first.
	for _, h := range slices.Backward(candidates) {
		if anew && h.Found.KubeletRunning && health.KubeletAnswers(ctx, h) == nil {
			g.canary = h
			break
		}
	}
	return false, nil
}

func (g *groupChange) promote(context.Context) ([]engine.Resource, error) {
	if g.trying {
		g.trying, g.passed = false, true
		recordPass(g.live, g.group.Name, g.canary.Name)
	}
	resources := []engine.Resource{step.OnChange(configMapOf(g.live, g.group), g.nameRestarts)}
	if g.canary != nil {
		resources = append(resources, following{host: g.canary, configMap: g.group.Name})
	}
	return append(resources, api.AbsentObject{API: g.live.API, Ref: g.canaryMap}), nil
}

func (g *groupChange) nameRestarts(change *engine.Change) {
	const named = 3
	var names []string
	for _, h := range g.nodes[:min(len(g.nodes), named)] {
		names = append(names, h.Name)
	}
	if more := len(g.nodes) - named; more > 0 {
		names = append(names, fmt.Sprintf("%d more", more))
	}
	if change.Disruptive {
		change.Summary += " (restarts the kubelet on " + strings.Join(names, ", ") + ")"
	}
}

func (g *groupChange) rollback(_ context.Context, stopped bool) engine.Rollback {
	h, name := g.canary, g.group.Name
	switch {
	case g.passed:
		// The group may have the change by now, so there is no going back for one node.
		return engine.Rollback{Outcome: h.Name + " already runs with the change to " + name + "; the next install applies it to the rest " +
			"of the group"}
	case !g.trying:
		return engine.Rollback{}
	case stopped:
		return engine.Rollback{Outcome: h.Name + " is still testing the change to " + name + "; the next install finishes the test"}
	}
	revert := slices.Concat(
		[]engine.Resource{following{host: h, configMap: name, keepsTrial: true}},
		h.Exec.Place(kubeletTrial.RolledBack(h.Kubelet().Unit), h.Kubelet()),
		[]engine.Resource{api.AbsentObject{API: g.live.API, Ref: g.canaryMap}},
	)
	return engine.Rollback{
		Parts:   []engine.Part{step.Want(revert...).WaitFor(g.canaryInSync(name))},
		Outcome: "The change was tested on this node only and was rolled back. The node is Ready again.",
	}
}

// canaryInSync waits for the canary, which is chosen later, and names that host in its problems.
func (g *groupChange) canaryInSync(configMap string) *engine.Condition {
	wait := sync.OnceValue(func() *engine.Condition {
		return health.WatchNode(g.canary, health.WatchControlPlane(g.live)).InSync(configMap)
	})
	return &engine.Condition{
		What: "a node to run with " + configMap, Timeout: health.NodeTimeout,
		Check:    func(ctx context.Context) error { return g.canary.Named(wait().Check(ctx)) },
		Diagnose: func(ctx context.Context, why error) error { return g.canary.Named(wait().Diagnose(ctx, why)) },
	}
}

// following is a node whose sync pod follows a ConfigMap. The kubelet does not read that setting, so it is not restarted for it.
type following struct {
	host      *session.Host
	configMap string
	// keepsTrial leaves the old configuration to be put back.
	keepsTrial bool
}

func (f following) ID() string { return "the node group of " + f.host.Name }

func (f following) Observe(ctx context.Context) (*engine.Change, error) {
	h := f.host
	edit := h.Exec.Place(resource.Edit{
		Path:      render.NodeSysconfigPath(h.Live.Cluster),
		Transform: func(live []byte) []byte { return render.FollowingGroup(live, f.configMap) },
	})[0]
	change, err := edit.Observe(ctx)
	if change == nil {
		return nil, err
	}
	begins := f.configMap != h.NodeGroup
	change.Summary = "switch " + h.Name + " to the ConfigMap " + f.configMap
	change.Diff = ""
	if begins {
		change.Summary = "test the change to " + h.NodeGroup + " on " + h.Name + " first"
		change.Disruptive = true
	}
	change.Apply = func(ctx context.Context) (err error) {
		if !f.keepsTrial {
			err = kubeletTrial.End(ctx, h.Exec)
		}
		// The sync pod of openshift-ansible rolls nothing back.
		if err == nil && begins {
			err = kubeletTrial.Keep(ctx, h.Exec, layout.NodeDir+"/"+layout.NodeConfigKey)
		}
		// Another step may have written the file while this one waited for its turn.
		if err == nil {
			err = step.Ensure(ctx, edit)
		}
		if err != nil {
			return err
		}
		return health.NudgeSyncPod(ctx, h)
	}
	return change, nil
}
