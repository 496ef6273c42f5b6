package main

import (
	"errors"
	"slices"

	"github.com/spf13/cobra"

	"github.com/shiftctl/shiftctl/phases"
)

func uninstallCommand() *cobra.Command {
	var f runFlags
	cmd := &cobra.Command{
		Use:   "uninstall [--limit PATTERN | --phase NAME] -i INVENTORY",
		Short: "Uninstall the whole cluster, some of its hosts, or one add-on",
		Long: `Uninstall removes OpenShift, its keys and the etcd data from the hosts, restores their DNS
settings, and closes the cluster's ports. It lists what will be destroyed, asks you to type the
cluster name, and first takes a backup if there is a cluster to back up. Volume data, docker and
docker's images are kept.

With --phase it deletes only the objects of one add-on. Volumes, claims and custom resources are
kept, with the project and secrets that they need, and a later install reuses them.`,
		Example: "  shiftctl uninstall -i hosts\n  shiftctl uninstall --limit node3.example.com -i hosts\n" +
			"  shiftctl uninstall --phase logging -i hosts",
		Args: noArguments,
	}
	return f.runs(cmd, uninstallOperation(), func(cmd *cobra.Command) {
		cmd.Flags().StringSliceVar(&f.selection.Phases, "phase", nil, "remove only this `add-on`, named by its install phase")
		f.selection.registerLimit(cmd)
		f.registerChanging(cmd, "do not ask before uninstalling")
	})
}

func uninstallOperation() operation {
	var first backupFlags
	var clusterName string
	return operation{
		name: "uninstall", flags: first.registerFirst, phaseNames: func(*cobra.Command) []string { return phases.AddOnNames() },
		confirm: func(changes []string) bool {
			if clusterName == "" {
				return confirmer("This removes an add-on, and keeps its data")(changes)
			}
			return confirmByName(clusterName, changes)
		},
		plan: func(r request) (*phases.Plan, error) {
			if r.without("from", "skip-phase") != nil {
				return nil, errors.New("uninstall does not support --from or --skip-phase")
			}
			// An empty --phase, as from a script's unset variable, must not come to mean the cluster.
			if r.cmd.Flags().Changed("phase") {
				return uninstallAddOn(r)
			}
			plan, err := uninstallCluster(r, &first)
			if err == nil {
				clusterName = plan.ClusterName()
			}
			return plan, err
		},
	}
}

func uninstallAddOn(r request) (*phases.Plan, error) {
	others := []string{"limit", "backup-to", "encrypt", "no-encrypt", "encrypt-to", "passphrase-file"}
	if i := slices.IndexFunc(others, r.cmd.Flags().Changed); i >= 0 {
		return nil, errors.New("uninstall --phase removes the add-on from the whole cluster and takes no backup; omit --" + others[i])
	}
	addOn := ""
	if len(r.selection.Phases) == 1 {
		addOn = r.selection.Phases[0]
	}
	return phases.Uninstall(r.inv, addOn, r.options)
}

func uninstallCluster(r request, first *backupFlags) (_ *phases.Plan, err error) {
	if r.resumesUnasked {
		return nil,
			errors.New("the last run was an uninstall, which `resume --yes` does not continue; to finish it, repeat the uninstall command")
	}
	var hosts []string
	if r.cmd.Flags().Changed("limit") {
		if err := refuseEmpty(r.cmd.Flags(), "limit"); err != nil {
			return nil, err
		}
		if hosts, err = r.inv.Select(r.selection.limit); err != nil {
			return nil, err
		}
		// Nil would be every host.
		hosts = append([]string{}, hosts...)
	}
	options, err := first.resolve(r)
	if err != nil {
		return nil, err
	}
	return phases.UninstallCluster(r.inv, hosts, options, r.options)
}
