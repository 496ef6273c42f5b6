package diagnose

import (
	"context"
	"strings"
	"time"

	"github.com/shiftctl/shiftctl/internal/engine"
	"github.com/shiftctl/shiftctl/internal/resource"
	"github.com/shiftctl/shiftctl/internal/shell"
)

// now is replaced in tests.
var now = time.Now

const (
	// settled is how long a fault must last that only a race could explain away.
	settled = 10 * time.Second
	// lasting is for a fault that ends when another part has caught up.
	lasting = 20 * time.Second
	// stalled is for a state that is wrong only because nothing has come of it.
	stalled = 3 * time.Minute
	// retried is a little less than a kubelet waits before it tries a pod again.
	retried = 8 * time.Second
	// interrupted is a gap between two looks in which anything may have happened.
	interrupted = 45 * time.Second
)

// Streak times a fault that each look finds again. Its zero value has seen none.
type Streak struct {
	cause       string
	first, last time.Time
	looks       int
}

// lasted records a look, and reports whether the same cause has been found for so long.
func (s *Streak) lasted(cause string, timeLimit time.Duration) bool {
	if cause != s.cause || now().Sub(s.last) > interrupted {
		*s = Streak{cause: cause, first: now()}
	}
	s.last = now()
	s.looks++
	// A machine that stood still for a while has not been looked at for that long.
	return s.looks >= 3 && s.last.Sub(s.first) >= timeLimit
}

// Evaluate returns the problem, marked final if it has lasted.
func (s *Streak) Evaluate(problem *engine.Problem, timeLimit time.Duration) error {
	return finalIf(s.lasted(problem.Cause, timeLimit), problem)
}

// Reset is for a look that did not find the fault.
func (s *Streak) Reset() { *s = Streak{} }

// tally follows the number of times that a server has tried something and failed.
type tally struct {
	begun          bool
	earlier, count int
	// first is when a failure was first known of, and last when one was last added.
	first, last time.Time
}

func (t *tally) see(count int) {
	if !t.begun {
		*t = tally{begun: true, earlier: count, count: count}
	}
	if count > 0 && t.first.IsZero() {
		t.first = now()
	}
	if count > t.count {
		t.count, t.last = count, now()
	}
}

// fresh is how many of the failures came during the wait.
func (t *tally) fresh() int { return t.count - t.earlier }

// spans reports a failure that came so long after the first.
func (t *tally) spans(d time.Duration) bool { return !t.last.IsZero() && t.last.Sub(t.first) >= d }

// journalWindow reads a host's journal from the moment of its first use. The
// start is fixed by the host's clock, or a line on the edge would come and go.
type journalWindow struct{ since string }

func (w *journalWindow) read(ctx context.Context, h *resource.Host, unit, pattern string) (string, error) {
	if w.since == "" {
		out, err := h.Run(ctx, `date +@%s`)
		if err != nil {
			return "", err
		}
		w.since = strings.TrimSpace(out)
	}
	return h.Journal(ctx, shell.JournalQuery{Unit: unit, Within: time.Hour, NotBefore: w.since, Pattern: pattern})
}

// pace spares a struggling host from having its logs read at every poll.
type pace struct{ last time.Time }

func (p *pace) due(every time.Duration) bool {
	if now().Sub(p.last) < every {
		return false
	}
	p.last = now()
	return true
}
