package chaos

import (
	"fmt"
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
	// exits are the statuses with which it may end a run.
	exits []int
	// clue is what the failure must then say, if it must say anything in particular.
	clue *regexp.Regexp
	// strikesInit is true of one that may fall in the phase init, and harmsHost of one that can stop a host's servers.
	strikesInit, harmsHost bool
}

// lockLifetime is how long a host keeps the lock after the last word from its holder.
const lockLifetime = 90 * time.Second

var (
	kill = &kind{
		name: "SIGKILL", exits: []int{killed}, strikesInit: true, begin: func(_ *site, r *run, _ fault) error { return r.signal(os.Kill) },
	}
	interrupt = &kind{name: "SIGINT", exits: []int{exitSignal}, strikesInit: true, begin: func(_ *site, r *run, f fault) error {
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
		name:  "lost packets",
		begin: func(s *site, _ *run, f fault) error { return s.DropPackets(s.t.Context(), f.host) },
		end: func(s *site, f fault) error {
			// TCP has backed off, so the host may be late to hear that the run has ended.
			s.lockLapses = time.Now().Add(lockLifetime)
			return s.PassPackets(s.t.Context(), f.host)
		},
	}
	// A run may first learn of a reboot or a full disk from a server that has gone with it.
	reboot = &kind{
		name: "reboot", exits: []int{exitUnreachable, exitFailed}, harmsHost: true,
		begin: func(s *site, _ *run, f fault) error { return s.Reboot(s.t.Context(), f.host) },
	}
	fullDisk = &kind{
		name: "full disk", exits: []int{exitFailed, exitUnreachable}, harmsHost: true,
		begin: func(s *site, _ *run, f fault) error { return s.FillDisk(s.t.Context(), f.host, f.spare) },
		end:   func(s *site, f fault) error { return s.FreeDisk(s.t.Context(), f.host) },
	}
	outage = &kind{
		name: "registry", exits: []int{exitFailed}, clue: regexp.MustCompile(`registry\.lab\.example`),
		begin: func(s *site, _ *run, _ fault) error { return s.StopRegistry(s.t.Context()) },
		end:   func(s *site, _ fault) error { return s.StartRegistry(s.t.Context()) },
	}
	rival = &kind{name: "2nd operator", begin: (*site).beRival}

	kinds = []*kind{kill, interrupt, cut, blackHole, reboot, fullDisk, outage, rival}
)

// beRival runs a command that would change hosts, from another bastion. Without consent it changes none, should the first run have ended.
func (s *site) beRival(r *run, _ fault) error {
	cmd := s.prepare("restart", "etcd", "-i", s.inventory(), "--state-dir", s.t.TempDir())
	out, _ := cmd.CombinedOutput() // The exit status is what counts.
	s.keepOutput(out)
	status := cmd.ProcessState.ExitCode()
	r.lockedOut = status == exitLocked
	// A host that has just been struck may not admit it at all.
	turnedAway := status == exitLocked || status == exitUnreachable && len(r.struck) > 0
	if !turnedAway && r.outlasts(time.Second) && !r.met(interrupt) {
		return fmt.Errorf("a second operator got the status %d:\n%s", status, out)
	}
	return nil
}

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
	// elsewhere is the index of a host to strike in place of the cue's, if there is such a host.
	elsewhere int
	// phase, host and line are those of the cue.
	phase, host, line string
	// missed is true of one that came too late to have an effect.
	missed bool
}

// strike does nothing, and says so, if the run is no longer at work when the moment comes.
func (s *site) strike(r *run, f fault) bool {
	if !r.outlasts(f.delay) {
		return false
	}
	if f.phase = r.progress.working(f.phase); f.phase == "" {
		return false
	}
	if f.elsewhere < len(members) {
		f.host = members[f.elsewhere]
	}
	s.t.Logf("%s, run %d: %s in %s, %s, %s after %q", time.Now().Format(time.TimeOnly), r.number, f.name, f.phase, f.host, f.delay, f.line)
	if f.harmsHost {
		s.watch.noteStrike(f.host)
	}
	s.must(f.begin(s, r, f))
	f.missed = f.kind == rival && !r.lockedOut
	r.struck = append(r.struck, f)
	if f.end != nil {
		r.outlasts(f.lasts)
	}
	s.history.glimpse(f.name+" in "+f.phase, s.readDisks())
	if f.end != nil {
		s.must(f.end(s, f))
	}
	return true
}

// countFaults leaves out a signal that did not end the run.
func (s *site) countFaults(r *run) {
	for _, f := range r.struck {
		if f.missed || (f.kind == kill || f.kind == interrupt) && r.exit != f.exits[0] {
			continue
		}
		if s.round.Faults = append(s.round.Faults, f.name); s.round.Runs > 1 {
			s.round.InResumes++
		}
	}
}
