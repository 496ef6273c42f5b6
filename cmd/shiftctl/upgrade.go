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
		Short: "Upgrade the cluster to the newer 3.11 version set in the inventory",
		Long: `Upgrade moves the cluster to a newer 3.11 version. Set openshift_pkg_version and
openshift_image_tag in the inventory first.

It runs the preflight checks, asks for confirmation, takes a backup, and downloads packages and
images on all hosts in parallel. It then upgrades etcd and the masters one at a time, drains and
upgrades the nodes, and upgrades the routers, the registry and the add-ons.

With control-plane, it upgrades everything except the workers. With nodes, it upgrades only the
workers.`,
		Example:   "  shiftctl upgrade -i hosts --check\n  shiftctl upgrade nodes -i hosts -e openshift_upgrade_nodes_serial=20%",
		ValidArgs: []string{"control-plane", "nodes"},
		Args:      atMostOne("control-plane or nodes, or no argument for both"),
	}
	return f.runs(cmd, upgradeOperation(), func(cmd *cobra.Command) {
		f.registerChanging(cmd, "do not ask before upgrading")
		f.registerOverwrite(cmd)
		f.registerDrain(cmd)
		cmd.Flags().StringSliceVar(&f.selection.Skip, "skip-phase", nil, "skip these `phases`; only phases after the node upgrade can be skipped")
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
				return nil, errors.New("the control plane cannot be upgraded in part; use --limit only with `upgrade nodes`")
			}
			backup, err := first.resolve(r)
			if err != nil {
				return nil, err
			}
			return r.selected(phases.Upgrade(r.inv, r.argument(), backup, r.options))
		},
	}
}
