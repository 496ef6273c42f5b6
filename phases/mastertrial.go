package phases

import (
	"context"
	"slices"
	"time"

	"github.com/shiftctl/shiftctl/internal/engine"
	"github.com/shiftctl/shiftctl/internal/render"
	"github.com/shiftctl/shiftctl/internal/resource"
)

// onTrial is true of a master that serves. It gets its files, and both of its restarts, in one
// turn of the roll, so that a change which it does not survive has reached no other master.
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
	trial := resource.Trial{Name: "control-plane", Sound: func(ctx context.Context) bool { return r.servesAsFound(ctx, s) == nil }}
	controllers := s.part(func() []resource.Item { return trial.Of(r.controllersPod(s)...) }, r.controllersRun(s))
	passed := engine.Part{Until: &engine.Condition{What: "the trial to end", Timeout: time.Minute, Holds: func(ctx context.Context) error { return trial.End(ctx, s.on) }}}
	return hostStep{
		stage: apiHealthy, needs: needs, roll: true, gate: gate("another master to be ready", s, r.keepsAnAPI), until: r.apiRuns(s),
		items: func(s *site) []resource.Item {
			if !r.onTrial(s) {
				return r.apiPod(s)
			}
			return trial.Of(slices.Concat(r.masterFiles(s), r.apiPod(s))...)
		},
		then: provided(func() bool { return r.onTrial(s) }, controllers, passed),
		retreat: func(ctx context.Context, stopped bool) engine.Retreat {
			// The next run sees an interrupted trial through.
			if files, _ := trial.Files(ctx, s.on); stopped || len(files) == 0 {
				return engine.Retreat{}
			}
			return engine.Retreat{
				Parts:   append([]engine.Part{s.part(just(trial.TakenBack(controlPlane...)), nil)}, r.controlPlaneRuns(s)...),
				Outcome: "The change has been taken back, and this master is healthy again. It went no further.",
			}
		},
	}
}

// controlPlaneRuns makes the restarts that a master owes, and waits for both servers.
func (r *run) controlPlaneRuns(s *site) []engine.Part {
	return []engine.Part{
		s.part(just(resource.StaticPod{Component: render.API}), r.apiRuns(s)),
		s.part(just(resource.StaticPod{Component: render.Controllers}), r.controllersRun(s)),
	}
}
