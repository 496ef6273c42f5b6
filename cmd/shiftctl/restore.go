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
		Short: "Take the cluster back to a backup, on its own hosts or on rebuilt ones",
		Long: `Restore checks all of the archive, asks, and then gives the masters and etcd members of the
inventory the archive's files and data. It first saves a backup of what it replaces, which the
archive's own key or passphrase opens, and proves the snapshot while the cluster still runs.

It needs neither the API nor a quorum. A rebuilt host must have its former name and address.
Take a host that is lost out of the inventory, and the cluster goes on without it.

Repeating the command finishes a restore that was interrupted, and leaves a finished one alone.`,
		Example: "  shiftctl restore api.example.com-20300102T030405Z.tar.gz.age -i hosts\n" +
			"  shiftctl restore cluster.tar.gz.age --identity key.txt --data-only -i hosts",
		Args: oneArchive,
	}
	return f.runs(cmd, restoreOperation(), func(cmd *cobra.Command) { f.registerChanging(cmd, "replace the cluster's data without asking") })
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
			flags.BoolVar(&wanted.DataOnly, "data-only", false, "restore etcd's data, and leave the hosts their keys and configuration")
			flags.BoolVar(&wanted.Again, "again", false, "start over, though this archive has been restored in part or whole")
		},
		heading: func([]string) string { return "This replaces all of the cluster's data" },
		plan: func(r request) (_ *phases.Plan, err error) {
			if r.without("phase", "from", "skip-phase", "limit") != nil || len(r.args) != 1 {
				return nil, errors.New("a restore runs whole; leave out --phase, --from, --skip-phase and --limit")
			}
			wanted.Archive = r.args[0]
			wanted.IdentityFiles = keys.identities
			wanted.Passphrase = keys.passphrase()
			wanted.OnlyContinue = r.resumesUnasked()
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
