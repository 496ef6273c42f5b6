package phases

import (
	"github.com/shiftctl/shiftctl/internal/cluster"
	"github.com/shiftctl/shiftctl/internal/command/backup"
	"github.com/shiftctl/shiftctl/internal/engine"
	"github.com/shiftctl/shiftctl/internal/report"
	"github.com/shiftctl/shiftctl/internal/session"
	"github.com/shiftctl/shiftctl/inventory"
)

// BackupOptions say where a backup goes and who can read it.
type BackupOptions = backup.Options

// Backup plans a backup of the masters, etcd and the load balancers.
// Of the inventory it minds only the roles and the ways to the hosts.
func Backup(inv *inventory.Inventory, wanted BackupOptions, options Options) (*Plan, error) {
	to, err := wanted.Destination()
	if err != nil {
		return nil, err
	}
	return newPlan("backup", inv, options.forRoles(cluster.AllScaleupRoles), backup.Policy(), func(s *session.Session) contents {
		b := backup.New(s, to)
		return contents{
			footer: []footerLine{savedBackup(b)}, phases: []engine.Phase{s.Init(), b.Alone()},
			answer: func() string {
				if b.Saved == nil {
					return ""
				}
				return b.Saved.Path + "\n"
			},
			needsNotice: func(report.Footer) bool { return b.Saved != nil && b.Saved.WithoutQuorum },
		}
	})
}
