package main

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"time"

	"github.com/spf13/cobra"

	"github.com/shiftctl/shiftctl/internal/report"
	"github.com/shiftctl/shiftctl/inventory"
	"github.com/shiftctl/shiftctl/phases"
)

func kubeconfigCommand() *cobra.Command {
	var f runFlags
	var out string
	var lifetime time.Duration
	var overwrite bool
	cmd := &cobra.Command{
		Use:   "kubeconfig -i INVENTORY",
		Short: "Write a short-lived cluster-admin kubeconfig",
		Long: `Kubeconfig writes a kubeconfig for the public API address, with a new key and a cluster-admin
client certificate. The certificate cannot be revoked before it expires, so keep --ttl short.

It changes nothing in the cluster, and needs SSH access to one master that has the CA.`,
		Example: "  shiftctl kubeconfig -i hosts\n  shiftctl kubeconfig -i hosts --ttl 30m --out ~/.kube/config --overwrite",
		Args:    noArguments,
		RunE: func(cmd *cobra.Command, _ []string) error {
			if err := refuseEmpty(cmd.Flags(), "out"); err != nil {
				return err
			}
			if lifetime < time.Minute {
				return errors.New("--ttl must be at least one minute, such as 30m or 72h")
			}
			if _, err := os.Lstat(out); err == nil && !overwrite {
				return fmt.Errorf("%s already exists; name another file with --out, or add --overwrite", out)
			}
			return f.readOnly(cmd, func(ctx context.Context, inv *inventory.Inventory, connection phases.Options, how phases.RunOptions) error {
				issued, err := phases.IssueKubeconfig(ctx, inv, lifetime, connection, how)
				if err != nil {
					return err
				}
				if err := writePrivate(out, issued.Content, overwrite); err != nil {
					return err
				}
				if f.output.json {
					return report.WriteJSON(os.Stdout, map[string]any{
						"path": out, "server": issued.Server, "expires": issued.Expires.UTC().Truncate(time.Second),
					})
				}
				fmt.Printf("Wrote %s for %s. It expires at %s UTC.\n", out, issued.Server, issued.Expires.UTC().Format(time.DateTime))
				return nil
			})
		},
	}
	f.register(cmd, func() {
		cmd.Flags().StringVar(&out, "out", "kubeconfig", "`file` to write, with mode 0600")
		cmd.Flags().DurationVar(&lifetime, "ttl", 24*time.Hour, "how long the client certificate is valid")
		cmd.Flags().BoolVar(&overwrite, "overwrite", false, "replace the --out file if it exists")
	})
	hideRunFlags(cmd)
	return cmd
}

// writePrivate leaves the whole content with the mode 0600, or the path as it was.
func writePrivate(path string, content []byte, overwrite bool) error {
	file, err := os.CreateTemp(filepath.Dir(path), ".shiftctl")
	if err != nil {
		return fmt.Errorf("cannot write %s: %w", path, errors.Unwrap(err))
	}
	defer os.Remove(file.Name())
	_, err = file.Write(content)
	if err := errors.Join(err, file.Sync(), file.Close()); err != nil {
		return fmt.Errorf("cannot write %s: %w", path, err)
	}
	place := os.Link
	if overwrite {
		place = os.Rename
	}
	if err := place(file.Name(), path); err != nil {
		return &fs.PathError{Op: "cannot write", Path: path, Err: errors.Unwrap(err)}
	}
	return nil
}
