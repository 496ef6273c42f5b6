package main

import (
	"errors"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/shiftctl/shiftctl/phases"
)

func backupCommand() *cobra.Command {
	var f runFlags
	cmd := &cobra.Command{
		Use:   "backup -i INVENTORY",
		Short: "Back up etcd and the control plane's keys and configuration",
		Long: `Backup writes one archive with an etcd snapshot and the keys and configuration of the masters,
etcd members and load balancers. Data in persistent volumes and in the registry is not included.
It restarts nothing, and works with the API down and on a cluster that openshift-ansible
installed.

The archive contains every secret of the cluster, so it is encrypted: to the key given with
--encrypt-to, or with a passphrase that you are asked for. Only the archive's path is printed to
standard output.`,
		Example: "  shiftctl backup -i hosts --out /srv/backups\n  shiftctl backup -i hosts --encrypt-to recipients.txt --keep 7 --quiet\n" +
			"  shiftctl backup verify ARCHIVE",
		Args: noArguments,
	}
	cmd.AddCommand(backupVerifyCommand())
	return f.runs(cmd, backupOperation(), f.registerQuiet)
}

func backupOperation() operation {
	var wanted backupFlags
	return operation{
		name: "backup", neverResumed: true,
		flags: func(flags *pflag.FlagSet) {
			wanted.register(flags, "out")
			flags.IntVar(&wanted.Keep, "keep", 0, "keep only this `number` of the cluster's newest backups in the directory, and delete older ones")
		},
		plan: func(r request) (*phases.Plan, error) {
			if r.cmd.Flags().Changed("keep") && wanted.Keep < 1 {
				return nil, errors.New("--keep must be at least 1")
			}
			options, err := wanted.resolve(r)
			if err != nil {
				return nil, err
			}
			return phases.Backup(r.inv, options, r.options)
		},
	}
}
