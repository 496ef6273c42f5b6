package main

import (
	"errors"
	"os"
	"strings"
	"sync"

	"github.com/spf13/pflag"

	"github.com/shiftctl/shiftctl/internal/archive"
	"github.com/shiftctl/shiftctl/phases"
)

const passphraseFlag = "passphrase-file"

// backupFlags are those of every command that saves a backup.
type backupFlags struct {
	phases.BackupOptions
	outFlag, passphraseFile string
	ask                     bool
}

func (f *backupFlags) register(flags *pflag.FlagSet, out string) {
	f.outFlag = out
	flags.StringVar(&f.Out, out, "", "new `file` or existing directory for the backup (default: backups/ in the state directory)")
	flags.BoolVar(&f.NoEncrypt, "no-encrypt", false, "do not encrypt the backup, which contains every secret of the cluster")
	flags.StringArrayVar(&f.Recipients, "encrypt-to", nil, "encrypt the backup to this age public `key`, or to the keys in this file")
	if flags.Lookup(passphraseFlag) == nil { // A restore has it for its archive.
		flags.BoolVar(&f.ask, "encrypt", false, "ask for the backup passphrase at the start, instead of when it is needed")
		flags.StringVar(&f.passphraseFile, passphraseFlag, "", "`file` whose first line is the backup passphrase")
	}
}

// registerFirst is for a command that begins with a backup.
func (f *backupFlags) registerFirst(flags *pflag.FlagSet) {
	flags.BoolVar(&f.Skip, "no-backup", false, "skip the backup that is taken first")
	f.register(flags, "backup-to")
}

func (f *backupFlags) resolve(r request) (options phases.BackupOptions, err error) {
	if err := refuseEmpty(r.cmd.Flags(), f.outFlag, passphraseFlag); err != nil {
		return options, err
	}
	f.Saved = r.backedUp
	switch options = f.BackupOptions; {
	case f.passphraseFile != "":
		options.Passphrase, err = readPassphrase(f.passphraseFile)
	case f.ask && len(f.Recipients) == 0 && !f.Skip && !f.Saved:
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
		return "", errors.New("the first line of " + path + " is empty; put the passphrase there")
	}
	return passphrase, nil
}

func askNewPassphrase() (string, error) {
	if !interactive() {
		return "", errors.New("--encrypt needs a terminal to ask for the passphrase; use --passphrase-file or --encrypt-to")
	}
	return archive.AskNewPassphrase(askSecret)
}

// keyFlags open an encrypted archive.
type keyFlags struct {
	identities     []string
	passphraseFile string
}

func (f *keyFlags) register(flags *pflag.FlagSet) {
	flags.StringArrayVar(&f.identities, "identity", nil, "`file` with the age secret key that decrypts the backup")
	flags.StringVar(&f.passphraseFile, passphraseFlag, "", "`file` whose first line is the backup passphrase")
}

// passphrase is nil if there is no way to learn one.
func (f *keyFlags) passphrase() func() (string, error) {
	switch {
	case f.passphraseFile != "":
		return sync.OnceValues(func() (string, error) { return readPassphrase(f.passphraseFile) })
	case interactive():
		return sync.OnceValues(func() (string, error) { return askSecret("Backup passphrase: ") })
	default:
		return nil
	}
}
