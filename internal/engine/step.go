package engine

import (
	"context"
	"errors"
	"fmt"
	"runtime/debug"
	"time"

	"github.com/shiftctl/shiftctl/internal/parallel"
)

// errStopped ends a step that was healthy but was not allowed to finish.
var errStopped = errors.New("stopped")

// errNotObservable is a change that was made and cannot be observed yet, as when a controller has to carry it out.
var errNotObservable = errors.New("the change is not visible yet")

const (
	// maxAttempts ends a step that itself keeps breaking its connection.
	maxAttempts = 10
	// pendingTimeout outlasts a server's hiccup, and not its death.
	pendingTimeout = 15 * time.Second
	// SlowAfter is how long work may go on without a word.
	SlowAfter = 4 * time.Second
)

// stepRun is one step on its way through inspect, converge, wait and settle.
type stepRun struct {
	run  *run
	task *task
	work Work
	// reading is for work that may be dropped when the run stops; changing is
	// for work that should finish.
	reading, changing context.Context
	// parts are those that are still to do, beginning with the one at hand.
	parts             []Part
	settle            []func(context.Context) error
	withheld, rolling bool
	holdsFork         bool
	// staleGate is true if the connection has been lost since the gate opened.
	staleGate bool
	// wouldRoll is check mode's rolling.
	wouldRoll bool
	// changedLast is true if the resource before the one at hand was changed.
	changedLast bool
	// cutOff is a change that was begun and not seen to succeed, by resource.
	cutOff map[string]*Change
}

func newStepRun(r *run, t *task) *stepRun {
	return &stepRun{run: r, task: t, reading: r.stopping, changing: r.aborting, cutOff: map[string]*Change{}}
}

func (s *stepRun) emit(event Event) {
	event.Phase, event.Step, event.Host = s.task.phase.Name, s.task.Name, s.task.Host
	s.run.emit(event)
}

func (s *stepRun) log(message, detail string) {
	s.emit(Event{Kind: Trace, Message: message, Detail: detail})
}

func (s *stepRun) prepare() error {
	s.work = s.task.Work()
	s.parts = s.work.Parts
	return s.work.validate()
}

func (s *stepRun) execute() error {
	if s.run.Observed != nil && !s.run.disturbed.Load() && s.run.Observed(Need{s.task.phase.Name, s.task.Name, s.task.Host}) {
		return nil
	}
	if err := s.retryOnLostConnection(s.prepare); err != nil {
		return err
	}
	err := s.retryOnLostConnection(s.attempt)
	if err != nil && s.rolling && s.work.Rollback != nil {
		return s.rollBack(err)
	}
	return err
}

// retryOnLostConnection makes another attempt after each lost connection.
func (s *stepRun) retryOnLostConnection(work func() error) (err error) {
	// A bug must still end in a true status block, with other hosts' changes finished.
	defer func() {
		if cause := recover(); cause != nil {
			stack := debug.Stack()
			if passedOn, is := cause.(*parallel.Panic); is {
				stack = passedOn.Stack
			}
			s.log("panic", string(stack))
			err = fmt.Errorf("internal error: %v", cause)
		}
	}()
	for attempt := 1; ; attempt++ {
		began := time.Now()
		err := work()
		if err == nil || errors.Is(err, errStopped) || s.run.Lost == nil || attempt == maxAttempts {
			return err
		}
		reconnect := s.run.Lost(s.reading, s.task.Host, began)
		if reconnect == nil {
			return err
		}
		s.releaseFork()
		s.log("the connection was lost", err.Error())
		s.staleGate = s.rolling && s.work.Gate != nil
		if err := reconnect(s.reading); s.reading.Err() != nil {
			return errStopped
		} else if err != nil {
			return err
		}
	}
}

// attempt begins by observing, so nothing is ever replayed.
func (s *stepRun) attempt() error {
	if s.work.Inspect != nil {
		if err := s.withFork(s.reading, s.watched(s.task.Name, s.work.Inspect)); err != nil {
			return s.withholdIfPending(err, s.task.Name)
		}
	}
	return s.finishParts()
}

