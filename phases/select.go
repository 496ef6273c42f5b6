package phases

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/shiftctl/shiftctl/internal/cluster"
	"github.com/shiftctl/shiftctl/internal/engine"
	"github.com/shiftctl/shiftctl/internal/session"
)

// Selection is a part of a plan. The zero value is all of it. The phases init
// and health-check are part of every selection.
type Selection struct {
	// Phases names the only ones to run, and From the first. At most one may be set.
	Phases []string
	From   string
	Skip   []string
	// Hosts, unless nil, names the only ones to change.
	Hosts []string
}

// Select returns the plan cut down to a selection, in place of any earlier one.
// A run of it is refused if it needs work that is left out and has not been done.
func (p *Plan) Select(wanted Selection) (*Plan, error) {
	whole := p.layOut(p.outline(session.Selection{})).phases
	if err := wanted.validate(whole); err != nil {
		return nil, err
	}
	selected := *p
	selected.selection = session.Selection{LeftOut: wanted.leftOut(whole), Named: len(wanted.Phases) > 0}
	for _, phase := range whole {
		if p.firstOptional == "" || phase.Name == p.firstOptional {
			break
		} else if !selected.selection.HasPhase(phase.Name) {
			return nil, fmt.Errorf("%s cannot be skipped; only %s and later phases can", phase.Name, p.firstOptional)
		}
	}
	if wanted.Hosts != nil {
		limit := map[string]bool{}
		for _, name := range wanted.Hosts {
			limit[name] = true
		}
		if !slices.ContainsFunc(p.spec.Hosts, func(host *cluster.HostSpec) bool { return limit[host.Name] }) {
			return nil, errors.New("--limit matches none of the cluster's nodes; name a host or a group within [nodes]")
		}
		selected.selection.Hosts = limit
	}
	if len(selected.selection.LeftOut) > 0 || wanted.Hosts != nil {
		// They are due only once all of the work has been done.
		selected.edits = nil
	}
	return &selected, nil
}

// leftOut gives the reason for each phase that is not selected.
func (s Selection) leftOut(whole []engine.Phase) map[string]string {
	reasons := map[string]string{}
	reached := s.From == ""
	for _, phase := range whole {
		switch reached = reached || phase.Name == s.From; {
		case phase.Barrier:
		case slices.Contains(s.Skip, phase.Name):
			reasons[phase.Name] = "excluded by --skip-phase"
		case !reached:
			reasons[phase.Name] = "excluded by --from"
		case len(s.Phases) > 0 && !slices.Contains(s.Phases, phase.Name):
			reasons[phase.Name] = "excluded by --phase"
		}
	}
	return reasons
}

func (s Selection) validate(whole []engine.Phase) error {
	var names []string
	var problems []error
	for _, phase := range whole {
		names = append(names, phase.Name)
		if phase.Barrier && slices.Contains(s.Skip, phase.Name) {
			problems = append(problems, fmt.Errorf("%s runs the preflight checks and cannot be skipped; %s", phase.Name, cluster.DisableCheckFix))
		}
	}
	if len(s.Phases) > 0 && s.From != "" {
		problems = append(problems, errors.New("--phase and --from cannot be combined"))
	}
	given := slices.Concat(s.Phases, s.Skip)
	if s.From != "" {
		given = append(given, s.From)
	}
	for _, name := range given {
		if !slices.Contains(names, name) {
			problems = append(problems, fmt.Errorf("unknown phase %q; the phases are %s", name, strings.Join(names, ", ")))
		}
	}
	return errors.Join(problems...)
}
