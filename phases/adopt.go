package phases

import (
	"context"
	"errors"
	"fmt"
	"path"
	"slices"
	"strings"
	"time"

	"github.com/shiftctl/shiftctl/internal/checks"
	"github.com/shiftctl/shiftctl/internal/engine"
	"github.com/shiftctl/shiftctl/internal/kube"
	"github.com/shiftctl/shiftctl/internal/resource"
	"github.com/shiftctl/shiftctl/inventory"
)

// Adopt plans the takeover of a running cluster that openshift-ansible built. The run lists
// what differs from the inventory and records baselines, by which later runs keep all of that.
// It changes the content of no file and restarts nothing: docs/live.md lists the little that it adds.
func Adopt(inv *inventory.Inventory, options Options) (*Plan, error) {
	return newPlan("adopt", conduct{}, func(r *run) []engine.Phase {
		return []engine.Phase{
			r.initialize(r.refuseAbsentCluster, r.reachServers, r.awaitAPI, r.refuseStrangers, r.takeKeptFiles, r.completeKeys, r.reachAPIAsFound, r.settleMembers, r.findLogMembers),
			r.compareAll(),
			r.recordBaselines(),
			r.complete(),
		}
	}, inv, options.request())
}

func (r *run) refuseStrangers(context.Context) error {
	return errors.Join(checks.Distinct(r.cluster), r.refuseOtherNodes())
}

// reachAPIAsFound does not trust the inventory for the port, which is among what is compared.
func (r *run) reachAPIAsFound(context.Context) (err error) {
	r.api.Client, err = r.clientAsFound(r.control)
	return err
}

// compareAll shows every difference, even where some of them keep the cluster from being adopted.
func (r *run) compareAll() engine.Phase {
	phase := r.comparison("compare", "Comparison", func(context.Context) ([]string, error) { return nil, nil })
	phase.Barrier = true
	phase.Steps = append(phase.Steps, engine.Step{Name: "foundations", Inspect: r.agreeOnFoundations})
	return phase
}

// agreeOnFoundations keeps a baseline from hiding a difference that certificates and new hosts would be built on.
func (r *run) agreeOnFoundations(ctx context.Context) error {
	var problems []error
	for _, master := range r.masters() {
		subject := r.subject(master)
		subject.Adopts = true
		problems = append(problems, checks.SameFoundations(ctx, subject), checks.KeepsItsPeers(ctx, subject))
	}
	if _, err := r.subject(r.control).Packages().Missing(ctx, r.control.on); err != nil {
		problems = append(problems, blame(r.control, err))
	}
	return errors.Join(problems...)
}

var (
	adoptionBegun     = stage{"baseline", "begin"}
	baselinesRecorded = stage{"baseline", "record"}
	adoptionEnded     = stage{"baseline", "end"}
	completed         = stage{"completion", "modes, copies and rights"}
)

// recordBaselines marks the hosts until all is recorded. To an install, a file
// without a baseline is one that the inventory may overwrite.
func (r *run) recordBaselines() engine.Phase {
	install := installPhases(r)
	foreign := func(s *site) bool { return !s.found.Managed && !s.on.ForgetBaseline }
	mark := func(s *site) string { return path.Join(s.on.StateDir, "adopting") }
	phase := engine.Phase{Name: baselinesRecorded.phase, Title: "Baseline", Steps: r.onEach(func(*site) []hostStep {
		return []hostStep{{stage: adoptionBegun, items: func(s *site) []resource.Item {
			if !foreign(s) {
				return nil
			}
			return []resource.Item{resource.Directory{Path: s.on.StateDir, Mode: 0o700}, resource.File{Path: mark(s), Mode: 0o600}}
		}}}
	})}
	for _, host := range r.planned.Hosts {
		s := r.sites[host.Name]
		phase.Steps = append(phase.Steps, engine.Step{
			Name: baselinesRecorded.step, Host: s.Name, Needs: after(adoptionBegun.everywhere()),
			Want: func(ctx context.Context) (baselines []engine.Resource, err error) {
				if s.on.ForgetBaseline {
					engine.Notify(ctx, "it has not been set up, and is left to the next install")
				}
				resources, err := r.installedOn(ctx, install, s)
				for _, wanted := range resources {
					if _, onHost := wanted.(resource.Placed); resource.Adopted(wanted) != nil && (foreign(s) || !onHost) {
						baselines = append(baselines, resource.Adopted(wanted))
					}
				}
				return baselines, err
			},
		})
	}
	phase.Steps = append(phase.Steps, r.onEach(func(*site) []hostStep {
		return []hostStep{{stage: adoptionEnded, needs: after(baselinesRecorded.everywhere()), items: func(s *site) (items []resource.Item) {
			if s.IsMaster && !s.on.ForgetBaseline {
				sums := slices.Sorted(slices.Values(r.differences.sums))
				items = append(items, resource.File{Path: acceptedPath(s), Mode: 0o600, Content: []byte(strings.Join(append(sums, ""), "\n"))})
			}
			return append(items, resource.Absent(mark(s)))
		}}}
	})...)
	return phase
}

