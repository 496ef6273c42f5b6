package smoketest

import (
	"context"
	"time"

	"github.com/shiftctl/shiftctl/internal/cluster"
	"github.com/shiftctl/shiftctl/internal/diagnose"
	"github.com/shiftctl/shiftctl/internal/engine"
	"github.com/shiftctl/shiftctl/internal/kube"
	"github.com/shiftctl/shiftctl/internal/layout"
	"github.com/shiftctl/shiftctl/internal/resource"
	"github.com/shiftctl/shiftctl/internal/resource/api"
)

// Reach proves what can break on one node of a group alone: its firewall before the pod network, and its trust in the registry.
// It starts no pod, so every node can afford it.
type Reach struct {
	API *api.Client
	// Name is the node's.
	Name string
	Host *resource.Host
	// Peers name other nodes. There are none without openshift-sdn.
	Peers       []string
	HasRegistry bool
	// Timeout is how long a layer may fail in one way before that is final.
	Timeout time.Duration

	failing diagnose.Streak
}

// Check names the first layer that fails.
func (r *Reach) Check(ctx context.Context) error {
	for _, layer := range []func(context.Context) (*engine.Problem, error){r.podNetwork, r.registry} {
		if problem, err := layer(ctx); err != nil {
			return err
		} else if problem != nil {
			return r.failing.Evaluate(problem, r.Timeout)
		}
	}
	return nil
}

// podNetwork is content with one of two peers, so that a node that is cut off fails alone.
func (r *Reach) podNetwork(ctx context.Context) (*engine.Problem, error) {
	peers, err := r.readyPeers(ctx)
	if err != nil || len(peers) == 0 {
		return nil, err
	}
	var route diagnose.Route
	var details []string
	for _, peer := range peers {
		if route, err = diagnose.TryTunnel(ctx, diagnose.End{Name: r.Name, Host: r.Host}, diagnose.End{}, peer,
			cluster.KubeletPort); err != nil || route.Obstacle == "" {
			return nil, err
		}
		details = append(details, peer.Host+" at "+route.Address+": "+route.Obstacle)
	}
	return &engine.Problem{
		Cause:   "the pod network: this node cannot reach any other node over it",
		Details: append(details, route.Rules...), Fix: diagnose.TunnelFix,
	}, nil
}

// readyPeers gives the subnets of the first two that are Ready.
func (r *Reach) readyPeers(ctx context.Context) (subnets []kube.HostSubnet, err error) {
	for _, name := range r.Peers {
		if len(subnets) == 2 {
			break
		}
		var node kube.Node
		if err := r.API.Get(ctx, kube.Ref{Kind: "Node", Name: name}, &node); err != nil && !kube.IsNotFound(err) {
			return nil, err
		}
		if node.Ready() != nil {
			continue
		}
		var subnet kube.HostSubnet
		if err := r.API.Get(ctx, kube.Ref{Kind: "HostSubnet", Name: name}, &subnet); err != nil {
			return nil, err
		}
		subnets = append(subnets, subnet)
	}
	return subnets, nil
}

func (r *Reach) registry(ctx context.Context) (*engine.Problem, error) {
	if !r.HasRegistry {
		return nil, nil
	}
	said, err := TryRegistry(ctx, r.Host, layout.InternalRegistry)
	layer, problem := RegistryFault("pull from", said)
	if err != nil || layer.Reached() {
		return nil, err
	}
	return problem, nil
}
