package main

import (
	"errors"

	"github.com/spf13/cobra"

	"github.com/shiftctl/shiftctl/phases"
)

func uninstallCommand() *cobra.Command {
	var f runFlags
	cmd := &cobra.Command{
		Use:   "uninstall --phase NAME -i INVENTORY",
		Short: "Remove one add-on, and keep its data",
		Long: `Uninstall deletes the objects of one add-on, whether or not the inventory still asks for it.
It lists them and asks before it begins. Only single add-ons can be uninstalled, not the cluster.

Volumes, claims and custom resources stay, with the project and the secrets that they need.
A later install takes them up again.`,
		Example: "  shiftctl uninstall --phase logging -i hosts",
		Args:    noArguments,
	}
	return f.runs(cmd, uninstallOperation(), func(cmd *cobra.Command) {
		cmd.Flags().StringSliceVar(&f.selection.Phases, "phase", nil, "the `add-on`, by the name of its phase")
		f.registerChanging(cmd, "remove the add-on without asking")
	})
}

func uninstallOperation() operation {
	return operation{
		name:    "uninstall",
		heading: func([]string) string { return "This removes an add-on, and keeps its data" },
		plan: func(r request) (*phases.Plan, error) {
			if r.without("from", "skip-phase", "limit") != nil {
				return nil, errors.New("an uninstall runs whole; leave out --from, --skip-phase and --limit")
			}
			addOn := ""
			if len(r.selection.Phases) == 1 {
				addOn = r.selection.Phases[0]
			}
			return phases.Uninstall(r.inv, addOn, r.options)
		},
	}
}
