package main

import (
	"fmt"

	"github.com/spf13/cobra"
)

// noArguments has a word for those who name an inventory or a playbook without a flag.
func noArguments(cmd *cobra.Command, args []string) error {
	if len(args) > 0 {
		return fmt.Errorf("%s takes no arguments, but got %q; see `%s --help`", cmd.Name(), args[0], cmd.CommandPath())
	}
	return nil
}

// atMostOne refuses an empty argument too: a script's unset variable must not widen a run.
func atMostOne(what string) cobra.PositionalArgs {
	return func(cmd *cobra.Command, args []string) error {
		if len(args) > 1 || len(args) == 1 && args[0] == "" {
			return fmt.Errorf("%s takes %s, but got %q", cmd.Name(), what, args)
		}
		return nil
	}
}

func oneArchive(cmd *cobra.Command, args []string) error {
	if len(args) != 1 {
		return fmt.Errorf("%s needs the path of one backup archive; see `%s --help`", cmd.Name(), cmd.CommandPath())
	}
	return nil
}
