package chaos

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"math"
	"os"
	"slices"
	"strings"
	"text/tabwriter"
)

// round is one line of the tally's file.
type round struct {
	Seed    uint64
	Command string
	// Real is true of the real servers.
	Real, Survived bool
	// Faults are the kinds of those that struck a run at work, and InResumes how many of them struck a run after the first.
	Faults                  []string
	InResumes, Runs, Writes int
}

// tally has the rounds since the last that failed.
type tally []round

func readTally(path string) (t tally, _ error) {
	content, err := os.ReadFile(path)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	for line := range strings.Lines(string(content)) {
		var r round
		if err := json.Unmarshal([]byte(line), &r); err != nil {
			return nil, fmt.Errorf("%s: %w", path, err)
		}
		t.count(r)
	}
	return t, err
}

func (t *tally) count(r round) {
	// A round that is repeated counts once.
	*t = slices.DeleteFunc(*t, func(earlier round) bool { return earlier.Seed == r.Seed && earlier.Real == r.Real })
	if *t = append(*t, r); !r.Survived {
		*t = nil
	}
}

// add writes each round at once, so that a batch which is cut short loses no other.
func (t *tally) add(path string, r round) error {
	if t.count(r); path == "" {
		return nil
	}
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o644)
	if err != nil {
		return err
	}
	return errors.Join(json.NewEncoder(file).Encode(r), file.Sync(), file.Close())
}

// leastStruck gives the index of a command that the servers can run.
func (t tally) leastStruck(onReal bool) int {
	counts := make([]int, len(commands))
	for i, c := range commands {
		if c.needsOpenShift && !onReal {
			counts[i] = math.MaxInt32
		}
	}
	for _, r := range t {
		counts[r.Seed%uint64(len(commands))] += len(r.Faults)
	}
	return slices.Index(counts, slices.Min(counts))
}

func (t tally) String() string {
	const all = "all"
	counts := map[[2]string]int{}
	var onReal, inResumes, runs, writes int
	for _, r := range t {
		for _, kind := range r.Faults {
			for _, cell := range [][2]string{{r.Command, kind}, {r.Command, all}, {all, kind}, {all, all}} {
				counts[cell]++
			}
		}
		if inResumes, runs, writes = inResumes+r.InResumes, runs+r.Runs, writes+r.Writes; r.Real {
			onReal += len(r.Faults)
		}
	}
	var rows, columns []string
	for _, c := range commands {
		rows = append(rows, c.name)
	}
	for _, k := range kinds {
		columns = append(columns, k.name)
	}
	rows, columns = append(rows, all), append(columns, all)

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
	fmt.Fprintf(&text, "%d faults survived since the last failure, %d on the real servers and %d in a resumed run; ",
		counts[[2]string{all, all}], onReal, inResumes)
	fmt.Fprintf(&text, "%d rounds, %d runs, %d acknowledged writes", len(t), runs, writes)
	return text.String()
}
