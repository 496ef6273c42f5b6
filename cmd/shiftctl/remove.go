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
		Short: "Take a host out of the cluster",
		Long: `Remove drains a host, takes it out of the masters' lists, the balancers and etcd, stops it,
and deletes its Node. It refuses whatever would cost etcd its quorum, and asks before it begins.

A master or member then loses its keys, its administrators' kubeconfigs and its copy of etcd's data.
Keys that no other host has are first saved on a master that stays. The host can be added again.`,
		Example: "  shiftctl remove node3.example.com -i hosts\n  shiftctl remove master1.example.com --dead -i hosts",
		Args: func(_ *cobra.Command, args []string) error {
			if len(args) != 1 {
				return errors.New("remove takes the name of one host; see `shiftctl remove --help`")
			}
			return nil
		},
	}
	return f.runs(cmd, removeOperation(), func(cmd *cobra.Command) {
		f.registerChanging(cmd, "remove the host without asking")
		f.registerDrain(cmd)
	})
}

func removeOperation() operation {
	var dead bool
	return operation{
		name: "remove",
		flags: func(flags *pflag.FlagSet) {
			flags.BoolVar(&dead, "dead", false, "the host cannot be reached, so it is neither drained nor stopped")
		},
		heading: func(args []string) string { return "This takes " + args[0] + " out of the cluster" },
		plan: func(r request) (*phases.Plan, error) {
			if r.without("phase", "from", "skip-phase", "limit") != nil || len(r.args) != 1 {
				return nil, errors.New("a removal runs whole, for one host; leave out --phase, --from, --skip-phase and --limit")
			}
			return phases.Remove(r.inv, phases.Removal{Host: r.args[0], Dead: dead}, r.options)
		},
	}
}
