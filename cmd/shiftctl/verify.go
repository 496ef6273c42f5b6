package main

import (
	"github.com/spf13/cobra"

	"github.com/shiftctl/shiftctl/phases"
)

func verifyCommand() *cobra.Command {
	var f runFlags
	cmd := &cobra.Command{
		Use:   "verify -i INVENTORY",
		Short: "Run a smoke test on the cluster",
		Long: `Verify runs test pods to check the pod network, services, cluster DNS, routes and the integrated
registry. If a test fails, it names the layer that failed. It deletes its test objects
afterwards, restarts nothing, and does not ask for confirmation.`,
		Example: "  shiftctl verify -i hosts",
		Args:    noArguments,
	}
	return f.runs(cmd, verifyOperation(), f.selection.registerLimit)
}

func verifyOperation() operation {
	return operation{name: "verify", neverResumed: true, plan: func(r request) (*phases.Plan, error) {
		return r.selected(phases.Verify(r.inv, r.options))
	}}
}
