package phases

import (
	"context"
	"errors"
	"fmt"

	"github.com/shiftctl/shiftctl/internal/cluster"
	"github.com/shiftctl/shiftctl/internal/engine"
)

// preview looks at what the later phases would do to a cluster that exists,
// before any of them starts: conflicts with hand edits are refused, and
// restarts need the operator's consent.
func (r *run) preview(ctx context.Context) error {
	if err := r.refuseGaps(ctx); err != nil || r.readOnly || r.conduct.asksItself || !r.established() {
		return err
	}
	var restarts []string
	summary, err := r.rehearse(ctx, r.changing, func(change engine.Event) {
		if change.Disruptive && r.needsConsent(change.Phase, change.Host) {
			restarts = append(restarts, onHost(change.Host, r.withItsCost(engine.Need{Phase: change.Phase, Step: change.Step}, change.Message)))
		}
	})
	if err != nil {
		return err
	}
	var problems []error
	for _, failure := range summary.Failures() {
		problems = append(problems, &failure.Problem)
	}
	if len(problems) > 0 || len(restarts) == 0 {
		return errors.Join(problems...)
	}
	return r.confirm(ctx, restarts)
}

// rehearse runs phases in check mode, out of sight, and hands over each change that they would make.
func (r *run) rehearse(ctx context.Context, phases []engine.Phase, pending func(engine.Event)) (engine.Summary, error) {
	summary, err := engine.Run(ctx, phases, engine.Options{Check: true, Forks: r.options.Forks, Lost: r.lost, Redactor: r.redactor, Emit: func(event engine.Event) {
		if event.Kind == engine.WouldChange {
			pending(event)
		}
	}})
	return summary, errors.Join(err, ctx.Err())
}

// consent covers a restart that the preview could not foresee, as when the API was down.
func (r *run) consent(ctx context.Context, step engine.Need, summary string) error {
	if !r.needsConsent(step.Phase, step.Host) {
		return nil
	}
	return r.confirm(ctx, []string{onHost(step.Host, r.withItsCost(step, summary))})
}

// needsConsent is false of what a scaleup is for, and of its hosts that are not yet in service.
func (r *run) needsConsent(phase, host string) bool {
	return r.command != scaleupCommand || phase != etcdHealthy.phase && phase != listsAmended.phase && r.sites[host].found.KubeletRunning
}

func onHost(host, change string) string {
	if host == "" {
		return change
	}
	return host + ": " + change
}

// confirm asks once in a run.
func (r *run) confirm(ctx context.Context, restarts []string) error {
	r.asking.Lock()
	defer r.asking.Unlock()
	if r.agreed || !r.serving.Load() && r.conduct.deed == "" || ctx.Err() != nil {
		return ctx.Err()
	}
	refusal := &engine.Problem{
		Cause: "this would restart parts of a running cluster", Details: restarts, Class: engine.Unconfirmed,
		Fix: "See the changes with --check --diff, and allow them with --yes.",
	}
	if r.conduct.deed != "" {
		refusal.Cause, refusal.Fix = "this would "+r.conduct.deed, "Allow it with --yes."
	}
	err := askWith(ctx, r.options.Confirm, refusal)
	r.agreed = err == nil
	return err
}

// askWith puts the refusal's details to the operator, and returns it unless the answer is yes.
func askWith(ctx context.Context, confirm func([]string) bool, refusal *engine.Problem) error {
	if confirm == nil {
		return refusal
	}
	agreed, err := answerTo(ctx, func() (bool, error) { return confirm(refusal.Details), nil })
	if err != nil || agreed {
		return err
	}
	refusal.Cause = fmt.Sprintf("%s, and the answer was no", refusal.Cause)
	return refusal
}

// answerTo keeps an unanswered question from outlasting an interrupt.
func answerTo[T any](ctx context.Context, ask func() (T, error)) (none T, _ error) {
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

// withItsCost says what a restart loses, beyond its time.
func (r *run) withItsCost(step engine.Need, change string) string {
	if registry := r.cluster.Hosted.Registry; (stage{step.Phase, step.Step}) == registryReady && registry.Storage.Kind == cluster.EmptyStorage && registry.Storage.Named {
		return change + " (its images are in an emptyDir, and are lost)"
	}
	return change
}
