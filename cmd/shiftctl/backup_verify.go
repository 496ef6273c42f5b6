package main

import (
	"os"

	"github.com/spf13/cobra"

	"github.com/shiftctl/shiftctl/internal/archive"
	"github.com/shiftctl/shiftctl/internal/report/printer"
)

func backupVerifyCommand() *cobra.Command {
	var keys keyFlags
	var output outputFlag
	cmd := &cobra.Command{
		Use:   "verify ARCHIVE",
		Short: "Check the integrity of a backup archive and show its contents",
		Long: `Verify reads the whole archive, as restore does, and checks every checksum and path. It connects
to no host and writes nothing.

Exit status: 1 if restore could not open the archive.`,
		Example: "  shiftctl backup verify api.example.com-20300102T030405Z.tar.gz\n" +
			"  shiftctl backup verify cluster.tar.gz.age --identity key.txt -o json",
		Args: oneArchive,
		RunE: func(_ *cobra.Command, args []string) error {
			opened, err := archive.Open(args[0], archive.Keys{IdentityFiles: keys.identities, Passphrase: keys.passphrase()})
			if err != nil {
				return err
			}
			return printer.WriteArchive(os.Stdout, args[0], opened, output.json)
		},
	}
	keys.register(cmd.Flags())
	output.register(cmd)
	return cmd
}
