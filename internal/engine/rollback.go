package engine

import (
	"errors"
	"fmt"
)

// Rollback is how a step backs out of what it could not finish. The zero value does nothing.
type Rollback struct {
	// Parts run to their end even though the run is stopping.
	Parts []Part
	// Outcome tells the operator how things stand after them.
	Outcome string
}

// rollBack returns the step's failure together with what became of it.
func (s *stepRun) rollBack(cause error) error {
	stopped := errors.Is(cause, errStopped)
	s.releaseFork()
	s.reading, s.settle = s.changing, nil
	clear(s.cutOff)
	var way *Rollback
	err := s.retryOnLostConnection(func() error {
		if way == nil {
			way = new(s.work.Rollback(s.reading, stopped))
			s.parts = way.Parts
		}
		return s.finishParts()
	})
	if err != nil {
		err = fmt.Errorf("rolling back: %w", err)
	}
	switch {
	case errors.Is(err, errStopped), err == nil && way.Outcome == "":
		return cause
	case err != nil && stopped:
		return err
	case stopped:
		s.emit(Event{Kind: Notice, Message: way.Outcome})
		return cause
	}
	problems := Problems(cause)
	if err == nil {
		problems[0].Details = append(problems[0].Details, way.Outcome)
	}
	var all []error
	for _, problem := range append(problems, Problems(err)...) {
		all = append(all, &problem)
	}
	return errors.Join(all...)
}
