package phases

import (
	"context"
	"slices"
	"sync"

	"github.com/shiftctl/shiftctl/internal/cluster"
	"github.com/shiftctl/shiftctl/internal/diagnose"
	"github.com/shiftctl/shiftctl/internal/engine"
	"github.com/shiftctl/shiftctl/internal/kube"
	"github.com/shiftctl/shiftctl/internal/render"
	"github.com/shiftctl/shiftctl/internal/resource"
)

func (r *run) hostsOfGroup(name string) []*cluster.Host {
	return slices.DeleteFunc(r.cluster.Nodes(), func(h *cluster.Host) bool { return h.NodeGroup != name })
}

func (r *run) groupMap(group cluster.NodeGroup) resource.Object {
	return resource.Object{
		API: r.api, Want: render.NodeGroupConfigMap(r.cluster, group), Document: render.NodeConfigKey, Frozen: r.beyondLimit(group.Name),
		// The sync pods restart the group's kubelets.
		Disruptive: len(r.hostsOfGroup(group.Name)) > 0,
	}
}

// changeGroups has a step for each node group that has hosts.
func (r *run) changeGroups(needs []engine.Need) (steps []hostStep) {
	if r.command == scaleupCommand {
		return nil
	}
	for _, group := range r.planned.NodeGroups {
		hosts := r.hostsOfGroup(group.Name)
		if len(hosts) == 0 {
			continue
		}
		t := &groupTrial{run: r, member: r.sites[hosts[0].Name], name: group.Name}
		t.resumed = act{summary: "finish or take back the interrupted change of " + group.Name, disruptive: true, do: func(context.Context) error { return nil }}
		steps = append(steps, hostStep{
			stage: stage{nodeGroupsCreated.phase, "group " + group.Name}, needs: needs, roll: true, retreat: t.retreat,
			then: []engine.Part{
				{Want: t.begin, Until: t.inSync(render.TrialGroup(group.Name), func() bool { return t.trying })},
				{Want: t.promote},
			},
		})
		needs = after(steps[len(steps)-1].stage.on(r.apiHost()))
	}
	return steps
}

// groupTrial has one node's sync pod follow a ConfigMap of its own, which holds the group's next
// configuration. The group's is changed only once that node runs with it.
type groupTrial struct {
	run  *run
	name string
	// member is any host of the group.
	member *site
	// canary is nil if there is no trial, and none is left from an earlier run.
	canary *site
	// trying is true until the canary has passed, and passed from then on.
	trying, passed bool
	// resumed gives the step its turn where an earlier run has done all that begins a trial.
	resumed act
}

var kubeletTrial = resource.Trial{Name: "kubelet"}

func (t *groupTrial) groupMap() resource.Object {
	return t.run.groupMap(t.run.cluster.Group(t.member.Host))
}

func (t *groupTrial) trialMap() kube.Ref {
	return kube.Ref{Kind: "ConfigMap", Namespace: render.NodeNamespace, Name: render.TrialGroup(t.name)}
}

func (t *groupTrial) begin(ctx context.Context) ([]engine.Resource, error) {
	r, group := t.run, t.groupMap()
	if t.canary, t.trying, t.passed = nil, false, false; !r.serving.Load() {
		return nil, nil
	}
	now, next, err := group.Documents(ctx)
	if err != nil {
		return nil, err
	}
	changes := now != next && group.Frozen == nil
	if !changes && kube.IsNotFound(r.api.Get(ctx, t.trialMap(), nil)) {
		return nil, nil
	}
	unfinished, err := t.chooseCanary(ctx, changes)
	if err != nil || !changes {
		return nil, err
	}
	if t.canary == nil {
		engine.Notify(ctx, "no node of "+t.name+" is Ready and answers, so its change is not tried on one first")
		return nil, nil
	}
	t.trying = true
	var resources []engine.Resource
	if unfinished {
		resources = append(resources, &t.resumed)
	}
	// It is shiftctl's alone, whatever an earlier trial has left in it.
	own := &resource.API{Client: r.api.Client, Overwrite: true}
	return append(resources, resource.Object{API: own, Want: render.TrialConfigMap(r.cluster, r.cluster.Group(t.member.Host), next)}, t.follows(t.trialMap().Name)), nil
}

