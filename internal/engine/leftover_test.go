package engine

import (
	"context"
	"testing"
	"time"
)

func TestWhatAFailedRunLeavesIsInItsSummary(t *testing.T) {
	plan := func(last work) Phase {
		return phase("a", Step{Host: "1", Until: until(last), Want: want(&toy{id: "file", apply: func(ctx context.Context) error {
			Leave(ctx, "cordon", "cordoned")
			Leave(ctx, "restart", "not loaded")
			Clear(ctx, "cordon")
			return nil
		}})})
	}
	expect(t, "after a failure", runPlan(t, Options{}, plan(hopeless)).LeftBehind, []Leftover{{"1", "not loaded"}})
	expect(t, "after success", runPlan(t, Options{}, plan(succeed)).LeftBehind, nil)
}

func TestWorkThatHangsIsMentionedWithinFiveSeconds(t *testing.T) {
	hangs := after(5*time.Second, succeed)
	r := runPlan(t, Options{}, phase("a",
		Step{Name: "connect", Inspect: hangs, Want: want(&toy{id: "quick"}, &toy{id: "file", apply: hangs}), Until: until(hangs)},
	))
	expect(t, "story", r.story(Slow), []string{"slow connect", "slow create file", "slow health"})
}

func TestAPartCanDependOnTheTurn(t *testing.T) {
	for _, check := range []bool{false, true} {
		step := func(host string, first *toy) Step {
			return Step{Host: host, Roll: "roll", Want: want(first), Then: []Part{{Want: want(&toy{id: "more on " + host}), If: func(hasTurn bool) bool { return hasTurn }}}}
		}
		r := runPlan(t, Options{Check: check}, phase("a", step("1", &toy{id: "file"}), step("2", &toy{id: "restart", disruptive: true})))
		expect(t, "changes", []int{r.Phases[0].Hosts[0].Changes, r.Phases[0].Hosts[1].Changes}, []int{1, 2})
	}
}
