package main

import (
	"errors"
	"fmt"
	"os"
	"strings"
	"sync"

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

The archive has every secret of the cluster. Its mode is 0600; encrypt it before it travels.
The data in volumes and in the registry is not in it.`,
		Example: "  shiftctl backup -i hosts --out /srv/backups\n  shiftctl backup -i hosts --encrypt-to recipients.txt\n  shiftctl backup verify ARCHIVE",
		Args:    noArguments,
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
			options, err := wanted.resolve(r.cmd.Flags())
			if err != nil {
				return nil, err
			}
			return phases.Backup(r.inv, options, r.options)
		},
	}
}

// backupFlags are those of every command that saves a backup.
type backupFlags struct {
	phases.BackupOptions
	outFlag, passphraseFile string
	ask                     bool
}

func (f *backupFlags) register(flags *pflag.FlagSet, out string) {
	f.outFlag = out
	flags.StringVar(&f.Out, out, "", "new `file` or existing folder for the backup (default: backups in the state folder)")
	flags.StringArrayVar(&f.Recipients, "encrypt-to", nil, "encrypt the backup to this public `key` of age's, or to those in this file")
	flags.BoolVar(&f.ask, "encrypt", false, "encrypt the backup with a passphrase that is asked for")
	flags.StringVar(&f.passphraseFile, "passphrase-file", "", "encrypt the backup with the first line of this `file`")
}

// registerFirst is for a command that begins with a backup.
func (f *backupFlags) registerFirst(flags *pflag.FlagSet) {
	flags.BoolVar(&f.Skip, "no-backup", false, "do not begin with a backup")
	f.register(flags, "backup-to")
}

func (f *backupFlags) resolve(flags *pflag.FlagSet) (options phases.BackupOptions, err error) {
	// A script's unset variable must not leave a backup in plain text, or elsewhere.
	for name, value := range map[string]string{f.outFlag: f.Out, "passphrase-file": f.passphraseFile} {
		if value == "" && flags.Changed(name) {
			return options, fmt.Errorf("--%s is empty; give it a value, or leave it out", name)
		}
	}
	switch options = f.BackupOptions; {
	case f.passphraseFile != "":
		options.Passphrase, err = readPassphrase(f.passphraseFile)
	case f.ask && len(f.Recipients) == 0 && !f.Skip:
		options.Passphrase, err = askNewPassphrase()
	}
	return options, err
}

func readPassphrase(path string) (string, error) {
	content, err := os.ReadFile(path)
	if err != nil {
		return "", err
	}
	passphrase, _, _ := strings.Cut(string(content), "\n")
	if passphrase = strings.TrimSuffix(passphrase, "\r"); passphrase == "" {
		return "", errors.New("the first line of " + path + " is empty, and should be the passphrase")
	}
	return passphrase, nil
}

func askNewPassphrase() (string, error) {
	if !interactive() {
		return "", errors.New("--encrypt needs a terminal to ask on; use --passphrase-file or --encrypt-to")
	}
	passphrase, err := askSecret("Passphrase for the backup: ")
	if err != nil {
		return "", err
	}
	again, err := askSecret("Once more: ")
	if err == nil && (again != passphrase || passphrase == "") {
		err = errors.New("the passphrases are empty, or differ")
	}
	return passphrase, err
}

// keyFlags open an encrypted archive.
type keyFlags struct {
	identities     []string
	passphraseFile string
}

func (f *keyFlags) register(flags *pflag.FlagSet) {
	flags.StringArrayVar(&f.identities, "identity", nil, "`file` with a secret key of age's that opens the archive")
	flags.StringVar(&f.passphraseFile, "passphrase-file", "", "`file` whose first line is the archive's passphrase")
}

// passphrase is nil if there is no way to learn one.
func (f *keyFlags) passphrase() func() (string, error) {
	switch {
	case f.passphraseFile != "":
		return sync.OnceValues(func() (string, error) { return readPassphrase(f.passphraseFile) })
	case interactive():
		return sync.OnceValues(func() (string, error) { return askSecret("Passphrase of the archive: ") })
	default:
		return nil
	}
}
