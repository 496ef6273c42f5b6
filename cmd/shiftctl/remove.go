package main

import (
	"errors"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/shiftctl/shiftctl/phases"
)

func removeCommand() *cobra.Command {
	var f runFlags
	cmd := &cobra.Command{
		Use:   "remove HOST -i INVENTORY",
		Short: "Remove a host from the cluster",
		Long: `Remove drains a host, removes it from the masters' configuration, the load balancers and etcd,
stops its services, and deletes its Node object. It asks for confirmation, and refuses if etcd
would lose quorum.

On a master or etcd member it also deletes the keys, the admin kubeconfigs and the local etcd
data. Keys that no other host has are first saved on a remaining master. The host can be added
again later.`,
		Example: "  shiftctl remove node3.example.com -i hosts\n  shiftctl remove master1.example.com --dead -i hosts",
		Args: func(_ *cobra.Command, args []string) error {
			if len(args) != 1 {
				return errors.New("remove needs the name of one host; see `shiftctl remove --help`")
			}
			return nil
		},
	}
	return f.runs(cmd, removeOperation(), func(cmd *cobra.Command) {
		f.registerChanging(cmd, "do not ask before removing the host")
		f.registerDrain(cmd)
	})
}

func removeOperation() operation {
	var dead bool
	return operation{
		name: "remove",
		flags: func(flags *pflag.FlagSet) {
			flags.BoolVar(&dead, "dead", false, "the host is permanently down; remove it without draining or stopping it")
		},
		heading: func(args []string) string { return "This removes " + args[0] + " from the cluster" },
		plan: func(r request) (*phases.Plan, error) {
			if r.without("phase", "from", "skip-phase", "limit") != nil || len(r.args) != 1 {
				return nil, errors.New("remove takes one host, and does not support --phase, --from, --skip-phase or --limit")
			}
			return phases.Remove(r.inv, phases.Removal{Host: r.args[0], Dead: dead}, r.options)
		},
	}
}
