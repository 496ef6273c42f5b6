package engine

import (
	"slices"
	"time"
)

// Span is one step's time at work, from the beginning of the run.
type Span struct {
	Need
	Start, Elapsed time.Duration
}

// releasedBy is the step that the task waited for last, or nil. Its needs must have ended.
func (t *task) releasedBy() (last *task) {
	for _, need := range append(slices.Clip(t.needs), t.barrier, t.rolls) {
		if need != nil && need.phase == nil {
			need = need.blockedBy
		}
		if need != nil && (last == nil || need.endedAs > last.endedAs) {
			last = need
		}
	}
	return last
}

// criticalPathLog links each step to the one that it waited for last.
type criticalPathLog struct {
	steps map[Need]*stepSpan
	// latest is the step that has ended last, and linked is false of a run that recorded no link.
	latest *stepSpan
	linked bool
}

type stepSpan struct {
	Need
	after        *stepSpan
	began, ended time.Time
}

func (t *criticalPathLog) add(event Event) {
	step := Need{event.Phase, event.Step, event.Host}
	switch event.Kind {
	case StepStarted:
		if t.steps == nil {
			t.steps = map[Need]*stepSpan{}
		}
		begun := &stepSpan{Need: step, began: event.Time}
		if event.After != nil {
			begun.after, t.linked = t.steps[*event.After], true
		}
		t.steps[step] = begun
	case StepEnded:
		if ended := t.steps[step]; ended != nil {
			ended.ended, t.latest = event.Time, ended
		}
	default:
	}
}

func (t *criticalPathLog) criticalPath(started time.Time) (path []Span) {
	for step := t.latest; t.linked && step != nil; step = step.after {
		path = append(path, Span{step.Need, step.began.Sub(started), max(0, step.ended.Sub(step.began))})
	}
	slices.Reverse(path)
	return path
}
