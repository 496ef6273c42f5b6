package main

import (
	"github.com/spf13/cobra"

	"github.com/shiftctl/shiftctl/phases"
)

func installCommand() *cobra.Command {
	var f runFlags
	cmd := &cobra.Command{
		Use:   "install -i INVENTORY",
		Short: "Install the cluster, or apply inventory changes to it",
		Long: `Install runs the preflight checks, installs the cluster, and runs a smoke test.

It is safe to run again: it inspects the hosts and changes only what is missing or has changed
in the inventory. It asks for confirmation before it restarts any component of a running
cluster. To preview the changes, use --check --diff.`,
		Example: "  shiftctl install -i hosts\n  shiftctl install -i hosts --check --diff\n  shiftctl install -i hosts --limit node3.example.com",
		Args:    noArguments,
	}
	return f.runs(cmd, installOperation(), func(cmd *cobra.Command) {
		f.registerInstall(cmd)
		f.registerQuiet(cmd)
		cmd.Flags().BoolVar(&f.run.Drift, "exit-code", false,
			"with --check, also list new manual edits, and exit with 2 if there are any or if changes are pending")
	})
}

func installOperation() operation {
	return operation{name: "install", plan: func(r request) (*phases.Plan, error) { return r.selected(phases.Install(r.inv, r.options)) }}
}
