package report

import (
	"fmt"
	"io"
	"slices"
	"strings"
	"time"

	"github.com/shiftctl/shiftctl/internal/engine"
)

const widestBar, narrowestBar = 40, 8

// barWidth is what the other columns leave of a window.
func barWidth(s engine.Summary, window int) int {
	if window == 0 {
		return widestBar
	}
	names, hosts := 0, 0
	for _, phase := range s.Phases {
		if phase.Elapsed > 0 {
			names, hosts = max(names, columns(phase.Name)), max(hosts, widestHost(phase.Hosts))
		}
	}
	return max(narrowestBar, min(widestBar, window-names-hosts-len("    999.9s  999.9s  ||  Interrupted")))
}

// axis lays the times of a run out over so many columns.
type axis struct {
	whole time.Duration
	width int
}

func (a axis) heading() string { return pad("0", a.width-len(clock(a.whole))+2) + clock(a.whole) }

func (a axis) column(at time.Duration) int {
	return min(a.width-1, max(0, int(float64(a.width)*at.Seconds()/max(a.whole.Seconds(), 0.001))))
}

// cells are the start, the time taken and the bar, between tabs.
func (a axis) cells(start, elapsed time.Duration) string {
	from := a.column(start)
	bar := strings.Repeat(" ", from) + strings.Repeat("#", max(0, a.column(start+elapsed)-from)+1)
	return fmt.Sprintf("%.1fs\t%.1fs\t|%s|", start.Seconds(), elapsed.Seconds(), pad(bar, a.width))
}

const criticalPathHeading = "Critical path: this chain of dependent steps determined the total run time."

// WriteTimeline shows when each phase was at work on each host, and beneath that the steps of the critical path.
func WriteTimeline(w io.Writer, s engine.Summary) error {
	times := axis{s.Elapsed, barWidth(s, widthOf(w))}
	heading := "PHASE\tHOST\tSTART\tTOOK\t" + times.heading() + "\t"
	rows := []string{heading + "STATUS"}
	for _, phase := range s.Phases {
		for _, host := range phase.Hosts {
			if host.Status != engine.NotStarted {
				rows = append(rows,
					strings.Join([]string{Harmless(phase.Name), hostLabel(host.Name), times.cells(host.Start, host.Elapsed), string(host.Status)}, "\t"))
			}
		}
	}
	pathAt := len(rows)
	if len(s.CriticalPath) > 0 {
		rows = append(rows, heading+"STEP")
	}
	for _, span := range s.CriticalPath {
		rows = append(rows,
			strings.Join([]string{Harmless(span.Phase), hostLabel(span.Host), times.cells(span.Start, span.Elapsed), Harmless(span.Step)}, "\t"))
	}
	// The two tables are aligned as one, so that a step's bar lies under its phase's.
	lines := aligned(rows)
	if len(s.CriticalPath) > 0 {
		lines = slices.Insert(lines, pathAt, "", criticalPathHeading)
	}
	_, err := io.WriteString(w, JoinLines(append(lines, "")))
	return err
}
