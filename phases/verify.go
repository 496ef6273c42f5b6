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
	nodeReaches       = stage{"verify", "reach"}
	applicationServed = stage{"verify", "application"}
)

// Verify plans the last phase of Install alone, for a cluster that runs.
func Verify(inv *inventory.Inventory, options Options) (*Plan, error) {
	return newPlan(verifyCommand, installing, func(r *run) []engine.Phase {
		return []engine.Phase{r.initialize(r.refuseAbsentCluster, r.reachServers, r.awaitAPI), r.verify()}
	}, inv, options.request())
}

// verify removes again what it makes. That is no change to the cluster, so its steps have conditions and no resources.
func (r *run) verify() engine.Phase {
	plane := sync.OnceValue(r.watchControlPlane)
	proven := r.provenForTheirGroups()
	return engine.Phase{Name: "verify", Title: "Verification", AfterRolls: true, Steps: r.onNodes(func(s *site) []hostStep {
		steps := []hostStep{r.provePod(s, plane)}
		if r.command != verifyCommand {
			steps[0].needs = after(nodeReady.on(s), storageReady.on(s), hostTuned.on(s))
		}
		if r.planned.Network.SDN || r.triesRegistry() {
			steps = append(steps, r.proveReach(s))
		}
		if proven[s.NodeGroup] == s.Name {
			steps = append(steps, r.proveApplications(s, plane))
		}
		return steps
	})}
}

// untriedLayers keeps a verification that has passed from being taken for more than it is.
func (r *run) untriedLayers() (lines []string) {
	hosted := r.hostedToTry()
	if !r.cluster.Network.SDN {
		lines = append(lines, "    traffic between nodes: the pod network is not openshift-sdn")
	}
	if len(r.provenForTheirGroups()) == 0 {
		lines = append(lines, "    services and cluster DNS: there is no openshift-sdn, router or registry to try them with")
	}
	if len(hosted.Routers) == 0 {
		lines = append(lines, "    routes: no router is part of this run")
	}
	if !r.triesRegistry() {
		lines = append(lines, "    pushing and pulling an image: no integrated registry is part of this run")
	}
	if len(lines) == 0 {
		return nil
	}
	return append([]string{"Verification did not try:"}, lines...)
}

func (r *run) provePod(s *site, plane func() *diagnose.ControlPlane) hostStep {
	return hostStep{stage: podRan, until: podRuns(func() *proof.Pod {
		return &proof.Pod{Image: r.cluster.Images.OfServers("pod"), Node: r.watchNode(s, plane(), nil)}
	})}
}

func podRuns(probe func() *proof.Pod) *engine.Condition {
	pod := sync.OnceValue(probe)
	return &engine.Condition{
		What: "a pod to run", Timeout: 5 * time.Minute,
		Holds:    func(ctx context.Context) error { return pod().Holds(ctx) },
		Diagnose: func(ctx context.Context, why error) error { return pod().Diagnose(ctx, why) },
		Cleanup:  func(ctx context.Context) error { return pod().Cleanup(ctx) },
	}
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

// hostedToTry is empty where the run leaves the routers and the registry out. Outside an install each is taken to be there.
func (r *run) hostedToTry() cluster.Hosted {
	if r.selection.without[registryReady.phase] != "" && r.selection.without[nodeReady.phase] == "" {
		return cluster.Hosted{}
	}
	return r.planned.Hosted
}

func (r *run) triesRegistry() bool {
	registry := r.hostedToTry().Registry
	return registry != nil && registry.Replicas > 0
}

// afterHosted is the need for the node's pod and, in an install, for the routers and the registry.
func (r *run) afterHosted(s *site) []engine.Need {
	needs, hosted := after(podRan.on(s)), r.hostedToTry()
	if r.command == installCommand {
		for _, router := range hosted.Routers {
			needs = append(needs, r.done(routerReady(router)))
		}
		if hosted.Registry != nil {
			needs = append(needs, r.done(registryReady))
		}
	}
	return needs
}

// sdnPeers are a few other nodes, so that the cost for each node does not grow with the cluster.
func (r *run) sdnPeers(s *site) (names []string) {
	for _, host := range r.cluster.Nodes() {
		if r.cluster.Network.SDN && host.Name != s.Name && r.visits(host) && len(names) < 4 {
			names = append(names, host.Facts.NodeName)
		}
	}
	return names
}

// proveReach gives up sooner than an application does, so that the node at fault is the one that is named.
func (r *run) proveReach(s *site) hostStep {
	reach := sync.OnceValue(func() *proof.Reach {
		return &proof.Reach{API: r.api, Name: s.Facts.NodeName, Host: s.on, Peers: r.sdnPeers(s), HasRegistry: r.triesRegistry(), Patience: 30 * time.Second}
	})
	return hostStep{stage: nodeReaches, needs: r.afterHosted(s), until: &engine.Condition{
		What: "the node to reach the cluster's network and registry", Timeout: 5 * time.Minute,
		Holds: func(ctx context.Context) error { return reach().Holds(ctx) },
	}}
}

func (r *run) proveApplications(s *site, plane func() *diagnose.ControlPlane) hostStep {
	node := sync.OnceValue(func() *proof.Node {
		node := &proof.Node{
			API: r.api, ControlPlane: plane(), Name: s.Facts.NodeName, Host: s.on, Image: r.cluster.Images.Component("node"),
			Routers: r.hostedToTry().Routers, Patience: 45 * time.Second, Hide: r.redactor.Add,
		}
		if r.triesRegistry() {
			node.HasRegistry, node.Pusher = true, r.dockerNear(s)
		}
		return node
	})
	return hostStep{stage: applicationServed, needs: r.afterHosted(s), until: &engine.Condition{
		What: "an application to work", Timeout: 10 * time.Minute,
		Holds:   func(ctx context.Context) error { return node().Holds(ctx) },
		Cleanup: func(ctx context.Context) error { return node().Cleanup(ctx) },
	}}
}
