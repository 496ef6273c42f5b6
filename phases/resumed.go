package phases

import (
	"errors"
	"slices"

	"github.com/shiftctl/shiftctl/internal/engine"
)

// errFinished ends init for a command that would begin anew what the resumed run was killed just after finishing.
var errFinished = errors.New("the run that was interrupted had done all of its work")

// resumesPast is true if a run that this one continues had begun that phase.
func (r *run) resumesPast(phase string) bool { return slices.Contains(r.earlier.Begun, phase) }

func (r *run) unlessFinished(skipIf func() string) func() string {
	return func() string {
		switch {
		case r.finished.Load():
			return errFinished.Error()
		case skipIf != nil:
			return skipIf()
		default:
			return ""
		}
	}
}

// firstInstall stands among the allowed steps for all that it takes to finish a cluster which has yet to be used.
var firstInstall = engine.Need{Phase: "first install"}
