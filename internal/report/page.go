package report

import (
	_ "embed"
	"fmt"
	"html/template"
	"io"
	"math"
	"slices"
	"strings"
	"time"

	"github.com/shiftctl/shiftctl/internal/engine"
)

//go:embed page.html
var pageTemplate string

// maxLanes is how many of a phase's hosts are shown before the unremarkable ones are folded away.
const maxLanes = 8

type page struct {
	Title, Closing, Restart, Log string
	Status                       engine.Status
	Edits                        []string
	Phases                       []pagePhase
	Failures, Alike              []pageFailure
	Ticks                        []pageBar
	Path                         []pageStep
}

type pagePhase struct {
	Title, Detail string
	Status        engine.Status
	Changes       int
	Lanes, Folded []pageLane
}

// pageLane is a phase's work on one host.
type pageLane struct {
	Host, Took string
	Status     engine.Status
	Bar        pageBar
	Critical   []pageBar
}

// pageBar is placed in hundredths of the run.
type pageBar struct {
	Left, Width float64
	Label       string
}

type pageFailure struct{ Phase, Step, Hosts, Cause, Details, Fix string }

type pageStep struct{ Phase, Step, Host, Start, Took string }

// WritePage prints a run as one HTML page, which has no script and loads nothing.
func WritePage(w io.Writer, title string, s engine.Summary, f Footer) error {
	p := page{Title: Harmless(title), Closing: closingLine(s), Log: Harmless(f.LogPath), Status: s.Status(), Ticks: ticks(s.Elapsed)}
	if restartPoint(s) >= 0 {
		p.Restart = Harmless(f.Restart)
	}
	for _, edit := range f.editsDue(s) {
		p.Edits = append(p.Edits, Harmless(edit))
	}
	for _, phase := range s.Phases {
		shown := pagePhase{
			Title: Harmless(phase.Title), Status: phase.Status, Detail: strings.TrimSpace(afterStatus(phase)), Changes: phase.Changes,
		}
		shown.Lanes, shown.Folded = lanes(s, phase)
		p.Phases = append(p.Phases, shown)
		kept, alike := splitAlike(phase.Failures)
		p.Failures, p.Alike = append(p.Failures, pageFailures(phase.Title, kept)...), append(p.Alike, pageFailures(phase.Title, alike)...)
	}
	for _, span := range s.CriticalPath {
		p.Path = append(p.Path, pageStep{
			Harmless(span.Phase), Harmless(span.Step), hostLabel(span.Host), tenths(span.Start), tenths(span.Elapsed),
		})
	}
	class := func(status engine.Status) string {
		return strings.ToLower(strings.ReplaceAll(string(status), " ", "-"))
	}
	return template.Must(template.New("page").Funcs(template.FuncMap{"class": class}).Parse(pageTemplate)).Execute(w, p)
}

func tenths(d time.Duration) string { return fmt.Sprintf("%.1f s", d.Seconds()) }

func barOf(start, elapsed, whole time.Duration, label string) pageBar {
	share := func(d time.Duration) float64 {
		return math.Round(1e4*float64(min(max(d, 0), whole))/float64(max(whole, 1))) / 100
	}
	return pageBar{Left: share(start), Width: share(min(elapsed, whole-start)), Label: label}
}

// ticks are at most six, at round times.
func ticks(whole time.Duration) (all []pageBar) {
	interval := time.Hour * (whole/(6*time.Hour) + 1)
	for _, seconds := range []time.Duration{1800, 900, 600, 300, 120, 60, 30, 15, 10, 5, 2, 1} {
		if whole < 6*seconds*time.Second {
			interval = seconds * time.Second
		}
	}
	for at := time.Duration(0); at <= whole*9/10; at += interval {
		all = append(all, barOf(at, 0, whole, clock(at)))
	}
	return all
}

// lanes keeps in sight the hosts that are on the critical path, the slowest, and the first few that did not finish.
func lanes(s engine.Summary, phase engine.PhaseSummary) (shown, folded []pageLane) {
	begun := slices.DeleteFunc(slices.Clone(phase.Hosts), func(host engine.HostSummary) bool { return host.Status == engine.NotStarted })
	if len(begun) == 0 {
		return nil, nil
	}
	slowest := slices.MaxFunc(begun, func(a, b engine.HostSummary) int { return int((a.Elapsed - b.Elapsed).Milliseconds()) })
	for _, host := range begun {
		lane := pageLane{Host: hostLabel(host.Name), Took: tenths(host.Elapsed), Status: host.Status}
		label := fmt.Sprintf("%s, from %s, %s", host.Status, tenths(host.Start), Count(host.Changes, "change"))
		lane.Bar = barOf(host.Start, host.Elapsed, s.Elapsed, strings.TrimSuffix(label+": "+Harmless(host.Activity), ": "))
		for _, span := range s.CriticalPath {
			if span.Phase == phase.Name && span.Host == host.Name {
				lane.Critical = append(lane.Critical, barOf(span.Start, span.Elapsed, s.Elapsed, Harmless(span.Step)+", "+tenths(span.Elapsed)))
			}
		}
		troubled := host.Status != engine.Complete && host.Status != engine.Skipped
		if len(begun) <= maxLanes || len(lane.Critical) > 0 || host.Name == slowest.Name || troubled && len(shown) < maxLanes {
			shown = append(shown, lane)
		} else {
			folded = append(folded, lane)
		}
	}
	return shown, folded
}

// pageFailures has each failure once, with all the hosts that met it.
func pageFailures(phase string, failures []engine.Failure) (all []pageFailure) {
	hosts := map[pageFailure][]string{}
	for _, f := range failures {
		lines := func(texts ...string) string { return strings.Join(Indented(strings.Join(texts, "\n"), ""), "\n") }
		key := pageFailure{Phase: Harmless(phase), Step: Harmless(f.Step), Cause: lines(f.Cause), Details: lines(f.Details...), Fix: lines(f.Fix)}
		if hosts[key] == nil {
			all = append(all, key)
		}
		if host := hostLabel(f.Host); !slices.Contains(hosts[key], host) {
			hosts[key] = append(hosts[key], host)
		}
	}
	for i, key := range all {
		all[i].Hosts = strings.Join(hosts[key], ", ")
	}
	return all
}
