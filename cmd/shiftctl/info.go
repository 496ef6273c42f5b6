package main

import (
	"github.com/spf13/cobra"

	"github.com/shiftctl/shiftctl/phases"
)

func infoCommand() *cobra.Command {
	var f runFlags
	cmd := &cobra.Command{
		Use:   "info -i INVENTORY",
		Short: "Show a one-screen summary of the cluster",
		Long: `Info shows each host's roles, status, version, container runtime and pending restarts; the etcd
members, leader and database size; the next certificate to expire; and the last backup. In a
large cluster, workers are summarized by node group.

It changes nothing, takes no lock, and works with the API down. To diagnose a problem, run
shiftctl doctor.

Exit status: 0, or 4 if a host was unreachable.`,
		Example: "  shiftctl info -i hosts\n  shiftctl info -i hosts -o json",
		Args:    noArguments,
		RunE:    func(cmd *cobra.Command, _ []string) error { return f.readOnly(cmd, phases.Info) },
	}
	f.register(cmd, func() {})
	hideRunFlags(cmd)
	return cmd
}
