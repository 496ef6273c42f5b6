package chaos

import (
	"math/rand/v2"
	"slices"
	"strings"
	"sync"
	"time"
)

// cue is the moment for a fault, told by the run's progress and not by the clock, since
// some phases take an instant and others most of the install.
type cue struct {
	// phase is empty for any.
	phase string
	// word begins the lines that count, and after is how many of them pass first, over all runs.
	word  string
	after int
}

var phases = []string{"init", "health-check", "prerequisites", "registry-auth", "ca", "node-config"}

// Each cue has about as many lines as an install prints. Those that change nothing
// are counted over several runs, so that they are struck on half-prepared hosts too.
var (
	readingCues = []cue{{"init", "started", 30}, {"health-check", "started", 30}}
	writingCues = []cue{
		{"prerequisites", "changing", 30}, {"registry-auth", "changing", 12}, {"ca", "changing", 50}, {"node-config", "changing", 70},
	}
	// The package transaction is three lines of its phase, and most of its time.
	transactionCue = cue{"prerequisites", "changing: install", 3}
	// Only the health check misses a registry, on hosts that pull nothing.
	registryCue = cue{"health-check", "started: docker_image_availability", 9}
	// changeCue falls between a file's change and the end of the restart that it calls for.
	changeCue = cue{"", anyChange, 18}
)

// The first outlasts a step's patience and not the connection's. After the second the
// bastion has given the connection up, while the host still holds the lock for it.
var longSilences = []time.Duration{35 * time.Second, lockLifetime - 10*time.Second}

// anyChange matches "changing" and "changed".
const anyChange = "chang"

// drawInstallFaults strikes every phase several times in a long run, and otherwise uses each kind once.
func drawInstallFaults(dice *rand.Rand, long bool) *schedule {
	at := slices.Concat(writingCues, writingCues)[:len(kinds)]
	if long {
		at = slices.Concat(slices.Repeat(writingCues, 4), slices.Repeat(readingCues, 2), slices.Repeat([]cue{transactionCue}, 2))
	}
	s, deck := new(schedule), shuffled(dice, kinds)
	for i, c := range shuffled(dice, at) {
		s.pending = append(s.pending, draw(dice, deck[i%len(deck)], c, long))
	}
	return s
}

// drawChangeFaults has a schedule for each change to the finished hosts.
func drawChangeFaults(dice *rand.Rand, long bool) []*schedule {
	deck := []*kind{kill}
	if long {
		deck = shuffled(dice, []*kind{kill, kill, interrupt, cut, reboot, fullDisk})
	}
	var schedules []*schedule
	for _, k := range deck {
		schedules = append(schedules, &schedule{pending: []fault{draw(dice, k, changeCue, long)}})
	}
	return schedules
}

func draw(dice *rand.Rand, k *kind, c cue, long bool) fault {
	upTo := func(most time.Duration) time.Duration {
		return time.Duration(dice.Int64N(int64(most))).Truncate(time.Millisecond)
	}
	if k == outage {
		c = registryCue
	}
	c.after = dice.IntN(c.after)
	f := fault{
		kind: k, cue: c, delay: upTo(40 * time.Millisecond), lasts: 2*time.Second + upTo(5*time.Second),
		severe: dice.IntN(3) == 0, spare: uint64(dice.IntN(3)) * 4096,
	}
	if c.word == transactionCue.word {
		f.delay = upTo(3 * time.Second)
	}
	// In init there may be no connection yet, and a host that has never answered is simply unreachable.
	if long && k == blackHole && c.phase != "init" && dice.IntN(4) == 0 {
		f.lasts = longSilences[dice.IntN(len(longSilences))]
	}
	return f
}

func shuffled[T any](dice *rand.Rand, items []T) []T {
	items = slices.Clone(items)
	dice.Shuffle(len(items), func(i, j int) { items[i], items[j] = items[j], items[i] })
	return items
}

// schedule holds the faults that have yet to strike.
type schedule struct {
	mu      sync.Mutex
	pending []fault
}

// offer counts a line, and hands over a fault whose turn it is if the receiver is free. One that
// missed its cue takes the next step of its phase, which may be in a later run.
func (s *schedule) offer(l line, due chan<- fault) {
	s.mu.Lock()
	defer s.mu.Unlock()
	turn := -1
	for i := range s.pending {
		f := &s.pending[i]
		counts := strings.HasPrefix(l.text, f.word) && (f.phase == "" || f.phase == l.phase)
		if counts {
			f.after--
		}
		if f.after < 0 && (counts || f.phase == l.phase && strings.HasPrefix(l.text, "started")) && turn < 0 {
			turn = i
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
