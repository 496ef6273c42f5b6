package phases

import (
	"context"
	"slices"

	"github.com/shiftctl/shiftctl/internal/engine"
	"github.com/shiftctl/shiftctl/internal/render"
	"github.com/shiftctl/shiftctl/internal/resource"
)

// onTrial is true of a master that serves. It gets its files, and both of its restarts, in the API's step.
func (r *run) onTrial(s *site) bool {
	return r.serving.Load() && s.found.HasAPIPod && r.inherited == nil
}

func (r *run) unlessOnTrial(items func(*site) []resource.Item) func(*site) []resource.Item {
	return func(s *site) []resource.Item {
		if r.onTrial(s) {
			return nil
		}
		return items(s)
	}
}

// changeMaster starts the API of a new master, and tries the change on one that serves.
func (r *run) changeMaster(s *site, needs []engine.Need) hostStep {
	step := hostStep{stage: apiHealthy, needs: needs, gate: gate("another master to be ready", s, r.keepsAnAPI), items: r.apiPod, until: r.apiRuns(s)}
	t := trial{
		Trial: resource.Trial{Name: "control-plane", Pods: controlPlane}, subject: "the control plane",
		applies: func() bool { return r.onTrial(s) }, sound: func() bool { return s.before.api },
		files: func() []resource.Item { return r.masterFiles(s) },
	}
	t.runs = func() []engine.Part {
		return slices.Insert(r.controlPlaneRuns(s), 1, s.part(just(resource.Revived(render.Controllers)), nil))
	}
	t.manifests = []engine.Part{
		withCost(s.part(func() []resource.Item { return append(t.of(r.apiPod(s)), revivedUnless(s.before.api, render.API)...) }, r.apiRuns(s)), func(context.Context) string { return r.costOfAPI(s) }),
		s.part(func() []resource.Item {
			return append(t.of(r.controllersPod(s)), revivedUnless(s.before.api && s.before.controllers, render.Controllers)...)
		}, r.controllersRun(s)),
	}
	return r.tried(s, step, t)
}

func revivedUnless(healthy bool, component string) []resource.Item {
	if healthy {
		return nil
	}
	return []resource.Item{resource.Revived(component)}
}

// controlPlaneRuns makes the restarts that a master owes, and waits for both servers.
func (r *run) controlPlaneRuns(s *site) []engine.Part {
	return []engine.Part{
		s.part(just(resource.StaticPod{Component: render.API}), r.apiRuns(s)),
		s.part(just(resource.StaticPod{Component: render.Controllers}), r.controllersRun(s)),
	}
}
