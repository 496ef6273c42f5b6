package phases

import (
	"time"

	"github.com/shiftctl/shiftctl/internal/cluster"
	"github.com/shiftctl/shiftctl/internal/command/restart"
	"github.com/shiftctl/shiftctl/internal/session"
	"github.com/shiftctl/shiftctl/internal/step"
	"github.com/shiftctl/shiftctl/inventory"
)

// Restarts says what to restart, and how.
type Restarts = restart.Request

// Restart plans a rolling restart. It changes no configuration, so it works on a cluster that
// has not been adopted. Of the inventory it minds only the roles and the ways to the hosts.
func Restart(inv *inventory.Inventory, asked Restarts, options Options) (*Plan, error) {
	if err := asked.Validate(); err != nil {
		return nil, err
	}
	if asked.ID == "" {
		asked.ID = time.Now().UTC().Format(time.RFC3339Nano)
	}
	return newPlan("restart", inv, options.forRoles(cluster.ScaleupRoles{}), asked.Policy(), func(s *session.Session) contents {
		r := restart.New(s, asked)
		return contents{phases: step.Sequence(
			r.Init(),
			r.Phase(restart.Etcd, "etcd Restart"),
			r.Phase(restart.Masters, "Master Restart"),
			r.Phase(restart.Nodes, "Node Restart"),
		)}
	})
}
