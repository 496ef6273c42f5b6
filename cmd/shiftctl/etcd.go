package main

import (
	"errors"

	"github.com/spf13/cobra"

	"github.com/shiftctl/shiftctl/phases"
)

func etcdCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:     "etcd",
		Short:   "Maintain the etcd database",
		Example: "  shiftctl etcd defrag -i hosts",
		Args:    noArguments,
		RunE: func(*cobra.Command, []string) error {
			return errors.New("etcd needs a subcommand: defrag; see `shiftctl etcd --help`")
		},
	}
	var f runFlags
	cmd.AddCommand(f.runs(&cobra.Command{
		Use:   "defrag -i INVENTORY",
		Short: "Compact and defragment etcd, and clear the NOSPACE alarm",
		Long: `Defrag compacts the etcd key history, and then defragments one member at a time, the leader
last. A member does not answer while it is being defragmented, so with fewer than three members
the API pauses.

It asks for confirmation and restarts nothing. It works with the API down, and on a cluster that
openshift-ansible installed.`,
		Example: "  shiftctl etcd defrag -i hosts --check\n  shiftctl etcd defrag -i hosts --yes",
		Args:    noArguments,
	}, defragOperation(), func(cmd *cobra.Command) {
		f.registerChanging(cmd, "do not ask before pausing the etcd members")
		f.registerQuiet(cmd)
	}))
	return cmd
}

func defragOperation() operation {
	return operation{
		name: "etcd defrag", neverResumed: true,
		heading: func([]string) string { return "This pauses each etcd member in turn" },
		plan:    func(r request) (*phases.Plan, error) { return phases.Defragment(r.inv, r.options) },
	}
}
