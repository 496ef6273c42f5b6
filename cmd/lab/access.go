package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"strings"
	"syscall"

	"github.com/spf13/cobra"
	"golang.org/x/crypto/ssh"

	"github.com/shiftctl/shiftctl/internal/lab"
)

// attached makes a command that works on the lab that is up. Flags after its first argument are not its own.
func attached(use, short string, args cobra.PositionalArgs, run func(context.Context, *lab.Lab, []string) error) *cobra.Command {
	cmd := &cobra.Command{
		Use: use, Short: short, Args: args,
		RunE: func(cmd *cobra.Command, args []string) error {
			l, err := lab.Attach()
			if err != nil {
				return err
			}
			return run(cmd.Context(), l, args)
		},
	}
	cmd.Flags().SetInterspersed(false)
	return cmd
}

func inventoryCommand() *cobra.Command {
	var enterprise bool
	cmd := attached("inventory", "Print an inventory for the hosts that are up", cobra.NoArgs,
		func(_ context.Context, l *lab.Lab, _ []string) error {
			inventory := l.Inventory
			if enterprise {
				inventory = l.EnterpriseInventory
			}
			_, err := fmt.Print(inventory())
			return err
		})
	cmd.Flags().BoolVar(&enterprise, "enterprise", false, "use openshift-enterprise's package and image names")
	return cmd
}

func payloadCommand() *cobra.Command {
	return attached("payload", "Print the name of the payload that is up", cobra.NoArgs,
		func(_ context.Context, l *lab.Lab, _ []string) error {
			_, err := fmt.Println(l.Payload())
			return err
		})
}

func execCommand() *cobra.Command {
	return attached("exec COMMAND...", "Run a command on the bastion, with the machine's files and the lab's network", cobra.MinimumNArgs(1),
		func(ctx context.Context, l *lab.Lab, argv []string) error {
			cmd := l.Command(ctx, argv...)
			return syscall.Exec(cmd.Path, cmd.Args, os.Environ())
		})
}

func sshCommand() *cobra.Command {
	return attached("ssh HOST COMMAND", "Run a shell command on a host, as root", cobra.MinimumNArgs(2),
		func(ctx context.Context, l *lab.Lab, args []string) error {
			err := l.Stream(ctx, args[0], strings.Join(args[1:], " "), os.Stdin, os.Stdout, os.Stderr)
			if failure, ok := errors.AsType[*ssh.ExitError](err); ok {
				return exitStatus(failure.ExitStatus())
			}
			return err
		})
}

func playbookCommand() *cobra.Command {
	return attached("playbook INVENTORY PLAYBOOK [ARGUMENT...]", "Run a playbook of openshift-ansible from the bastion", cobra.MinimumNArgs(2),
		func(ctx context.Context, l *lab.Lab, args []string) error {
			return l.Playbook(ctx, os.Stdout, args[0], args[1], args[2:]...)
		})
}
