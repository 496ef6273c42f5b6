package main

import (
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/shiftctl/shiftctl/inventory"
	"github.com/shiftctl/shiftctl/phases"
)

// operation is a command that runs a plan, in the form in which resume can carry it out too.
type operation struct {
	// name is the command as it is typed, and as the journal has it.
	name string
	// flags, if set, registers the flags that no other command has.
	flags func(*pflag.FlagSet)
	plan  func(request) (*phases.Plan, error)
	// heading, if set, goes above the changes that need consent. Otherwise they are restarts.
	heading func(args []string) string
	// confirm, if set, asks for that consent in a way of its own.
	confirm func(changes []string) bool
	// neverResumed is true of a command that is simply run again.
	neverResumed bool
	// skipsUnsupported is true of a command that runs in spite of settings that shiftctl cannot install.
	skipsUnsupported bool
	// phaseNames, if set, completes --phase and its like. Otherwise the phases are those of install.
	phaseNames func(*cobra.Command) []string
}

// skippedByResume is true of a run that is simply repeated. A timer's run must not lead resume away from a failed install.
func (o operation) skippedByResume(flags []string) bool {
	return o.neverResumed || slices.ContainsFunc(flags, func(flag string) bool { return strings.HasPrefix(flag, "--within=") })
}

// operations are all that a journal may name.
func operations() []operation {
	return []operation{
		installOperation(),
		adoptOperation(),
		scaleupOperation(),
		removeOperation(),
		certsCheckOperation(),
		certsRenewOperation(),
		certsApproveOperation(),
		certsRotateOperation(),
		backupOperation(),
		defragOperation(),
		restoreOperation(),
		restartOperation(),
		upgradeOperation(),
		uninstallOperation(),
		checkOperation(),
		verifyOperation(),
	}
}

func operationNamed(name string) (operation, bool) {
	all := operations()
	if i := slices.IndexFunc(all, func(o operation) bool { return o.name == name }); i >= 0 {
		return all[i], true
	}
	return operation{}, false
}

// request is what an operation makes its plan from.
type request struct {
	cmd       *cobra.Command
	args      []string
	inv       *inventory.Inventory
	options   phases.Options
	selection *selectionFlags
	// backedUp is true when the run resumes one that has saved its backup.
	backedUp bool
	// resumesUnasked is true of `resume --yes`, whose last run may be one that was declined, or somebody else's.
	resumesUnasked bool
}

// selected cuts a plan down as --phase, --from, --skip-phase and --limit say.
func (r request) selected(whole *phases.Plan, err error) (*phases.Plan, error) {
	if err != nil {
		return nil, err
	}
	return r.selection.apply(r.cmd, r.inv, whole)
}

// without refuses flags that resume has and the operation does not.
func (r request) without(flags ...string) error {
	if i := slices.IndexFunc(flags, r.cmd.Flags().Changed); i >= 0 {
		return fmt.Errorf("the run being resumed does not support --%s; omit that flag", flags[i])
	}
	return nil
}

// runs makes cmd carry the operation out. Shared registers the flags that it has in common with some others.
func (f *runFlags) runs(cmd *cobra.Command, op operation, shared func(*cobra.Command)) *cobra.Command {
	cmd.RunE = func(cmd *cobra.Command, args []string) error { return f.carryOut(cmd, op, args) }
	f.register(cmd, func() {
		if op.flags != nil {
			op.flags(cmd.Flags())
		}
		shared(cmd)
	})
	if op.phaseNames != nil {
		completeFlags(cmd, phaseCompletions(op.phaseNames))
	}
	return cmd
}

// argument is the only one, or empty.
func (r request) argument() string {
	if len(r.args) == 0 {
		return ""
	}
	return r.args[0]
}
