package session

import (
	"context"
	"errors"
	"maps"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/shiftctl/shiftctl/internal/engine"
	"github.com/shiftctl/shiftctl/internal/kube"
	"github.com/shiftctl/shiftctl/internal/step"
)

// Prompts are the ways to ask the operator. Where one is nil, a run that would need it is refused.
type Prompts struct {
	// Confirm is asked before a run restarts parts of a running cluster, or does what Policy.ConfirmPrompt says.
	Confirm func(changes []string) bool
	// ConfirmWipe is asked before a device is erased, whatever Confirm has said.
	ConfirmWipe func(wipes []string) bool
	// ConfirmHostKeys is asked about all unknown SSH host keys at once.
	ConfirmHostKeys func(keys []string) bool
	// AskSecret is asked for a passphrase.
	AskSecret func(prompt string) (string, error)
}

// Consent asks the operator, one question at a time, and remembers the answers.
type Consent struct {
	live *Live

	mu     sync.Mutex
	agreed bool
	// wipes are the questions about devices that have been answered with yes.
	wipes []string
}

// firstInstall stands among the allowed steps for all that it takes to finish a cluster which has yet to be used.
var firstInstall = engine.Need{Phase: "first install"}

// AllowFirstInstall lets the runs that continue this one restart what it has started, for as long as the cluster is unused.
func AllowFirstInstall(_ context.Context, l *Live) error {
	if !l.ReadOnly() && !l.HadAPIPod() {
		l.Allow(firstInstall)
	}
	return nil
}

// preview looks at what the later phases would do to a cluster that exists, before any of them starts.
// Conflicts with hand edits are refused, and restarts need the operator's consent.
func preview(ctx context.Context, l *Live) error {
	if l.Idle != "" {
		return nil
	}
	if err := checkLeftOut(ctx, l); err != nil || l.ReadOnly() || l.Policy.OwnConfirmation || !l.Established() {
		return err
	}
	found, err := l.DryRun(ctx, l.changing)
	if err != nil {
		return err
	}
	if l.Policy.ReusesPreview && len(found.Changes) == 0 && !l.stream.DroppedNotice() {
		l.observed = found.Done
	}
	var restarts []string
	l.Disruptions = map[engine.Need]bool{}
	for _, change := range found.Changes {
		need := engine.Need{Phase: change.Phase, Step: change.Step, Host: change.Host}
		if change.Disruptive && l.Consent.isNeeded(need) {
			l.Disruptions[need] = true
			restarts = append(restarts, OnHost(change.Host, change.Message))
		}
	}
	var problems []error
	if l.Policy.CheckPreview != nil {
		problems = append(problems, l.Policy.CheckPreview(l, found.Changes))
	}
	for _, failure := range found.Summary.Failures() {
		problems = append(problems, &failure.Problem)
	}
	if err := errors.Join(problems...); err != nil || len(restarts) == 0 {
		return err
	}
	return l.Consent.Confirm(ctx, restarts, slices.Collect(maps.Keys(l.Disruptions))...)
}

// beforeDisruption covers a restart that the preview could not foresee, as when the API was down.
func (c *Consent) beforeDisruption(ctx context.Context, need engine.Need, summary string) error {
	if !c.isNeeded(need) {
		return nil
	}
	return c.Confirm(ctx, []string{OnHost(need.Host, summary)}, need)
}

func (c *Consent) isNeeded(need engine.Need) bool {
	return c.live.Policy.NeedsConsent == nil || c.live.Policy.NeedsConsent(c.live, need)
}

// Assume spares the rest of the run all calls of Prompts.Confirm.
func (c *Consent) Assume() {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.agreed = true
}

