package phases

import (
	"errors"
	"slices"

	"github.com/shiftctl/shiftctl/internal/addons"
	"github.com/shiftctl/shiftctl/internal/cluster"
	"github.com/shiftctl/shiftctl/internal/command/backup"
	"github.com/shiftctl/shiftctl/internal/command/upgrade"
	"github.com/shiftctl/shiftctl/internal/engine"
	"github.com/shiftctl/shiftctl/internal/session"
	"github.com/shiftctl/shiftctl/internal/step"
	"github.com/shiftctl/shiftctl/inventory"
)

// Upgrade plans the move of a running cluster to the 3.11 build that the inventory
// asks for. The part is "control-plane" or "nodes", or empty for both.
func Upgrade(inv *inventory.Inventory, part string, first BackupOptions, options Options) (*Plan, error) {
	if !slices.Contains([]string{"", upgrade.ControlPlane, upgrade.Nodes}, part) {
		return nil, errors.New("unknown argument " + part + "; upgrade takes control-plane or nodes")
	}
	to, err := first.Destination()
	if err != nil {
		return nil, err
	}
	plan, err := newPlan("upgrade", inv, options.request(cluster.MissingAddOns), upgrade.Policy(part), func(s *session.Session) contents {
		b := backup.New(s, to)
		return contents{phases: upgradePhases(s, upgrade.New(s, part), b), footer: []footerLine{savedBackup(b), untried}}
	})
	if err != nil {
		return nil, err
	}
	// The order of the earlier phases is what makes the later ones safe.
	if plan.firstOptional = step.Projects.Phase; part == upgrade.Nodes {
		plan.firstOptional = step.TestPod.Phase
	}
	return plan, nil
}

// upgradePhases have the DaemonSets go before the nodes, so that each node gets its new network pods while it is drained.
func upgradePhases(s *session.Session, u *upgrade.Upgrade, first *backup.Backup) []engine.Phase {
	one := func(phase engine.Phase) []engine.Phase { return []engine.Phase{phase} }
	return step.SequenceOfGroups(
		one(u.Init()),
		one(u.HealthCheck()),
		one(u.Backup(first)),
		one(u.Download()),
		one(u.Etcd()),
		one(u.Masters()),
		u.DaemonSets(),
		one(u.MasterNodes()),
		one(u.Constraints()),
		one(u.Workers()),
		one(u.NodeGroups()),
		u.Workloads(installPhases(s), append([]string{step.Projects.Phase}, addons.Names(addons.AfterHosted)...)),
		one(u.Verify()),
	)
}
