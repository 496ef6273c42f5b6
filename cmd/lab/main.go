// Command lab boots disposable hosts for shiftctl to install on. See docs/dev/testing.md.
package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"syscall"

	"github.com/spf13/cobra"

	"github.com/shiftctl/shiftctl/internal/lab"
)

// exitStatus passes on the status of a command, which has already said what it had to.
type exitStatus int

func (s exitStatus) Error() string { return fmt.Sprintf("exit status %d", int(s)) }

func main() {
	root := &cobra.Command{
		Use:   "lab",
		Short: "Disposable hosts for shiftctl to install on",
		Long: `Disposable hosts for shiftctl to install on.

OPENSHIFT_BIN names a directory with OpenShift 3.11's programs; without it the payload is a stand-in.
OPENSHIFT_ANSIBLE names a checkout of its branch release-3.11, for the command playbook.
SHIFTCTL_LAB_DIR moves the cache and the hosts' disks.
SHIFTCTL_LAB_LIGHT=1 boots hosts that refuse to start docker or a kubelet.`,
		SilenceErrors:     true,
		SilenceUsage:      true,
		CompletionOptions: cobra.CompletionOptions{DisableDefaultCmd: true},
	}
	root.AddCommand(checkCommand(), upCommand(), runCommand(), downCommand(), vmCommand(),
		inventoryCommand(), payloadCommand(), execCommand(), sshCommand(), playbookCommand())

	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	err := root.ExecuteContext(ctx)
	stop()
	if status, ok := errors.AsType[exitStatus](err); ok {
		os.Exit(int(status))
	}
	if err != nil {
		say(err.Error())
		os.Exit(1)
	}
}

func say(message string) { fmt.Fprintln(os.Stderr, "lab:", message) }

func options(hosts []string) lab.Options {
	// Any value makes the hosts light, so that a misspelt one cannot start containers.
	light := os.Getenv("SHIFTCTL_LAB_LIGHT")
	return lab.Options{
		Hosts: hosts, OpenShiftBin: os.Getenv("OPENSHIFT_BIN"), Progress: say,
		Light: light != "" && light != "0", Defaults: os.Getenv("SHIFTCTL_LAB_DEFAULTS") == "1",
		OpenShiftAnsible: os.Getenv("OPENSHIFT_ANSIBLE"),
	}
}