// Confirm asks once in a run, and records for which steps it has consent.
func (c *Consent) Confirm(ctx context.Context, changes []string, steps ...engine.Need) error {
	c.mu.Lock()
	defer c.mu.Unlock()
	l := c.live
	prompt := l.Policy.ConfirmPrompt
	if c.agreed || !l.Serving() && prompt == "" || ctx.Err() != nil {
		return ctx.Err()
	}
	refusal := &engine.Problem{
		Cause: "this would restart components of a running cluster", Details: changes, Class: engine.Unconfirmed,
		Fix: "Preview the changes with --check --diff, and confirm them with --yes.",
	}
	if prompt != "" {
		refusal.Cause = "this would " + prompt
		refusal.Fix = "Confirm with --yes."
		// Consent to a whole command holds for its hosts, whatever steps that takes.
		steps = nil
		for _, h := range l.Locked() {
			steps = append(steps, engine.Need{Host: h.Name})
		}
	}
	if c.wasGiven(ctx, steps) {
		return ctx.Err()
	}
	err := ask(ctx, l.Options.Prompts.Confirm, refusal)
	if c.agreed = err == nil; c.agreed {
		l.Allow(steps...)
	}
	return err
}

// wasGiven reports whether the runs that this one continues had consent for all of the steps.
func (c *Consent) wasGiven(ctx context.Context, steps []engine.Need) bool {
	allowed := map[engine.Need]bool{}
	for _, need := range c.live.Options.Earlier.Allowed {
		allowed[need] = true
	}
	all := !slices.ContainsFunc(steps, func(need engine.Need) bool { return !allowed[need] })
	return all || allowed[firstInstall] && isUnused(ctx, c.live)
}

// isUnused reports whether a cluster runs no pods but its own. Without an API, only one that no node has joined is known to.
func isUnused(ctx context.Context, l *Live) bool {
	brief, cancel := context.WithTimeout(ctx, 5*time.Second)
	defer cancel()
	pods, err := l.API.Pods(brief, kube.PodSelector{})
	if err != nil {
		return !l.ResumesPast(step.NodeReady.Phase)
	}
	return !slices.ContainsFunc(pods, func(pod kube.Pod) bool { return !pod.IsClustersOwn() })
}

// Wipe is a device that a run would erase.
type Wipe struct {
	// Device is HOST:DEVICE, and Question says what would be lost.
	Device, Question string
}

// ConfirmWipes takes consent only for a device that the operator has seen or named. Under openshift-ansible the variable
// erases nothing in an install, so inventories have it on; and a device's name may lead to another disk after a boot.
func (c *Consent) ConfirmWipes(ctx context.Context, wipes ...Wipe) error {
	c.mu.Lock()
	defer c.mu.Unlock()
	options := c.live.Options
	var questions, flags []string
	for _, wipe := range wipes {
		if !slices.Contains(options.Wipe, wipe.Device) && !slices.Contains(c.wipes, wipe.Question) {
			questions = append(questions, wipe.Question)
			flags = append(flags, "--wipe "+wipe.Device)
		}
	}
	if len(questions) == 0 {
		return nil
	}
	err := ask(ctx, options.Prompts.ConfirmWipe, &engine.Problem{
		Cause: "this would wipe devices for GlusterFS", Details: questions, Class: engine.Unconfirmed,
		Fix: "--yes does not confirm a wipe. If the data on these devices can be erased, add " + strings.Join(flags, " ") + ".",
	})
	if err == nil {
		c.wipes = append(c.wipes, questions...)
	}
	return err
}

// ask puts a refusal's details to the operator, and returns the refusal unless the answer is yes.
func ask(ctx context.Context, confirm func([]string) bool, refusal *engine.Problem) error {
	if confirm == nil {
		return refusal
	}
	agreed, err := AwaitAnswer(ctx, func() (bool, error) { return confirm(refusal.Details), nil })
	if err != nil || agreed {
		return err
	}
	refusal.Cause += ", and the answer was no"
	return refusal
}

// AwaitAnswer keeps an unanswered question from outlasting an interrupt.
func AwaitAnswer[T any](ctx context.Context, ask func() (T, error)) (none T, _ error) {
	var answer T
	answered := make(chan error, 1)
	go func() {
		var err error
		answer, err = ask()
		answered <- err
	}()
	select {
	case err := <-answered:
		return answer, err
	case <-ctx.Done():
		return none, ctx.Err()
	}
}
