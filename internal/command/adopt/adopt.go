// Package adopt takes over a cluster that openshift-ansible built, and finds the drift of any cluster from its inventory.
package adopt

import (
	"context"
	"errors"
	"fmt"
	"path"
	"slices"
	"strings"
	"time"

	"github.com/shiftctl/shiftctl/internal/addons"
	"github.com/shiftctl/shiftctl/internal/command/install"
	"github.com/shiftctl/shiftctl/internal/component"
	"github.com/shiftctl/shiftctl/internal/engine"
	"github.com/shiftctl/shiftctl/internal/guard"
	"github.com/shiftctl/shiftctl/internal/health"
	"github.com/shiftctl/shiftctl/internal/kube"
	"github.com/shiftctl/shiftctl/internal/resource"
	"github.com/shiftctl/shiftctl/internal/resource/api"
	"github.com/shiftctl/shiftctl/internal/session"
	"github.com/shiftctl/shiftctl/internal/step"
)

// Adoption is one run.
type Adoption struct{ *Comparison }

// New begins a run. install is the plan of the install that the cluster is compared with.
func New(s *session.Session, install []engine.Phase) Adoption { return Adoption{Compare(s, install)} }

// Init lays out the first phase.
func (a Adoption) Init() engine.Phase {
	return a.session.Init(
		session.RequireCluster, session.UseStoredKeys, health.RequireAPI, refuseUnknownHosts,
		install.UseKeptCertificates, session.CompleteKeys, reachAPIAsFound, install.ClassifyEtcd, addons.Discover,
	)
}

func refuseUnknownHosts(_ context.Context, l *session.Live) error {
	return errors.Join(guard.Distinct(l.Cluster), install.RefuseOtherClustersNodes(l))
}

// reachAPIAsFound does not trust the inventory for the port, which is among what is compared.
func reachAPIAsFound(_ context.Context, l *session.Live) (err error) {
	l.API.Client, err = l.Primary.ClientAsFound()
	return err
}

// CompareAll shows every difference, even where some of them keep the cluster from being adopted.
func (a Adoption) CompareAll() engine.Phase {
	phase := a.phase("compare", "Comparison", func(ctx context.Context, h *session.Host) error { return a.compare(ctx, h, nil) })
	phase.Barrier = true
	phase.Steps = append(phase.Steps, a.session.Step(step.ID{Name: "foundations"}, "", nil, session.Inspecting(checkImmutableSettings)))
	return phase
}

// checkImmutableSettings keeps a baseline from hiding a difference that certificates and new hosts would be built on.
func checkImmutableSettings(ctx context.Context, l *session.Live) error {
	var problems []error
	for _, master := range l.Masters() {
		subject := master.Subject()
		problems = append(problems, guard.SameImmutableSettings(ctx, subject, guard.AsFound), guard.KeepsItsPeers(ctx, subject, guard.AsFound))
	}
	_, err := l.Primary.Subject().Packages().Missing(ctx, l.Primary.Exec)
	return errors.Join(append(problems, l.Primary.Named(err))...)
}

var (
	begun     = step.ID{Phase: "baseline", Name: "begin"}
	recorded  = step.ID{Phase: "baseline", Name: "record"}
	ended     = step.ID{Phase: "baseline", Name: "end"}
	completed = step.ID{Phase: "completion", Name: "modes, copies and rights"}
)

func (a Adoption) onEach(id step.ID, needs []engine.Need, work func(*session.Host) engine.Work) (steps []engine.Step) {
	for _, host := range a.session.Spec.Hosts {
		steps = append(steps, a.session.HostStep(id, host, needs, work))
	}
	return steps
}

// apart lets the other hosts go on when one fails.
func apart(steps []engine.Step) []engine.Step {
	for i := range steps {
		steps[i].Critical = false
	}
	return steps
}

// Baseline records what the hosts and objects have. It marks the hosts until all is
// recorded: to an install, a file without a baseline is one that the inventory may overwrite.
func (a Adoption) Baseline() engine.Phase {
	return engine.Phase{Name: recorded.Phase, Title: "Baseline", Steps: slices.Concat(
		a.onEach(begun, nil, mark),
		apart(a.onEach(recorded, step.After(begun.Everywhere()), a.record)),
		a.onEach(ended, step.After(recorded.Everywhere()), a.unmark),
	)}
}

// isForeign reports whether another installer has set a host up.
func isForeign(h *session.Host) bool { return !h.Found.Managed && !h.Exec.ForgetBaseline }

func markPath(h *session.Host) string { return path.Join(h.Exec.StateDir, "adopting") }

