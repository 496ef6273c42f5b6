package engine

import (
	"errors"
	"fmt"
	"sync"
	"sync/atomic"
	"time"
)

// RollingLimits widen a rolling group. The zero value is one step at a time, until the first failure.
type RollingLimits struct {
	// MaxUnavailable is how many steps may have a turn at once, and MaxFailures how many may fail without stopping the run.
	MaxUnavailable, MaxFailures int
}

// roll is the state of a rolling group. Its limits are those of the first step to take a turn.
type roll struct {
	begin  sync.Once
	limits RollingLimits
	turns  chan struct{}
	failed atomic.Int64
}

func (r *roll) line(limits RollingLimits) chan struct{} {
	r.begin.Do(func() {
		r.limits = limits
		r.turns = make(chan struct{}, max(1, limits.MaxUnavailable))
	})
	return r.turns
}

func (r *roll) bearsFailure() bool { return r.failed.Add(1) <= int64(r.limits.MaxFailures) }

// enterRollingGroup counts against the gate's timeout only the time spent at the gate, and not that in line.
func (s *stepRun) enterRollingGroup() error {
	if s.rolling || s.task.RollingGroup == "" {
		return nil
	}
	gate, said := s.work.Gate, ""
	for waited := time.Duration(0); ; {
		select {
		case s.run.rolls[s.task.RollingGroup].line(s.work.Limits) <- struct{}{}:
			s.rolling = true
		case <-s.reading.Done():
			return errStopped
		}
		if gate == nil {
			return nil
		}
		began := time.Now()
		holds := gate.Check
		if said == "" {
			holds = s.watched(gate.What, holds)
		}
		why := holds(s.reading)
		if s.lostSince(began) {
			// A server behind a lost connection looks stopped, which would open its own gate and keep the others' shut.
			why = Permanent(errors.New("a connection was lost while waiting for " + gate.What))
		}
		if why == nil {
			return nil
		}
		s.leaveRollingGroup()
		switch {
		case s.reading.Err() != nil:
			return errStopped
		case IsPermanent(why):
			return why
		case waited >= gate.Timeout:
			return fmt.Errorf("timed out waiting for %s after %s: %w", gate.What, gate.Timeout, why)
		case why.Error() != said:
			said = why.Error()
			s.emit(Event{Kind: Waiting, Message: gate.What, Detail: said})
		}
		sleep(s.reading, min(slowestPoll, gate.Timeout))
		waited += time.Since(began)
	}
}

// lostSince costs round trips, so it is false where no cluster is serving and no gate has anything to protect.
func (s *stepRun) lostSince(since time.Time) bool {
	return s.run.Lost != nil && s.run.Cautious != nil && s.run.Cautious() && s.run.Lost(s.reading, s.task.Host, since) != nil
}

func (s *stepRun) leaveRollingGroup() {
	if s.rolling {
		s.rolling = false
		<-s.run.rolls[s.task.RollingGroup].turns
	}
}
