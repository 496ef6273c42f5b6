package install

import (
	"slices"

	"github.com/shiftctl/shiftctl/internal/engine"
	"github.com/shiftctl/shiftctl/internal/health"
	"github.com/shiftctl/shiftctl/internal/layout"
	"github.com/shiftctl/shiftctl/internal/render"
	"github.com/shiftctl/shiftctl/internal/resource"
	"github.com/shiftctl/shiftctl/internal/resource/api"
	"github.com/shiftctl/shiftctl/internal/session"
	"github.com/shiftctl/shiftctl/internal/step"
)

var kubeletJoined = step.ID{Phase: step.NodeReady.Phase, Name: "kubelet"}

// NodeJoin starts the workers' kubelets, approves the CSRs of all, and waits for the nodes to be Ready.
// beforeJoin and beforeReady are what those two steps need beside the host's own and the control plane.
func NodeJoin(s *session.Session, beforeJoin, beforeReady []engine.Need) engine.Phase {
	phase := engine.Phase{Name: step.NodeReady.Phase, Title: "Node Join"}
	beforeJoin = slices.Concat(step.After(step.Controllers.Everywhere()), beforeJoin, AfterLoadBalancers(s))
	watch := new(health.SharedWatch)
	for _, host := range s.Spec.Nodes() {
		joined := step.After(kubeletJoined.On(host.Name), nodeImagePulled.On(host.Name))
		phase.Steps = append(phase.Steps,
			step.Rolling(s.HostStep(kubeletJoined, host, append(kubeletNeeds(host.Name), beforeJoin...), func(h *session.Host) engine.Work {
				return join(h, health.WatchJoiningNode(h, watch.ControlPlane(h.Live)))
			})),
			s.HostStep(step.NodeReady, host, append(joined, beforeReady...), func(h *session.Host) engine.Work {
				object := api.Object{API: h.Live.API, Want: render.Node(h.Live.Cluster, h.Host), MadeElsewhere: true}
				inSync := health.WatchJoiningNode(h, watch.ControlPlane(h.Live)).InSync(h.NodeGroup)
				// The pod network may bring the host further addresses.
				return step.Do(step.Want(object).WaitFor(inSync), step.Want(kubeletIdentity{h}))
			}),
		)
	}
	return phase
}

// AfterDaemonSets is what a node of a new cluster needs to become Ready.
func AfterDaemonSets(s *session.Session) []engine.Need {
	if s.Spec.Network.SDN {
		return step.After(s.Done(step.Sync), s.Done(step.SDN))
	}
	return step.After(s.Done(step.Sync))
}

// AfterLoadBalancers is the need for the hosts in [lb], if there are any.
func AfterLoadBalancers(s *session.Session) []engine.Need {
	if len(s.Spec.LoadBalancers()) == 0 {
		return nil
	}
	return step.After(step.LoadBalancer.Everywhere())
}

func join(h *session.Host, node health.Node) engine.Work {
	var items []resource.Item
	// A master's kubelet has been running since its pods needed it.
	if !h.IsMaster {
		items = append([]resource.Item{BootstrapKubeconfig(h.Live, layout.BootstrapKubeconfig)}, runningKubelet(h)...)
	}
	return step.Do(step.Want(append(h.Exec.Place(items...), node.Joining()...)...).WaitFor(node.Joined()))
}
