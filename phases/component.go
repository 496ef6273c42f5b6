package phases

import (
	"context"
	"slices"
	"sync"
	"time"

	"github.com/shiftctl/shiftctl/internal/cluster"
	"github.com/shiftctl/shiftctl/internal/diagnose"
	"github.com/shiftctl/shiftctl/internal/engine"
	"github.com/shiftctl/shiftctl/internal/kube"
	"github.com/shiftctl/shiftctl/internal/render"
	"github.com/shiftctl/shiftctl/internal/resource"
)

// component is a part of the cluster that lives in the API: a router, a console, a broker.
// Its failure stops only what needs it, on a serving cluster too.
type component struct {
	stage stage
	// on is the selector of the nodes that must be Ready first, beside the masters.
	on []cluster.Label
	// alsoOn are those of its other pods.
	alsoOn [][]cluster.Label
	needs  []engine.Need
	// learn, if set, reads from the cluster what want needs. It is called offline only with learnsOffline.
	learn         func(context.Context) error
	learnsOffline bool
	// want is called once init is over, and offline. Its resources are applied in order.
	want func() []engine.Resource
	// last, if set, gives resources that come after those and their rollouts.
	last func() []engine.Resource
	// ready, if set, must hold too, once every workload among the resources is ready.
	ready func(context.Context) error
	// unwatched workloads are not waited for here.
	unwatched bool
}

// componentTime allows for slow pulls. A wait that cannot end is given up long before.
const componentTime = 20 * time.Minute

// done is the need for a component.
func (r *run) done(g stage) engine.Need { return g.on(r.apiHost()) }

func (r *run) componentSteps(components ...component) (steps []engine.Step) {
	for _, c := range components {
		needs := append(slices.Clone(c.needs), r.done(syncCreated))
		for _, host := range r.planned.Nodes() {
			matches := func(selector []cluster.Label) bool { return r.planned.Matches(host, selector) }
			if host.IsMaster && !c.unwatched || slices.ContainsFunc(c.selectors(), matches) {
				needs = append(needs, nodeReady.on(r.sites[host.Name]))
			}
		}
		steps = append(steps, engine.Step{
			Name: c.stage.step, Host: r.apiHost().Name, Needs: needs, Isolated: true, Until: r.componentReady(c),
			Want: func(ctx context.Context) ([]engine.Resource, error) {
				if c.learn != nil && (r.material != nil || c.learnsOffline) {
					if err := c.learn(ctx); err != nil {
						return nil, err
					}
				}
				resources := labelledFor(c.stage.phase, r.withRollouts(c.want()))
				if len(c.selectors()) > 0 {
					resources = append(r.placeable(resources), resources...)
				}
				if c.last != nil {
					resources = append(resources, c.last()...)
				}
				return resources, nil
			},
		})
	}
	return steps
}

func (c component) selectors() [][]cluster.Label {
	return slices.DeleteFunc(append(slices.Clone(c.alsoOn), c.on), func(selector []cluster.Label) bool { return len(selector) == 0 })
}

// placeable takes the selectors from the objects, since the planned ones may lack the hosts' facts.
func (r *run) placeable(resources []engine.Resource) (checks []engine.Resource) {
	for _, wanted := range resources {
		if object, ok := wanted.(resource.Object); ok {
			if selector := render.NodeSelectorOf(object.Want); selector != "" {
				checks = append(checks, resource.Placeable{API: r.api, Workload: kube.RefOf(object.Want), Selector: selector})
			}
		}
	}
	return checks
}

var workloadKinds = []string{"DaemonSet", "Deployment", "DeploymentConfig", "Job", "ReplicationController", "StatefulSet"}

func workloadsAmong(resources []engine.Resource) (workloads []resource.Object) {
	for _, wanted := range resources {
		if object, ok := wanted.(resource.Object); ok && slices.Contains(workloadKinds, kube.RefOf(object.Want).Kind) {
			workloads = append(workloads, object)
		}
	}
	return workloads
}

// withRollouts has each workload follow the secrets among the resources that it names.
func (r *run) withRollouts(resources []engine.Resource) []engine.Resource {
	for _, workload := range workloadsAmong(resources) {
		rollout, named := resource.Rollout{API: r.api, Workload: kube.RefOf(workload.Want), Frozen: workload.Frozen}, render.SecretsOf(workload.Want)
		for _, wanted := range resources {
			if secret, ok := wanted.(resource.Secret); ok && secret.Namespace == rollout.Workload.Namespace && slices.Contains(named, secret.Name) {
				rollout.Secrets = append(rollout.Secrets, secret.Name)
			}
		}
		if rollout.Workload.Kind != "Job" {
			resources = append(resources, rollout)
		}
	}
	return resources
}

func (r *run) componentReady(c component) *engine.Condition {
	if c.unwatched {
		return nil
	}
	watched := sync.OnceValue(func() (all []*diagnose.Workload) {
		plane := r.watchControlPlane()
		for _, workload := range workloadsAmong(c.want()) {
			all = append(all, &diagnose.Workload{API: r.api, ControlPlane: plane, Ref: kube.RefOf(workload.Want)})
		}
		return all
	})
	return &engine.Condition{
		What: c.stage.step + " to be ready", Timeout: componentTime,
		Holds: func(ctx context.Context) error {
			for _, workload := range watched() {
				if err := workload.Ready(ctx); err != nil {
					return err
				}
			}
			if c.ready == nil {
				return nil
			}
			return c.ready(ctx)
		},
		Diagnose: func(ctx context.Context, _ error) (first error) {
			for _, workload := range watched() {
				if err := workload.Why(ctx); engine.IsFinal(err) {
					return err
				} else if first == nil {
					first = err
				}
			}
			return first
		},
	}
}

// objects skips one that is nil. A change to a workload replaces its pods, so it needs consent.
func (r *run) objects(wanted ...render.Object) (resources []engine.Resource) {
	for _, object := range wanted {
		if object == nil {
			continue
		}
		kind := kube.RefOf(object).Kind
		resources = append(resources, resource.Object{
			API: r.api, Want: object, Disruptive: slices.Contains(workloadKinds, kind),
			// A volume or a claim holds data, and little of it can be changed.
			Seed: kind == "PersistentVolume" || kind == "PersistentVolumeClaim",
		})
	}
	return resources
}

func (r *run) grant(constraint, namespace, account string) engine.Resource {
	return resource.Grant{API: r.api, Constraint: constraint, Namespace: namespace, Account: account}
}

// passwords makes a secret's values once.
func (r *run) passwords(keys ...string) func(context.Context, resource.Data) (resource.Data, error) {
	return func(_ context.Context, live resource.Data) (resource.Data, error) {
		made := resource.Data{}
		for _, key := range keys {
			if made[key] = live[key]; len(made[key]) == 0 {
				made[key] = []byte(r.newSecret())
			}
			r.redactor.Add(string(made[key]))
		}
		return made, nil
	}
}
