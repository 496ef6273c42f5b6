package phases

import (
	"github.com/shiftctl/shiftctl/internal/cluster"
	"github.com/shiftctl/shiftctl/internal/command/adopt"
	"github.com/shiftctl/shiftctl/internal/engine"
	"github.com/shiftctl/shiftctl/internal/session"
	"github.com/shiftctl/shiftctl/inventory"
)

// Adopt plans the takeover of a running cluster that openshift-ansible built. The run lists
// what differs from the inventory and records baselines, by which later runs keep all of that.
// It changes the content of no file and restarts nothing: docs/from-openshift-ansible.md lists the little that it adds.
func Adopt(inv *inventory.Inventory, options Options) (*Plan, error) {
	return newPlan("adopt", inv, options.request(cluster.MissingAddOns|cluster.Upgrades), session.Policy{}, func(s *session.Session) contents {
		a := adopt.New(s, installPhases(s))
		return contents{footer: []footerLine{differences(a.Comparison)}, phases: []engine.Phase{
			a.Init(),
			a.CompareAll(),
			a.Baseline(),
			a.Completion(),
		}}
	})
}
