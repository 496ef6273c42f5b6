package main

import (
	"github.com/spf13/cobra"

	"github.com/shiftctl/shiftctl/phases"
)

func checkCommand() *cobra.Command {
	var f runFlags
	cmd := &cobra.Command{
		Use:   "check -i INVENTORY",
		Short: "Run the preflight checks without changing anything",
		Long: `Check connects to the hosts and runs the preflight checks that install runs first. It changes
nothing. To turn off a check, list it in openshift_disable_check.`,
		Example: "  shiftctl check -i hosts\n  shiftctl check -i hosts --limit nodes",
		Args:    noArguments,
	}
	return f.runs(cmd, checkOperation(), f.selection.registerLimit)
}

func checkOperation() operation {
	return operation{name: "check", neverResumed: true, skipsUnsupported: true, plan: func(r request) (*phases.Plan, error) {
		return r.selected(phases.HealthCheck(r.inv, r.options))
	}}
}
