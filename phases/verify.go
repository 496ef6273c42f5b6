package phases

import (
	"context"
	"slices"
	"sync"
	"time"

	"github.com/shiftctl/shiftctl/internal/cluster"
	"github.com/shiftctl/shiftctl/internal/diagnose"
	"github.com/shiftctl/shiftctl/internal/engine"
	"github.com/shiftctl/shiftctl/internal/proof"
	"github.com/shiftctl/shiftctl/internal/resource"
	"github.com/shiftctl/shiftctl/inventory"
)

var (
	podRan            = stage{"verify", "pod"}
	applicationServed = stage{"verify", "application"}
)

// Verify plans the last phase of Install alone, for a cluster that runs.
func Verify(inv *inventory.Inventory, options Options) (*Plan, error) {
	return newPlan(verifyCommand, installing, func(r *run) []engine.Phase {
		return []engine.Phase{r.initialize(r.refuseAbsentCluster, r.completeKeys), r.verify()}
	}, inv, options.request())
}

// verify removes again what it makes. That is no change to the cluster, so its steps have conditions and no resources.
func (r *run) verify() engine.Phase {
	plane := sync.OnceValue(r.watchControlPlane)
	proven := r.provenForTheirGroups()
	return engine.Phase{Name: "verify", Title: "Verification", Steps: r.onNodes(func(s *site) []hostStep {
		steps := []hostStep{r.provePod(s, plane)}
		if r.command != verifyCommand {
			steps[0].needs = after(nodeReady.on(s), storageReady.on(s), hostTuned.on(s))
		}
		if proven[s.NodeGroup] == s.Name {
			steps = append(steps, r.proveApplications(s, plane))
		}
		return steps
	})}
}

func (r *run) provePod(s *site, plane func() *diagnose.ControlPlane) hostStep {
	pod := sync.OnceValue(func() *proof.Pod { return &proof.Pod{Cluster: r.cluster, Node: r.watchNode(s, plane(), nil)} })
	return hostStep{stage: podRan, until: &engine.Condition{
		What: "a pod to run", Timeout: 5 * time.Minute,
		Holds:    func(ctx context.Context) error { return pod().Holds(ctx) },
		Diagnose: func(ctx context.Context, why error) error { return pod().Diagnose(ctx, why) },
		Cleanup:  func(ctx context.Context) error { return pod().Cleanup(ctx) },
	}}
}

// provenForTheirGroups names one host of each group. There is none where the install sets up nothing beyond the pods.
func (r *run) provenForTheirGroups() map[string]string {
	hosts, hosted := map[string]string{}, r.planned.Hosted
	if !r.planned.Network.SDN && len(hosted.Routers) == 0 && hosted.Registry == nil {
		return hosts
	}
	for _, host := range slices.Backward(r.planned.Nodes()) {
		if host.Schedulable && r.selection.changes(host.Name) && (r.command != scaleupCommand || host.Joins.Any()) {
			hosts[host.NodeGroup] = host.Name
		}
	}
	return hosts
}

// dockerNear is the host itself if it has docker, or else any that has. It may be nil.
func (r *run) dockerNear(s *site) *resource.Host {
	for _, host := range append([]*cluster.Host{s.Host}, r.cluster.Nodes()...) {
		if !host.WithoutDocker && r.visits(host) {
			return r.sites[host.Name].on
		}
	}
	return nil
}

func (r *run) proveApplications(s *site, plane func() *diagnose.ControlPlane) hostStep {
	needs, hosted := after(podRan.on(s)), r.planned.Hosted
	// A component that is left out is not tried. Outside an install each is taken to be there.
	if r.selection.without[registryReady.phase] != "" && r.selection.without[nodeReady.phase] == "" {
		hosted = cluster.Hosted{}
	}
	if r.command == installCommand {
		for _, router := range hosted.Routers {
			needs = append(needs, r.done(routerReady(router)))
		}
		if hosted.Registry != nil {
			needs = append(needs, r.done(registryReady))
		}
	}
	node := sync.OnceValue(func() *proof.Node {
		node := &proof.Node{
			API: r.api, ControlPlane: plane(), Name: s.Facts.NodeName, Host: s.on, Image: r.cluster.Images.Component("node"),
			Routers: hosted.Routers, Patience: 45 * time.Second, Hide: r.redactor.Add,
		}
		if hosted.Registry != nil && hosted.Registry.Replicas > 0 {
			node.HasRegistry, node.Pusher = true, r.dockerNear(s)
		}
		return node
	})
	return hostStep{stage: applicationServed, needs: needs, until: &engine.Condition{
		What: "an application to work", Timeout: 10 * time.Minute,
		Holds:   func(ctx context.Context) error { return node().Holds(ctx) },
		Cleanup: func(ctx context.Context) error { return node().Cleanup(ctx) },
	}}
}
