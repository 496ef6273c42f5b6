package main

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/shiftctl/shiftctl/inventory"
	"github.com/shiftctl/shiftctl/phases"
)

func doctorCommand() *cobra.Command {
	f := runFlags{output: outputFlag{hasGauges: true}}
	var bundle string
	cmd := &cobra.Command{
		Use:   "doctor -i INVENTORY",
		Short: "Diagnose a running cluster and suggest fixes",
		Long: `Doctor checks the hosts, certificates, services, DNS, etcd, the API, CSRs, nodes, the pod
network, routers, the registry and add-ons. It lists each root cause with its symptoms and a
fix.

It changes nothing and takes no lock. It works with the API down, and on a cluster that
openshift-ansible installed.

Exit status: 0 no faults (there may be warnings), 2 a fault, 4 a host was unreachable.`,
		Example: `  shiftctl doctor -i hosts
  shiftctl doctor -i hosts -o prometheus
  shiftctl doctor -i hosts --bundle report.tar.gz`,
		Args: noArguments,
		RunE: func(cmd *cobra.Command, _ []string) error {
			if err := refuseEmpty(cmd.Flags(), "bundle"); err != nil {
				return err
			}
			return f.readOnly(cmd, func(ctx context.Context, inv *inventory.Inventory, connection phases.Options, how phases.RunOptions) error {
				return phases.Doctor(ctx, inv, connection, how, bundle)
			})
		},
	}
	f.register(cmd, func() {
		cmd.Flags().StringVar(&bundle, "bundle", "", "also write a support bundle (logs and settings, secrets masked) to this new .tar.gz `file`")
		f.registerQuiet(cmd)
	})
	hideRunFlags(cmd)
	return cmd
}
