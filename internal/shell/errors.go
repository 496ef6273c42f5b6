package shell

import (
	"errors"
	"fmt"
	"strings"

	"github.com/shiftctl/shiftctl/internal/engine"
	"github.com/shiftctl/shiftctl/internal/excerpt"
	"github.com/shiftctl/shiftctl/internal/remote"
)

// CommandFailure quotes the end of what a command said.
func CommandFailure(result remote.Result) *engine.Problem {
	problem := &engine.Problem{
		Cause: fmt.Sprintf("the command failed with exit status %d", result.Exit), Details: LastLines(string(result.Stderr)),
	}
	if result.TimedOut {
		problem.Cause = "the command timed out"
	}
	if len(problem.Details) == 0 {
		problem.Details = LastLines(string(result.Stdout))
	}
	return problem
}

// LastLines is as much of an output as a failure quotes. The log has the rest.
func LastLines(output string) []string {
	const most, longest = 8, 400
	var kept []string
	for line := range strings.Lines(output) {
		if line = strings.TrimSpace(line); line != "" {
			kept = append(kept, excerpt.Shorten(line, longest))
		}
	}
	return kept[max(0, len(kept)-most):]
}

// Classify gives the transport's errors the shape that the status block prints.
func Classify(err error) error {
	var unreachable *remote.UnreachableError
	var privilege *remote.PrivilegeError
	var locked *remote.LockedError
	switch {
	case errors.As(err, &unreachable):
		return &engine.Problem{Cause: err.Error(), Fix: unreachable.Fix, Class: engine.Unreachable}
	case errors.As(err, &privilege):
		return &engine.Problem{Cause: err.Error(), Fix: privilege.Fix}
	case errors.As(err, &locked):
		return &engine.Problem{
			Cause: err.Error(),
			Fix:   "Wait for that run to finish, or stop it. If the machine that started it is gone, the lock expires within 90 seconds.",
			Class: engine.Locked,
		}
	default:
		return err
	}
}

// IsUnreachable reports whether an error is the loss of the host, not an answer from it.
func IsUnreachable(err error) bool {
	var problem *engine.Problem
	return errors.As(err, &problem) && problem.Class == engine.Unreachable
}
