package printer

import (
	"cmp"
	"fmt"
	"io"
	"math"
	"strings"
	"text/tabwriter"
	"time"

	"github.com/shiftctl/shiftctl/internal/doctor"
	"github.com/shiftctl/shiftctl/internal/report"
)

// hostsOnAScreen is how many are listed one by one.
const hostsOnAScreen = 12

// WriteSummary prints a cluster on one screen.
func WriteSummary(w io.Writer, s doctor.Summary) error {
	table := tabwriter.NewWriter(w, 0, 0, 2, ' ', 0)
	row := func(cells ...string) {
		for i, cell := range cells {
			cells[i] = report.Harmless(cmp.Or(cell, "-"))
		}
		fmt.Fprintln(table, strings.Join(cells, "\t"))
	}
	row("HOST", "ROLES", "STATUS", "VERSION", "RUNTIME", "PENDING RESTARTS")
	for _, h := range summedUp(s.Hosts) {
		if h.Cordoned {
			h.Status += ",Cordoned"
		}
		row(h.Name, strings.Join(h.Roles, ","), h.Status, h.Version, h.Runtime, strings.Join(h.PendingRestarts, ","))
	}
	fmt.Fprintln(table)
	row("ETCD MEMBER", "STATUS", "VERSION", "SIZE")
	for _, m := range s.Etcd {
		status, size := "down", ""
		if m.Healthy {
			status = map[bool]string{true: "leader", false: "follower"}[m.Leader]
		}
		if m.Quota > 0 {
			size = fmt.Sprintf("%s of %s (%d%%)", report.Size(m.Size), report.Size(m.Quota), 100*m.Size/m.Quota)
		}
		row(m.Name, status, m.Version, size)
	}
	fmt.Fprintln(table)
	for _, alarm := range s.Alarms {
		row("Alarm:", alarm)
	}
	row("API:", map[bool]string{true: "answers", false: "down"}[s.API])
	row("Next expiry:", nextExpiry(s))
	row("Last backup:", lastBackup(s))
	for _, gap := range atMost(s.NotExamined) {
		row("Not examined:", gap)
	}
	return table.Flush()
}

// summedUp gives a large cluster one row for the workers of a group that are alike.
func summedUp(hosts []doctor.HostSummary) (rows []doctor.HostSummary) {
	if len(hosts) <= hostsOnAScreen {
		return hosts
	}
	places, counts := map[string]int{}, map[string]int{}
	for _, h := range hosts {
		alike := h
		if len(h.Roles) == 1 && h.Roles[0] == "node" {
			alike.Name = ""
		}
		key := fmt.Sprint(alike)
		if counts[key]++; counts[key] == 1 {
			places[key], rows = len(rows), append(rows, h)
		} else {
			rows[places[key]].Name = fmt.Sprintf("%d in %s", counts[key], h.Group)
		}
	}
	return rows
}

func nextExpiry(s doctor.Summary) string {
	if len(s.Expiries) == 0 {
		return "unknown"
	}
	first := s.Expiries[0]
	where := "the secret " + first.Path
	if first.Host != "" {
		where = first.Path + " on " + first.Host
	}
	switch left := first.NotAfter.Sub(s.Time); {
	case first.NotAfter.IsZero():
		return "damaged: " + where
	case left < 0:
		return "expired on " + first.NotAfter.Format(time.DateOnly) + ": " + where
	default:
		return fmt.Sprintf("%s, in %s: %s", first.NotAfter.Format(time.DateOnly), report.Count(int(left.Hours()/24), "day"), where)
	}
}

func lastBackup(s doctor.Summary) string {
	last := s.LastBackup
	if last == nil {
		return "none recorded"
	}
	age := report.Count(int(math.Max(0, s.Time.Sub(last.Taken).Hours())), "hour")
	if days := int(s.Time.Sub(last.Taken).Hours() / 24); days > 1 {
		age = report.Count(days, "day")
	}
	if age += " ago"; last.WithoutQuorum {
		age += ", without quorum"
	}
	return last.Taken.Format("2006-01-02 15:04 MST") + ", " + age + ": " + last.Path
}
