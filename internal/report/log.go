package report

import (
	"io"
	"strings"

	"github.com/shiftctl/shiftctl/internal/engine"
)

const logTimeLayout = "2006-01-02T15:04:05.000Z"

// Log writes every event in full. An event's first line begins with its time,
// and the lines that belong to it are indented.
type Log struct {
	w   io.Writer
	err error
}

// NewLog returns a Log that writes each event to w at once.
func NewLog(w io.Writer) *Log { return &Log{w: w} }

// Event takes the events of a run, one at a time.
func (l *Log) Event(e engine.Event) {
	lines := []string{e.Time.UTC().Format(logTimeLayout) + " " + Harmless(logHeadline(e))}
	for _, phase := range e.Outline {
		plan := PlanPhase{Skipped: phase.Skipped}
		for _, host := range phase.Hosts {
			plan.Hosts = append(plan.Hosts, host.Name)
		}
		lines = append(lines, "    "+Harmless(phase.Name+": "+planHosts(plan)))
	}
	lines = append(lines, Indented(e.Detail, "    ")...)
	lines = append(lines, Indented(e.Diff, "    ")...)
	for _, problem := range e.Problems {
		if problem.Host != "" && problem.Host != e.Host {
			problem.Cause = problem.Host + ": " + problem.Cause
		}
		lines = append(lines, problemLines(problem, "    ")...)
	}
	if _, err := io.WriteString(l.w, JoinLines(lines)); l.err == nil {
		l.err = err
	}
}

// Err is the first write that failed.
func (l *Log) Err() error { return l.err }

func logHeadline(e engine.Event) string {
	var parts []string
	if e.Phase != "" || e.Host != "" {
		parts = append(parts, placeLabel(e.Phase, e.Host))
	}
	if e.Step != "" {
		parts = append(parts, e.Step)
	}
	parts = append(parts, string(e.Kind))
	switch {
	case e.Outcome != "":
		parts = append(parts, string(e.Outcome))
	case e.Check:
		parts = append(parts, "check mode")
	case e.Disruptive:
		parts = append(parts, e.Message+" (disruptive)")
	case e.Message != "":
		parts = append(parts, e.Message)
	}
	return strings.Join(parts, ": ")
}
