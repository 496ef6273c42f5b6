package journal

import (
	"slices"

	"github.com/shiftctl/shiftctl/internal/engine"
)

// Earlier is what a run takes over from all those that it continues. It tells nothing of the
// hosts, which are observed again: only what was agreed to, and which work is not to begin twice.
type Earlier struct {
	Allowed []engine.Need `json:"allowed,omitempty"`
	// Begun names the phases that any of them has begun.
	Begun []string `json:"begun,omitempty"`
}

// With adds the run that had e.
func (e Earlier) With(run engine.Summary) Earlier {
	all := Earlier{Begun: slices.Clone(e.Begun)}
	seen := map[engine.Need]bool{}
	for _, step := range slices.Concat(e.Allowed, run.Allowed) {
		if !seen[step] {
			seen[step], all.Allowed = true, append(all.Allowed, step)
		}
	}
	for _, phase := range run.Phases {
		if phase.Status != engine.NotStarted && phase.Status != engine.Skipped && !slices.Contains(all.Begun, phase.Name) {
			all.Begun = append(all.Begun, phase.Name)
		}
	}
	return all
}
