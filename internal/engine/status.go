package engine

import "time"

// Status is the word in the status block.
type Status string

const (
	Complete    Status = "Complete"
	Failed      Status = "Failed"
	Interrupted Status = "Interrupted"
	InProgress  Status = "In Progress"
	NotStarted  Status = "Not Started"
	Skipped     Status = "Skipped"
)

// Summary is the state of a run at one moment.
type Summary struct {
	Check   bool
	Ended   bool
	Elapsed time.Duration
	Phases  []PhaseSummary
	// StopCause is why nothing new started, if the run was stopped.
	StopCause string
	// CriticalPath leads to the step that ended last, through what each step waited for last.
	CriticalPath []Span
	// Allowed are the steps whose disruptions the operator has agreed to.
	Allowed []Need
	// LeftBehind is empty unless the run has ended without success.
	LeftBehind []Leftover
}

// Leftover is a passing state that a run did not get to end. Without a host it concerns the cluster.
type Leftover struct{ Host, State string }

// PhaseSummary is one phase's line, with what goes beneath it.
type PhaseSummary struct {
	Name, Title string
	Status      Status
	// Reason accompanies Skipped and Interrupted.
	Reason  string
	Elapsed time.Duration
	// Changes were made or, in check mode, are pending.
	Changes int
	// Unfinished changes were begun and not seen to succeed, so they may be half made.
	Unfinished int
	Hosts      []HostSummary
	// LeftOut counts the hosts that a limit kept out of the phase.
	LeftOut  int
	Failures []Failure
}

// HostSummary is a phase's state on one host. The cluster as a whole has no name.
type HostSummary struct {
	Name        string
	Status      Status
	Done, Steps int
	Changes     int
	// Activity is what a running step last reported.
	Activity string
	// Start is from the run's beginning to that of the host's first step.
	Start, Elapsed time.Duration
}

// Failure is a problem with the step that met it. Its Host is always filled in,
// unless it concerns the cluster as a whole.
type Failure struct {
	Problem
	Step string
}

// Changes counts over all phases.
func (s Summary) Changes() int {
	total := 0
	for _, phase := range s.Phases {
		total += phase.Changes
	}
	return total
}

// Succeeded reports whether every phase is Complete or Skipped. A run that
// never got as far as its plan has not succeeded.
func (s Summary) Succeeded() bool {
	for _, phase := range s.Phases {
		if phase.Status != Complete && phase.Status != Skipped {
			return false
		}
	}
	return len(s.Phases) > 0
}

// Status is the status of the run as a whole.
func (s Summary) Status() Status {
	switch {
	case !s.Ended:
		return InProgress
	case s.Succeeded():
		return Complete
	case len(s.Failures()) > 0:
		return Failed
	default:
		return Interrupted
	}
}

// Failures lists the failures of all phases, in plan order.
func (s Summary) Failures() []Failure {
	var all []Failure
	for _, phase := range s.Phases {
		all = append(all, phase.Failures...)
	}
	return all
}