func (s *stepRun) finishParts() error {
	for ; len(s.parts) > 0; s.parts, s.settle = s.parts[1:], nil {
		part := s.parts[0]
		if part.If != nil && !part.If(s.rolling || s.wouldRoll) {
			continue
		}
		if part.TakesTurn && s.run.Check {
			s.wouldRoll = true
		} else if part.TakesTurn {
			if err := s.enterRollingGroup(); err != nil {
				return err
			}
		}
		if err := s.convergeAll(pendingTimeout); err != nil {
			return err
		}
		if err := s.wait(); err != nil {
			return err
		}
		for _, settle := range s.settle {
			if err := s.withFork(s.changing, settle); err != nil {
				return err
			}
		}
	}
	return nil
}

// withFork keeps the fork if the work fails, until the failure policy has had its say.
func (s *stepRun) withFork(ctx context.Context, work func(context.Context) error) error {
	if !s.holdsFork {
		s.holdsFork = s.run.forks.acquire(ctx, s.task.Host, s.task.Critical)
	}
	if ctx.Err() != nil {
		return errStopped
	}
	err := work(ctx)
	if err == nil {
		s.releaseFork()
	} else if ctx.Err() != nil {
		return errStopped
	}
	return err
}

// watched has work that takes long say what it is, as a hung host or server gives no other sign.
func (s *stepRun) watched(what string, work func(context.Context) error) func(context.Context) error {
	return func(ctx context.Context) error {
		defer time.AfterFunc(SlowAfter, func() { s.emit(Event{Kind: Slow, Message: what}) }).Stop()
		return work(ctx)
	}
}

func (s *stepRun) releaseFork() {
	if s.holdsFork {
		s.holdsFork = false
		s.run.forks.release(s.task.Host)
	}
}

// withholdIfPending turns what check mode cannot look at yet into a pending change.
func (s *stepRun) withholdIfPending(err error, what string) error {
	if !s.run.Check || !isPending(err) {
		return err
	}
	s.withhold(&Change{Summary: "ensure " + what + " (cannot be checked yet)"})
	return nil
}

func (s *stepRun) withhold(change *Change) {
	s.withheld, s.wouldRoll = true, s.wouldRoll || change.Disruptive || change.InTurn
	s.emit(Event{
		Kind: WouldChange, Message: change.Summary, Diff: change.Diff, Disruptive: change.Disruptive, Adjusts: change.Adjusts,
		Repairs: change.Repairs,
	})
}

func (s *stepRun) convergeAll(timeLimit time.Duration) error {
	if s.parts[0].Want == nil {
		return nil
	}
	var resources []Resource
	err := s.withFork(s.reading, s.watched(s.task.Name, func(ctx context.Context) (err error) {
		resources, err = s.parts[0].Want(ctx)
		return err
	}))
	if err != nil {
		return s.withholdIfPending(err, s.task.Name)
	}
	var found []error
	var ahead []Resource
	for i, resource := range resources {
		// After a change more are likely, and each would spoil what was seen ahead.
		if len(ahead) == 0 && !s.changedLast {
			ahead = s.prefetch(resources[i:])
		}
		if s.changedLast = false; len(ahead) > 0 {
			resource = shift(&ahead)
		}
		err := s.converge(resource, timeLimit)
		if err != nil && (!s.run.Check || errors.Is(err, errStopped)) {
			return err
		}
		if found = append(found, err); IsPermanent(err) {
			break
		}
	}
	return errors.Join(found...)
}

