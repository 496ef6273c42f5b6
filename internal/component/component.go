// Package component lays out the steps for the parts of a cluster that live in the API, such as a router or an add-on's server.
package component

import (
	"context"
	"slices"
	"sync"
	"time"

	"github.com/shiftctl/shiftctl/internal/cluster"
	"github.com/shiftctl/shiftctl/internal/diagnose"
	"github.com/shiftctl/shiftctl/internal/engine"
	"github.com/shiftctl/shiftctl/internal/health"
	"github.com/shiftctl/shiftctl/internal/kube"
	"github.com/shiftctl/shiftctl/internal/render"
	"github.com/shiftctl/shiftctl/internal/resource/api"
	"github.com/shiftctl/shiftctl/internal/session"
	"github.com/shiftctl/shiftctl/internal/step"
)

// Component is one step's objects, and what ready means for them. Its failure stops only what needs it.
type Component struct {
	ID    step.ID
	Needs []engine.Need
	// Selectors pick the nodes that must be Ready first, beside the masters.
	Selectors [][]cluster.Label
	// Want returns the resources, which are applied in order. Load is for a component that must ask the cluster first.
	// At most one of them is set.
	Want func(*session.Live) []engine.Resource
	Load func(context.Context, *session.Live) ([]engine.Resource, error)
	// Last, if set, is given those resources, and returns more that come after them and after their rollouts.
	Last func(*session.Live, []engine.Resource) []engine.Resource
	// Ready, if set, returns a check that must hold too, once every workload among the resources is ready.
	Ready func(*session.Live) Check
	// NoWait leaves the workloads to be waited for elsewhere, or not at all.
	NoWait bool
	// Cost, if set, returns what is lost when the component's pods are replaced, or "".
	Cost func(*session.Live) string
}

// Check returns why something is not ready. It is given the component's resources.
type Check func(context.Context, []engine.Resource) error

// On lists selectors.
func On(selectors ...[]cluster.Label) [][]cluster.Label { return selectors }

// Steps lays out one step for each component.
func Steps(s *session.Session, components ...Component) (steps []engine.Step) {
	for _, c := range components {
		steps = append(steps, c.Step(s, c.work))
	}
	return steps
}

// Step lays out the component's step with other work than its own.
func (c Component) Step(s *session.Session, work func(*session.Live) engine.Work) engine.Step {
	needs := append(slices.Clone(c.Needs), s.Done(step.Sync))
	for _, host := range s.Spec.Nodes() {
		matches := func(selector []cluster.Label) bool { return len(selector) > 0 && s.Spec.Matches(host, selector) }
		if host.IsMaster && !c.NoWait || slices.ContainsFunc(c.Selectors, matches) {
			needs = append(needs, step.NodeReady.On(host.Name))
		}
	}
	return step.Isolated(s.Step(c.ID, s.FirstMaster().Name, needs, work))
}

func (c Component) work(l *session.Live) engine.Work {
	var own []engine.Resource
	part := step.Load(func(ctx context.Context) (_ []engine.Resource, err error) {
		if own, err = c.resources(ctx, l); err != nil {
			return nil, err
		}
		all := withRollouts(l, own)
		if l.Spec.OptionalPhases[c.ID.Phase].IsAddOn {
			for i, wanted := range all {
				all[i] = api.OfAddOn(c.ID.Phase, wanted)
			}
		}
		if slices.ContainsFunc(c.Selectors, func(selector []cluster.Label) bool { return len(selector) > 0 }) {
			all = append(placementChecks(l, own), all...)
		}
		if c.Last != nil {
			all = append(all, c.Last(l, own)...)
		}
		return all, nil
	})
	if !c.NoWait {
		var also Check
		if c.Ready != nil {
			also = c.Ready(l)
		}
		part.Until = Ready(l, c.ID.Name, func() []engine.Resource { return own }, also)
	}
	work := step.Do(part)
	if c.Cost != nil {
		work.Cost = c.Cost(l)
	}
	return work
}

