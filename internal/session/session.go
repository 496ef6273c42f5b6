// Package session connects a command to its hosts.
//
// A Session knows the inventory alone, and lays steps out. Its first phase, init, asks the hosts and fills in a Live.
// A step's work is handed that Live, and nothing else is, so the compiler keeps a plan from depending on a host's answer.
package session

import (
	"context"
	"io"
	"slices"
	"time"

	"github.com/shiftctl/shiftctl/internal/cluster"
	"github.com/shiftctl/shiftctl/internal/engine"
	"github.com/shiftctl/shiftctl/internal/journal"
	"github.com/shiftctl/shiftctl/internal/resource/api"
	"github.com/shiftctl/shiftctl/internal/step"
)

// Options are the operator's choices for one run.
type Options struct {
	// Check reports what would change, and changes nothing.
	Check bool
	// Overwrite lets the inventory win where it conflicts with a hand edit.
	Overwrite bool
	// DrainLosses are what a drain may delete.
	DrainLosses api.DrainLosses
	// Forks bounds the steps that are at work at a time; 0 means engine.DefaultForks.
	Forks int
	// ConnectTimeout bounds the connection to each host; 0 means 30 seconds.
	ConnectTimeout time.Duration
	// Wipe names, each as HOST:DEVICE, the devices whose data may go without a question.
	Wipe    []string
	Prompts Prompts
	// Abort, when closed, abandons the changes in flight.
	Abort <-chan struct{}
	// StateDir is the bastion's; empty means the default.
	StateDir string
	// Earlier is what the runs that this one continues have done.
	Earlier journal.Earlier
	// Connect, if set, takes the place of SSH.
	Connect func(host string) (Link, error)
	// Warnings gets what the connections have to say outside a run of phases.
	Warnings io.Writer
}

// Session is one run of a command, as far as the inventory determines it.
type Session struct {
	Spec      *cluster.Spec
	Policy    Policy
	Selection Selection
	Options   Options
	Redactor  *engine.Redactor

	// changing are the selected phases after the barriers, and assumed the steps that they need and that are not selected.
	changing, assumed []engine.Phase
	live              *Live
}

// New returns a session that has connected to nothing.
func New(spec *cluster.Spec, policy Policy, selection Selection, options Options) *Session {
	s := &Session{Spec: spec, Policy: policy, Selection: selection, Options: options, Redactor: new(engine.Redactor)}
	s.Redactor.Add(spec.Secrets...)
	return s
}

// Step lays out a step that is listed under a host, or with an empty name under the cluster as a whole.
func (s *Session) Step(id step.ID, host string, needs []engine.Need, work func(*Live) engine.Work) engine.Step {
	return engine.Step{Name: id.Name, Host: host, Needs: needs, Work: func() engine.Work { return work(s.live) }}
}

// HostStep lays out a step on a host. On the control plane or a load balancer, its failure stops the run.
func (s *Session) HostStep(id step.ID, host *cluster.HostSpec, needs []engine.Need, work func(*Host) engine.Work) engine.Step {
	laidOut := s.Step(id, host.Name, needs, func(l *Live) engine.Work { return work(l.Host(host.Name)) })
	laidOut.Critical = host.InControlPlane() || host.Balancer != nil
	return laidOut
}

// Late returns a function for the engine to call once init has ended, as for a phase's SkipIf.
func Late[T any](s *Session, f func(*Live) T) func() T {
	return func() T { return f(s.live) }
}

// Optional lays a phase out only if the inventory asks for it.
func (s *Session) Optional(name, title string, steps func(*Session) []engine.Step) engine.Phase {
	phase := engine.Phase{Name: name, Title: title}
	if feature := s.Spec.OptionalPhases[name]; !feature.AskedFor {
		phase.Skipped = feature.Reason
	} else if phase.Steps = steps(s); len(phase.Steps) == 0 {
		phase.Skipped = "not requested"
	}
	return phase
}

// FirstMaster is the host under which work in the API is listed. The requests go through Live.Primary.
func (s *Session) FirstMaster() *cluster.HostSpec { return s.Spec.Hosts[0] }

// Done returns the need for a step that is listed under FirstMaster.
func (s *Session) Done(id step.ID) engine.Need { return id.On(s.FirstMaster().Name) }

// Targets reports whether the command needs a host, before any selection.
func (s *Session) Targets(host *cluster.HostSpec) bool {
	return s.Policy.Targets == nil || s.Policy.Targets(host)
}

// Locks reports whether the run locks a host. The control plane has the keys and the way to the API, so --limit never spares it.
func (s *Session) Locks(host *cluster.HostSpec) bool {
	return s.Targets(host) && (host.InControlPlane() || s.Selection.HasHost(host.Name))
}

// InstallsOn reports whether the command sets a host up by the inventory.
func (s *Session) InstallsOn(host *cluster.HostSpec) bool {
	return s.Policy.InstallsOn != nil && s.Policy.InstallsOn(host)
}

// Reconfigures reports whether the run may change a host's services.
func (s *Session) Reconfigures(host *cluster.HostSpec) bool {
	return s.Selection.HasHost(host.Name) && (s.Policy.InstallsOn == nil || s.Policy.InstallsOn(host))
}

// ChecksOnly reports whether the plan ends with its barriers, such as the health checks.
func (s *Session) ChecksOnly() bool { return len(s.changing) == 0 }

// ReadOnly reports whether the run changes nothing, and so takes no lock.
func (s *Session) ReadOnly() bool { return s.Options.Check || s.ChecksOnly() || s.Policy.ReadOnly }

// ResumesPast reports whether a run that this one continues had begun a phase.
func (s *Session) ResumesPast(phase string) bool {
	return slices.Contains(s.Options.Earlier.Begun, phase)
}

// Selected returns the steps that the run has of a phase after the barriers.
func (s *Session) Selected(phase string) []engine.Step {
	if i := slices.IndexFunc(s.changing, func(p engine.Phase) bool { return p.Name == phase }); i >= 0 {
		return s.changing[i].Steps
	}
	return nil
}

// installs reports whether the run has a phase. One that only checks stands for a whole install.
func (s *Session) installs(phase string) bool { return s.ChecksOnly() || len(s.Selected(phase)) > 0 }

// Run carries out phases that Select has returned. It calls finish before it closes the connections.
func (s *Session) Run(
	ctx context.Context, phases []engine.Phase, emit func(engine.Event), finish func(*Live, engine.Summary),
) (engine.Summary, error) {
	l := s.newLive(engine.NewStream(s.Redactor, emit))
	l.connections = dial(ctx, l, func(host, message string) { l.stream.Reporter(host).Notify(message) })
	defer l.connections.close()
	summary, err := engine.Run(ctx, phases, engine.Options{
		Check: s.Options.Check, Forks: s.Options.Forks, Abort: s.Options.Abort,
		Cautious: l.Serving, Consent: l.Consent.beforeDisruption, Lost: l.connections.lost, Events: l.stream,
		Observed: func(need engine.Need) bool { return need.Phase != step.InitPhase && l.observed[need] },
	})
	if err == nil {
		finish(l, summary)
	}
	return summary, err
}

// GoOffline gives the steps a Live with placeholders for all that only a host can tell, so that what they want can be listed.
func (s *Session) GoOffline() {
	l := s.newLive(engine.NewStream(nil, nil))
	l.Offline = true
	l.Keys.maskSessionSecrets()
}