// chooseCanary takes the node of an unfinished trial, or else the first that works. With none that works there is nothing to lose.
func (t *groupTrial) chooseCanary(ctx context.Context, anew bool) (unfinished bool, err error) {
	r := t.run
	var candidates []*site
	for _, host := range r.hostsOfGroup(t.name) {
		s := r.sites[host.Name]
		if !r.visits(host) {
			continue
		}
		sysconfig, err := s.on.ReadFile(ctx, render.NodeSysconfigPath(r.cluster))
		if err != nil {
			return false, err
		}
		switch render.FollowedGroup(sysconfig) {
		case t.trialMap().Name:
			t.canary = s
			return true, nil
		case t.name:
			candidates = append(candidates, s)
		}
	}
	// A master is the last choice, and they are listed first.
	for _, s := range slices.Backward(candidates) {
		if anew && s.found.KubeletRunning && r.kubeletAnswers(ctx, s) == nil {
			t.canary = s
			break
		}
	}
	return false, nil
}

func (t *groupTrial) promote(context.Context) ([]engine.Resource, error) {
	t.trying, t.passed = false, t.passed || t.trying
	if t.passed {
		t.run.trials.passed.Store(t.name, true)
	}
	resources := []engine.Resource{t.groupMap()}
	if t.canary != nil {
		resources = append(resources, t.follows(t.name))
	}
	if t.run.serving.Load() {
		resources = append(resources, resource.Discarded{API: t.run.api, Ref: t.trialMap()})
	}
	return resources, nil
}

func (t *groupTrial) retreat(_ context.Context, stopped bool) engine.Retreat {
	// The group may have the change by now, so there is no going back for one node.
	if t.passed {
		return engine.Retreat{Outcome: t.canary.Name + " runs with the change of " + t.name + "; the next install takes it to the rest of the group"}
	}
	if !t.trying {
		return engine.Retreat{}
	}
	r, s := t.run, t.canary
	if stopped {
		return engine.Retreat{Outcome: s.Name + " is still trying the change of " + t.name + "; the next install sees that through"}
	}
	return engine.Retreat{
		Parts: []engine.Part{wanting(func() []engine.Resource {
			back := t.follows(t.name)
			back.keepsTrial = true
			return slices.Concat(
				[]engine.Resource{back}, s.on.Place(kubeletTrial.TakenBack(r.kubelet().Unit), r.kubelet()),
				[]engine.Resource{resource.Discarded{API: r.api, Ref: t.trialMap()}},
			)
		}, t.inSync(t.name, func() bool { return true }))},
		Outcome: "The change was tried on this node alone and has been taken back. The node is Ready again.",
	}
}

// inSync is the canary's wait, and blames that host.
func (t *groupTrial) inSync(configMap string, needed func() bool) *engine.Condition {
	r := t.run
	wait := sync.OnceValue(func() *engine.Condition {
		return r.nodeInSync(t.canary, configMap, sync.OnceValue(func() *diagnose.Node { return r.watchNode(t.canary, r.watchControlPlane(), nil) }))
	})
	return &engine.Condition{
		What: "a node to run with " + configMap, Timeout: joinTimeout,
		Holds: func(ctx context.Context) error {
			if !needed() {
				return nil
			}
			return blame(t.canary, wait().Holds(ctx))
		},
		Diagnose: func(ctx context.Context, why error) error { return blame(t.canary, wait().Diagnose(ctx, why)) },
	}
}

func (t *groupTrial) follows(configMap string) following {
	return following{site: t.canary, sysconfig: render.NodeSysconfigPath(t.run.cluster), configMap: configMap}
}

// following is a node whose sync pod follows a ConfigMap. The kubelet does not read that setting, so it is not restarted for it.
type following struct {
	site                 *site
	sysconfig, configMap string
	// keepsTrial leaves the old configuration to be put back.
	keepsTrial bool
}

func (f following) ID() string { return "the node group of " + f.site.Name }

func (f following) Observe(ctx context.Context) (*engine.Change, error) {
	s := f.site
	edit := s.on.Place(resource.Edit{Path: f.sysconfig, Transform: func(live []byte) []byte { return render.FollowingGroup(live, f.configMap) }})[0]
	change, err := edit.Observe(ctx)
	if change == nil {
		return nil, err
	}
	begins := f.configMap != s.NodeGroup
	change.Summary, change.Diff = "have "+s.Name+" follow "+f.configMap, ""
	if begins {
		change.Summary, change.Disruptive = "try the change of "+s.NodeGroup+" on "+s.Name+" first", true
	}
	change.Apply = func(ctx context.Context) (err error) {
		if !f.keepsTrial {
			err = kubeletTrial.End(ctx, s.on)
		}
		// The sync pod of openshift-ansible takes nothing back.
		if err == nil && begins {
			err = kubeletTrial.Keep(ctx, s.on, render.NodeDir+"/"+render.NodeConfigKey)
		}
		// Another step may have written the file while this one waited for its turn.
		if err == nil {
			err = ensure(ctx, edit)
		}
		if err != nil {
			return err
		}
		return s.nudgeSyncPod(ctx)
	}
	return change, nil
}
