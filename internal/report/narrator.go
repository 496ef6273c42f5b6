package report

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"github.com/shiftctl/shiftctl/internal/engine"
)

const (
	// A wait is mentioned once it has lasted briefWait. It is mentioned again
	// after newReasonPause if its reason has changed, and after
	// sameReasonPause to show that the run is alive.
	briefWait       = 2 * time.Second
	newReasonPause  = 10 * time.Second
	sameReasonPause = time.Minute
)

// narrator turns events into the lines that stay on the screen.
type narrator struct {
	Options
	tracker  engine.Tracker
	stopping string
	phases   map[string]*phaseStory
	waits    map[stepID]*wait
	// diffs are held from Changing to Changed, to be printed under one line.
	diffs map[stepID]string
	lines []string
}

type stepID struct{ phase, host, step string }

type phaseStory struct {
	stepsLeft      int
	started, ended bool
}

type wait struct {
	what, reason, toldReason string
	since, told              time.Time
}

func newNarrator(o Options) *narrator {
	return &narrator{Options: o, waits: map[stepID]*wait{}, diffs: map[stepID]string{}}
}

func (n *narrator) add(e engine.Event) {
	n.tracker.Add(e)
	id := stepID{e.Phase, e.Host, e.Step}
	switch e.Kind {
	case engine.RunStarted:
		n.startRun(e)
	case engine.StepStarted:
		n.startPhase(e.Phase)
		n.tellIf(n.Verbose > 0, id, plain, "started: "+e.Step)
	case engine.PhaseSkipped, engine.Left, engine.Cleared, engine.Allowed: // These are for the summary and the journal.
	case engine.Changing:
		n.diffs[id] = e.Diff
		n.tellIf(n.Verbose > 0, id, plain, "changing: "+e.Message)
	case engine.Changed:
		n.tellIf(n.tellsAll() || n.Diff && n.diffs[id] != "", id, Yellow, "changed: "+e.Message)
		n.tellDiff(n.diffs[id])
		delete(n.diffs, id)
	case engine.WouldChange:
		n.tell(id, Yellow, "would: "+e.Message)
		n.tellDiff(e.Diff)
	case engine.WouldWait:
		n.tellIf(n.Verbose > 0, id, Yellow, "would: wait for "+e.Message)
	case engine.Waiting:
		// A step may wait for one thing after another.
		if n.waits[id] == nil || n.waits[id].what != e.Message {
			n.waits[id] = &wait{what: e.Message, since: e.Time}
		}
		n.waits[id].reason, _, _ = strings.Cut(e.Detail, "\n")
	case engine.Slow:
		reason, _, _ := strings.Cut(e.Detail, "\n")
		n.tellIf(n.tellsAll(), id, plain, strings.TrimSuffix("still waiting for: "+e.Message+": "+reason, ": "))
	case engine.Notice:
		n.tell(id, Cyan, e.Message)
	case engine.Trace:
		n.tellIf(n.Verbose > 1, id, Faint, e.Message+"\n"+e.Detail)
	case engine.StepEnded:
		n.endStep(id, e)
	case engine.Stopping:
		n.stopping = e.Message
		n.lines = append(n.lines, Yellow.Paint("stopping: "+Harmless(e.Message), n.Color))
	case engine.RunEnded:
		n.endPhases(e.Time)
	}
}

// tellsAll is false where the live area already shows phases, changes and waits.
func (n *narrator) tellsAll() bool { return !n.Terminal || n.Verbose > 0 }

func (n *narrator) startRun(e engine.Event) {
	n.stopping, n.phases = "", map[string]*phaseStory{}
	for _, phase := range e.Outline {
		story := &phaseStory{}
		for _, host := range phase.Hosts {
			story.stepsLeft += host.Steps
		}
		n.phases[phase.Name] = story
	}
}

func (n *narrator) startPhase(name string) {
	if story := n.phases[name]; story != nil && !story.started {
		story.started = true
		n.tellPhase(name, plain, "started")
	}
}

