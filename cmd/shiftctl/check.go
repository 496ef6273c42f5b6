package main

import (
	"github.com/spf13/cobra"
)

func checkCommand() *cobra.Command {
	var f runFlags
	cmd := &cobra.Command{
		Use:   "check -i INVENTORY",
		Short: "Run an install's health checks, and change nothing",
		Args:  noArguments,
		RunE:  func(cmd *cobra.Command, _ []string) error { return f.carryOut(cmd, cmd.Name(), nil) },
	}
	f.register(cmd, func() { f.selection.registerLimit(cmd) })
	return cmd
}
