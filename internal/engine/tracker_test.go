package engine

import (
	"testing"
	"time"
)

func TestTrackerFollowsARunInProgress(t *testing.T) {
	at := func(seconds int64) time.Time { return time.Unix(1000+seconds, 0) }
	var tracker Tracker
	expect(t, "before any event", tracker.Summary(at(0)), Summary{})
	expect(t, "success without a plan", tracker.Summary(at(0)).Succeeded(), false)

	plan := []Phase{phase("a", toyStep{Host: "1"}, toyStep{Host: "2"}, toyStep{Name: "t", Host: "1"})}
	for _, event := range []Event{
		{Time: at(0), Kind: RunStarted, Outline: Outline(plan)},
		{Time: at(2), Kind: StepStarted, Phase: "a", Host: "1", Step: "s"},
		{Time: at(3), Kind: StepEnded, Phase: "a", Host: "1", Step: "s", Outcome: Done},
		{Time: at(3), Kind: StepStarted, Phase: "a", Host: "1", Step: "t"},
		{Time: at(4), Kind: Waiting, Phase: "a", Host: "1", Step: "t", Message: "the API"},
		{Time: at(4), Kind: StepEnded, Phase: "a", Host: "unknown", Outcome: Done},
		{Time: at(4), Kind: StepEnded, Phase: "unknown", Host: "1", Outcome: Done},
	} {
		tracker.Add(event)
	}
	expect(t, "running", tracker.Summary(at(10)), Summary{Elapsed: 10 * time.Second, Phases: []PhaseSummary{{
		Name: "a", Title: "Title a", Status: InProgress, Elapsed: 8 * time.Second,
		Hosts: []HostSummary{
			{Name: "1", Status: InProgress, Done: 1, Steps: 2, Activity: "waiting for the API", Start: 2 * time.Second, Elapsed: 8 * time.Second},
			{Name: "2", Status: NotStarted, Steps: 1},
		},
	}}})

	tracker.Add(Event{Time: at(20), Kind: RunEnded})
	ended := tracker.Summary(at(999))
	expect(t, "status", ended.Phases[0].Status, Interrupted)
	expect(t, "the clock has stopped", ended.Elapsed, 20*time.Second)
}
