package report

import (
	"fmt"
	"slices"
	"strings"

	"github.com/shiftctl/shiftctl/internal/engine"
)

// fewestHostRows is what a running phase gets before idle phases get any row.
const fewestHostRows = 3

// liveView is one frame's content.
type liveView struct {
	engine.Summary
	stopping string
	// waits say what a host has been waiting for, and why.
	waits map[hostID]string
}

type hostID struct{ phase, host string }

// render lays the frame out within width and height.
func (v liveView) render(width, height int, color bool) []string {
	if len(v.Phases) == 0 || v.Ended || height < 1 {
		return nil
	}
	var rows []string
	add := func(s Style, text string) {
		rows = append(rows, s.Paint(truncate(strings.TrimRight(text, " "), width), color))
	}
	phases := phasesThatFit(v.Phases, height-1)
	shares := shareHostRows(phases, height-1-len(phases))
	// In a narrow window, names give way to what is happening.
	titles := min(widestTitle(v.Phases), width/2)
	for i, phase := range phases {
		add(statusStyles[phase.Status], pad(truncate(Harmless(phase.Title), titles), titles)+" : "+liveStatus(phase))
		hosts, more := hostsThatFit(phase.Hosts, shares[i])
		names := min(widestHost(phase.Hosts), width/3)
		for _, host := range hosts {
			s, activity := v.activity(phase.Name, host)
			add(s, fmt.Sprintf("  %s  %d/%d  %s", pad(truncate(hostLabel(host.Name), names), names), host.Done, host.Steps, activity))
		}
		if more > 0 {
			add(Faint, fmt.Sprintf("  and %d more", more))
		}
	}
	add(plain, v.totals())
	return rows
}

// isRunning includes a phase that has failed on one host and goes on for others.
func isRunning(phase engine.PhaseSummary) bool {
	return phase.Status == engine.InProgress || slices.ContainsFunc(phase.Hosts, isBusy)
}

func isBusy(host engine.HostSummary) bool { return host.Activity != "" }

func hostRowsWanted(phase engine.PhaseSummary) int {
	if !isRunning(phase) {
		return 0
	}
	return len(phase.Hosts)
}

// phasesThatFit drops phases, the least telling first, until the rest have room.
func phasesThatFit(all []engine.PhaseSummary, rows int) []engine.PhaseSummary {
	phases, needed := slices.Clone(all), len(all)
	crowded := len(all)
	for _, phase := range phases {
		needed, crowded = needed+min(hostRowsWanted(phase), fewestHostRows), crowded+hostRowsWanted(phase)
	}
	for _, status := range []engine.Status{engine.Skipped, engine.Complete, engine.NotStarted} {
		// What goes first is furthest from the present.
		if status == engine.NotStarted {
			slices.Reverse(phases)
		}
		phases = slices.DeleteFunc(phases, func(phase engine.PhaseSummary) bool {
			// A phase that has nothing to do gives way to any host.
			if needed <= rows && (crowded <= rows || len(phase.Hosts) > 0) || phase.Status != status {
				return false
			}
			needed--
			return true
		})
	}
	slices.Reverse(phases)
	return phases[:min(len(phases), rows)]
}

// shareHostRows deals the rows out to the running phases in turn.
func shareHostRows(phases []engine.PhaseSummary, rows int) []int {
	shares, wanted := make([]int, len(phases)), make([]int, len(phases))
	for i, phase := range phases {
		wanted[i] = hostRowsWanted(phase)
	}
	for rows > 0 && !slices.Equal(shares, wanted) {
		for i := range shares {
			if rows > 0 && shares[i] < wanted[i] {
				shares[i]++
				rows--
			}
		}
	}
	return shares
}

// hostsThatFit prefers busy hosts, and leaves a row to count the others if it can.
func hostsThatFit(all []engine.HostSummary, rows int) (shown []engine.HostSummary, more int) {
	if rows >= len(all) {
		return all, 0
	}
	shown = slices.Concat(
		slices.DeleteFunc(slices.Clone(all), func(host engine.HostSummary) bool { return !isBusy(host) }),
		slices.DeleteFunc(slices.Clone(all), isBusy),
	)
	if rows <= 1 {
		return shown[:rows], 0
	}
	return shown[:rows-1], len(all) - (rows - 1)
}

func widestHost(hosts []engine.HostSummary) int {
	widest := 0
	for _, host := range hosts {
		widest = max(widest, columns(hostLabel(host.Name)))
	}
	return widest
}

func liveStatus(phase engine.PhaseSummary) string {
	status := string(phase.Status) + afterStatus(phase)
	hosts, done := namedHosts(phase), 0
	if phase.Status != engine.InProgress || len(hosts) < 2 {
		return status
	}
	for _, host := range hosts {
		if host.Done == host.Steps {
			done++
		}
	}
	return fmt.Sprintf("%s  %d of %d hosts done", status, done, len(hosts))
}

func (v liveView) activity(phase string, host engine.HostSummary) (Style, string) {
	switch wait := v.waits[hostID{phase, host.Name}]; {
	case wait != "":
		return plain, Harmless(wait)
	case isBusy(host):
		return plain, Harmless(host.Activity)
	case host.Status == engine.Failed:
		return Red, "failed"
	case host.Done == host.Steps:
		return Faint, "done"
	default:
		return Faint, "waiting for earlier steps"
	}
}

func (v liveView) totals() string {
	if v.stopping != "" {
		return clock(v.Elapsed) + "  stopping once the running changes finish"
	}
	done, skipped := 0, 0
	for _, phase := range v.Phases {
		switch {
		case len(phase.Hosts) == 0:
			skipped++
		case phase.Status == engine.Complete, phase.Status == engine.Skipped:
			done++
		}
	}
	totals := fmt.Sprintf("%s  %d of %d phases done, %s", clock(v.Elapsed), done, len(v.Phases)-skipped, Count(v.Changes(), "change"))
	if v.Check {
		totals += " pending"
	}
	return totals
}
