package main

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/spf13/cobra"

	"github.com/shiftctl/shiftctl/internal/report"
	"github.com/shiftctl/shiftctl/inventory"
	"github.com/shiftctl/shiftctl/phases"
)

// fromClusterFlags are those of `inventory --from-cluster`.
type fromClusterFlags struct {
	master, secrets string
	connection      connectionFlags
}

func (f *fromClusterFlags) register(cmd *cobra.Command) {
	cmd.Flags().StringVar(&f.master, "from-cluster", "", "generate an inventory from the cluster that this `master` belongs to")
	cmd.Flags().StringVar(&f.secrets, "secrets", "secrets.yml", "new `file` for the generated inventory's secrets, if there are any")
	f.connection.register(cmd)
}

func (f *fromClusterFlags) run(cmd *cobra.Command) error {
	others := []string{"inventory", "extra-vars", "list", "host", "graph", "resolve", "limit"}
	if i := slices.IndexFunc(others, cmd.Flags().Changed); i >= 0 {
		return fmt.Errorf("--from-cluster cannot be combined with --%s", others[i])
	}
	if err := refuseEmpty(cmd.Flags(), "from-cluster", "secrets"); err != nil {
		return err
	}
	config, err := inventory.LoadConfig()
	if err != nil {
		return err
	}
	connection, err := f.connection.resolve(config)
	// The inventory may be used from another directory.
	if _, absent := os.Stat(connection.PrivateKey); err == nil && absent == nil {
		connection.PrivateKey, err = filepath.Abs(connection.PrivateKey)
	}
	if err != nil {
		return err
	}
	how := phases.RunOptions{Progress: os.Stderr, ConnectTimeout: max(config.Timeout, 30*time.Second)}
	if interactive() {
		defer keepTerminal()()
		how.AskSecret, how.ConfirmHostKeys = askSecret, confirmHostKeys
	}
	ctx, _ := watchSignals(cmd.Context())
	found, err := phases.Discover(ctx, f.master, connection, how)
	if err != nil {
		return err
	}
	for _, missing := range found.Missing {
		report.Warn(os.Stderr, "the generated inventory is missing "+missing)
	}
	if found.Secrets != nil {
		path, err := f.saveSecrets(found.Secrets)
		if err != nil {
			return err
		}
		report.Note(os.Stderr, "the inventory's secrets are in "+path+"; add -e @"+path+" when you run install, adopt, scaleup or upgrade")
		fmt.Printf("# The values of secret_* are in %q. Pass that with -e @FILE, or move it to group_vars/OSEv3.yml beside this file.\n", path)
	}
	_, err = os.Stdout.Write(found.Text)
	return err
}

// saveSecrets minds no file that has the same already, so that the command can be repeated.
func (f *fromClusterFlags) saveSecrets(content []byte) (path string, err error) {
	if path, err = filepath.Abs(f.secrets); err != nil {
		return "", err
	}
	if kept, _ := os.ReadFile(path); bytes.Equal(kept, content) {
		return path, os.Chmod(path, 0o600)
	}
	if err = writePrivate(path, content, false); errors.Is(err, fs.ErrExist) {
		err = fmt.Errorf("%s already exists with different content; move it away, or name a new file with --secrets", path)
	}
	return path, err
}
