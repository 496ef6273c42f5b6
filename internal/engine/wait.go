package engine

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"
)

const (
	firstPoll   = 50 * time.Millisecond
	slowestPoll = 500 * time.Millisecond
	// pollsPerSecond bounds the polls of all steps together, until each pauses for crowdedPoll.
	pollsPerSecond = 100
	crowdedPoll    = 10 * time.Second
	// diagnoseAfter spares the hosts a diagnosis of the many waits that are short.
	diagnoseAfter = 3 * time.Second
	// cleanupTime bounds a Cleanup, which runs even when the run is stopping.
	cleanupTime = 10 * time.Second
)

func (s *stepRun) wait() (err error) {
	until := s.parts[0].Until
	if until == nil {
		return nil
	}
	if s.run.Check {
		s.withheld = true
		s.emit(Event{Kind: WouldWait, Message: until.What})
		return nil
	}
	if until.Cleanup != nil {
		// Deferred, so that it follows a panic too.
		defer func() {
			ctx, cancel := context.WithTimeout(s.changing, cleanupTime)
			defer cancel()
			if cleanupErr := until.Cleanup(ctx); err == nil {
				err = cleanupErr
			} else if cleanupErr != nil {
				s.log("cleanup failed", cleanupErr.Error())
			}
		}()
	}
	return s.poll(until)
}

func (s *stepRun) poll(until *Condition) error {
	for periods := 1; ; periods++ {
		timedOut, err := s.pollUntilTimeout(until)
		if !timedOut {
			return err
		}
		if until.Extend == nil || !until.Extend() {
			return fmt.Errorf("timed out waiting for %s after %s: %w", until.What, time.Duration(periods)*until.Timeout, err)
		}
	}
}

func (s *stepRun) pollUntilTimeout(until *Condition) (timedOut bool, _ error) {
	ctx, cancel := context.WithTimeout(s.reading, until.Timeout)
	defer cancel()
	s.run.waiting.Add(1)
	defer s.run.waiting.Add(-1)
	var last error
	began := time.Now()
	for pause := firstPoll; ctx.Err() == nil; pause = min(2*pause, slowestPoll) {
		asked := time.Now()
		holds := until.Check
		if last == nil {
			holds = s.watched(until.What, holds)
		}
		err := holds(ctx)
		if err != nil && !IsPermanent(err) && until.Diagnose != nil && time.Since(began) >= diagnoseAfter {
			err = until.diagnose(ctx, err, time.Since(asked))
		}
		switch {
		case err == nil:
			return false, nil
		case ctx.Err() != nil:
			// The deadline cut this attempt short; the one before says more.
			if last == nil {
				last = err
			}
			continue
		case IsPermanent(err):
			return false, fmt.Errorf("waiting for %s: %w", until.What, err)
		case last == nil || last.Error() != err.Error() || lastDetail(last) == "" && lastDetail(err) != "":
			s.emit(Event{Kind: Waiting, Message: until.What, Detail: strings.TrimSuffix(err.Error()+": "+lastDetail(err), ": ")})
		}
		last = err
		sleep(ctx, s.amongOthers(pause))
		if until.Reconverge && ctx.Err() == nil {
			// What cannot be observed for the moment is the condition's to report.
			if err := s.convergeAll(0); err != nil && !isPending(err) {
				return false, err
			}
			s.releaseFork()
		}
	}
	if s.reading.Err() != nil {
		return false, errStopped
	}
	if last == nil {
		last = ctx.Err()
	}
	return true, last
}

// lastDetail is most often the last line of a program's log, which the operator should not have to wait for the failure to see.
func lastDetail(err error) string {
	if problem, is := errors.AsType[*Problem](err); is && len(problem.Details) > 0 {
		return problem.Details[len(problem.Details)-1]
	}
	return ""
}

// amongOthers lengthens a pause when many steps wait, since they hold no fork
// and most of them ask the same API. All hosts wait for a critical one.
func (s *stepRun) amongOthers(pause time.Duration) time.Duration {
	if s.task.Critical {
		return pause
	}
	return crowded(pause, s.run.waiting.Load())
}

func crowded(pause time.Duration, waiting int64) time.Duration {
	return max(pause, min(time.Duration(waiting)*time.Second/pollsPerSecond, crowdedPoll))
}

// diagnose keeps looking for as long as Check took to fail, or one that
// runs into its own timeouts would leave too few looks to be sure of a fault.
func (c *Condition) diagnose(ctx context.Context, why error, share time.Duration) error {
	for end := time.Now().Add(share); ; sleep(ctx, slowestPoll) {
		switch deeper := c.Diagnose(ctx, why); {
		case deeper == nil, ctx.Err() != nil:
			return why
		case IsPermanent(deeper) && c.Check(ctx) == nil:
			return nil
		case IsPermanent(deeper), time.Until(end) < slowestPoll:
			return deeper
		}
	}
}

func sleep(ctx context.Context, length time.Duration) {
	select {
	case <-time.After(length):
	case <-ctx.Done():
	}
}
