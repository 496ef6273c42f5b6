package phases

import (
	"github.com/shiftctl/shiftctl/internal/cluster"
	"github.com/shiftctl/shiftctl/internal/command/install"
	"github.com/shiftctl/shiftctl/internal/command/verify"
	"github.com/shiftctl/shiftctl/internal/engine"
	"github.com/shiftctl/shiftctl/internal/health"
	"github.com/shiftctl/shiftctl/internal/session"
	"github.com/shiftctl/shiftctl/inventory"
)

// Verify plans the last phase of Install alone, for a cluster that runs.
func Verify(inv *inventory.Inventory, options Options) (*Plan, error) {
	return newPlan("verify", inv, options.request(cluster.MissingAddOns|cluster.Upgrades), install.Policy(),
		func(s *session.Session) contents {
			return contents{footer: installFooter, phases: []engine.Phase{
				s.Init(session.RequireCluster, session.UseStoredKeys, health.RequireAPI),
				verify.Phase(s, verify.Options{}),
			}}
		})
}
