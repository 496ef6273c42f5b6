package report

import (
	"fmt"
	"io"
	"slices"
	"strings"
)

// maxHostsListed is how many hosts a line of a plan names before it counts the rest.
const maxHostsListed = 4

// PlanPhase is one line of a plan. Without hosts it works on the cluster as a whole.
type PlanPhase struct {
	Name, Title string
	Hosts       []string
	// Skipped is the reason why the phase has nothing to do.
	Skipped string
}

// WritePlan prints the phases as a table.
func WritePlan(w io.Writer, phases []PlanPhase) error {
	rows := [][3]string{{"PHASE", "TITLE", "HOSTS"}}
	for _, phase := range phases {
		rows = append(rows, [3]string{Harmless(phase.Name), Harmless(phase.Title), Harmless(planHosts(phase))})
	}
	names, titles := 0, 0
	for _, row := range rows {
		names, titles = max(names, columns(row[0])), max(titles, columns(row[1]))
	}
	var lines []string
	for _, row := range rows {
		lines = append(lines, pad(row[0], names)+"  "+pad(row[1], titles)+"  "+row[2])
	}
	_, err := io.WriteString(w, JoinLines(foldEach(lines, widthOf(w))))
	return err
}

func planHosts(phase PlanPhase) string {
	hosts := slices.DeleteFunc(slices.Clone(phase.Hosts), func(name string) bool { return name == "" })
	switch {
	case phase.Skipped != "":
		return "Skipped (" + phase.Skipped + ")"
	case len(hosts) == 0:
		return hostLabel("")
	default:
		return SomeHosts(hosts)
	}
}

// SomeHosts names a few hosts, and counts the rest.
func SomeHosts(hosts []string) string {
	if len(hosts) <= maxHostsListed {
		return strings.Join(hosts, ", ")
	}
	const shown = maxHostsListed - 1
	return fmt.Sprintf("%s and %d more", strings.Join(hosts[:shown], ", "), len(hosts)-shown)
}
