package main

import (
	"github.com/spf13/cobra"

	"github.com/shiftctl/shiftctl/phases"
)

func scaleupCommand() *cobra.Command {
	var f runFlags
	cmd := &cobra.Command{
		Use:   "scaleup [masters|nodes|etcd] -i INVENTORY",
		Short: "Add the hosts in [new_masters], [new_nodes] and [new_etcd] to the cluster",
		Long: `Scaleup adds the hosts in one new_* group or, with no argument, in all three groups in a safe
order. New hosts get the versions and settings of the running cluster.

On existing hosts it changes only the lists of masters and etcd members. For a new etcd member
it restarts the API servers one at a time, without asking. It asks for confirmation before it
restarts anything else that is in service.`,
		Example:   "  shiftctl scaleup -i hosts --check\n  shiftctl scaleup masters -i hosts",
		ValidArgs: []string{"masters", "nodes", "etcd"},
		Args:      atMostOne("one of masters, nodes or etcd, or no argument for all three"),
	}
	return f.runs(cmd, scaleupOperation(), f.registerInstall)
}

func scaleupOperation() operation {
	return operation{name: "scaleup", phaseNames: scaleupPhaseNames, plan: func(r request) (*phases.Plan, error) {
		return r.selected(phases.Scaleup(r.inv, r.argument(), r.options))
	}}
}

func scaleupPhaseNames(cmd *cobra.Command) (names []string) {
	if inv := typedInventory(cmd); inv != nil {
		if plan, err := phases.Scaleup(inv, "", phases.Options{MayBeLive: true}); err == nil {
			for _, phase := range plan.Phases() {
				names = append(names, phase.Name)
			}
			return names
		}
	}
	return phases.InstallPhaseNames()
}
