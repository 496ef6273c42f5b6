package main

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/shiftctl/shiftctl/internal/cluster/clustertest"
	"github.com/shiftctl/shiftctl/phases"
)

// everyCommand leaves out help and completion, which cobra adds when it runs.
func everyCommand(cmd *cobra.Command) []*cobra.Command {
	all := []*cobra.Command{cmd}
	for _, child := range cmd.Commands() {
		all = append(all, everyCommand(child)...)
	}
	return all
}

// parse does all that precedes a command's own code, and looks at the phases that it names.
func parse(args []string) (*cobra.Command, error) {
	root := rootCommand()
	root.InitDefaultCompletionCmd()
	cmd, rest, err := root.Find(args)
	if err != nil {
		return nil, err
	}
	cmd.InitDefaultHelpFlag()
	if err := cmd.ParseFlags(rest); err != nil || cmd.Flags().Changed("help") {
		return cmd, err
	}
	if !cmd.Runnable() {
		return nil, fmt.Errorf("%s needs a subcommand", cmd.CommandPath())
	}
	arguments := cmd.Flags().Args()
	problems := []error{cmd.ValidateArgs(arguments), cmd.ValidateRequiredFlags(), cmd.ValidateFlagGroups()}
	if len(cmd.ValidArgs) > 0 {
		problems = append(problems, cobra.OnlyValidArgs(cmd, arguments))
	}
	for _, flag := range []string{"phase", "skip-phase"} {
		names, _ := cmd.Flags().GetStringSlice(flag)
		for _, name := range names {
			complete, _ := cmd.GetFlagCompletionFunc(flag)
			if known, _ := complete(cmd, nil, ""); !slices.Contains(known, name) {
				problems = append(problems, fmt.Errorf("there is no phase %s", name))
			}
		}
	}
	return cmd, errors.Join(problems...)
}

func TestResumeTakesEveryFlagOfTheCommandsThatItContinues(t *testing.T) {
	for _, op := range operations() {
		if op.neverResumed {
			continue
		}
		original, _, err := rootCommand().Find(strings.Fields(op.name))
		if err != nil {
			t.Fatal(err)
		}
		flags := resumeCommand().Flags()
		if _, err := addFlagsOf(op, flags); err != nil {
			t.Errorf("%s: %v", op.name, err)
		}
		original.Flags().VisitAll(func(flag *pflag.Flag) {
			taken := flags.Lookup(flag.Name)
			if !slices.Contains(notRecalled, flag.Name) && (taken == nil || taken.Value.Type() != flag.Value.Type()) {
				t.Errorf("resume does not take --%s of %s", flag.Name, op.name)
			}
		})
	}
}

func TestEveryCommandHasAnExampleThatParses(t *testing.T) {
	for _, cmd := range everyCommand(rootCommand()) {
		ofItself := false
		for line := range strings.Lines(cmd.Example) {
			args, found := invocationIn(line)
			if !found {
				continue
			}
			target, err := parse(args)
			if err != nil {
				t.Errorf("%s: %v", strings.TrimSpace(line), err)
			}
			ofItself = ofItself || target != nil && strings.HasPrefix(target.CommandPath(), cmd.CommandPath())
		}
		if !ofItself || cmd.Short == "" {
			t.Errorf("the help of `%s` needs a summary, and an example of the command", cmd.CommandPath())
		}
	}
}

func TestCompletionKnowsThePhasesOfThePlans(t *testing.T) {
	inv := clustertest.Inventory(t)
	plan, err := phases.Install(inv, phases.Options{})
	if err != nil {
		t.Fatal(err)
	}
	var all, addOns []string
	for _, phase := range plan.Phases() {
		all = append(all, phase.Name)
		if _, err := phases.Uninstall(inv, phase.Name, phases.Options{}); err == nil {
			addOns = append(addOns, phase.Name)
		}
	}
	if diff := cmp.Diff([][]string{all, addOns}, [][]string{phases.InstallPhaseNames(), phases.AddOnNames()}); diff != "" {
		t.Errorf("completion differs from the plans:\n%s", diff)
	}
}

func TestEachCommandHasAManPageWithItsHelpIntact(t *testing.T) {
	dir := t.TempDir()
	if out, err := exec.Command("shiftctl", "man", dir).CombinedOutput(); err != nil {
		t.Fatalf("%v: %s", err, out)
	}
	for _, cmd := range everyCommand(rootCommand()) {
		page, err := os.ReadFile(filepath.Join(dir, strings.ReplaceAll(cmd.CommandPath(), " ", "-")+".1"))
		if err != nil {
			t.Fatal(err)
		}
		text := strings.NewReplacer(`\&`, "", `\fB`, "", `\fR`, "", `\-`, "-").Replace(string(page))
		for word := range strings.FieldsSeq(strings.ReplaceAll(cmd.Short+" "+cmd.Long+" "+cmd.Example, "`", "")) {
			if !strings.Contains(text, word) {
				t.Errorf("the page of %s has lost %q", cmd.CommandPath(), word)
			}
		}
	}
}
