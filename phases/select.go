package phases

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/shiftctl/shiftctl/internal/cluster"
	"github.com/shiftctl/shiftctl/internal/engine"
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

// selection is a Selection that has been found to fit its plan.
type selection struct {
	// without gives the reason for each phase that is left out.
	without map[string]string
	// named is true if the phases that are in it were asked for by name.
	named bool
	// hosts is nil when there is no limit.
	hosts map[string]bool
}

func (s selection) changes(host string) bool { return s.hosts == nil || host == "" || s.hosts[host] }

// Select returns the plan cut down to a selection, in place of any earlier one.
// A run of it is refused if it needs work that is left out and has not been done.
func (p *Plan) Select(wanted Selection) (*Plan, error) {
	whole := p.contents(p.newRun(selection{}, RunOptions{}))
	if err := wanted.validate(whole); err != nil {
		return nil, err
	}
	selected := *p
	selected.selection = selection{without: map[string]string{}, named: len(wanted.Phases) > 0}
	reached := wanted.From == ""
	for _, phase := range whole {
		switch reached = reached || phase.Name == wanted.From; {
		case phase.Barrier:
		case slices.Contains(wanted.Skip, phase.Name):
			selected.selection.without[phase.Name] = "left out by --skip-phase"
		case !reached:
			selected.selection.without[phase.Name] = "left out by --from"
		case len(wanted.Phases) > 0 && !slices.Contains(wanted.Phases, phase.Name):
			selected.selection.without[phase.Name] = "left out by --phase"
		}
	}
	for _, phase := range whole[:max(0, slices.IndexFunc(whole, func(phase engine.Phase) bool { return phase.Name == p.conduct.firstOptional }))] {
		if selected.selection.without[phase.Name] != "" {
			return nil, fmt.Errorf("%s cannot be left out; only %s and the phases after it can", phase.Name, p.conduct.firstOptional)
		}
	}
	if wanted.Hosts != nil {
		limit := map[string]bool{}
		for _, name := range wanted.Hosts {
			limit[name] = true
		}
		if !slices.ContainsFunc(p.cluster.Hosts, func(h *cluster.Host) bool { return limit[h.Name] }) {
			return nil, errors.New("--limit leaves none of the cluster's nodes; name a host or a group within [nodes]")
		}
		selected.selection.hosts = limit
	}
	if len(selected.selection.without) > 0 || wanted.Hosts != nil {
		// They are due only once all of the work has been done.
		selected.edits = nil
	}
	return &selected, nil
}

func (s Selection) validate(whole []engine.Phase) error {
	var names []string
	var problems []error
	for _, phase := range whole {
		names = append(names, phase.Name)
		if phase.Barrier && slices.Contains(s.Skip, phase.Name) {
			problems = append(problems, fmt.Errorf("%s guards the hosts and cannot be skipped; %s", phase.Name, cluster.DisableCheckFix))
		}
	}
	if len(s.Phases) > 0 && s.From != "" {
		problems = append(problems, errors.New("--phase and --from contradict each other; give one of them"))
	}
	given := slices.Concat(s.Phases, s.Skip)
	if s.From != "" {
		given = append(given, s.From)
	}
	for _, name := range given {
		if !slices.Contains(names, name) {
			problems = append(problems, fmt.Errorf("there is no phase %q; the phases are %s", name, strings.Join(names, ", ")))
		}
	}
	return errors.Join(problems...)
}

// layOut gives the phases that the run carries out, and notes what init must look at first.
func (r *run) layOut(whole []engine.Phase) []engine.Phase {
	phases, assumed := engine.Select(whole, func(step engine.Need) bool {
		if step.Phase == connected.phase && step.Host != "" {
			return r.visits(r.sites[step.Host].Host)
		}
		return r.selection.without[step.Phase] == "" && r.selection.changes(step.Host)
	})
	r.assumed = slices.DeleteFunc(assumed, func(p engine.Phase) bool { return p.Name == connected.phase })
	for i := range phases {
		phase := &phases[i]
		if len(phase.Steps) == 0 && len(whole[i].Steps) > 0 {
			phase.Skipped = cmp.Or(phase.Skipped, r.selection.without[phase.Name], "none of its hosts is within --limit")
		}
		if phase.Name != connected.phase {
			phase.SkipIf = r.unlessFinished(phase.SkipIf)
		}
		if !phase.Barrier {
			r.changing = append(r.changing, *phase)
		}
	}
	return phases
}

// refuseGaps looks at the work that is left out and that the rest stands on.
// What is missing is refused. What exists and merely lags behind the inventory is mentioned.
func (r *run) refuseGaps(ctx context.Context) error {
	if len(r.assumed) == 0 {
		return nil
	}
	type place struct{ phase, host string }
	missing, lagging := map[place][]string{}, map[string]int{}
	summary, err := r.rehearse(ctx, r.assumed, func(change engine.Event) {
		if at := (place{change.Phase, change.Host}); change.Adjusts {
			lagging[at.phase]++
		} else {
			missing[at] = append(missing[at], change.Message)
		}
	})
	for _, s := range r.sites {
		s.on.ForgetRestarts()
	}
	if err != nil {
		return err
	}
	var problems []error
	for _, failure := range summary.Failures() {
		if failure.Class == engine.Conflict {
			lagging["hand-edited files or objects"]++
		} else {
			problems = append(problems, &failure.Problem)
		}
	}
	for _, phase := range summary.Phases {
		for _, host := range phase.Hosts {
			if undone := missing[place{phase.Name, host.Name}]; len(undone) > 0 {
				problems = append(problems, &engine.Problem{
					Host: host.Name, Cause: fmt.Sprintf("%s is left out and has not been done, and this run needs it", phase.Name),
					Details: []string{"still to do: " + undone[0]},
					Fix:     "Leave less out with --phase, --from, --skip-phase or --limit. Work that is done is not repeated.",
				})
			}
		}
	}
	for _, phase := range slices.Sorted(maps.Keys(lagging)) {
		engine.Notify(ctx, fmt.Sprintf("left out, and behind the inventory: %s (%d pending)", phase, lagging[phase]))
	}
	return errors.Join(problems...)
}

// beyondLimit is why a node group must not change: its sync pods would restart
// the kubelets of hosts that the limit spares. It is nil if the group may.
func (r *run) beyondLimit(group string) error {
	for _, host := range r.cluster.Hosts {
		if host.NodeGroup == group && !r.selection.changes(host.Name) {
			return &engine.Problem{
				Cause: fmt.Sprintf("changing node group %s would restart the kubelet of %s, which is outside --limit", group, host.Name),
				Fix:   "Take all of the group's hosts into the limit, or leave the masters out of it.",
			}
		}
	}
	return nil
}
