package engine

import (
	"fmt"
	"sync"
	"sync/atomic"
	"time"
)

// Pace is how a roll goes. The zero value is one at a time, until the first failure.
type Pace struct {
	// Width is how many steps may have a turn at once, and Failures how many may fail without stopping the run.
	Width, Failures int
}

// roll asks for its pace when the first turn is taken, since that may depend on what earlier steps have found.
type roll struct {
	pace   func() Pace
	turns  func() chan struct{}
	failed atomic.Int64
}

func newRoll(pace func() Pace) *roll {
	if pace == nil {
		pace = func() Pace { return Pace{} }
	}
	return &roll{pace: pace, turns: sync.OnceValue(func() chan struct{} { return make(chan struct{}, max(1, pace().Width)) })}
}

func (r *roll) bearsFailure() bool { return r.failed.Add(1) <= int64(r.pace().Failures) }

// enterRoll counts against the gate's timeout only the time spent at the gate, and not that in line.
func (s *stepRun) enterRoll() error {
	if s.rolling || s.task.Roll == "" {
		return nil
	}
	gate, said := s.task.Gate, ""
	for waited := time.Duration(0); ; {
		select {
		case s.run.rolls[s.task.Roll].turns() <- struct{}{}:
			s.rolling = true
		case <-s.reading.Done():
			return errStopped
		}
		if gate == nil {
			return nil
		}
		began := time.Now()
		holds := gate.Holds
		if said == "" {
			holds = s.watched(gate.What, holds)
		}
		why := holds(s.reading)
		if why == nil {
			return nil
		}
		s.leaveRoll()
		switch {
		case s.reading.Err() != nil:
			return errStopped
		case IsFinal(why):
			return why
		case waited >= gate.Timeout:
			return fmt.Errorf("gave up waiting for %s after %s: %w", gate.What, gate.Timeout, why)
		case why.Error() != said:
			said = why.Error()
			s.emit(Event{Kind: Waiting, Message: gate.What, Detail: said})
		}
		sleep(s.reading, min(slowestPoll, gate.Timeout))
		waited += time.Since(began)
	}
}

func (s *stepRun) leaveRoll() {
	if s.rolling {
		s.rolling = false
		<-s.run.rolls[s.task.Roll].turns()
	}
}
