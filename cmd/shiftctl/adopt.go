package main

import (
	"github.com/spf13/cobra"

	"github.com/shiftctl/shiftctl/phases"
)

func adoptCommand() *cobra.Command {
	var f runFlags
	cmd := &cobra.Command{
		Use:   "adopt -i INVENTORY",
		Short: "Take over a cluster installed by openshift-ansible",
		Long: `Adopt takes over a cluster that openshift-ansible installed. It lists each setting that differs
from the inventory, with the inventory line that would match it, and records the current state
as a baseline. Later runs keep those differences, and apply only what you change in the
inventory.

It restarts nothing and does not change the cluster's configuration. Run it again to accept the
manual edits that install --check --exit-code reports.`,
		Example: "  shiftctl adopt -i hosts --check\n  shiftctl adopt -i hosts",
		Args:    noArguments,
	}
	return f.runs(cmd, adoptOperation(), func(cmd *cobra.Command) {
		cmd.Flags().BoolVarP(&f.run.Check, "check", "C", false, "dry run: list the differences, and record nothing")
	})
}

func adoptOperation() operation {
	return operation{name: "adopt", plan: func(r request) (*phases.Plan, error) {
		if err := r.without("phase", "from", "skip-phase", "limit"); err != nil {
			return nil, err
		}
		return phases.Adopt(r.inv, r.options)
	}}
}
