package engine

import (
	"fmt"
	"time"
)

// enterRoll counts against the gate's timeout only the time spent at the gate, and not that in line.
func (s *stepRun) enterRoll() error {
	if s.rolling || s.task.Roll == "" {
		return nil
	}
	gate, said := s.task.Gate, ""
	for waited := time.Duration(0); ; {
		select {
		case s.run.rolls[s.task.Roll] <- struct{}{}:
			s.rolling = true
		case <-s.reading.Done():
			return errStopped
		}
		if gate == nil {
			return nil
		}
		began := time.Now()
		why := gate.Holds(s.reading)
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
		<-s.run.rolls[s.task.Roll]
	}
}
