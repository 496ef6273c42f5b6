package main

import "github.com/spf13/cobra"

func verifyCommand() *cobra.Command {
	var f runFlags
	cmd := &cobra.Command{
		Use:   "verify -i INVENTORY",
		Short: "Prove that a cluster runs applications, and name the layer that fails",
		Args:  noArguments,
		RunE:  func(cmd *cobra.Command, _ []string) error { return f.carryOut(cmd, cmd.Name(), nil) },
	}
	f.register(cmd, func() { f.selection.registerLimit(cmd) })
	return cmd
}
