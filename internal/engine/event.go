package engine

import "time"

// Kind says what an event reports.
type Kind string

const (
	// RunStarted carries Outline and Check.
	RunStarted  Kind = "run-started"
	StepStarted Kind = "step-started"
	// PhaseSkipped has the reason in Message. None of the phase's steps starts.
	PhaseSkipped Kind = "phase-skipped"
	// Changing announces a change; Changed follows once it has been observed.
	Changing Kind = "changing"
	Changed  Kind = "changed"
	// WouldChange is a change that check mode withheld.
	WouldChange Kind = "would-change"
	// WouldWait is a condition that check mode skipped.
	WouldWait Kind = "would-wait"
	// Waiting has the condition in Message and why it does not hold in Detail.
	// It is repeated only when the reason is new.
	Waiting Kind = "waiting"
	// Slow has in Message a piece of work that has not ended after some seconds, and in Detail why not, if that is known.
	Slow Kind = "slow"
	// Notice is for the operator; Trace is for the log alone.
	Notice Kind = "notice"
	Trace  Kind = "trace"
	// Left has in Message something that must not stay as it is, and in Detail a key. Cleared withdraws all that has its key.
	Left    Kind = "left"
	Cleared Kind = "cleared"
	// Allowed has in Steps those whose disruptions the operator has agreed to.
	Allowed Kind = "allowed"
	// StepEnded carries Outcome, and Problems if the step failed.
	StepEnded Kind = "step-ended"
	// Stopping says in Message why nothing new will start.
	Stopping Kind = "stopping"
	RunEnded Kind = "run-ended"
)

// Outcome is how a step that began has ended.
type Outcome string

const (
	Done Outcome = "done"
	// Withheld means that check mode left out a change or a wait.
	Withheld    Outcome = "withheld"
	StepFailed  Outcome = "failed"
	StepStopped Outcome = "stopped"
)

// Event is all that leaves the engine. Its text is already redacted.
type Event struct {
	Time    time.Time `json:"time"`
	Kind    Kind      `json:"kind"`
	Phase   string    `json:"phase,omitempty"`
	Step    string    `json:"step,omitempty"`
	Host    string    `json:"host,omitempty"`
	Message string    `json:"message,omitempty"`
	Detail  string    `json:"detail,omitempty"`
	// Diff is on Changing and WouldChange.
	Diff       string `json:"diff,omitempty"`
	Disruptive bool   `json:"disruptive,omitempty"`
	// Adjusts and Repairs are on WouldChange, as in Change.
	Repairs  bool           `json:"-"`
	Adjusts  bool           `json:"-"`
	Outcome  Outcome        `json:"outcome,omitempty"`
	Problems []Problem      `json:"problems,omitempty"`
	Outline  []PhaseOutline `json:"outline,omitempty"`
	Check    bool           `json:"check,omitempty"`
	Steps    []Need         `json:"steps,omitempty"`
	// After is on StepStarted: the step that it waited for last.
	After *Need `json:"after,omitempty"`
}

// PhaseOutline is a phase without its code: enough to tell its status from events.
type PhaseOutline struct {
	Name    string        `json:"name"`
	Title   string        `json:"title"`
	Skipped string        `json:"skipped,omitempty"`
	Hosts   []HostOutline `json:"hosts,omitempty"`
	LeftOut int           `json:"leftOut,omitempty"`
}

// HostOutline counts a phase's steps on one host, or with no name those on the
// cluster as a whole.
type HostOutline struct {
	Name  string `json:"name"`
	Steps int    `json:"steps"`
}

// Outline describes phases, with hosts in the order of their first step.
func Outline(phases []Phase) []PhaseOutline {
	outline := make([]PhaseOutline, len(phases))
	for i, phase := range phases {
		outline[i] = PhaseOutline{Name: phase.Name, Title: phase.Title, Skipped: phase.Skipped, LeftOut: phase.LeftOut}
		if phase.Skipped != "" {
			continue
		}
		index := map[string]int{}
		for _, step := range phase.Steps {
			if _, seen := index[step.Host]; !seen {
				index[step.Host] = len(outline[i].Hosts)
				outline[i].Hosts = append(outline[i].Hosts, HostOutline{Name: step.Host})
			}
			outline[i].Hosts[index[step.Host]].Steps++
		}
	}
	return outline
}
