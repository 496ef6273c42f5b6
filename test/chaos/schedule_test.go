package chaos

import (
	"math/rand/v2"
	"slices"
	"strings"
	"sync"
	"time"
)

// cue is the moment for a fault, told by the run's progress and not by the clock, since
// some phases take an instant and others most of the run.
type cue struct {
	// word begins the lines that count, and after is how many of them pass first, over all runs.
	word  string
	after int
}

// The first outlasts a step's patience and not the connection's. After the second the
// bastion has given the connection up, while the host still holds the lock for it.
var longSilences = []time.Duration{35 * time.Second, lockLifetime - 10*time.Second}

// drawFaults deals the kinds as from a deck, so that a round has each once before any twice.
func drawFaults(dice *rand.Rand, c *command, count int) *schedule {
	upTo := func(most time.Duration) time.Duration {
		return time.Duration(dice.Int64N(int64(most))).Truncate(time.Millisecond)
	}
	s, deck := new(schedule), dice.Perm(len(kinds))
	for i := range count {
		f := fault{
			kind: kinds[deck[i%len(deck)]], cue: cue{"changing", dice.IntN(c.changes)},
			delay: upTo(40 * time.Millisecond), lasts: 2*time.Second + upTo(5*time.Second),
			severe: dice.IntN(3) == 0, spare: uint64(dice.IntN(3)) * 4096, elsewhere: dice.IntN(12),
		}
		switch dice.IntN(4) {
		case 0:
			// Most of a run's time is spent in a few changes, and in the waits after them.
			f.delay = upTo(4 * time.Second)
		case 1:
			// A resumed run starts every step again, so these also fall while it looks.
			f.cue = cue{"started", dice.IntN(c.changes / 3)}
		}
		if f.kind == outage {
			// At any other moment nobody would miss the registry.
			f.cue, f.delay = cue{"changing: pull", dice.IntN(2)}, 0
		}
		if f.kind == blackHole && dice.IntN(4) == 0 {
			f.lasts = longSilences[dice.IntN(len(longSilences))]
		}
		s.pending = append(s.pending, f)
	}
	return s
}

// schedule holds the faults that have yet to strike.
type schedule struct {
	mu      sync.Mutex
	pending []fault
}

// offer counts a line, and hands over a fault whose turn it is if the receiver is free. One that
// missed its cue takes the next line that counts, which may be in a later run.
func (s *schedule) offer(l line, due chan<- fault) {
	s.mu.Lock()
	defer s.mu.Unlock()
	turn := -1
	for i := range s.pending {
		if f := &s.pending[i]; strings.HasPrefix(l.text, f.word) {
			// In init a host that has never answered is simply unreachable, and the lock may not be held yet.
			if f.after--; f.after < 0 && turn < 0 && (l.phase != "init" || f.strikesInit) {
				turn = i
			}
		}
	}
	if turn < 0 {
		return
	}
	f := s.pending[turn]
	f.phase, f.host, f.line = l.phase, l.host, l.text
	select {
	case due <- f:
		s.pending = slices.Delete(s.pending, turn, turn+1)
	default:
	}
}

func (s *schedule) putBack(f fault) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.pending = append(s.pending, f)
}
