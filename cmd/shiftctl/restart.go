package main

import (
	"time"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/shiftctl/shiftctl/phases"
)

func restartCommand() *cobra.Command {
	var f runFlags
	cmd := &cobra.Command{
		Use:   "restart [masters|etcd|nodes] -i INVENTORY",
		Short: "Restart etcd, the masters or the nodes, one host at a time",
		Long: `Restart restarts the etcd members, the APIs and controllers, or the kubelets; with no argument,
all three in that order. It goes on to the next host only once the last is healthy again, and
waits while a restart would cost etcd its quorum or the cluster its last API.

It changes no configuration, and asks before it begins.`,
		Example:   "  shiftctl restart masters -i hosts\n  shiftctl restart nodes --drain --reboot -i hosts --limit node3.example.com",
		ValidArgs: []string{"masters", "etcd", "nodes"},
		Args:      atMostOne("one of masters, etcd and nodes, or none for all three"),
	}
	return f.runs(cmd, restartOperation(), func(cmd *cobra.Command) {
		f.registerChanging(cmd, "restart without asking")
		f.registerDrain(cmd)
		f.selection.registerLimit(cmd)
	})
}

func restartOperation() operation {
	var asked phases.Restarts
	return operation{
		name: "restart",
		flags: func(flags *pflag.FlagSet) {
			flags.BoolVar(&asked.Drain, "drain", false, "move the pods off each node first, and restart its container runtime too")
			flags.BoolVar(&asked.Reboot, "reboot", false, "reboot each host")
			flags.StringVar(&asked.ID, "id", "",
				"skip the hosts that have had a restart of this `name` (default: a new one, which resume keeps)")
		},
		plan: func(r request) (*phases.Plan, error) {
			if err := r.without("phase", "from", "skip-phase"); err != nil {
				return nil, err
			}
			// As a flag it is recorded with the run.
			if asked.ID == "" {
				if err := r.cmd.Flags().Set("id", time.Now().UTC().Format(time.RFC3339Nano)); err != nil {
					return nil, err
				}
			}
			asked.Role = r.argument()
			return r.selected(phases.Restart(r.inv, asked, r.options))
		},
	}
}
