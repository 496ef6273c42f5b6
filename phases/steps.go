package phases

import (
	"context"
	"slices"
	"time"

	"github.com/shiftctl/shiftctl/internal/engine"
	"github.com/shiftctl/shiftctl/internal/resource"
)

// stage names a step that a phase has on one or more hosts.
type stage struct{ phase, step string }

func (g stage) on(s *site) engine.Need {
	return engine.Need{Phase: g.phase, Step: g.step, Host: s.Name}
}

func (g stage) everywhere() engine.Need {
	return engine.Need{Phase: g.phase, Step: g.step, Host: engine.EveryHost}
}

// hostStep is the shape of nearly every step: after what, wanting what, until what.
type hostStep struct {
	stage stage
	needs []engine.Need
	items func(*site) []resource.Item
	// objects is for a step that wants things in the API.
	objects func(*site) []engine.Resource
	until   *engine.Condition
	// roll keeps disruptive changes to one host at a time.
	roll bool
	gate *engine.Condition
	// needless, if set, is as for unless.
	needless func() bool
	// due, then and retreat are as in engine.Step.
	due     func() bool
	then    []engine.Part
	retreat func(ctx context.Context, stopped bool) engine.Retreat
}

// onEach lays out a phase's steps for each host that has any.
func (r *run) onEach(stepsOf func(*site) []hostStep) []engine.Step {
	var steps []engine.Step
	for _, host := range r.planned.Hosts {
		s := r.sites[host.Name]
		for _, described := range stepsOf(s) {
			steps = append(steps, described.build(s))
		}
	}
	return steps
}

// onNodes is onEach for the hosts that have a kubelet.
func (r *run) onNodes(stepsOf func(*site) []hostStep) []engine.Step {
	return r.onEach(func(s *site) []hostStep {
		if !s.IsNode {
			return nil
		}
		return stepsOf(s)
	})
}

// unless leaves a step with nothing to do where the run finds it needless.
func unless(needless func() bool, step engine.Step) engine.Step {
	parts := provided(func() bool { return !needless() }, step.Parts()...)
	step.Want, step.Until, step.Then = parts[0].Want, parts[0].Until, parts[1:]
	return step
}

func (h hostStep) build(s *site) engine.Step {
	step := engine.Step{Name: h.stage.step, Host: s.Name, Needs: h.needs, Gate: h.gate, Until: h.until, Due: h.due, Then: h.then, Retreat: h.retreat, Critical: s.HoldsKeys() || s.Balancer != nil}
	if h.roll {
		step.Roll = "restarts"
	}
	step.Want = func(context.Context) ([]engine.Resource, error) {
		var resources []engine.Resource
		if h.items != nil {
			resources = s.on.Place(h.items(s)...)
		}
		if h.objects != nil {
			resources = append(resources, h.objects(s)...)
		}
		return resources, nil
	}
	if h.needless != nil {
		return unless(h.needless, step)
	}
	return step
}

func after(needs ...engine.Need) []engine.Need { return needs }

// unitsRunning waits for units that a step has started.
func unitsRunning(s *site, what string, units func() []string) *engine.Condition {
	var watch resource.UnitWatch
	return &engine.Condition{What: what, Timeout: 5 * time.Minute, Holds: func(ctx context.Context) error {
		return watch.Running(ctx, s.on, units()...)
	}}
}

func services(units []string) []resource.Item {
	items := make([]resource.Item, len(units))
	for i, unit := range units {
		items[i] = resource.Service{Unit: unit}
	}
	return items
}

func clusterStep(as stage, want func() []engine.Resource) []engine.Step {
	return []engine.Step{{Name: as.step, Want: func(context.Context) ([]engine.Resource, error) { return want(), nil }}}
}

// inSequence has each set of phases wait for all of the set before it. A phase without steps is skipped.
func inSequence(phases ...[]engine.Phase) (all []engine.Phase) {
	var previous []engine.Need
	for _, set := range phases {
		var these []engine.Need
		for _, phase := range set {
			if len(phase.Steps) == 0 && phase.Skipped == "" {
				phase.Skipped = "no host of this run needs it"
			}
			if phase.Skipped != "" {
				phase.Steps = nil
			}
			for i, step := range phase.Steps {
				phase.Steps[i].Needs = slices.Concat(step.Needs, previous)
				if need := (stage{phase.Name, step.Name}).everywhere(); !phase.Barrier && !slices.Contains(these, need) {
					these = append(these, need)
				}
			}
			all = append(all, phase)
		}
		if len(these) > 0 {
			previous = these
		}
	}
	return all
}
