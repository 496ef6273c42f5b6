package phases

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/shiftctl/shiftctl/internal/checks"
	"github.com/shiftctl/shiftctl/internal/engine"
	"github.com/shiftctl/shiftctl/internal/pki"
	"github.com/shiftctl/shiftctl/internal/render"
)

// refuseMisfits keeps a run away from a cluster that it did not build, from
// another cluster's nodes, and from changes that no cluster survives.
func (r *run) refuseMisfits(ctx context.Context) error {
	problems := []error{checks.Distinct(r.cluster), r.refuseUnfitAtomicHosts(ctx)}
	for _, s := range r.holders {
		if s.IsEtcd {
			problems = append(problems, checks.MemberFit(s.Host), checks.KeepsItsKindOfMember(s.Host, s.found))
		}
		// A new master gets such files from its peer.
		if s.IsMaster && r.command != scaleupCommand {
			problems = append(problems, checks.MasterFit(ctx, r.subject(s)))
		}
	}
	nodes := r.visited(func(s *site) bool { return s.IsNode })
	problems = append(problems, r.lookAtAll(nodes, func(s *site) error { return checks.RuntimeFit(ctx, r.subject(s)) }))
	foreign := r.holdersWhere(func(s *site) bool { return !s.found.Managed && (s.established() || len(s.stored) > 0) })
	for _, s := range foreign {
		problems = append(problems, &engine.Problem{
			Host: s.Name, Cause: "it holds a control plane, or the keys of one, that shiftctl did not set up",
			Fix: "Take the cluster over with `shiftctl adopt`, which restarts nothing, or install on hosts that are not in use.",
		})
	}
	if len(foreign) == 0 {
		problems = append(problems, r.refuseOtherFoundations(ctx), r.refuseOtherNodes())
	}
	return errors.Join(problems...)
}

func (r *run) refuseOtherFoundations(ctx context.Context) error {
	if r.command == scaleupCommand || !slices.ContainsFunc(r.holders, func(s *site) bool { return s.found.HasEtcdData }) {
		return nil
	}
	problems := []error{r.lookAtAll(r.masters(), func(master *site) error { return checks.SameFoundations(ctx, r.subject(master)) })}
	if r.hasRun() {
		problems = append(problems, checks.KeepsItsPeers(ctx, r.subject(r.control)))
	}
	return errors.Join(problems...)
}

func (r *run) refuseOtherNodes() error {
	var authorities [][]byte
	for _, master := range r.masters() {
		if ca := master.stored[pki.ClusterCA.Cert()]; ca != nil {
			authorities = append(authorities, ca)
		}
	}
	if len(authorities) == 0 && r.established() {
		// Every node would look foreign, and the lost CA is reported by itself.
		return nil
	}
	var problems []error
	for _, host := range r.cluster.Nodes() {
		trusted := r.sites[host.Name].found.NodeCA
		if r.visits(host) && len(trusted) > 0 && !slices.ContainsFunc(authorities, func(ca []byte) bool { return pki.Contains(trusted, ca) }) {
			problems = append(problems, &engine.Problem{
				Host: host.Name, Cause: "it is a node of another cluster", Details: []string{render.NodeCAPath + ": " + pki.Fingerprint(trusted)},
				Fix: "Take it out of the inventory, or reinstall it once that cluster can do without it.",
			})
		}
	}
	return errors.Join(problems...)
}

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
	// An unanswered question must not outlast an interrupt.
	answer := make(chan bool, 1)
	go func() { answer <- confirm(refusal.Details) }()
	select {
	case agreed := <-answer:
		if agreed {
			return nil
		}
		refusal.Cause = fmt.Sprintf("%s, and the answer was no", refusal.Cause)
		return refusal
	case <-ctx.Done():
		return ctx.Err()
	}
}