// complete makes those of an install's changes that nothing which runs can notice, so that a cluster has no drift once it is adopted.
// Among them is the copy of etcd's CA, which openshift-ansible keeps on one host.
func (r *run) complete() engine.Phase {
	phase, install := engine.Phase{Name: completed.phase, Title: "Completion"}, installPhases(r)
	for _, host := range r.planned.Hosts {
		s := r.sites[host.Name]
		phase.Steps = append(phase.Steps, engine.Step{
			Name: completed.step, Host: s.Name, Needs: after(adoptionEnded.everywhere()),
			Want: func(ctx context.Context) ([]engine.Resource, error) { return r.completionOn(ctx, install, s) },
		})
	}
	phase.Steps = append(phase.Steps, engine.Step{Name: "outlook", Needs: after(completed.everywhere()), Until: &engine.Condition{
		What: "a look at what an install would do", Timeout: 30 * time.Minute, Holds: r.foretellInstall,
	}})
	return phase
}

func (r *run) completionOn(ctx context.Context, install []engine.Phase, s *site) (all []engine.Resource, _ error) {
	for _, phase := range install {
		resources, err := r.installedOn(ctx, []engine.Phase{phase}, s)
		if err != nil {
			return nil, err
		}
		runs, err := r.hasWorkloads(ctx, resources)
		if err != nil {
			return nil, err
		}
		for _, wanted := range resources {
			if secured := resource.Secured(wanted); secured != nil && !s.on.ForgetBaseline {
				all = append(all, secured)
			} else if supporting := resource.Supporting(wanted); supporting != nil && runs {
				all = append(all, supporting)
			}
		}
	}
	return all, nil
}

// hasWorkloads is false for an add-on that the cluster lacks in part or in whole, which is left to an install.
func (r *run) hasWorkloads(ctx context.Context, resources []engine.Resource) (bool, error) {
	workloads := workloadsAmong(resources)
	for _, workload := range workloads {
		if exists, err := r.api.Has(ctx, kube.RefOf(workload.Want)); !exists {
			return false, err
		}
	}
	return len(workloads) > 0, nil
}

// foretellInstall names what no baseline keeps, such as a file that is absent or a certificate that lacks a name.
func (r *run) foretellInstall(ctx context.Context) error {
	var restarts []string
	phases := slices.DeleteFunc(installPhases(r), func(p engine.Phase) bool { return p.Barrier })
	summary, err := r.rehearse(ctx, phases, func(change engine.Event) {
		if change.Disruptive {
			restarts = append(restarts, onHost(change.Host, change.Message))
		}
	})
	if err != nil {
		return engine.Final(err)
	}
	for _, failure := range summary.Failures() {
		engine.Notify(ctx, "an install would be refused: "+onHost(failure.Host, failure.Cause))
	}
	if summary.Changes() == 0 {
		engine.Notify(ctx, "an install would change nothing")
		return nil
	}
	outlook := "and restart nothing"
	if len(restarts) > 0 {
		outlook = "and ask before these: " + strings.Join(restarts, "; ")
	}
	engine.Notify(ctx, fmt.Sprintf("an install would make %d changes, which `install --check` lists, %s", summary.Changes(), outlook))
	return nil
}
