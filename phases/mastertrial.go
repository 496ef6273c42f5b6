package phases

import (
	"context"
	"errors"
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

var masterTrial = resource.Trial{Name: "control-plane"}

// wasSound keeps its first answer. A change that mends a master would otherwise be taken back in part.
func (r *run) wasSound(s *site) func(context.Context) bool {
	var sound *bool
	return func(ctx context.Context) bool {
		if sound == nil {
			if sound = new(r.servesAsFound(ctx, s) == nil); !*sound {
				engine.Notify(ctx, "its API is not ready, so the change will stay even if it fails")
			}
		}
		return *sound
	}
}

// noTrialElsewhere lets a master whose trial was interrupted go first, so that a bad change reaches no second one.
func (r *run) noTrialElsewhere(ctx context.Context, s *site) error {
	// One that is down has nothing to lose, and the other may be waiting for it.
	if atStake := r.onTrial(s) && s.apiAnswers(ctx) == nil; !atStake {
		return nil
	}
	var why error
	for _, master := range r.holdersWhere(func(other *site) bool { return r.onTrial(other) && r.selection.changes(other.Name) }) {
		switch files, err := masterTrial.Files(ctx, master.on); {
		case err != nil, len(files) > 0 && master == s:
			return err
		case len(files) > 0:
			why = errors.New(master.Name + " has yet to finish an interrupted change")
		}
	}
	return why
}

// changeMaster starts the API of a new master, and tries the change on one that serves.
func (r *run) changeMaster(s *site, needs []engine.Need) hostStep {
	trial := resource.Trial{Name: masterTrial.Name, Sound: r.wasSound(s)}
	resumed := trial.Resumed()
	controllers := s.part(func() []resource.Item { return trial.Of(r.controllersPod(s)...) }, r.controllersRun(s))
	passed := engine.Part{Until: &engine.Condition{What: "the trial to end", Timeout: time.Minute, Holds: func(ctx context.Context) error { return trial.End(ctx, s.on) }}}
	return hostStep{
		stage: apiHealthy, needs: needs, roll: true, gate: gate("another master to be ready", s, r.keepsAnAPI, r.noTrialElsewhere), until: r.apiRuns(s),
		items: func(s *site) []resource.Item {
			if !r.onTrial(s) {
				return r.apiPod(s)
			}
			return trial.Of(slices.Concat([]resource.Item{resumed}, r.masterFiles(s), r.apiPod(s))...)
		},
		then: provided(func() bool { return r.onTrial(s) }, controllers, passed),
		retreat: func(ctx context.Context, stopped bool) engine.Retreat {
			switch files, err := trial.Files(ctx, s.on); {
			case len(files) == 0 && err == nil:
				return engine.Retreat{}
			case stopped || err != nil:
				return engine.Retreat{Outcome: "This master may still be trying the change. The next run finishes that, or takes it back."}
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
