// Package phases turns an inventory into a plan that can list itself, render its files offline, and run against the hosts.
//
// Each command has one file here, which lists its phases. Their work is in the packages below internal/command.
package phases

import (
	"io"
	"slices"

	"github.com/shiftctl/shiftctl/internal/cluster"
	"github.com/shiftctl/shiftctl/internal/engine"
	"github.com/shiftctl/shiftctl/internal/report"
	"github.com/shiftctl/shiftctl/internal/session"
	"github.com/shiftctl/shiftctl/inventory"
)

// Plan is an ordered list of phases for one inventory. It holds no state of a run, so it may be run more than once.
type Plan struct {
	command  string
	spec     *cluster.Spec
	problems []Problem
	policy   session.Policy
	// layOut is called anew for each run. withDrift, if set, takes its place for a report of drift.
	layOut, withDrift func(*session.Session) contents
	selection         session.Selection
	// firstOptional, if set, is the phase before which a selection may leave out none.
	firstOptional string
	// renders is true if what the command writes can be known offline.
	renders bool
	// edits are due in the inventory after a run.
	edits []string
}

// contents are the phases of one run, and what it has to say afterwards.
type contents struct {
	phases []engine.Phase
	footer []footerLine
	// summary, if set, is printed in place of the status block.
	summary func(w io.Writer, summary engine.Summary, asJSON bool) error
	// answer, if set, gives what a script would want. As text it has standard output to itself, and the status block goes with the progress.
	answer func() string
	// needsNotice, if set, reports whether all is not well although the run has succeeded.
	needsNotice func(report.Footer) bool
	// withoutDeadWorkers has a run that cannot reach some workers begin again, limited to the other hosts.
	withoutDeadWorkers bool
}

func newPlan(command string, inv *inventory.Inventory, request cluster.Request, policy session.Policy,
	layOut func(*session.Session) contents,
) (*Plan, error) {
	spec, problems := load(inv, request)
	if spec == nil {
		return nil, joinProblems(problems, SeverityError)
	}
	return &Plan{command: command, spec: spec, problems: problems, policy: policy, layOut: layOut}, nil
}

// outline is the session of a plan that is only looked at.
func (p *Plan) outline(selection session.Selection) *session.Session {
	return session.New(p.spec, p.policy, selection, session.Options{})
}

// Problems lists the problems of the inventory that concern the plan. None is an error.
func (p *Plan) Problems() []Problem { return slices.Clone(p.problems) }

// ClusterName is the name by which the operator confirms the cluster's removal.
func (p *Plan) ClusterName() string { return p.spec.Name() }

// Phase describes one phase of a plan.
type Phase struct {
	Name  string   `json:"name"`
	Title string   `json:"title"`
	Hosts []string `json:"hosts"`
	// Skipped is why the phase has nothing to do, or empty.
	Skipped string `json:"skipped,omitempty"`
}

// Phases lists the plan in the order of the status block.
func (p *Plan) Phases() []Phase {
	var phases []Phase
	s := p.outline(p.selection)
	for _, outline := range engine.Outline(s.Select(p.layOut(s).phases)) {
		phase := Phase{Name: outline.Name, Title: outline.Title, Hosts: []string{}, Skipped: outline.Skipped}
		for _, host := range outline.Hosts {
			if host.Name != "" {
				phase.Hosts = append(phase.Hosts, host.Name)
			}
		}
		phases = append(phases, phase)
	}
	return phases
}
