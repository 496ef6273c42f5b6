package main

import (
	"context"
	"errors"
	"os"
	"time"

	"github.com/spf13/cobra"

	"github.com/shiftctl/shiftctl/inventory"
	"github.com/shiftctl/shiftctl/phases"
)

// runFlags are those of the commands that connect to the hosts.
type runFlags struct {
	// backedUp and continues are set by resume.
	continues      string
	backedUp       bool
	input          inventoryFlags
	selection      selectionFlags
	connection     connectionFlags
	output         outputFlag
	run            phases.RunOptions
	timeoutSeconds int
	yes            bool
}

// register puts a command's own flags after those of the inventory, where help shows them.
func (f *runFlags) register(cmd *cobra.Command, own func()) {
	flags := cmd.Flags()
	flags.SortFlags = false
	f.input.register(cmd)
	own()
	flags.IntVarP(&f.run.Forks, "forks", "f", 20, "`number` of remote operations to run in parallel")
	f.connection.register(cmd)
	flags.IntVarP(&f.timeoutSeconds, "timeout", "T", 30, "`seconds` to wait for an SSH connection")
	f.output.register(cmd)
	flags.CountVarP(&f.run.Verbose, "verbose", "v", "show each step; -vv also shows remote commands")
	registerStateDir(cmd, &f.run.StateDir)
}

func (f *runFlags) registerChanging(cmd *cobra.Command, yes string) {
	flags := cmd.Flags()
	flags.BoolVarP(&f.run.Check, "check", "C", false, "dry run: list what would change, and change nothing")
	flags.BoolVarP(&f.run.Diff, "diff", "D", false, "show diffs of changed files and API objects")
	flags.BoolVarP(&f.yes, "yes", "y", false, yes)
}

func (f *runFlags) registerQuiet(cmd *cobra.Command) {
	cmd.Flags().BoolVarP(&f.run.Quiet, "quiet", "q", false, "print nothing unless there is a problem")
}

func (f *runFlags) registerInstall(cmd *cobra.Command) {
	f.registerChanging(cmd, "do not ask before restarting cluster components")
	f.registerOverwrite(cmd)
	cmd.Flags().StringArrayVar(&f.run.Wipe, "wipe", nil,
		"allow GlusterFS wipe=true to erase this `host:device` without asking; may be repeated")
	f.selection.register(cmd)
}

func (f *runFlags) registerOverwrite(cmd *cobra.Command) {
	cmd.Flags().BoolVar(&f.run.Overwrite, "overwrite", false, "overwrite manual edits that conflict with the inventory")
}

func (f *runFlags) registerDrain(cmd *cobra.Command) {
	cmd.Flags().BoolVar(&f.run.Force, "force", false, "allow a drain to delete pods that have no controller")
	cmd.Flags().BoolVar(&f.run.DeleteLocalData, "delete-local-data", false, "allow a drain to delete pods that keep local data on the node")
}

func registerStateDir(cmd *cobra.Command, dir *string) {
	cmd.Flags().StringVar(dir, "state-dir", "", "`directory` for run journals and logs (default ~/.local/state/shiftctl)")
}

// load reads the inventory, and the defaults for reaching its hosts.
func (f *runFlags) load() (*inventory.Inventory, phases.Options, error) {
	if f.run.Forks < 1 || f.timeoutSeconds < 1 {
		return nil, phases.Options{}, errors.New("--forks and --timeout must be at least 1")
	}
	inv, err := f.input.load()
	if err != nil {
		return nil, phases.Options{}, err
	}
	connection, err := f.connection.resolve(f.input.config)
	connection.MayBeLive = true
	return inv, connection, err
}

// carryOut runs an operation, which under resume is not cmd itself.
func (f *runFlags) carryOut(cmd *cobra.Command, op operation, args []string) error {
	inv, connection, err := f.load()
	if err != nil {
		return err
	}
	plan, err := op.plan(request{
		cmd: cmd, args: args, inv: inv, options: connection, selection: &f.selection, backedUp: f.backedUp,
		resumesUnasked: f.yes && f.continues != "",
	})
	if err != nil {
		return err
	}
	if !f.run.Quiet {
		warnOf(plan, phases.SeverityWarning, "")
	}
	if op.skipsUnsupported {
		warnOf(plan, phases.SeverityUnsupported, "unsupported, so not checked here and refused by install: ")
	}

	options := f.options(cmd, op, args)
	if interactive() {
		defer keepTerminal()()
	}
	ctx, abort := watchSignals(cmd.Context())
	options.Abort = abort
	return plan.Run(ctx, options)
}

func (f *runFlags) options(cmd *cobra.Command, op operation, args []string) phases.RunOptions {
	options, config := f.run, f.input.config
	options.ConnectTimeout = time.Duration(f.timeoutSeconds) * time.Second
	if !cmd.Flags().Changed("timeout") && config.Timeout > 0 {
		options.ConnectTimeout = config.Timeout
	}
	if !cmd.Flags().Changed("forks") && config.Forks > 0 {
		options.Forks = config.Forks
	}
	options.Progress, options.Summary, options.JSON = os.Stderr, os.Stdout, f.output.json
	options.Prometheus = f.output.prometheus
	options.Invocation = f.describe(cmd, op, args)
	options.Invocation.Continues = f.continues
	if interactive() {
		options.AskSecret = askSecret
		options.Confirm = confirmer("This restarts components of a running cluster, or erases data")
		options.ConfirmWipe = confirmer("This erases data")
		options.ConfirmHostKeys = confirmHostKeys
		if op.heading != nil {
			options.Confirm = confirmer(op.heading(args))
		}
		if op.confirm != nil {
			options.Confirm = op.confirm
		}
	}
	if f.yes {
		options.Confirm, options.ConfirmWipe = func([]string) bool { return true }, nil
	}
	return options
}

// readOnly carries out a command that connects to hosts and runs no phase.
func (f *runFlags) readOnly(
	cmd *cobra.Command, work func(context.Context, *inventory.Inventory, phases.Options, phases.RunOptions) error,
) error {
	inv, connection, err := f.load()
	if err != nil {
		return err
	}
	if interactive() {
		defer keepTerminal()()
	}
	ctx, _ := watchSignals(cmd.Context())
	return work(ctx, inv, connection, f.options(cmd, operation{name: cmd.Name()}, nil))
}

// hideRunFlags is for a command that has no steps to show and keeps no journal. It takes these only as every other command does.
func hideRunFlags(cmd *cobra.Command) {
	cmd.Flags().Lookup("verbose").Hidden, cmd.Flags().Lookup("state-dir").Hidden = true, true
}

var confirmHostKeys = confirmer("These SSH host keys are unknown. Continuing trusts them and adds them to known_hosts")
