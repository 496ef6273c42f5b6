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
		Long: `Restart does a rolling restart of the etcd members (etcd), the API servers and controllers
(masters), or the kubelets (nodes). With no argument it restarts all three, in that order.

It moves to the next host only when the previous host is healthy again, and waits if a restart
would break etcd quorum or stop the last API server. It asks for confirmation, and changes no
configuration.`,
		Example:   "  shiftctl restart masters -i hosts\n  shiftctl restart nodes --drain --reboot -i hosts --limit node3.example.com",
		ValidArgs: []string{"masters", "etcd", "nodes"},
		Args:      atMostOne("one of masters, etcd or nodes, or no argument for all three"),
	}
	return f.runs(cmd, restartOperation(), func(cmd *cobra.Command) {
		f.registerChanging(cmd, "do not ask before restarting")
		f.registerDrain(cmd)
		f.selection.registerLimit(cmd)
	})
}

func restartOperation() operation {
	var asked phases.Restarts
	return operation{
		name: "restart",
		flags: func(flags *pflag.FlagSet) {
			flags.BoolVar(&asked.Drain, "drain", false, "drain each node first, and also restart its container runtime")
			flags.BoolVar(&asked.Reboot, "reboot", false, "reboot each host")
			flags.StringVar(&asked.ID, "id", "",
				"`ID` of this rolling restart; hosts already restarted under it are skipped (default: a new ID, which resume reuses)")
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
