package main

import (
	"errors"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/shiftctl/shiftctl/phases"
)

func restoreCommand() *cobra.Command {
	var f runFlags
	cmd := &cobra.Command{
		Use:   "restore ARCHIVE -i INVENTORY",
		Short: "Restore the cluster from a backup, on the original or rebuilt hosts",
		Long: `Restore verifies the archive, asks for confirmation, and then replaces the etcd data and the
files on the inventory's masters and etcd members. It first backs up the current state, with the
same key or passphrase as the archive, and tests the snapshot before it stops the cluster.
Volume data is not restored.

It works without the API and without etcd quorum. A rebuilt host must have its original name and
address. If a host is lost, remove it from the inventory, and the cluster is restored without
it.

Repeating the command finishes an interrupted restore. A finished restore is repeated only with
--again.`,
		Example: "  shiftctl restore api.example.com-20300102T030405Z.tar.gz.age -i hosts\n" +
			"  shiftctl restore cluster.tar.gz.age --identity key.txt --data-only -i hosts",
		Args: oneArchive,
	}
	return f.runs(cmd, restoreOperation(), func(cmd *cobra.Command) {
		f.registerChanging(cmd,
			"do not ask before replacing the cluster's data")
	})
}

func restoreOperation() operation {
	var wanted phases.RestoreOptions
	var keys keyFlags
	var first backupFlags
	return operation{
		name: "restore",
		flags: func(flags *pflag.FlagSet) {
			keys.register(flags)
			first.registerFirst(flags)
			flags.BoolVar(&wanted.DataOnly, "data-only", false, "restore only the etcd data; keep the hosts' current keys and configuration")
			flags.BoolVar(&wanted.Again, "again", false, "start over, even if this archive has already been partly or fully restored")
		},
		heading: func([]string) string { return "This replaces all of the cluster's data" },
		plan: func(r request) (_ *phases.Plan, err error) {
			if r.without("phase", "from", "skip-phase", "limit") != nil || len(r.args) != 1 {
				return nil, errors.New("restore takes one archive, and does not support --phase, --from, --skip-phase or --limit")
			}
			wanted.Archive = r.args[0]
			wanted.IdentityFiles = keys.identities
			wanted.Passphrase = keys.passphrase()
			wanted.OnlyContinue = r.resumesUnasked
			if len(first.Recipients) == 0 && !first.NoEncrypt {
				first.passphraseFile = keys.passphraseFile
			}
			if wanted.Backup, err = first.resolve(r); err != nil {
				return nil, err
			}
			return phases.Restore(r.inv, wanted, r.options)
		},
	}
}
