package engine

import (
	"errors"
	"fmt"
	"testing"
)

func TestProblems(t *testing.T) {
	locked := &Problem{Host: "h", Cause: "held", Details: []string{"by ann"}, Fix: "Wait.", Class: Locked}
	lockedWith := func(cause string) Problem {
		p := *locked
		p.Cause = cause
		return p
	}
	for name, c := range map[string]struct {
		err      error
		expected []Problem
	}{
		"nil":        {nil, nil},
		"marked nil": {Permanent(Pending(nil)), nil},
		"plain":      {errBoom, []Problem{{Cause: "boom"}}},
		"wrapped":    {fmt.Errorf("lock: %w", Permanent(locked)), []Problem{lockedWith("lock: held")}},
		"joined":     {errors.Join(errBoom, nil, locked), []Problem{{Cause: "boom"}, *locked}},
		"nested joins": {
			fmt.Errorf("a: %w", errors.Join(errBoom, fmt.Errorf("b: %w", errors.Join(locked, errBoom)))),
			[]Problem{{Cause: "a: boom"}, lockedWith("a: b: held"), {Cause: "a: b: boom"}},
		},
		"words after": {
			fmt.Errorf("a: %w (twice)", errors.Join(errBoom, locked)), []Problem{{Cause: "a: boom (twice)"}, lockedWith("a: held (twice)")},
		},
		"two in a line":  {fmt.Errorf("%w: %w", errBoom, locked), []Problem{lockedWith("boom: held")}},
		"reworded joins": {reworded{errors.Join(errBoom, locked)}, []Problem{lockedWith("in other words")}},
	} {
		expect(t, name, Problems(c.err), c.expected)
	}
	expect(t, "the original's cause", locked.Cause, "held")
}

type reworded struct{ error }

func (reworded) Error() string   { return "in other words" }
func (r reworded) Unwrap() error { return r.error }
