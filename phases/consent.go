package phases

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/shiftctl/shiftctl/internal/cluster"
	"github.com/shiftctl/shiftctl/internal/engine"
	"github.com/shiftctl/shiftctl/internal/kube"
)

// preview looks at what the later phases would do to a cluster that exists,
// before any of them starts: conflicts with hand edits are refused, and
// restarts need the operator's consent.
func (r *run) preview(ctx context.Context) error {
	if r.finished.Load() {
		return nil
	}
	if r.command == installCommand && !r.readOnly && !r.hasServed() {
		engine.Allow(ctx, firstInstall)
	}
	if err := r.refuseGaps(ctx); err != nil || r.readOnly || r.conduct.asksItself || !r.established() {
		return err
	}
	var restarts []string
	r.foreseen = map[engine.Need]bool{}
	repairs := map[string][]string{}
	summary, err := r.rehearse(ctx, r.changing, func(change engine.Event) {
		if change.Repairs && (change.Phase == etcdHealthy.phase || change.Phase == apiHealthy.phase) {
			repairs[change.Host] = append(repairs[change.Host], change.Message)
		}
		if step := (engine.Need{Phase: change.Phase, Step: change.Step, Host: change.Host}); change.Disruptive && r.needsConsent(step.Phase, step.Host) {
			r.foreseen[step], restarts = true, append(restarts, onHost(step.Host, r.withItsCost(step, change.Message)))
		}
	})
	if err != nil {
		return err
	}
	problems := []error{r.refuseRestartsOverDamage(repairs)}
	for _, failure := range summary.Failures() {
		problems = append(problems, &failure.Problem)
	}
	if err := errors.Join(problems...); err != nil || len(restarts) == 0 {
		return err
	}
	return r.confirm(ctx, restarts, slices.Collect(maps.Keys(r.foreseen))...)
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
	return r.confirm(ctx, []string{onHost(step.Host, r.withItsCost(step, summary))}, step)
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

// deedOnHosts is what consent to a command's deed holds for, whatever steps that takes.
func (r *run) deedOnHosts() (steps []engine.Need) {
	for _, s := range r.visited(anyHost) {
		steps = append(steps, engine.Need{Host: s.Name})
	}
	return steps
}

// wasAllowed is true if the runs that this one continues had consent for all of those steps.
func (r *run) wasAllowed(ctx context.Context, steps []engine.Need) bool {
	allowed := map[engine.Need]bool{}
	for _, step := range r.earlier.Allowed {
		allowed[step] = true
	}
	return !slices.ContainsFunc(steps, func(step engine.Need) bool { return !allowed[step] }) || allowed[firstInstall] && r.isUnused(ctx)
}

// isUnused is true of a cluster that runs no pods but its own. Without an API, only one that no node has joined is known to be.
func (r *run) isUnused(ctx context.Context) bool {
	brief, cancel := context.WithTimeout(ctx, 5*time.Second)
	defer cancel()
	pods, err := r.api.Pods(brief, kube.PodSelector{})
	if err != nil {
		return !r.resumesPast(nodeReady.phase)
	}
	return !slices.ContainsFunc(pods, func(pod kube.Pod) bool { return !pod.IsClustersOwn() })
}

// confirm asks once in a run, and records for which steps it has consent.
func (r *run) confirm(ctx context.Context, restarts []string, steps ...engine.Need) error {
	r.asking.Lock()
	defer r.asking.Unlock()
	if r.agreed || !r.serving.Load() && r.conduct.deed == "" || ctx.Err() != nil {
		return ctx.Err()
	}
	if r.conduct.deed != "" {
		steps = r.deedOnHosts()
	}
	if r.wasAllowed(ctx, steps) {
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
	if r.agreed = err == nil; r.agreed {
		engine.Allow(ctx, steps...)
	}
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
