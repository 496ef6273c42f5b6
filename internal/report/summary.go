package report

import (
	"cmp"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/shiftctl/shiftctl/internal/engine"
)

const (
	banner      = "INSTALLER STATUS "
	bannerWidth = 80
	// narrowestTitle keeps the block's shape the same from plan to plan.
	narrowestTitle = 22
)

// Footer is what the summary says beyond the run itself. Either may be empty.
type Footer struct {
	// Restart is the command that continues the run.
	Restart string
	LogPath string
	// InventoryEdits are due once the run has succeeded.
	InventoryEdits []string
	Differences    []Difference
	// NextExpiry is the cluster's first certificate to end.
	NextExpiry *Certificate
	// NextSteps are lines on what the operator has yet to do. They end the summary.
	NextSteps []string
	Backup    *Backup
}

// Backup is an archive that the run has saved.
type Backup struct {
	Path string `json:"path"`
	// WithoutQuorum is true if etcd gave no snapshot, and a member's database was copied.
	WithoutQuorum bool `json:"withoutQuorum"`
	// Size and SHA256 are those of the file.
	Size   int64  `json:"size"`
	SHA256 string `json:"sha256"`
}

// WriteSummary prints the INSTALLER STATUS block. It is the one place, apart
// from the log, where the cause of a failure is printed.
func WriteSummary(w io.Writer, s engine.Summary, f Footer, color bool) error {
	_, err := io.WriteString(w, JoinLines(summaryLines(s, f, color, widthOf(w))))
	return err
}

// summaryLines fits a window of that width, or with 0 a pipe. What may be copied is never broken.
func summaryLines(s engine.Summary, f Footer, color bool, width int) []string {
	lines := []string{banner + strings.Repeat("*", max(0, min(bannerWidth, cmp.Or(width, bannerWidth))-len(banner)))}
	titles, restart := max(narrowestTitle, widestTitle(s.Phases)), restartPoint(s)
	for i, phase := range s.Phases {
		status := statusStyles[phase.Status].Paint(string(phase.Status), color)
		title, after := pad(Harmless(phase.Title), titles)+" : ", afterStatus(phase)
		if width > 0 && after != "" && columns(title+string(phase.Status)+after) > width {
			after = "\n" + fold("    "+strings.TrimSpace(after), width)
		}
		lines = append(lines, title+status+after)
		if width > 0 {
			lines = append(lines, foldEach(briefFailureLines(phase.Failures), width)...)
		} else {
			lines = append(lines, failureLines(phase.Failures)...)
		}
		for _, host := range phase.Hosts {
			if !s.Ended && host.Activity != "" {
				lines = append(lines, "    "+hostLabel(host.Name)+": "+Harmless(host.Activity))
			}
		}
		if i == restart && f.Restart != "" {
			lines = append(lines, "    This phase can be restarted by running: "+Harmless(f.Restart))
		}
	}
	lines = append(slices.Concat(lines, differenceLines(f.Differences), leftoverLines(s.LeftBehind)), "", closingLine(s))
	if f.NextExpiry != nil {
		lines = append(lines, f.NextExpiry.asNext()...)
	}
	if edits := f.editsDue(s); len(edits) > 0 {
		lines = append(lines, "Now edit the inventory:")
		for _, edit := range edits {
			lines = append(lines, "    "+Harmless(edit))
		}
	}
	if f.Backup != nil {
		lines = append(lines, "Backup: "+Harmless(f.Backup.Path))
		if f.Backup.WithoutQuorum {
			lines = append(lines, "    The backup was copied from one etcd member without quorum, and may lack the latest writes.")
		}
	}
	if f.LogPath != "" {
		lines = append(lines, "Log: "+Harmless(f.LogPath))
	}
	if len(f.NextSteps) > 0 {
		lines = append(lines, "")
	}
	for _, step := range f.NextSteps {
		lines = append(lines, Harmless(step))
	}
	return lines
}

// leftoverLines prints each state once, under all the hosts that are in it.
func leftoverLines(left []engine.Leftover) []string {
	if len(left) == 0 {
		return nil
	}
	var states []string
	hosts := map[string][]string{}
	for _, leftover := range left {
		if hosts[leftover.State] == nil {
			states = append(states, leftover.State)
		}
		hosts[leftover.State] = append(hosts[leftover.State], hostLabel(leftover.Host))
	}
	lines := []string{"", "Left behind:"}
	for _, state := range states {
		lines = append(lines, "    "+strings.Join(hosts[state], ", ")+": "+Harmless(state))
	}
	return lines
}

func (f Footer) editsDue(s engine.Summary) []string {
	if s.Check || !s.Succeeded() {
		return nil
	}
	return f.InventoryEdits
}

func widestTitle(phases []engine.PhaseSummary) int {
	widest := 0
	for _, phase := range phases {
		widest = max(widest, columns(Harmless(phase.Title)))
	}
	return widest
}

// restartPoint is the phase at which to continue, or -1.
func restartPoint(s engine.Summary) int {
	if !s.Ended {
		return -1
	}
	if failed := slices.IndexFunc(s.Phases, func(p engine.PhaseSummary) bool { return p.Status == engine.Failed }); failed >= 0 {
		return failed
	}
	return slices.IndexFunc(s.Phases, func(p engine.PhaseSummary) bool {
		return p.Status != engine.Complete && p.Status != engine.Skipped
	})
}

// failureLines prints each failure once, under all the hosts that met it.
func failureLines(failures []engine.Failure) []string {
	const indent = "        "
	type shared struct{ step, evidence, fix string }
	var distinct []shared
	hosts := map[shared][]string{}
	for _, failure := range failures {
		evidence := engine.Problem{Cause: failure.Cause, Details: failure.Details}
		key := shared{Harmless(failure.Step), strings.Join(problemLines(evidence, indent), "\n"), failure.Fix}
		if hosts[key] == nil {
			distinct = append(distinct, key)
		}
		if host := hostLabel(failure.Host); !slices.Contains(hosts[key], host) {
			hosts[key] = append(hosts[key], host)
		}
	}
	var headings []string
	beneath := map[string][]shared{}
	for _, key := range distinct {
		heading := "    " + strings.Join(hosts[key], ", ") + ": " + key.step
		if beneath[heading] == nil {
			headings = append(headings, heading)
		}
		beneath[heading] = append(beneath[heading], key)
	}
	var lines []string
	for _, heading := range headings {
		lines = append(lines, heading)
		for i, problem := range beneath[heading] {
			lines = append(lines, problem.evidence)
			// Problems in a row that have one fix end with it once.
			if rest := beneath[heading][i+1:]; len(rest) == 0 || rest[0].fix != problem.fix {
				lines = append(lines, Indented(problem.fix, indent)...)
			}
		}
	}
	return lines
}

func closingLine(s engine.Summary) string {
	took := "Took "
	switch s.Status() {
	case engine.InProgress:
		took = "Running for "
	case engine.Interrupted:
		// It may have been stopped between two phases, when no line above says so.
		took = "Interrupted after "
	default:
	}
	unfinished := 0
	for _, phase := range s.Phases {
		unfinished += phase.Unfinished
	}
	changes := Count(s.Changes(), "change")
	switch {
	case unfinished > 0:
		// "No changes" would be a false promise.
		changes += fmt.Sprintf(", and %d started but not finished", unfinished)
	case s.Changes() == 0:
		changes = "No changes"
	}
	if s.Check {
		changes += " pending; nothing was changed"
	}
	return took + clock(s.Elapsed) + ". " + changes + "."
}