// observe tries again, for a while, what cannot be observed yet.
func (s *stepRun) observe(resource Resource, timeLimit time.Duration) (change *Change, err error) {
	// Each wait for a fork would make the answers of the rest older.
	if seen, is := resource.(*prefetched); is && seen.fresh && seen.err == nil {
		return seen.Observe(s.reading)
	}
	var deadline time.Time
	told := false
	for {
		err = s.withFork(s.reading, s.watched("the check of "+resource.ID(), func(ctx context.Context) (err error) {
			change, err = resource.Observe(ctx)
			return err
		}))
		if deadline.IsZero() {
			deadline = time.Now().Add(timeLimit)
		}
		if s.run.Check || !isPending(err) || !time.Now().Before(deadline) {
			return change, err
		}
		if !told && timeLimit-time.Until(deadline) >= SlowAfter {
			told = true
			s.emit(Event{Kind: Slow, Message: "the check of " + resource.ID(), Detail: err.Error()})
		}
		s.releaseFork()
		sleep(s.reading, slowestPoll)
	}
}

func (s *stepRun) converge(resource Resource, timeLimit time.Duration) error {
	change, err := s.observe(resource, timeLimit)
	if begun := s.cutOff[resource.ID()]; begun != nil && err == nil && change == nil {
		// It went through, though its answer was lost.
		s.changed(resource, begun)
	}
	if err != nil || change == nil {
		return s.withholdIfPending(err, resource.ID())
	}
	if change.Disruptive && s.work.Cost != "" {
		change.Summary += " (" + s.work.Cost + ")"
	}
	if s.run.Check {
		s.withhold(change)
		return nil
	}
	if change.Disruptive {
		if err := s.askConsent(change); err != nil {
			return err
		}
	}
	if (change.Disruptive || change.InTurn) && !s.rolling && s.task.RollingGroup != "" {
		if err := s.enterRollingGroup(); err != nil {
			return err
		}
		// What was seen before the wait in line may no longer hold.
		return s.converge(resource, timeLimit)
	}
	if change.Disruptive && s.staleGate {
		s.staleGate = false
		if err := s.poll(s.work.Gate); err != nil {
			return err
		}
		return s.converge(resource, timeLimit)
	}
	err = s.withFork(s.changing, s.watched(change.Summary, func(ctx context.Context) error { return s.apply(ctx, resource, change) }))
	if !errors.Is(err, errNotObservable) {
		return err
	}
	left, err := s.observe(resource, timeLimit)
	return s.confirm(resource, change, left, err)
}

// apply makes a change and then looks again: a change counts only once seen.
func (s *stepRun) apply(ctx context.Context, resource Resource, change *Change) error {
	if s.reading.Err() != nil {
		return errStopped
	}
	if s.cutOff[resource.ID()] == nil {
		s.emit(Event{Kind: Changing, Message: change.Summary, Diff: change.Diff, Disruptive: change.Disruptive})
	}
	s.cutOff[resource.ID()] = change
	if err := change.Apply(ctx); err != nil {
		return fmt.Errorf("%s: %w", change.Summary, err)
	}
	left, err := resource.Observe(ctx)
	if isPending(err) {
		return errNotObservable
	}
	return s.confirm(resource, change, left, err)
}

// confirm checks a change by what was observed after it.
func (s *stepRun) confirm(resource Resource, change, left *Change, err error) error {
	if err != nil {
		return fmt.Errorf("%s: %w", change.Summary, err)
	}
	if left != nil {
		return &Problem{
			Cause: fmt.Sprintf("%s: reported success, but a recheck found that it is still necessary to %s", change.Summary, left.Summary),
			Fix:   "Look for something on the host that reverts the change, such as a configuration management agent.",
		}
	}
	s.changed(resource, change)
	return nil
}

func (s *stepRun) changed(resource Resource, change *Change) {
	delete(s.cutOff, resource.ID())
	s.changedLast = true
	s.emit(Event{Kind: Changed, Message: change.Summary, Disruptive: change.Disruptive})
	if change.Settle != nil {
		s.settle = append(s.settle, change.Settle)
	}
}

func (s *stepRun) askConsent(change *Change) error {
	if s.run.Consent == nil {
		return nil
	}
	err := s.run.Consent(s.reading, Need{s.task.phase.Name, s.task.Name, s.task.Host}, change.Summary)
	if s.reading.Err() != nil {
		return errStopped
	}
	return err
}
