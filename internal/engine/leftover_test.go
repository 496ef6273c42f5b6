package engine

import (
	"context"
	"testing"
	"time"
)

func TestWhatAFailedRunLeavesIsInItsSummary(t *testing.T) {
	leftBehind := func(last work) []Leftover {
		events := NewStream(nil, nil)
		host := events.Reporter("1")
		file := &toy{id: "file", apply: func(context.Context) error {
			host.Leave("cordon", "cordoned")
			host.Leave("restart", "not loaded")
			host.Clear("cordon")
			return nil
		}}
		return runPlan(t, Options{Events: events}, phase("a", toyStep{Host: "1", Until: until(last), Want: want(file)})).LeftBehind
	}
	expect(t, "after a failure", leftBehind(hopeless), []Leftover{{"1", "not loaded"}})
	expect(t, "after success", leftBehind(succeed), nil)
}

func TestWorkThatHangsIsMentionedWithinFiveSeconds(t *testing.T) {
	hangs := after(5*time.Second, succeed)
	r := runPlan(t, Options{}, phase("a",
		toyStep{Name: "connect", Inspect: hangs, Want: want(&toy{id: "quick"}, &toy{id: "file", apply: hangs}), Until: until(hangs)},
	))
	expect(t, "story", r.story(Slow), []string{"slow connect", "slow create file", "slow health"})
}

func TestAPartCanDependOnTheTurn(t *testing.T) {
	for _, check := range []bool{false, true} {
		step := func(host string, first *toy) toyStep {
			return toyStep{
				Host: host, Roll: "roll", Want: want(first),
				Then: []Part{{Want: want(&toy{id: "more on " + host}), If: func(hasTurn bool) bool { return hasTurn }}},
			}
		}
		r := runPlan(t, Options{Check: check}, phase("a", step("1", &toy{id: "file"}), step("2", &toy{id: "restart", disruptive: true})))
		expect(t, "changes", []int{r.Phases[0].Hosts[0].Changes, r.Phases[0].Hosts[1].Changes}, []int{1, 2})
	}
}
