package main

import (
	"errors"

	"github.com/spf13/cobra"
)

func removeCommand() *cobra.Command {
	var f runFlags
	cmd := &cobra.Command{
		Use:   "remove HOST -i INVENTORY",
		Short: "Take a host out of the cluster",
		Long: `Remove drains a host, takes it out of the masters' lists, the balancers and etcd, stops it,
and deletes its Node. It refuses whatever would cost etcd its quorum, and asks before it begins.

Nothing is deleted on the host: its keys and data are moved aside, and it can be added again.`,
		Example: "  shiftctl remove node3.example.com -i hosts\n  shiftctl remove master1.example.com --dead -i hosts",
		Args: func(_ *cobra.Command, args []string) error {
			if len(args) != 1 {
				return errors.New("remove takes the name of one host; see `shiftctl remove --help`")
			}
			return nil
		},
		RunE: func(cmd *cobra.Command, args []string) error { return f.carryOut(cmd, cmd.Name(), args) },
	}
	f.register(cmd, func() {
		f.registerDead(cmd)
		f.registerChanging(cmd, "remove the host without asking")
	})
	return cmd
}

func (f *runFlags) registerDead(cmd *cobra.Command) {
	cmd.Flags().BoolVar(&f.dead, "dead", false, "the host cannot be reached, so it is neither drained nor stopped")
}
