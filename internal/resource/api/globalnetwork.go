package api

import (
	"context"
	"fmt"

	"github.com/shiftctl/shiftctl/internal/engine"
	"github.com/shiftctl/shiftctl/internal/kube"
)

// changeNetworkAnnotation asks the controllers to renumber a project's network. They remove it once they have.
const changeNetworkAnnotation = "pod.network.openshift.io/multitenant.change-network"

// GlobalNetwork is a project that reaches all others, and is reached by them, under the multitenant plugin.
type GlobalNetwork struct {
	API       *Client
	Namespace string
}

func (g GlobalNetwork) ID() string { return "the global network of " + g.Namespace }

func (g GlobalNetwork) Observe(ctx context.Context) (*engine.Change, error) {
	ref := kube.Ref{Kind: "NetNamespace", Name: g.Namespace}
	var live struct {
		Metadata kube.Metadata
		NetID    int
	}
	switch err := g.API.Get(ctx, ref, &live); {
	case kube.IsNotFound(err):
		// The controllers make it just after the project.
		return nil, engine.Pending(err)
	case err != nil:
		return nil, fmt.Errorf("reading %s: %w", ref, Unobservable(err))
	case live.NetID == 0:
		return nil, nil
	case live.Metadata.Annotations[changeNetworkAnnotation] == "global":
		return nil, engine.Pending(fmt.Errorf("the controllers have not yet made the network of %s global", g.Namespace))
	}
	return &engine.Change{Summary: "make the network of " + g.Namespace + " global", Apply: func(ctx context.Context) error {
		return g.API.Patch(ctx, ref, tree{"metadata": tree{"annotations": tree{changeNetworkAnnotation: "global"}}})
	}}, nil
}
