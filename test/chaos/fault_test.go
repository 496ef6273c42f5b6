package chaos

import (
	"os"
	"regexp"
	"time"
)

// kind is a kind of fault.
type kind struct {
	name  string
	begin func(*site, *run, fault) error
	// end is nil for a fault that is over at once.
	end func(*site, fault) error
	// exit is the status with which it may end a run, and 0 if it must not end one.
	exit int
	// clue is what the failure must then say, if it is a failure.
	clue *regexp.Regexp
}

// lockLifetime is how long a host keeps the lock after the last word from its holder.
const lockLifetime = 90 * time.Second

var (
	kill = &kind{name: "SIGKILL", exit: killed, begin: func(_ *site, r *run, _ fault) error { return r.signal(os.Kill) }}

	interrupt = &kind{name: "SIGINT", exit: exitSignal, begin: func(_ *site, r *run, f fault) error {
		err := r.signal(os.Interrupt)
		if err == nil && f.severe && r.outlasts(20*time.Millisecond) {
			err = r.signal(os.Interrupt)
		}
		return err
	}}

	cut = &kind{
		name:  "cut",
		begin: func(s *site, _ *run, f fault) error { return s.CutConnections(s.t.Context(), f.host) },
	}
	blackHole = &kind{
		name:  "black hole",
		begin: func(s *site, _ *run, f fault) error { return s.DropPackets(s.t.Context(), f.host) },
		end: func(s *site, f fault) error {
			// TCP has backed off, so the host may be late to hear that the run has ended.
			s.lockLapses = time.Now().Add(lockLifetime)
			return s.PassPackets(s.t.Context(), f.host)
		},
	}
	reboot = &kind{
		name: "reboot", exit: exitUnreachable, clue: regexp.MustCompile(`rebooted during the run|cannot connect`),
		begin: func(s *site, _ *run, f fault) error { return s.Reboot(s.t.Context(), f.host) },
	}
	fullDisk = &kind{
		name: "full disk", exit: exitFailed, clue: regexp.MustCompile(`(?i)space|\bfull\b|GB free`),
		begin: func(s *site, _ *run, f fault) error { return s.FillDisk(s.t.Context(), f.host, f.spare) },
		end:   func(s *site, f fault) error { return s.FreeDisk(s.t.Context(), f.host) },
	}
	outage = &kind{
		name: "registry", exit: exitFailed, clue: regexp.MustCompile(`registry\.lab\.example`),
		begin: func(s *site, _ *run, _ fault) error { return s.StopRegistry(s.t.Context()) },
		end:   func(s *site, _ fault) error { return s.StartRegistry(s.t.Context()) },
	}

	kinds = []*kind{kill, interrupt, cut, blackHole, reboot, fullDisk, outage}
)

// fault is one blow, and when it is to fall.
type fault struct {
	*kind
	cue
	// delay comes between the cue and the blow.
	delay time.Duration
	// lasts is how long it holds, unless the run ends first.
	lasts time.Duration
	// severe makes a SIGINT two.
	severe bool
	// spare is the room left on a full disk, so that a write can be cut short as well as refused.
	spare uint64
	// host is the one on which the cue was seen, and line the cue's text.
	host, line string
}

// strike does nothing, and says so, if the run is no longer at work when the moment comes.
func (s *site) strike(r *run, f fault) bool {
	if !r.outlasts(f.delay) {
		return false
	}
	if f.phase = r.progress.working(f.phase); f.phase == "" {
		return false
	}
	s.must(f.begin(s, r, f))
	s.t.Logf("run %d: %s in %s, %s, %s after %q", r.number, f.name, f.phase, f.host, f.delay, f.line)
	r.struck, s.tally.struck = append(r.struck, f), append(s.tally.struck, f)
	if f.end != nil {
		r.outlasts(f.lasts)
	}
	s.history.glimpse(f.name+" in "+f.phase, s.readDisks())
	if f.end != nil {
		s.must(f.end(s, f))
	}
	return true
}
