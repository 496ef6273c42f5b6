package chaos

import (
	"bytes"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"time"
)

// checkEnding holds the summary and the exit status against each other, and against what struck.
func (s *site) checkEnding(r *run) {
	statuses := r.summary.statuses()
	finished := len(statuses) > 0 && !slices.ContainsFunc(statuses, func(status string) bool {
		return status != complete && status != "Skipped"
	})
	// The faults that account for its exit status.
	causes := slices.DeleteFunc(slices.Clone(r.struck), func(f fault) bool { return f.exit != r.exit })
	excused := r.exit == 0 || r.exit == exitLocked && time.Now().Before(s.lockLapses)
	named := slices.ContainsFunc(causes, func(f fault) bool { return f.clue == nil || f.clue.MatchString(r.summary.failures()) })
	for complaint, applies := range map[string]bool{
		"it is over, and In Progress":               slices.Contains(statuses, inProgress),
		"`succeeded` disagrees with the phases":     r.summary.Succeeded != finished,
		"its exit status disagrees with the phases": r.exit != killed && (r.exit == 0) != finished,
		"it succeeded, and left a phase out":        r.exit == 0 && r.summary.completePhases() != len(phases),
		"no fault accounts for its exit status":     !excused && len(causes) == 0,
		"its failure does not name the cause":       !excused && len(causes) > 0 && !named,
		"it was killed at work, and none is Interrupted": r.exit == killed && r.summary.failures() == "" && s.stepsLeftOpen() &&
			!slices.Contains(statuses, interrupted),
		"`status` tells it otherwise than its own summary": r.exit != killed && !slices.Equal(s.status().statuses(), statuses),
	} {
		if applies {
			s.t.Errorf("%s: %q\n%s", complaint, statuses, r)
		}
	}
}

// stepsLeftOpen is false for a run that was killed in the instant between two phases.
func (s *site) stepsLeftOpen() bool {
	journals, _ := filepath.Glob(filepath.Join(s.stateDir(), "runs/*/journal.jsonl"))
	if len(journals) == 0 {
		s.t.Fatal("the run left no journal")
	}
	last, err := os.ReadFile(slices.Max(journals))
	s.must(err)
	return bytes.Count(last, []byte(`"step-started"`)) > bytes.Count(last, []byte(`"step-ended"`))
}

// check holds what a summary calls Complete against the hosts, and gives their disks.
func (s *site) judge(told summary, when string) disks {
	now := s.readDisks()
	s.history.glimpse(when, now)
	completed := map[string][]string{}
	for _, phase := range told.Phases {
		for _, host := range phase.Hosts {
			name := shortName(host.Name)
			if host.Status == complete {
				s.history.claims = append(s.history.claims, claim{when, phase.Name, name, now})
				completed[name] = append(completed[name], phase.Name)
			} else if phase.Status == complete {
				s.t.Errorf("%s: %s is Complete, and %s on %s", when, phase.Name, host.Status, name)
			}
		}
	}
	s.expect(fmt.Sprintf("what %s calls Complete", when), func(host string) string { return scriptFor(completed[host]) })
	s.tally.summaries++
	return now
}
