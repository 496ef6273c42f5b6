package engine

import (
	"errors"
	"fmt"
)

// Retreat is how a step backs out of what it could not finish. The zero value does nothing.
type Retreat struct {
	// Parts run to their end even though the run is stopping.
	Parts []Part
	// Outcome tells the operator how things stand after them.
	Outcome string
}

// retreat returns the step's failure together with what became of it.
func (s *stepRun) retreat(cause error) error {
	stopped := errors.Is(cause, errStopped)
	s.releaseFork()
	s.reading, s.settle = s.changing, nil
	clear(s.cutOff)
	var way *Retreat
	err := s.persist(func() error {
		if way == nil {
			way = new(s.task.Retreat(s.reading, stopped))
			s.parts = way.Parts
		}
		return s.finishParts()
	})
	if err != nil {
		err = fmt.Errorf("backing out: %w", err)
	}
	switch {
	case errors.Is(err, errStopped), err == nil && way.Outcome == "":
		return cause
	case err != nil && stopped:
		return err
	case stopped:
		Notify(s.reading, way.Outcome)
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
