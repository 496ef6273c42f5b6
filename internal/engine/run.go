package engine

import (
	"context"
	"errors"
	"slices"
	"sync"
	"sync/atomic"
	"time"
)

// DefaultForks is what Red Hat recommends for openshift-ansible.
const DefaultForks = 20

// Options steer one run.
type Options struct {
	// Check observes and reports, and applies nothing.
	Check bool
	// Forks bounds the steps that are at work on a host or the API. Waits do not count.
	Forks int
	// Cautious, while it returns true, makes every step critical.
	Cautious func() bool
	// Consent, if set, is asked before each disruptive change. An error fails the step.
	Consent func(ctx context.Context, step Need, summary string) error
	// Lost, if set, is asked after a step's failure whether a connection that the
	// step needs has been lost since its attempt began. If so it returns what makes
	// the connection again, and the step then starts over.
	Lost func(ctx context.Context, host string, since time.Time) (reconnect func(context.Context) error)
	// Observed, if set, reports that a look earlier in the run found nothing to change or to wait for in a step.
	// The step is then not repeated, unless something has been changed or waited for since.
	Observed func(Need) bool
	// Abort, when closed, abandons even the changes that are running.
	// Cancelling the run's context lets those finish.
	Abort <-chan struct{}
	// Events receives all that happens. It serves one run.
	Events *Stream
}

type run struct {
	Options
	// ends counts the steps that have ended.
	ends atomic.Int64
	// disturbed is true from the first change or wait.
	disturbed atomic.Bool
	// waiting counts the steps that are polling.
	waiting atomic.Int64
	// stopping ends when nothing new may start; aborting when changes in
	// flight are to be abandoned as well.
	stopping, aborting context.Context
	cancel             context.CancelFunc
	announceStop       sync.Once
	forks              *forkPool
	rolls              map[string]*roll
	skips              map[*Phase]func() bool
}

// Run carries out the phases. What went wrong on a host is in the Summary; the
// error is for a malformed plan.
func Run(ctx context.Context, phases []Phase, options Options) (Summary, error) {
	tasks, err := link(phases)
	if err != nil {
		return Summary{}, err
	}
	if options.Forks < 1 {
		options.Forks = DefaultForks
	}
	if options.Events == nil {
		options.Events = NewStream(nil, nil)
	}
	r := &run{Options: options, forks: newForkPool(options.Forks), rolls: map[string]*roll{}, skips: map[*Phase]func() bool{}}
	for i := range phases {
		r.skips[&phases[i]] = sync.OnceValue(func() bool { return r.skipped(phases[i]) })
	}
	for _, t := range tasks {
		if t.RollingGroup != "" && r.rolls[t.RollingGroup] == nil {
			r.rolls[t.RollingGroup] = new(roll)
		}
	}
	var abort context.CancelFunc
	r.aborting, abort = context.WithCancel(context.WithoutCancel(ctx))
	defer abort()
	r.stopping, r.cancel = context.WithCancel(ctx)
	defer r.cancel()

	r.emit(Event{Kind: RunStarted, Outline: Outline(phases), Check: options.Check})
	r.stopIfAsked(ctx)
	finished := make(chan struct{})
	var steps, watcher sync.WaitGroup
	watcher.Go(func() { r.watch(ctx, abort, finished) })
	for _, t := range slices.DeleteFunc(tasks, func(t *task) bool { return t.waitsFor.Load() > 0 }) {
		r.start(t, &steps)
	}
	steps.Wait()
	close(finished)
	watcher.Wait()
	r.stopIfAsked(ctx)
	r.emit(Event{Kind: RunEnded})

	return r.Events.summary(), nil
}

// watch turns the caller's two ways of ending the run into the run's own.
func (r *run) watch(ctx context.Context, abort func(), finished <-chan struct{}) {
	cancelled := ctx.Done()
	for {
		select {
		case <-cancelled:
			r.stop(interruption(ctx))
			cancelled = nil
		case <-r.Abort:
			r.stop(interruption(ctx))
			abort()
			return
		case <-finished:
			return
		}
	}
}

// stopIfAsked covers the two ends of the run, where watch may come too late.
func (r *run) stopIfAsked(ctx context.Context) {
	select {
	case <-ctx.Done():
	case <-r.Abort:
	default:
		return
	}
	r.stop(interruption(ctx))
}

func interruption(ctx context.Context) string {
	if cause := context.Cause(ctx); cause != nil && !errors.Is(cause, context.Canceled) {
		return cause.Error()
	}
	return "cancelled"
}

func (r *run) stop(cause string) {
	r.announceStop.Do(func() {
		r.cancel()
		r.emit(Event{Kind: Stopping, Message: cause})
	})
}

func (r *run) emit(event Event) {
	if event.Kind == Changing || event.Kind == Waiting {
		r.disturbed.Store(true)
	}
	r.Events.add(event)
}

// start performs a task, and then starts the dependents that were waiting only for it.
func (r *run) start(t *task, steps *sync.WaitGroup) {
	steps.Go(func() {
		r.perform(t)
		for _, dependent := range t.dependents {
			if dependent.waitsFor.Add(-1) == 0 {
				r.start(dependent, steps)
			}
		}
	})
}

// perform runs one task, and applies the failure policy.
func (r *run) perform(t *task) {
	if !t.ready() || r.stopping.Err() != nil {
		return
	}
	defer func() { t.endedAs = r.ends.Add(1) }()
	if t.blockedBy = t.releasedBy(); t.phase == nil || r.skips[t.phase]() {
		t.succeeded = true
		return
	}
	s := newStepRun(r, t)
	// Whoever is next in line for the roll or the fork must find the run
	// stopped if this step failed.
	defer s.releaseFork()
	defer s.leaveRollingGroup()
	started := Event{Kind: StepStarted}
	if t.blockedBy != nil {
		started.After = &Need{t.blockedBy.phase.Name, t.blockedBy.Name, t.blockedBy.Host}
	}
	s.emit(started)
	err := s.execute()
	switch {
	case err == nil && s.withheld:
		t.succeeded = true
		s.emit(Event{Kind: StepEnded, Outcome: Withheld})
	case err == nil:
		t.succeeded = true
		s.emit(Event{Kind: StepEnded, Outcome: Done})
	case errors.Is(err, errStopped):
		s.emit(Event{Kind: StepEnded, Outcome: StepStopped})
	default:
		s.emit(Event{Kind: StepEnded, Outcome: StepFailed, Problems: Problems(err)})
		if r.stopsRun(t, s.rolling) {
			r.stop(failedOn(t.phase.Title, t.Host))
		}
	}
}

func (r *run) skipped(phase Phase) bool {
	if phase.SkipIf == nil {
		return false
	}
	reason := phase.SkipIf()
	if reason != "" {
		r.emit(Event{Kind: PhaseSkipped, Phase: phase.Name, Message: reason})
	}
	return reason != ""
}

func (r *run) stopsRun(failed *task, rolling bool) bool {
	if rolling {
		// One member is down already; the next restart could spend the quorum.
		return !r.rolls[failed.RollingGroup].bearsFailure()
	}
	if r.Check || failed.phase.Barrier {
		// Nothing is being changed, so going on only finds more to report.
		return false
	}
	return failed.Critical || !failed.Isolated && r.Cautious != nil && r.Cautious()
}
