package main

import (
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/shiftctl/shiftctl/internal/engine"
	"github.com/shiftctl/shiftctl/internal/journal"
)

// recordedRun is what a journal says.
type recordedRun struct {
	journal.Header
	dir     string
	summary engine.Summary
}

// findRun gives the latest wanted run, of those inventories if any are named.
func findRun(stateDir string, sources []string, wanted func(journal.Header) bool) (run recordedRun, err error) {
	if stateDir == "" {
		if stateDir, err = journal.DefaultStateDir(); err != nil {
			return run, err
		}
	}
	inventories := absoluteSources(sources)
	run.dir, err = journal.Latest(absolutePath(stateDir), func(h journal.Header) bool {
		return wanted(h) && (len(sources) == 0 || slices.EqualFunc(h.Inventories, inventories, sameSource))
	})
	if errors.Is(err, journal.ErrNoRuns) && len(sources) > 0 {
		err = fmt.Errorf("%w for %s", err, strings.Join(inventories, ", "))
	}
	if err == nil {
		run.Header, run.summary, err = journal.Read(run.dir)
	}
	return run, err
}

// sameSource sees through symbolic links.
func sameSource(a, b string) bool {
	first, firstErr := os.Stat(a)
	second, secondErr := os.Stat(b)
	return a == b || firstErr == nil && secondErr == nil && os.SameFile(first, second)
}

func (r recordedRun) title() string {
	command := strings.Join(append([]string{r.Command}, r.Args...), " ")
	if r.Check {
		command += " --check"
	}
	return fmt.Sprintf("%s of %s, started %s", command, strings.Join(r.Inventories, ", "), r.Started.Local().Format(time.DateTime))
}

// leftABackup is true of an unfinished run that has written its backup, or had reason to skip it.
func (r recordedRun) leftABackup() bool {
	return !r.summary.Succeeded() && slices.ContainsFunc(r.summary.Phases, func(phase engine.PhaseSummary) bool {
		return phase.Name == "backup" && (phase.Status == engine.Complete && phase.Changes > 0 || phase.Status == engine.Skipped)
	})
}
