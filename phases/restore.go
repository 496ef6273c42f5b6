package phases

import (
	"errors"

	"github.com/shiftctl/shiftctl/internal/cluster"
	"github.com/shiftctl/shiftctl/internal/command/backup"
	"github.com/shiftctl/shiftctl/internal/command/restore"
	"github.com/shiftctl/shiftctl/internal/engine"
	"github.com/shiftctl/shiftctl/internal/session"
	"github.com/shiftctl/shiftctl/inventory"
)

// RestoreOptions name an archive, and what to take from it.
type RestoreOptions = restore.Options

// Restore reads all of the archive, and plans to take the cluster back to it.
// Of the inventory it minds only the roles and the ways to the hosts.
func Restore(inv *inventory.Inventory, wanted RestoreOptions, options Options) (*Plan, error) {
	opened, to, err := wanted.Open()
	if err != nil {
		return nil, err
	}
	plan, err := newPlan("restore", inv, options.forRoles(cluster.AllScaleupRoles), restore.Policy(), func(s *session.Session) contents {
		r := restore.New(s, opened, wanted)
		first := backup.New(s, to)
		return contents{footer: []footerLine{savedBackup(first)}, phases: []engine.Phase{
			r.Init(),
			r.Backup(first),
			r.Prepare(),
			r.Stop(),
			r.Replace(),
			r.Start(),
			r.Nodes(),
		}}
	})
	if err == nil && len(plan.spec.EtcdMembers()) == 0 {
		return nil, errors.New("the inventory has no host in [etcd]; list the etcd members to restore there")
	}
	return plan, err
}
