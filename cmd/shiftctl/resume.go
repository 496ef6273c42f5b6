package main

import (
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/shiftctl/shiftctl/internal/engine"
	"github.com/shiftctl/shiftctl/internal/journal"
	"github.com/shiftctl/shiftctl/internal/report"
)

func resumeCommand() *cobra.Command {
	var f runFlags
	cmd := &cobra.Command{
		Use:   "resume [-i INVENTORY]",
		Short: "Continue the last failed or interrupted run",
		Long: `Resume continues the last run that changes hosts or, with -i, the last such run of that
inventory. It rereads the inventory, inspects the hosts, and does only what is missing. If the
run is already complete, it does nothing.

The original flags are reused, and flags given now override them. Restarts that you already
confirmed are not asked about again; any other restart needs confirmation or --yes. --overwrite,
--wipe, and a drain's --force and --delete-local-data are not reused. Values given with -e that may
be secrets are not saved, so resume asks for them again.`,
		Example: "  shiftctl resume\n  shiftctl resume -i hosts --limit node3.example.com",
		Args:    noArguments,
		RunE: func(cmd *cobra.Command, _ []string) error {
			last, err := findRun(f.run.StateDir, f.input.sources, func(h journal.Header) bool {
				op, _ := operationNamed(h.Command)
				return !op.skippedByResume(h.Flags) && !h.Check
			})
			if errors.Is(err, journal.ErrNoRuns) {
				return fmt.Errorf("%w; repeat the original command, such as `shiftctl install`, which continues from the state of the hosts", err)
			} else if err != nil {
				return err
			}
			op, known := operationNamed(last.Command)
			if !known {
				return fmt.Errorf("the last run was `%s`, which this version of shiftctl does not have", last.Command)
			}
			if last.summary.Succeeded() {
				return f.nothingToResume(last)
			}
			if err := f.recall(cmd.Flags(), op, last.Header); err != nil {
				return err
			}
			f.backedUp, f.continues = last.leftABackup(), last.dir
			report.Note(os.Stderr, "Resuming "+last.title())
			return f.carryOut(cmd, op, last.Args)
		},
	}
	f.register(cmd, func() {
		f.registerInstall(cmd)
		f.registerDrain(cmd)
	})
	return cmd
}

// nothingToResume connects to nothing, and leaves no journal.
func (f *runFlags) nothingToResume(last recordedRun) error {
	report.Note(os.Stderr, fmt.Sprintf("Nothing to resume: the %s is complete. To start a new run, use `shiftctl %s`.",
		last.title(), last.Command))
	if !f.output.json {
		return nil
	}
	nothing := engine.Summary{Ended: true}
	for _, phase := range last.summary.Phases {
		nothing.Phases = append(nothing.Phases, engine.PhaseSummary{
			Name: phase.Name, Title: phase.Title, Status: engine.Skipped, Reason: "the run is complete",
		})
	}
	return report.WriteSummaryJSON(os.Stdout, last.Command, nothing, report.Footer{})
}

// notRecalled are answers, which were given to another plan, and the choices of one sitting.
var notRecalled = []string{
	"yes", "overwrite", "wipe", "force", "delete-local-data", "check", "exit-code", "output", "verbose", "quiet", "diff", "state-dir",
}

// addFlagsOf adds an operation's own flags to resume's, and returns them. Where both have a name, it gets the operation's meaning.
func addFlagsOf(op operation, flags *pflag.FlagSet) (own *pflag.FlagSet, err error) {
	if own = new(pflag.FlagSet); op.flags != nil {
		op.flags(own)
	}
	own.VisitAll(func(flag *pflag.Flag) {
		if shared := flags.Lookup(flag.Name); shared != nil {
			err = errors.Join(err, flag.Value.Set(shared.Value.String()))
			shared.Value = flag.Value
		}
	})
	flags.AddFlagSet(own)
	return own, err
}