func (n *narrator) endStep(id stepID, e engine.Event) {
	delete(n.waits, id)
	delete(n.diffs, id)
	if e.Outcome == engine.StepFailed {
		// The cause is printed once, in the summary.
		n.tell(id, Red, "failed: "+e.Step)
	} else {
		n.tellIf(n.Verbose > 0, id, plain, string(e.Outcome)+": "+e.Step)
	}
	if story := n.phases[e.Phase]; story != nil {
		if story.stepsLeft--; story.stepsLeft == 0 {
			n.endPhases(e.Time)
		}
	}
}

// endPhases tells of each phase that has come to its end and was not told of yet.
func (n *narrator) endPhases(now time.Time) {
	summary := n.tracker.Summary(now)
	for _, phase := range summary.Phases {
		story := n.phases[phase.Name]
		// A phase whose steps were stopped is In Progress until the run has ended.
		over := summary.Ended || story.stepsLeft == 0 && phase.Status != engine.InProgress
		if over && story.started && !story.ended {
			story.ended = true
			n.tellPhase(phase.Name, statusStyles[phase.Status], string(phase.Status)+afterStatus(phase))
		}
	}
}

func (n *narrator) tellPhase(name string, s Style, text string) {
	if n.tellsAll() {
		n.lines = append(n.lines, "["+Harmless(name)+"] "+s.Paint(text, n.Color))
	}
}

func (n *narrator) tellIf(wanted bool, id stepID, s Style, text string) {
	if wanted {
		n.tell(id, s, text)
	}
}

func (n *narrator) tell(id stepID, s Style, text string) {
	first, rest, _ := strings.Cut(text, "\n")
	n.lines = append(n.lines, placeLabel(id.phase, id.host)+": "+s.Paint(Harmless(first), n.Color))
	n.lines = append(n.lines, Indented(rest, "    ")...)
}

// placeLabel has no phase for a host's notice that comes while several are under way.
func placeLabel(phase, host string) string {
	if phase == "" {
		return hostLabel(host)
	}
	return "[" + Harmless(phase) + "] " + hostLabel(host)
}

var diffStyles = map[byte]Style{'+': Green, '-': Red, '@': Cyan}

func (n *narrator) tellDiff(diff string) {
	if !n.Diff {
		return
	}
	for line := range strings.Lines(diff) {
		// A carriage return stays visible: it may be all that differs.
		n.lines = append(n.lines, "    "+diffStyles[line[0]].Paint(Harmless(strings.TrimSuffix(line, "\n")), n.Color))
	}
}

// takeLines hands over the lines that are due at the time now.
func (n *narrator) takeLines(now time.Time) []string {
	if n.tellsAll() {
		for _, id := range n.waitingSteps(func(w *wait) bool { return w.due(now) }) {
			w := n.waits[id]
			w.told, w.toldReason = now, w.reason
			n.tell(id, plain, "waiting for "+w.what+" ("+clock(now.Sub(w.since))+"): "+w.reason)
		}
	}
	lines := n.lines
	n.lines = nil
	return lines
}

func (n *narrator) waitingSteps(wanted func(*wait) bool) (ids []stepID) {
	for id, w := range n.waits {
		if wanted(w) {
			ids = append(ids, id)
		}
	}
	return slices.SortedFunc(slices.Values(ids), func(a, b stepID) int {
		return cmp.Or(cmp.Compare(a.phase, b.phase), cmp.Compare(a.host, b.host), cmp.Compare(a.step, b.step))
	})
}

func (w *wait) due(now time.Time) bool {
	switch {
	case w.told.IsZero():
		return now.Sub(w.since) >= briefWait
	case w.reason != w.toldReason:
		return now.Sub(w.told) >= newReasonPause
	default:
		return now.Sub(w.told) >= sameReasonPause
	}
}

// view copies what the live area shows, so that it can be laid out without a lock.
func (n *narrator) view(now time.Time) liveView {
	view := liveView{Summary: n.tracker.Summary(now), stopping: n.stopping, waits: map[hostID]string{}}
	for _, id := range n.waitingSteps(func(w *wait) bool { return now.Sub(w.since) >= briefWait }) {
		view.waits[hostID{id.phase, id.host}] = "waiting for " + n.waits[id].what + ": " + n.waits[id].reason
	}
	return view
}
