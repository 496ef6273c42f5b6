// Package verify lays out the smoke tests that end an install. They remove again what they make.
// That is no change to the cluster, so the steps have conditions and no resources.
package verify

import (
	"slices"
	"time"

	"github.com/shiftctl/shiftctl/internal/cluster"
	"github.com/shiftctl/shiftctl/internal/diagnose"
	"github.com/shiftctl/shiftctl/internal/engine"
	"github.com/shiftctl/shiftctl/internal/health"
	"github.com/shiftctl/shiftctl/internal/session"
	"github.com/shiftctl/shiftctl/internal/smoketest"
	"github.com/shiftctl/shiftctl/internal/step"
)

var (
	reach       = step.ID{Phase: step.TestPod.Phase, Name: "reach"}
	application = step.ID{Phase: step.TestPod.Phase, Name: "application"}
)

// Options say what the smoke tests come after, and where they run. The zero value suits a cluster that is there already.
type Options struct {
	// AfterNodes and AfterHosted are for a plan that has the steps of the nodes, and those of the routers and the registry.
	AfterNodes, AfterHosted bool
	// Hosts, if set, picks the nodes that get steps.
	Hosts func(*cluster.HostSpec) bool
	// Skip, if set, picks the hosts that turn out to need none.
	Skip func(*session.Host) bool
}

// Phase runs a pod on each node, tries its network, and serves an application from one node of each group.
func Phase(s *session.Session, options Options) engine.Phase {
	phase := engine.Phase{Name: step.TestPod.Phase, Title: "Verification", AfterRollingGroups: true}
	watch := new(health.SharedWatch)
	samples := samplesOfGroups(s)
	for _, host := range s.Spec.Nodes() {
		if options.Hosts != nil && !options.Hosts(host) {
			continue
		}
		add := func(id step.ID, needs []engine.Need, until func(*session.Host) *engine.Condition) {
			phase.Steps = append(phase.Steps, s.HostStep(id, host, needs, func(h *session.Host) engine.Work {
				if options.Skip != nil && options.Skip(h) {
					return engine.Work{}
				}
				return step.Do(step.Wait(until(h)))
			}))
		}
		add(step.TestPod, options.beforePod(host), func(h *session.Host) *engine.Condition {
			return health.WatchNode(h, watch.ControlPlane(h.Live)).RunsAPod(h.Live.Cluster.Images.OfServers("pod"))
		})
		if s.Spec.Network.SDN || triesRegistry(s) {
			add(reach, options.afterPod(s, host), reachesTheCluster)
		}
		if samples[host.NodeGroup] == host.Name {
			add(application, options.afterPod(s, host), func(h *session.Host) *engine.Condition {
				return servesAnApplication(h, watch.ControlPlane(h.Live))
			})
		}
	}
	return phase
}

func (o Options) beforePod(host *cluster.HostSpec) []engine.Need {
	if !o.AfterNodes {
		return nil
	}
	return step.After(step.NodeReady.On(host.Name), step.StorageClients.On(host.Name), step.Tuning.On(host.Name))
}

func (o Options) afterPod(s *session.Session, host *cluster.HostSpec) []engine.Need {
	needs := step.After(step.TestPod.On(host.Name))
	if !o.AfterHosted {
		return needs
	}
	hosted := hostedToTry(s)
	for _, router := range hosted.Routers {
		needs = append(needs, s.Done(step.Router(router.Namespace, router.Name)))
	}
	if hosted.Registry != nil {
		needs = append(needs, s.Done(step.Registry))
	}
	return needs
}

// samplesOfGroups names one host of each node group. There is none where the install sets up nothing beyond the pods.
func samplesOfGroups(s *session.Session) map[string]string {
	hosts := map[string]string{}
	if hosted := s.Spec.Hosted; !s.Spec.Network.SDN && len(hosted.Routers) == 0 && hosted.Registry == nil {
		return hosts
	}
	for _, host := range slices.Backward(s.Spec.Nodes()) {
		if host.Schedulable && s.Reconfigures(host) {
			hosts[host.NodeGroup] = host.Name
		}
	}
	return hosts
}

// hostedToTry is empty where the run sets nodes up and leaves the routers and the registry out.
func hostedToTry(s *session.Session) cluster.Hosted {
	if !s.Selection.HasPhase(step.Registry.Phase) && s.Selection.HasPhase(step.NodeReady.Phase) {
		return cluster.Hosted{}
	}
	return s.Spec.Hosted
}

func triesRegistry(s *session.Session) bool {
	registry := hostedToTry(s).Registry
	return registry != nil && registry.Replicas > 0
}

// reachesTheCluster gives up sooner than an application does, so that the node at fault is the one that is named.
func reachesTheCluster(h *session.Host) *engine.Condition {
	l := h.Live
	test := &smoketest.Reach{
		API: l.API, Name: h.Facts.NodeName, Host: h.Exec, HasRegistry: triesRegistry(l.Session), Timeout: 30 * time.Second,
	}
	// A few peers will do, so that the cost for each node does not grow with the cluster.
	const mostPeers = 4
	for _, peer := range l.Cluster.Hosts {
		if !l.Cluster.Network.SDN || len(test.Peers) == mostPeers {
			break
		} else if peer.IsNode && peer.Name != h.Name && l.Locks(&peer.HostSpec) {
			test.Peers = append(test.Peers, peer.Facts.NodeName)
		}
	}
	return &engine.Condition{What: "the node to reach the cluster's network and registry", Timeout: 5 * time.Minute, Check: test.Check}
}

func servesAnApplication(h *session.Host, plane *diagnose.ControlPlane) *engine.Condition {
	l := h.Live
	test := &smoketest.Node{
		API: l.API, ControlPlane: plane, Name: h.Facts.NodeName, Host: h.Exec, Image: l.Cluster.Images.Component("node"),
		Routers: hostedToTry(l.Session).Routers, HasRegistry: triesRegistry(l.Session), Timeout: 45 * time.Second, Hide: l.Redactor.Add,
	}
	// Builds push with docker, so the test does too: on the host itself, or else on any that has it.
	withDocker := append(session.Hosts{h}, l.Locked().Nodes()...).Where(func(h *session.Host) bool { return !h.WithoutDocker })
	if test.HasRegistry && len(withDocker) > 0 {
		test.Pusher = withDocker[0].Exec
	}
	return &engine.Condition{What: "the smoke test application to work", Timeout: 10 * time.Minute, Check: test.Check, Cleanup: test.Cleanup}
}

// Untried keeps a verification that has passed from being taken for more than it is.
func Untried(s *session.Session, summary engine.Summary) (lines []string) {
	complete := func(p engine.PhaseSummary) bool { return p.Name == step.TestPod.Phase && p.Status == engine.Complete }
	if s.Options.Check || !slices.ContainsFunc(summary.Phases, complete) {
		return nil
	}
	if !s.Spec.Network.SDN {
		lines = append(lines, "    traffic between nodes: the pod network is not openshift-sdn")
	}
	if len(samplesOfGroups(s)) == 0 {
		lines = append(lines, "    services and cluster DNS: there is no openshift-sdn, router or registry to test them with")
	}
	if len(hostedToTry(s).Routers) == 0 {
		lines = append(lines, "    routes: no router is part of this run")
	}
	if !triesRegistry(s) {
		lines = append(lines, "    pushing and pulling an image: no integrated registry is part of this run")
	}
	if len(lines) == 0 {
		return nil
	}
	return append([]string{"The smoke test skipped:"}, lines...)
}
