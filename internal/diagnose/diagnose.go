// Package diagnose tells why something that a step waits for has not come up,
// and whether it still can. Each type follows one thing through one wait: it
// looks at the layers in the order in which they come up, names the lowest that
// is broken, and marks the error with engine.Permanent once the evidence suffices.
//
// Slowness is never evidence, and neither is what happened before the wait, or
// while a lower layer was down. The loss of a host is returned as it is.
package diagnose

import (
	"context"
	"errors"
	"regexp"

	"github.com/shiftctl/shiftctl/internal/engine"
	"github.com/shiftctl/shiftctl/internal/resource"
	"github.com/shiftctl/shiftctl/internal/shell"
)

var (
	// overloaded is how a kubelet reports that docker, or the machine, is slow.
	overloaded = regexp.MustCompile(`context deadline exceeded|context canceled|operation timeout|QPS exceeded`)
	// refusedPull is a registry's answer that asking again will not change.
	refusedPull = regexp.MustCompile(`(?i)not found|manifest unknown|does not exist|unauthorized|access denied|no basic auth|x509: ` +
		`|invalid reference`)
	// longBackOff is a pause that a kubelet makes only after a third exit in a row.
	longBackOff = regexp.MustCompile(`(?i)back-off ([2-5]\ds|\d+m\d+s) restarting`)
)

// cutOff reports an error that tells nothing about what was looked at.
func cutOff(ctx context.Context, err error) bool {
	return err != nil && (shell.IsUnreachable(err) || ctx.Err() != nil)
}

// void reports an error after which all the evidence so far is out of date.
func void(err error) bool { return shell.IsUnreachable(err) || errors.Is(err, resource.ErrBooting) }

func finalIf(final bool, err error) error {
	if final {
		return engine.Permanent(err)
	}
	return err
}

// withDetails adds evidence to an error that is not final, or is a Problem.
func withDetails(err error, details []string) error {
	problem, ok := errors.AsType[*engine.Problem](err)
	if !ok {
		return &engine.Problem{Cause: err.Error(), Details: details}
	}
	problem.Details = append(problem.Details, details...)
	return err
}

func seeJournal(unit string) string { return "See `journalctl -u " + unit + "` on the host." }
