// Package engine runs a plan: it orders steps, observes and applies their
// resources, holds the failure policy and emits events. It knows no OpenShift.
package engine

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync/atomic"
	"time"
)

// Phase is one line of the status block.
type Phase struct {
	Name, Title string
	// Skipped is the reason why the phase has nothing to do.
	Skipped string
	// SkipIf, if set, gives such a reason that is known only once earlier phases have run, or "".
	SkipIf func() string
	// Barrier holds back every later phase until all of this one is done. A
	// failure inside it lets its other steps finish, so that all problems are
	// reported at once.
	Barrier bool
	// AfterRollingGroups holds the phase back until every earlier step of a roll has ended, in whatever way.
	// What it sees on one host is then not overtaken by a restart on another.
	AfterRollingGroups bool
	Steps              []Step
	// LeftOut counts the hosts that have steps in the phase and are no part of the run.
	LeftOut int
}

// Step is a phase's work on one host. Its fields lay the plan out, which takes no host's answer.
type Step struct {
	// Name is unique among the phase's steps on that host.
	Name string
	// Host is empty for work on the cluster as a whole.
	Host  string
	Needs []Need
	// Critical stops the whole run when the step fails. Otherwise a failure
	// stops only what needs the step.
	Critical bool
	// Isolated keeps the failure from stopping more even in a cautious run.
	Isolated bool
	// RollingGroup names steps that go one at a time, from a step's first disruptive change until its end.
	RollingGroup string
	// Work is called when the step starts, so it may use all that earlier steps have found. Each run calls it anew.
	Work func() Work
}

// Work is what a step does. The zero value does nothing.
type Work struct {
	// Inspect only reads, so it runs in check mode too. It goes before the parts.
	Inspect func(context.Context) error
	Parts   []Part
	// Gate, if set, must hold when the step's turn in its rolling group comes. Until it
	// does the step lets others go first, since one of them may repair what it lacks.
	Gate *Condition
	// Limits let several steps of the rolling group go at once. All of them must have the same.
	Limits RollingLimits
	// Rollback, if set, is asked what to do about a step that has had its turn and
	// has failed or been stopped. The next turn waits for that.
	Rollback func(ctx context.Context, stopped bool) Rollback
	// Cost, if set, is added to the summary of each disruptive change: what is lost by it.
	Cost string
}

// Part is resources, and what must hold after them. Either may be nil.
type Part struct {
	Want  func(context.Context) ([]Resource, error)
	Until *Condition
	// If, if set, says whether the part is to be done at all. It is told whether the step has
	// its turn in the rolling group, or in check mode would have.
	If func(hasTurn bool) bool
	// TakesTurn waits for that turn before the part looks at anything.
	TakesTurn bool
	// Temporary marks resources that are gone again when the step ends, and so are no part of the cluster's wanted state.
	Temporary bool
}

// WaitFor returns the part with a condition.
func (p Part) WaitFor(until *Condition) Part {
	p.Until = until
	return p
}

// EveryHost in a Need stands for all hosts that have the step.
const EveryHost = "*"

// Need names an earlier step, which is why a plan cannot have a cycle.
type Need struct {
	Phase string `json:"phase"`
	Step  string `json:"step"`
	Host  string `json:"host,omitempty"`
}

// Resource is something that should exist or should have happened.
type Resource interface {
	ID() string
	// Observe only reads. A nil Change means that all is as wanted.
	Observe(context.Context) (*Change, error)
}

// Change is what it would take to bring one resource to its wanted state.
type Change struct {
	Summary, Diff string
	// Disruptive marks a restart of something that is running.
	Disruptive bool
	// InTurn waits for the step's turn in the roll, as a disruptive change does, and needs no consent.
	InTurn bool
	// Adjusts marks a change to something that is there, as opposed to its making.
	Adjusts bool
	// Repairs marks a change to something that was healthy once, and is missing or damaged.
	Repairs bool
	// Apply must not wait for the change to take effect: it holds a fork.
	Apply func(context.Context) error
	// Settle, if set, runs once the condition of its part holds.
	Settle func(context.Context) error
}