func (c Component) resources(ctx context.Context, l *session.Live) ([]engine.Resource, error) {
	switch {
	case c.Load != nil:
		return c.Load(ctx, l)
	case c.Want != nil:
		return c.Want(l), nil
	default:
		return nil, nil
	}
}

// placementChecks takes the selectors from the objects, since those of the inventory alone may lack the hosts' facts.
func placementChecks(l *session.Live, resources []engine.Resource) (checks []engine.Resource) {
	for _, wanted := range resources {
		if object, ok := wanted.(api.Object); ok {
			if selector := render.NodeSelectorOf(object.Want); selector != "" {
				checks = append(checks, api.Placeable{API: l.API, Workload: kube.RefOf(object.Want), Selector: selector})
			}
		}
	}
	return checks
}

var workloadKinds = []string{"DaemonSet", "Deployment", "DeploymentConfig", "Job", "ReplicationController", "StatefulSet"}

// Workloads returns the objects among resources that have pods.
func Workloads(resources []engine.Resource) (workloads []api.Object) {
	for _, wanted := range resources {
		if object, ok := wanted.(api.Object); ok && slices.Contains(workloadKinds, kube.RefOf(object.Want).Kind) {
			workloads = append(workloads, object)
		}
	}
	return workloads
}

// withRollouts has each workload follow the secrets among the resources that it names.
func withRollouts(l *session.Live, resources []engine.Resource) []engine.Resource {
	all := slices.Clone(resources)
	for _, workload := range Workloads(resources) {
		rollout := api.Rollout{API: l.API, Workload: kube.RefOf(workload.Want), Frozen: workload.Frozen}
		named := render.SecretsOf(workload.Want)
		for _, wanted := range resources {
			if secret, ok := wanted.(api.Secret); ok && secret.Namespace == rollout.Workload.Namespace && slices.Contains(named, secret.Name) {
				rollout.Secrets = append(rollout.Secrets, secret.Name)
			}
		}
		if rollout.Workload.Kind != "Job" {
			all = append(all, rollout)
		}
	}
	return all
}

// readyTimeout allows for slow pulls. A wait that cannot end is given up long before.
const readyTimeout = 20 * time.Minute

// Ready waits for the workloads among resources, which it asks for when the wait begins, and then for also, which may be nil.
func Ready(l *session.Live, what string, resources func() []engine.Resource, also Check) *engine.Condition {
	watched := sync.OnceValue(func() (all []*diagnose.Workload) {
		plane := health.WatchControlPlane(l)
		for _, workload := range Workloads(resources()) {
			all = append(all, &diagnose.Workload{API: l.API, ControlPlane: plane, Ref: kube.RefOf(workload.Want)})
		}
		return all
	})
	return &engine.Condition{
		What: what + " to be ready", Timeout: readyTimeout,
		Extend: func() bool { return slices.ContainsFunc(watched(), (*diagnose.Workload).Advanced) },
		Check: func(ctx context.Context) error {
			for _, workload := range watched() {
				if err := workload.Ready(ctx); err != nil {
					return err
				}
			}
			if also == nil {
				return nil
			}
			return also(ctx, resources())
		},
		Diagnose: func(ctx context.Context, _ error) (first error) {
			for _, workload := range watched() {
				if err := workload.Why(ctx); engine.IsPermanent(err) {
					return err
				} else if first == nil {
					first = err
				}
			}
			return first
		},
	}
}

// APIService returns the Ready of a component that registers an API. logs are the arguments of `oc logs` for its server.
func APIService(name, server, logs string) func(*session.Live) Check {
	return func(l *session.Live) Check {
		extension := &diagnose.Extension{API: l.API, Name: name, Server: server, Logs: logs}
		return func(ctx context.Context, _ []engine.Resource) error { return extension.Available(ctx) }
	}
}
