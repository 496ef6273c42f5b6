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
		Short: "Destroy the cluster, clear some of its hosts, or remove one add-on",
		Long: `Uninstall takes OpenShift, its keys and etcd's data off the hosts, gives them back their DNS and
closes its ports. It says what will be destroyed, asks for the cluster's name, and begins with
a backup if there is a cluster to save. The data in volumes, docker and its images stay.

With --phase it deletes only the objects of one add-on. Volumes, claims and custom resources
stay, with the project and the secrets that they need, and a later install takes them up again.`,
		Example: "  shiftctl uninstall -i hosts\n  shiftctl uninstall --limit node3.example.com -i hosts\n" +
			"  shiftctl uninstall --phase logging -i hosts",
		Args: noArguments,
	}
	return f.runs(cmd, uninstallOperation(), func(cmd *cobra.Command) {
		cmd.Flags().StringSliceVar(&f.selection.Phases, "phase", nil, "remove only this `add-on`, by the name of its phase")
		f.selection.registerLimit(cmd)
		f.registerChanging(cmd, "destroy or remove without asking")
	})
}

func uninstallOperation() operation {
	var first backupFlags
	var clusterName string
	return operation{
		name: "uninstall", flags: first.registerFirst,
		confirm: func(changes []string) bool {
			if clusterName == "" {
				return confirmer("This removes an add-on, and keeps its data")(changes)
			}
			return confirmByName(clusterName, changes)
		},
		plan: func(r request) (*phases.Plan, error) {
			if r.without("from", "skip-phase") != nil {
				return nil, errors.New("an uninstall runs whole; leave out --from and --skip-phase")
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
		return nil, errors.New("an add-on is removed from the whole cluster, and without a backup; leave out --" + others[i])
	}
	addOn := ""
	if len(r.selection.Phases) == 1 {
		addOn = r.selection.Phases[0]
	}
	return phases.Uninstall(r.inv, addOn, r.options)
}

func uninstallCluster(r request, first *backupFlags) (_ *phases.Plan, err error) {
	if r.resumesUnasked() {
		return nil,
			errors.New("the last run was an uninstall, which `resume --yes` does not take up; to destroy the hosts, repeat that command itself")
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