func mark(h *session.Host) engine.Work {
	if !isForeign(h) {
		return engine.Work{}
	}
	return h.Apply(resource.Directory{Path: h.Exec.StateDir, Mode: 0o700}, resource.File{Path: markPath(h), Mode: 0o600})
}

func (a Adoption) record(h *session.Host) engine.Work {
	if h.Exec.ForgetBaseline {
		h.Notify("this host is not installed yet; the next install sets it up")
	}
	return step.Do(step.Load(func(ctx context.Context) (baselines []engine.Resource, _ error) {
		wanted, err := a.wantedOn(ctx, h)
		for _, one := range slices.Concat(wanted...) {
			_, onHost := one.(resource.Placed)
			if baseline := api.Adopted(one); baseline != nil && (isForeign(h) || !onHost) {
				baselines = append(baselines, baseline)
			}
		}
		return baselines, err
	}))
}

func (a Adoption) unmark(h *session.Host) engine.Work {
	var items []resource.Item
	if h.IsMaster && !h.Exec.ForgetBaseline {
		sums := slices.Sorted(slices.Values(a.found.sums))
		items = append(items, resource.File{Path: acceptedPath(h), Mode: 0o600, Content: []byte(strings.Join(append(sums, ""), "\n"))})
	}
	return h.Apply(append(items, resource.Absent(markPath(h)))...)
}

// Completion makes the changes of an install that nothing which runs can notice, so that a cluster has no
// drift once it is adopted. Among them is the copy of etcd's CA, which openshift-ansible keeps on one host.
func (a Adoption) Completion() engine.Phase {
	steps := a.onEach(completed, step.After(ended.Everywhere()), func(h *session.Host) engine.Work {
		return step.Do(step.Load(func(ctx context.Context) ([]engine.Resource, error) { return a.complete(ctx, h) }))
	})
	outlook := a.session.Step(step.ID{Name: "outlook"}, "", step.After(completed.Everywhere()), func(l *session.Live) engine.Work {
		preview := func(ctx context.Context) error { return a.previewInstall(ctx, l) }
		return step.Do(step.Wait(&engine.Condition{What: "a dry run of install", Timeout: 30 * time.Minute, Check: preview}))
	})
	return engine.Phase{Name: completed.Phase, Title: "Completion", Steps: append(apart(steps), outlook)}
}

func (a Adoption) complete(ctx context.Context, h *session.Host) (all []engine.Resource, _ error) {
	phases, err := a.wantedOn(ctx, h)
	if err != nil {
		return nil, err
	}
	for _, resources := range phases {
		runs, err := hasWorkloads(ctx, h.Live.API, resources)
		if err != nil {
			return nil, err
		}
		for _, wanted := range resources {
			if secured := resource.Secured(wanted); secured != nil && !h.Exec.ForgetBaseline {
				all = append(all, secured)
			} else if supporting := api.Supporting(wanted); supporting != nil && runs {
				all = append(all, supporting)
			}
		}
	}
	return all, nil
}

// hasWorkloads is false for an add-on that the cluster lacks in part or in whole, which is left to an install.
func hasWorkloads(ctx context.Context, apiClient *api.Client, resources []engine.Resource) (bool, error) {
	workloads := component.Workloads(resources)
	for _, workload := range workloads {
		if exists, err := apiClient.Has(ctx, kube.RefOf(workload.Want)); !exists {
			return false, err
		}
	}
	return len(workloads) > 0, nil
}

// previewInstall names what no baseline keeps, such as a file that is absent or a certificate that lacks a name.
func (a Adoption) previewInstall(ctx context.Context, l *session.Live) error {
	found, err := l.DryRun(ctx, slices.DeleteFunc(slices.Clone(a.install), func(p engine.Phase) bool { return p.Barrier }))
	if err != nil {
		return engine.Permanent(err)
	}
	for _, failure := range found.Summary.Failures() {
		l.Notify("an install would be refused: " + session.OnHost(failure.Host, failure.Cause))
	}
	if len(found.Changes) == 0 {
		l.Notify("an install would change nothing")
		return nil
	}
	var restarts []string
	for _, change := range found.Changes {
		if change.Disruptive {
			restarts = append(restarts, session.OnHost(change.Host, change.Message))
		}
	}
	outlook := "without restarting anything"
	if len(restarts) > 0 {
		outlook = "and ask for confirmation before: " + strings.Join(restarts, "; ")
	}
	l.Notify(fmt.Sprintf("an install would make %d changes (see `install --check`), %s", len(found.Changes), outlook))
	return nil
}
