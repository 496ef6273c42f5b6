package engine_test

import (
	"context"
	"testing"
	"testing/synctest"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/shiftctl/shiftctl/internal/engine"
)

func TestTheCriticalPathFollowsWhatEachStepWaitedForLast(t *testing.T) {
	takes := func(name, host string, seconds time.Duration, needs ...engine.Need) engine.Step {
		sleep := func(ctx context.Context) error {
			time.Sleep(seconds * time.Second)
			return ctx.Err()
		}
		return engine.Step{Name: name, Host: host, Needs: needs, Work: func() engine.Work { return engine.Work{Inspect: sleep} }}
	}
	synctest.Test(t, func(t *testing.T) {
		summary, err := engine.Run(t.Context(), []engine.Phase{
			{Name: "init", Barrier: true, Steps: []engine.Step{takes("connect", "a", 1), takes("connect", "b", 2)}},
			// The bystander ends at the very moment at which the last step begins.
			{Name: "work", Steps: []engine.Step{takes("pull", "a", 5), takes("pull", "b", 3), takes("bystander", "b", 5)}},
			{Name: "join", Steps: []engine.Step{takes("join", "", 4, engine.Need{Phase: "work", Step: "pull", Host: engine.EveryHost})}},
		}, engine.Options{})
		want := []engine.Span{
			{Need: engine.Need{Phase: "init", Step: "connect", Host: "b"}, Elapsed: 2 * time.Second},
			{Need: engine.Need{Phase: "work", Step: "pull", Host: "a"}, Start: 2 * time.Second, Elapsed: 5 * time.Second},
			{Need: engine.Need{Phase: "join", Step: "join"}, Start: 7 * time.Second, Elapsed: 4 * time.Second},
		}
		if diff := cmp.Diff(want, summary.CriticalPath); diff != "" || err != nil {
			t.Error(err, diff)
		}
	})
}
