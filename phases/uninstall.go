package phases

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/shiftctl/shiftctl/internal/addons"
	"github.com/shiftctl/shiftctl/internal/cluster"
	"github.com/shiftctl/shiftctl/internal/command/backup"
	"github.com/shiftctl/shiftctl/internal/command/uninstall"
	"github.com/shiftctl/shiftctl/internal/engine"
	"github.com/shiftctl/shiftctl/internal/session"
	"github.com/shiftctl/shiftctl/inventory"
)

// UninstallCluster plans the removal of OpenShift and all its data from the hosts, or if those are nil from
// every host. It begins with a backup. Of the inventory it minds only the roles and the ways to the hosts.
func UninstallCluster(inv *inventory.Inventory, hosts []string, first BackupOptions, options Options) (*Plan, error) {
	to, err := first.Destination()
	if err != nil {
		return nil, err
	}
	plan, err := newPlan("uninstall", inv, options.forRoles(cluster.AllScaleupRoles), uninstall.Policy(hosts),
		func(s *session.Session) contents {
			// etcd's data goes before any key, so that a run which is repeated either saves a whole backup, or finds nothing to save.
			b := backup.New(s, to)
			u := uninstall.NewCluster(s, hosts, b)
			return contents{footer: []footerLine{savedBackup(b)}, phases: []engine.Phase{
				u.Init(),
				u.Backup(),
				u.Stop(),
				u.Data(),
				u.Network(),
				u.Files(),
				u.Verify(),
			}}
		})
	if err == nil && !slices.ContainsFunc(plan.spec.Hosts, uninstall.Takes(hosts)) {
		return nil, errors.New("--limit matches none of the cluster's hosts")
	}
	return plan, err
}

// Uninstall plans the removal of one add-on, by the name of its phase. Its data
// stays. Of the inventory it minds only the roles and the ways to the hosts.
func Uninstall(inv *inventory.Inventory, name string, options Options) (*Plan, error) {
	addOn, known := addons.Named(name)
	if !known {
		return nil, fmt.Errorf("--phase takes exactly one add-on to uninstall; name one of %s", strings.Join(AddOnNames(), ", "))
	}
	return newPlan("uninstall", inv, options.forRoles(cluster.ScaleupRoles{}), uninstall.AddOnPolicy(), func(s *session.Session) contents {
		return contents{phases: []engine.Phase{s.Init(uninstall.RequireManaged, session.UseStoredKeys), uninstall.AddOn(s, addOn)}}
	})
}

// AddOnNames lists the phases that Uninstall takes.
func AddOnNames() []string { return addons.Names(addons.All) }