// Condition is polled until it holds. Check mode skips it.
type Condition struct {
	// What completes the sentence "waiting for ...".
	What    string
	Timeout time.Duration
	// Extend, if set, is asked when the Timeout is over. It returns true for work that is getting on, which then has as long again.
	Extend func() bool
	// Check returns why not. An error marked with Permanent ends the wait.
	Check func(context.Context) error
	// Diagnose, if set, is given Check's reason once the wait has taken a while.
	// It returns a deeper one, which may be Permanent, or nil if it has none. It
	// cannot make the condition hold, nor fail one that does.
	Diagnose func(ctx context.Context, why error) error
	// Reconverge observes the step's resources again between polls, for work
	// that turns up only during the wait.
	Reconverge bool
	// Cleanup, if set, removes what Check made, however the wait ended.
	Cleanup func(context.Context) error
}

// task is a step with its place in the plan resolved.
type task struct {
	Step
	phase *Phase
	needs []*task
	// barrier is the last barrier phase before this one, if any.
	barrier *task
	// rolls, if set, ends when the earlier steps of all rolls have.
	rolls *task
	// A task gets a goroutine only once it waits for none, since a large plan has tens of thousands.
	waitsFor   atomic.Int64
	dependents []*task
	// The rest may be read by its dependents.
	succeeded bool
	// endedAs is its place in the order of ends, and releaser the step that it waited for last.
	endedAs   int64
	blockedBy *task
}

// link resolves needs. Each barrier phase gets one task without a phase, which
// ends when the phase's steps have.
func link(phases []Phase) ([]*task, error) {
	var tasks []*task
	var barrier *task
	byNeed := map[Need][]*task{}
	for p := range phases {
		phase := &phases[p]
		if err := phase.validate(phases[:p]); err != nil {
			return nil, err
		}
		if phase.Skipped != "" {
			continue
		}
		gate := &task{barrier: barrier}
		var rolls *task
		if phase.AfterRollingGroups {
			rolls = &task{needs: slices.DeleteFunc(slices.Clone(tasks), func(t *task) bool { return t.RollingGroup == "" })}
			tasks = append(tasks, rolls)
		}
		for _, step := range phase.Steps {
			t := &task{Step: step, phase: phase, barrier: barrier, rolls: rolls}
			for _, need := range step.Needs {
				if len(byNeed[need]) == 0 {
					return nil, fmt.Errorf("step %s/%s on %q needs %+v, which is not an earlier step", phase.Name, step.Name, step.Host, need)
				}
				t.needs = append(t.needs, byNeed[need]...)
			}
			own, every := Need{phase.Name, step.Name, step.Host}, Need{phase.Name, step.Name, EveryHost}
			if byNeed[own] != nil {
				return nil, fmt.Errorf("step %s/%s appears twice on %q", phase.Name, step.Name, step.Host)
			}
			byNeed[own] = []*task{t}
			byNeed[every] = append(byNeed[every], t)
			tasks = append(tasks, t)
			gate.needs = append(gate.needs, t)
		}
		if phase.Barrier {
			tasks = append(tasks, gate)
			barrier = gate
		}
	}
	for _, t := range tasks {
		for _, earlier := range append([]*task{t.barrier, t.rolls}, t.needs...) {
			if earlier != nil {
				earlier.dependents = append(earlier.dependents, t)
				t.waitsFor.Add(1)
			}
		}
	}
	return tasks, nil
}

func (p *Phase) validate(earlier []Phase) error {
	// Events name their phase, so namesakes would count each other's steps as done.
	if slices.ContainsFunc(earlier, func(other Phase) bool { return other.Name == p.Name }) {
		return fmt.Errorf("phase %s appears twice", p.Name)
	}
	if p.Skipped != "" {
		return nil
	}
	if len(p.Steps) == 0 {
		return fmt.Errorf("phase %s has no steps and no reason to be skipped", p.Name)
	}
	return nil
}

func (w Work) validate() error {
	endless := func(part Part) bool { return part.Until != nil && part.Until.Timeout <= 0 }
	if slices.ContainsFunc(w.Parts, endless) || endless(Part{Until: w.Gate}) {
		return errors.New("internal error: the step waits without a timeout")
	}
	return nil
}

// ready reports whether all that the task needs has succeeded.
func (t *task) ready() bool {
	return (t.barrier == nil || t.barrier.succeeded) && !slices.ContainsFunc(t.needs, func(need *task) bool { return !need.succeeded })
}
