package report

import (
	"fmt"
	"io"
	"strings"
	"text/tabwriter"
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

// WriteTimeline shows when each phase was at work on each host.
func WriteTimeline(w io.Writer, s engine.Summary) error {
	timelineWidth := barWidth(s, widthOf(w))
	table := tabwriter.NewWriter(w, 0, 0, 2, ' ', 0)
	fmt.Fprintf(table, "PHASE\tHOST\tSTART\tTOOK\t%s\tSTATUS\n", pad("0", timelineWidth-len(clock(s.Elapsed))+2)+clock(s.Elapsed))
	column := func(at time.Duration) int {
		return min(timelineWidth-1, max(0, int(float64(timelineWidth)*at.Seconds()/max(s.Elapsed.Seconds(), 0.001))))
	}
	for _, phase := range s.Phases {
		for _, host := range phase.Hosts {
			if host.Status == engine.NotStarted {
				continue
			}
			from := column(host.Start)
			bar := strings.Repeat(" ", from) + strings.Repeat("#", max(0, column(host.Start+host.Elapsed)-from)+1)
			fmt.Fprintf(table, "%s\t%s\t%.1fs\t%.1fs\t|%s|\t%s\n",
				harmless(phase.Name), hostLabel(host.Name), host.Start.Seconds(), host.Elapsed.Seconds(), pad(bar, timelineWidth), host.Status)
		}
	}
	fmt.Fprintln(table)
	return table.Flush()
}
