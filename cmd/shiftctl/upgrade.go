package main

import (
	"errors"

	"github.com/spf13/cobra"

	"github.com/shiftctl/shiftctl/phases"
)

func upgradeCommand() *cobra.Command {
	var f runFlags
	cmd := &cobra.Command{
		Use:   "upgrade [control-plane|nodes] -i INVENTORY",
		Short: "Take the cluster to the later 3.11 build that the inventory asks for",
		Long: `Upgrade checks the hosts, takes a backup, and downloads on all hosts at once. Then it upgrades
etcd and the masters one at a time, the nodes with a drain, and the routers, the registry and the add-ons.

Set openshift_pkg_version and openshift_image_tag first. With control-plane it does all but the
nodes that are no masters, and with nodes only those.`,
		Example:   "  shiftctl upgrade -i hosts --check\n  shiftctl upgrade nodes -i hosts -e openshift_upgrade_nodes_serial=20%",
		ValidArgs: []string{"control-plane", "nodes"},
		Args:      atMostOne("control-plane or nodes, or nothing for both"),
	}
	return f.runs(cmd, upgradeOperation(), func(cmd *cobra.Command) {
		f.registerChanging(cmd, "upgrade without asking")
		f.registerOverwrite(cmd)
		f.registerDrain(cmd)
		cmd.Flags().StringSliceVar(&f.selection.Skip, "skip-phase", nil, "leave out these `phases`, of those after the nodes")
		f.selection.registerLimit(cmd)
	})
}

func upgradeOperation() operation {
	var first backupFlags
	return operation{
		name:    "upgrade",
		flags:   first.registerFirst,
		heading: func([]string) string { return "This upgrades a running cluster" },
		plan: func(r request) (*phases.Plan, error) {
			if err := r.without("phase", "from"); err != nil {
				return nil, err
			}
			if r.argument() != "nodes" && r.without("limit") != nil {
				return nil, errors.New("the control plane is upgraded whole; --limit goes with `upgrade nodes`")
			}
			backup, err := first.resolve(r)
			if err != nil {
				return nil, err
			}
			return r.selected(phases.Upgrade(r.inv, r.argument(), backup, r.options))
		},
	}
}
