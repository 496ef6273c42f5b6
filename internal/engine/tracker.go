package engine

import (
	"cmp"
	"fmt"
	"slices"
	"time"
)

// Tracker derives the status from events alone. The engine's result, the live
// display and a journal read back all go through it, so they cannot disagree.
// It is not safe for concurrent use.
type Tracker struct {
	check, ended  bool
	started, last time.Time
	stopCause     string
	phases        []*phaseTally
	byName        map[string]*phaseTally
	trail         criticalPathLog
	allowed       []Need
	// left holds the states that have not been cleared, by host and key.
	left map[[2]string][]string
}

type phaseTally struct {
	PhaseOutline
	tally
	hosts    map[string]*tally
	failures []Failure
}

type tally struct {
	steps, begun, running, done, withheld, failed int
	changes, unfinished                           int
	activity                                      string
	first, last                                   time.Time
}

// Add takes the next event.
func (t *Tracker) Add(event Event) {
	t.last = event.Time
	switch event.Kind {
	case RunStarted:
		t.start(event)
	case Stopping:
		t.stopCause = event.Message
	case RunEnded:
		t.ended = true
	case Left:
		if key := [2]string{event.Host, event.Detail}; t.left != nil && !slices.Contains(t.left[key], event.Message) {
			t.left[key] = append(t.left[key], event.Message)
		}
	case Allowed:
		t.allowed = append(t.allowed, event.Steps...)
	case Cleared:
		delete(t.left, [2]string{event.Host, event.Detail})
	case Notice, Trace:
		// These can name a host while none of its steps is running, and must not stretch its time.
	case PhaseSkipped:
		if phase := t.byName[event.Phase]; phase != nil {
			phase.Skipped = event.Message
		}
	default:
		// Consent covers what turns up during the run too.
		if event.Kind == Changing && event.Disruptive && len(t.allowed) > 0 {
			t.allowed = append(t.allowed, Need{event.Phase, event.Step, event.Host})
		}
		if phase := t.byName[event.Phase]; phase != nil && phase.hosts[event.Host] != nil {
			phase.add(event)
			t.trail.add(event)
		}
	}
}

func (t *Tracker) start(event Event) {
	*t = Tracker{check: event.Check, started: event.Time, last: event.Time, byName: map[string]*phaseTally{}, left: map[[2]string][]string{}}
	for _, outline := range event.Outline {
		phase := &phaseTally{PhaseOutline: outline, hosts: map[string]*tally{}}
		for _, host := range outline.Hosts {
			phase.hosts[host.Name] = &tally{steps: host.Steps}
			phase.steps += host.Steps
		}
		t.phases = append(t.phases, phase)
		t.byName[outline.Name] = phase
	}
}

func (p *phaseTally) add(event Event) {
	p.count(event)
	p.hosts[event.Host].count(event)
	for _, problem := range event.Problems {
		if problem.Host == "" {
			problem.Host = event.Host
		}
		p.failures = append(p.failures, Failure{Problem: problem, Step: event.Step})
	}
}

func (c *tally) count(event Event) {
	if c.first.IsZero() {
		c.first = event.Time
	}
	c.last = event.Time
	switch event.Kind {
	case StepStarted:
		c.begun++
		c.running++
		c.activity = event.Step
	case Changing:
		c.unfinished++
		c.activity = event.Message
	case Waiting, Slow:
		c.activity = "waiting for " + event.Message
	case Changed:
		c.unfinished--
		c.changes++
	case WouldChange:
		c.changes++
	case StepEnded:
		if c.running--; c.running == 0 {
			c.activity = ""
		}
		switch event.Outcome {
		case Done:
			c.done++
		case Withheld:
			c.withheld++
		case StepFailed:
			c.failed++
		case StepStopped:
		}
	default:
	}
}

func (c *tally) status(runEnded bool) Status {
	switch {
	case c.failed > 0:
		return Failed
	case c.begun == 0:
		return NotStarted
	case c.done == c.steps:
		return Complete
	case c.done+c.withheld == c.steps:
		return Skipped
	case runEnded:
		return Interrupted
	default:
		return InProgress
	}
}

func (c *tally) elapsed(now time.Time, runEnded bool) time.Duration {
	// A phase that has failed on one host may still be at work on others.
	if c.status(runEnded) == InProgress || c.running > 0 {
		return now.Sub(c.first)
	}
	return c.last.Sub(c.first)
}

// Summary gives the state at the time now, which matters only to what is still running.
func (t *Tracker) Summary(now time.Time) Summary {
	if t.ended {
		now = t.last
	}
	summary := Summary{
		Check: t.check, Ended: t.ended, Allowed: t.allowed, StopCause: t.stopCause, CriticalPath: t.trail.criticalPath(t.started),
	}
	if !t.started.IsZero() {
		summary.Elapsed = now.Sub(t.started)
	}
	for _, phase := range t.phases {
		summary.Phases = append(summary.Phases, t.summarize(phase, now))
	}
	if t.ended && !summary.Succeeded() {
		summary.LeftBehind = t.leftBehind()
	}
	return summary
}

func (t *Tracker) leftBehind() (all []Leftover) {
	for key, states := range t.left {
		for _, state := range states {
			all = append(all, Leftover{Host: key[0], State: state})
		}
	}
	slices.SortFunc(all, func(a, b Leftover) int { return cmp.Or(cmp.Compare(a.Host, b.Host), cmp.Compare(a.State, b.State)) })
	return all
}

func (t *Tracker) summarize(p *phaseTally, now time.Time) PhaseSummary {
	s := PhaseSummary{Name: p.Name, Title: p.Title}
	if p.Skipped != "" {
		s.Status, s.Reason = Skipped, p.Skipped
		return s
	}
	s.Status, s.Changes, s.Elapsed = p.status(t.ended), p.changes, p.elapsed(now, t.ended)
	s.Unfinished, s.LeftOut = p.unfinished, p.LeftOut
	switch s.Status {
	case Interrupted:
		s.Reason = t.interruptionCause()
	case Skipped:
		s.Reason = "check mode: " + pendingChanges(p.changes)
	default:
	}
	position := map[string]int{}
	for i, host := range p.Hosts {
		c := p.hosts[host.Name]
		position[host.Name] = i
		s.Hosts = append(s.Hosts, HostSummary{
			Name: host.Name, Status: c.status(t.ended), Done: c.done + c.withheld, Steps: c.steps,
			Changes: c.changes, Activity: c.activity, Elapsed: c.elapsed(now, t.ended),
		})
		if c.begun > 0 {
			s.Hosts[i].Start = c.first.Sub(t.started)
		}
	}
	s.Failures = slices.Clone(p.failures)
	slices.SortStableFunc(s.Failures, func(a, b Failure) int { return position[a.Host] - position[b.Host] })
	return s
}

func (t *Tracker) interruptionCause() string {
	if t.stopCause != "" {
		return t.stopCause
	}
	for _, phase := range t.phases {
		if len(phase.failures) > 0 {
			return failedOn(phase.Title, phase.failures[0].Host)
		}
	}
	return "the run ended"
}

func failedOn(title, host string) string {
	if host == "" {
		return title + " failed"
	}
	return title + " failed on " + host
}

func pendingChanges(n int) string {
	switch n {
	case 0:
		return "nothing to change"
	case 1:
		return "1 change pending"
	default:
		return fmt.Sprintf("%d changes pending", n)
	}
}
