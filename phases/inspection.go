package phases

import (
	"context"
	"errors"

	"github.com/shiftctl/shiftctl/internal/cluster"
	"github.com/shiftctl/shiftctl/internal/command/inspect"
	"github.com/shiftctl/shiftctl/internal/session"
	"github.com/shiftctl/shiftctl/internal/shell"
	"github.com/shiftctl/shiftctl/inventory"
)

// newInspection returns the session of a command that has no phases.
func newInspection(inv *inventory.Inventory, options Options, policy session.Policy, how RunOptions) (*session.Session, error) {
	spec, problems := load(inv, options.forRoles(cluster.ScaleupRoles{}))
	if spec == nil {
		return nil, joinProblems(problems, SeverityError)
	}
	return session.New(spec, policy, session.Selection{}, how.forSession()), nil
}

// kindError is a failure that no summary has explained, and that stands for one of Run's errors.
type kindError struct {
	error
	kind error
}

// Kind is that error of Run's.
func (e kindError) Kind() error { return e.kind }

func withKind(ctx context.Context, err error) error {
	failure, isOfHost := errors.AsType[*inspect.HostError](err)
	switch {
	case !isOfHost:
		return err
	case ctx.Err() != nil:
		return ErrInterrupted
	case shell.IsUnreachable(failure.Err):
		return kindError{err, ErrUnreachable}
	default:
		return kindError{err, ErrFailed}
	}
}
