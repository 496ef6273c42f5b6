package chaos

import (
	"fmt"
	"slices"
	"strings"
	"text/tabwriter"
)

// tally counts the faults that struck a run at work.
type tally struct {
	struck []fault
	// riddenOut counts the faults in runs that went on to succeed.
	riddenOut                             int
	runs, summaries, statesLost, installs int
}

func (t *tally) add(r *run) {
	t.runs++
	if r.exit == 0 {
		t.riddenOut += len(r.struck)
	}
}

func (t *tally) String() string {
	const all = "all"
	counts, inChanges := map[[2]string]int{}, 0
	for _, f := range t.struck {
		for _, cell := range [][2]string{{f.phase, f.name}, {f.phase, all}, {all, f.name}, {all, all}} {
			counts[cell]++
		}
		if f.word == anyChange {
			inChanges++
		}
	}
	var columns []string
	for _, k := range kinds {
		columns = append(columns, k.name)
	}
	rows, columns := append(slices.Clone(phases), all), append(columns, all)

	var text strings.Builder
	table := tabwriter.NewWriter(&text, 0, 0, 2, ' ', tabwriter.AlignRight)
	fmt.Fprintf(table, "\t%s\t\n", strings.Join(columns, "\t"))
	for _, row := range rows {
		fmt.Fprint(table, row, "\t")
		for _, column := range columns {
			fmt.Fprint(table, counts[[2]string{row, column}], "\t")
		}
		fmt.Fprintln(table)
	}
	_ = table.Flush() // A strings.Builder does not fail.
	fmt.Fprintf(&text, "%d faults, of which %d struck a change to finished hosts and %d a run that then succeeded\n", len(t.struck), inChanges,
		t.riddenOut)
	fmt.Fprintf(&text, "%d runs, %d summaries held against the hosts, %d state directories lost, %d installs finished", t.runs, t.summaries,
		t.statesLost, t.installs)
	return text.String()
}
