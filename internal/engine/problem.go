package engine

import (
	"errors"
	"strings"
)

// Class sorts problems by what the operator can do about them.
type Class string

const (
	// Unreachable: a host could not be reached or logged in to.
	Unreachable Class = "unreachable"
	// Locked: another run holds a host.
	Locked Class = "locked"
	// Conflict: a hand edit and the inventory disagree.
	Conflict Class = "conflict"
	// Unconfirmed: the operator's consent was needed and not given.
	Unconfirmed Class = "unconfirmed"
)

// Problem is an error in the shape that the status block prints.
type Problem struct {
	// Host, if set, is blamed in place of the step's own host.
	Host string `json:"host,omitempty"`
	// Cause is one line.
	Cause string `json:"cause"`
	// Details are evidence, such as the end of a command's output.
	Details []string `json:"details,omitempty"`
	Fix     string   `json:"fix,omitempty"`
	Class   Class    `json:"class,omitempty"`
}

func (p *Problem) Error() string { return p.Cause }

// Problems flattens an error, which may be joined or wrapped. The words that
// wrapping put in front of a Problem become part of its cause.
func Problems(err error) []Problem {
	if err == nil {
		return nil
	}
	for inner := err; inner != nil; inner = errors.Unwrap(inner) {
		if e, ok := inner.(interface{ Unwrap() []error }); ok {
			before, after, quoted := strings.Cut(err.Error(), inner.Error())
			if !quoted || !isJoin(inner, e.Unwrap()) {
				return []Problem{asProblem(err)}
			}
			var all []Problem
			for _, part := range e.Unwrap() {
				for _, problem := range Problems(part) {
					problem.Cause = before + problem.Cause + after
					all = append(all, problem)
				}
			}
			return all
		}
	}
	return []Problem{asProblem(err)}
}

// asProblem keeps all of err's words, and the class and fix of a Problem inside it.
func asProblem(err error) Problem {
	var problem Problem
	if inner, ok := errors.AsType[*Problem](err); ok {
		problem = *inner
	}
	problem.Cause = err.Error()
	return problem
}

// isJoin tells errors.Join from one message that wraps several errors.
func isJoin(err error, parts []error) bool {
	return len(parts) > 0 && err.Error() == errors.Join(parts...).Error()
}

type permanentError struct{ error }

func (e permanentError) Unwrap() error { return e.error }

// Permanent marks the reason why a condition can no longer come true.
func Permanent(err error) error {
	if err == nil {
		return nil
	}
	return permanentError{err}
}

// IsPermanent reports whether an error ends a wait.
func IsPermanent(err error) bool {
	var problem *Problem
	return errors.As(err, new(permanentError)) || errors.As(err, &problem) && problem.Class == Unreachable
}

type pendingError struct{ error }

func (e pendingError) Unwrap() error { return e.error }

// Pending marks an observation that failed for want of something that earlier
// steps provide. Check mode lists the resource as pending, or the whole step if
// the error came from its Inspect or Want; a real run fails.
func Pending(err error) error {
	if err == nil {
		return nil
	}
	return pendingError{err}
}

func isPending(err error) bool { return errors.As(err, new(pendingError)) }
