package phases

import (
	"slices"

	"github.com/shiftctl/shiftctl/internal/cluster"
	"github.com/shiftctl/shiftctl/internal/command/remove"
	"github.com/shiftctl/shiftctl/internal/engine"
	"github.com/shiftctl/shiftctl/internal/session"
	"github.com/shiftctl/shiftctl/inventory"
)

// Removal names a host that is to leave the cluster.
type Removal = remove.Request

// Remove plans a removal. Of the inventory it minds only the roles and the ways to the hosts.
func Remove(inv *inventory.Inventory, removal Removal, options Options) (*Plan, error) {
	plan, err := newPlan("remove", inv, options.forRoles(cluster.AllScaleupRoles), session.Policy{}, func(s *session.Session) contents {
		// Nothing stops serving before its users have been told, and the Node goes last, since a dead host is known by it.
		r := remove.New(s, removal)
		return contents{phases: remove.Strictly(r.Init(), slices.Concat(
			[]engine.Phase{r.Drain(), r.Membership(), r.LoadBalancer(), r.EtcdMember(), r.Stop(), r.Keys()},
			r.Exports(),
			[]engine.Phase{r.DeleteNode()},
		)...)}
	})
	if err != nil {
		return nil, err
	} else if err := removal.Validate(plan.spec); err != nil {
		return nil, err
	}
	plan.policy = removal.Policy(plan.spec)
	if plan.spec.Host(removal.Host) != nil {
		plan.edits = cluster.EditAfterRemoval(inv, removal.Host)
	}
	return plan, nil
}
