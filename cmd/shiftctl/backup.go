package main

import (
	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/shiftctl/shiftctl/phases"
)

func backupCommand() *cobra.Command {
	var f runFlags
	cmd := &cobra.Command{
		Use:   "backup -i INVENTORY",
		Short: "Save etcd's data, and the control plane's keys and configuration, in one archive",
		Long: `Backup saves a snapshot of etcd and the files of the masters, etcd members and balancers.
It needs no API, restarts nothing, and works on a cluster that openshift-ansible built.

The archive has every secret of the cluster, so it is encrypted: to a key, or with a passphrase that is
asked for. The data in volumes and in the registry is not in it.`,
		Example: "  shiftctl backup -i hosts --out /srv/backups\n  shiftctl backup -i hosts --encrypt-to recipients.txt\n" +
			"  shiftctl backup verify ARCHIVE",
		Args: noArguments,
	}
	cmd.AddCommand(backupVerifyCommand())
	return f.runs(cmd, backupOperation(), func(*cobra.Command) {})
}

func backupOperation() operation {
	var wanted backupFlags
	return operation{
		name: "backup", changesNothing: true,
		flags: func(flags *pflag.FlagSet) { wanted.register(flags, "out") },
		plan: func(r request) (*phases.Plan, error) {
			options, err := wanted.resolve(r)
			if err != nil {
				return nil, err
			}
			return phases.Backup(r.inv, options, r.options)
		},
	}
}
