package main

import (
	"errors"
	"slices"

	"github.com/spf13/cobra"

	"github.com/shiftctl/shiftctl/inventory"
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
		RunE:    func(cmd *cobra.Command, _ []string) error { return f.carryOut(cmd, cmd.Name(), nil) },
	}
	f.register(cmd, func() {
		cmd.Flags().StringSliceVar(&f.selection.Phases, "phase", nil, "the `add-on`, by the name of its phase")
		f.registerChanging(cmd, "remove the add-on without asking")
	})
	return cmd
}

func (f *runFlags) planUninstall(cmd *cobra.Command, inv *inventory.Inventory, options phases.Options) (*phases.Plan, error) {
	// Only resume has those flags.
	if slices.ContainsFunc([]string{"from", "skip-phase", "limit"}, cmd.Flags().Changed) {
		return nil, errors.New("an uninstall runs whole; leave out --from, --skip-phase and --limit")
	}
	addOn := ""
	if len(f.selection.Phases) == 1 {
		addOn = f.selection.Phases[0]
	}
	return phases.Uninstall(inv, addOn, options)
}