// recall adds an earlier run's options to those that were given.
func (f *runFlags) recall(flags *pflag.FlagSet, op operation, run journal.Header) error {
	own, err := addFlagsOf(op, flags)
	if err != nil {
		return err
	}
	moved, err := f.moveTo(run.Dir)
	if err != nil {
		return err
	}
	if len(f.input.sources) == 0 {
		for _, source := range run.Inventories {
			if relative, err := filepath.Rel(run.Dir, source); !moved && err == nil && filepath.IsLocal(relative) {
				source = relative
			}
			f.input.sources = append(f.input.sources, source)
		}
	}
	overruled := slices.DeleteFunc(slices.Clone(notRecalled), func(name string) bool { return own.Lookup(name) != nil })
	flags.Visit(func(flag *pflag.Flag) { overruled = append(overruled, flag.Name) })
	if choice := []string{"phase", "from", "skip-phase"}; slices.ContainsFunc(choice, flags.Changed) {
		overruled = append(overruled, choice...)
	}
	for _, flag := range run.Flags {
		name, value, _ := strings.Cut(strings.TrimPrefix(flag, "--"), "=")
		if slices.Contains(overruled, name) {
			continue
		}
		if value == engine.Mask {
			return fmt.Errorf("the value of --%s was not saved because it may be a secret; pass the flag again", name)
		}
		if err := flags.Set(name, value); err != nil {
			return fmt.Errorf("the run used %s, which this version of shiftctl does not accept: %w", flag, err)
		}
	}
	return f.recallExtraVars(run.ExtraVars)
}

// moveTo enters the run's working directory, where its ansible.cfg and its
// relative paths are. The paths that were given just now keep their meaning.
func (f *runFlags) moveTo(dir string) (moved bool, err error) {
	if here, _ := os.Getwd(); dir == "" || dir == here {
		return false, nil
	}
	f.input.sources = absoluteSources(f.input.sources)
	for _, path := range append([]*string{&f.run.StateDir, &f.connection.options.PrivateKey},
		pointers(f.input.vaultFiles, f.input.vaultIDs)...) {
		if id, file, labelled := strings.Cut(*path, "@"); labelled && !strings.Contains(id, "/") {
			*path = id + "@" + absolutePath(file)
		} else if *path != "" {
			*path = absolutePath(*path)
		}
	}
	for _, argument := range append(pointers(f.input.extraVars), &f.selection.limit) {
		if file, isFile := strings.CutPrefix(*argument, "@"); isFile {
			*argument = "@" + absolutePath(file)
		}
	}
	if err := os.Chdir(dir); err != nil {
		return false, fmt.Errorf("cannot enter the directory where the run started: %w; repeat the original command, "+
			"which also continues the run", err)
	}
	return true, nil
}

func pointers(lists ...[]string) (all []*string) {
	for _, list := range lists {
		for i := range list {
			all = append(all, &list[i])
		}
	}
	return all
}

// recallExtraVars puts the stored ones first, so that those given now win.
func (f *runFlags) recallExtraVars(stored []string) error {
	var givenNow, recalled, missing []string
	for _, argument := range f.input.extraVars {
		options, err := f.input.options()
		if err != nil {
			return err
		}
		host, err := readAlone(argument, options)
		if err != nil {
			return err
		}
		givenNow = append(givenNow, host.VariableNames()...)
	}
	for i, entry := range stored {
		switch {
		case !isWithheld(entry):
			// Resume after resume would otherwise pile up copies.
			if !slices.Contains(stored[i+1:], entry) {
				recalled = append(recalled, entry)
			}
		case slices.Contains(givenNow, entry), slices.Contains(stored[i+1:], entry):
		case !interactive():
			missing = append(missing, entry)
		default:
			value, err := askSecret(entry + ", as given with -e: ")
			if err != nil {
				return err
			}
			mapping, _ := json.Marshal(map[string]string{entry: value}) // text always encodes
			recalled = append(recalled, string(mapping))
		}
	}
	if len(missing) > 0 {
		return fmt.Errorf("%s, given with -e, was not saved because it may be a secret; pass it again with -e, "+
			"or run `shiftctl install` to continue without it",
			strings.Join(missing, ", "))
	}
	f.input.extraVars = append(recalled, f.input.extraVars...)
	return nil
}
