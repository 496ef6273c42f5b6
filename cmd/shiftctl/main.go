// Command shiftctl installs OpenShift and OKD 3.11 over SSH, from the
// inventories that were written for openshift-ansible.
package main

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"strings"

	"github.com/spf13/cobra"

	"github.com/shiftctl/shiftctl/internal/report"
	"github.com/shiftctl/shiftctl/phases"
)

// Exit statuses follow ansible-playbook's.
const (
	exitDone        = 0
	exitBadInput    = 1
	exitFailed      = 2
	exitLocked      = 3
	exitUnreachable = 4
	exitSignal      = 99
)

// errReported ends a command whose own output has said what is wrong.
var errReported = errors.New("the inventory has errors")

// explained are the errors whose cause is already on standard output.
var explained = map[error]int{
	errReported:            exitBadInput,
	phases.ErrNotConfirmed: exitBadInput,
	phases.ErrDrifted:      exitFailed,
	phases.ErrFailed:       exitFailed,
	phases.ErrLocked:       exitLocked,
	phases.ErrUnreachable:  exitUnreachable,
	phases.ErrInterrupted:  exitSignal,
}

func main() {
	hideValuesFromProcessList()
	os.Exit(exitStatus(rootCommand().Execute()))
}

func exitStatus(err error) int {
	if err == nil {
		return exitDone
	}
	for end, status := range explained {
		if errors.Is(err, end) {
			return status
		}
	}
	report.Error(os.Stderr, err)
	var failure interface{ Kind() error }
	if errors.As(err, &failure) {
		return explained[failure.Kind()]
	}
	return exitBadInput
}

func rootCommand() *cobra.Command {
	root := &cobra.Command{
		Use:   "shiftctl",
		Short: "Install OpenShift and OKD 3.11 over SSH",
		Long: `shiftctl installs OpenShift and OKD 3.11 over SSH, from an openshift-ansible inventory.

Exit status: 0 success, 1 bad input or usage, 2 a phase or check failed, 3 another run holds the
lock, 4 a host was unreachable, 99 interrupted by a signal.`,
		Example:       "  shiftctl init\n  shiftctl validate -i hosts\n  shiftctl install -i hosts\n  shiftctl resume",
		SilenceErrors: true,
		SilenceUsage:  true,
	}
	root.SetFlagErrorFunc(func(cmd *cobra.Command, err error) error {
		return fmt.Errorf("%w; see `%s --help`", err, cmd.CommandPath())
	})
	root.SetHelpFunc(func(cmd *cobra.Command, _ []string) {
		_ = report.WriteHelp(os.Stdout, strings.TrimSpace(cmp.Or(cmd.Long, cmd.Short)), cmd.UsageString()) // Cobra takes no error here.
	})
	cobra.EnableCommandSorting = false
	addGroup(root, "Installing",
		initCommand(),
		checkCommand(),
		installCommand(),
		resumeCommand(),
		statusCommand(),
		verifyCommand(),
		playbookCommand(),
	)
	addGroup(root, "Managing a running cluster",
		infoCommand(),
		inventoryCommand(),
		adoptCommand(),
		kubeconfigCommand(),
		scaleupCommand(),
		removeCommand(),
		restartCommand(),
		upgradeCommand(),
	)
	addGroup(root, "Troubleshooting and recovery",
		certsCommand(),
		backupCommand(),
		doctorCommand(),
		etcdCommand(),
		restoreCommand(),
		uninstallCommand(),
	)
	addGroup(root, "Without connecting to the hosts",
		validateCommand(),
		planCommand(),
		renderCommand(),
		imagesCommand(),
		packagesCommand(),
		explainCommand(),
	)
	root.AddCommand(versionCommand(), manCommand())
	addCompletions(root)
	return root
}

func addGroup(root *cobra.Command, title string, commands ...*cobra.Command) {
	root.AddGroup(&cobra.Group{ID: title, Title: title + ":"})
	for _, command := range commands {
		command.GroupID = title
		root.AddCommand(command)
	}
}
