package api

import (
	"context"
	"fmt"

	"github.com/shiftctl/shiftctl/internal/engine"
	"github.com/shiftctl/shiftctl/internal/kube"
)

// Placeable changes nothing. It comes before a workload, so that a selector which matches
// no node is named before it has replaced pods that work, and for a CronJob at all.
type Placeable struct {
	API      *Client
	Workload kube.Ref
	Selector string
}

func (p Placeable) ID() string { return "a node for " + p.Workload.String() }

func (p Placeable) Observe(ctx context.Context) (*engine.Change, error) {
	var nodes kube.List[struct{}]
	if err := p.API.List(ctx, kube.Ref{Kind: "Node"}, p.Selector, &nodes); err != nil || len(nodes.Items) > 0 {
		return nil, Unobservable(err)
	}
	// The run may yet add the node, or its label.
	return nil, engine.Pending(&engine.Problem{
		Cause: fmt.Sprintf("%s has the node selector %s, which matches no node", p.Workload, p.Selector),
		Fix:   "Correct the selector in the inventory. `oc get nodes --show-labels` lists the labels.",
	})
}
