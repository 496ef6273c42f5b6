package main

import (
	"github.com/spf13/cobra"

	"github.com/shiftctl/shiftctl/inventory"
	"github.com/shiftctl/shiftctl/phases"
)

// selectionFlags cut a plan down to some of its phases and hosts.
type selectionFlags struct {
	phases.Selection
	limit string
}

func (f *selectionFlags) register(cmd *cobra.Command) {
	flags := cmd.Flags()
	flags.StringSliceVar(&f.Phases, "phase", nil, "run only these `phases`; init and health-check always run")
	flags.StringVar(&f.From, "from", "", "start at this `phase`; init and health-check always run")
	flags.StringSliceVar(&f.Skip, "skip-phase", nil, "skip these `phases`")
	f.registerLimit(cmd)
}

func (f *selectionFlags) registerLimit(cmd *cobra.Command) {
	cmd.Flags().StringVarP(&f.limit, "limit", "l", "", "limit to the hosts that match this `pattern`")
}

func (f *selectionFlags) apply(cmd *cobra.Command, inv *inventory.Inventory, plan *phases.Plan) (_ *phases.Plan, err error) {
	if err := refuseEmpty(cmd.Flags(), "phase", "from", "skip-phase", "limit"); err != nil {
		return nil, err
	}
	selection := f.Selection
	if f.limit != "" {
		if selection.Hosts, err = inv.Select(f.limit); err != nil {
			return nil, err
		}
	}
	return plan.Select(selection)
}
