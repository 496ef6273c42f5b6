package main

import (
	"github.com/spf13/cobra"

	"github.com/shiftctl/shiftctl/phases"
)

func scaleupCommand() *cobra.Command {
	var f runFlags
	cmd := &cobra.Command{
		Use:   "scaleup [masters|nodes|etcd] -i INVENTORY",
		Short: "Add the hosts of new_masters, new_nodes and new_etcd to the cluster",
		Long: `Scaleup adds the hosts of one new_* group, or with no argument those of all three in a safe order.

New hosts get the versions and settings that the cluster runs with. On the other hosts it
changes only the lists of masters and etcd members, and for a new member it restarts the
APIs one at a time. It asks only before it restarts anything else that is in service.`,
		Example:   "  shiftctl scaleup -i hosts --check\n  shiftctl scaleup masters -i hosts",
		ValidArgs: []string{"masters", "nodes", "etcd"},
		Args:      atMostOne("one of masters, nodes and etcd, or none for all three"),
	}
	return f.runs(cmd, scaleupOperation(), f.registerInstall)
}

func scaleupOperation() operation {
	return operation{name: "scaleup", plan: func(r request) (*phases.Plan, error) {
		return r.selected(phases.Scaleup(r.inv, r.argument(), r.options))
	}}
}
