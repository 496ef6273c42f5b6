package main

import (
	"errors"
	"os"
	"slices"

	"github.com/spf13/cobra"

	"github.com/shiftctl/shiftctl/internal/report"
	"github.com/shiftctl/shiftctl/inventory"
	"github.com/shiftctl/shiftctl/phases"
)

func validateCommand() *cobra.Command {
	var input inventoryFlags
	var output outputFlag
	var verbose int
	cmd := &cobra.Command{
		Use:   "validate -i INVENTORY",
		Short: "Check an inventory for errors and unsupported settings",
		Long: `Validate lists all of an inventory's problems, each with its file and line. It connects to no
host.

An error is a mistake in the inventory, and gives exit status 1. An unsupported setting is valid
for 3.11, but shiftctl cannot install it. Warnings do not stop an install.`,
		Example: "  shiftctl validate -i hosts\n  shiftctl validate -i hosts -o json",
		Args:    noArguments,
		RunE: func(*cobra.Command, []string) error {
			inv, err := input.load()
			if errors.Is(err, errNoInventory) {
				return err
			}
			problems := unreadable(err)
			if err == nil {
				problems = phases.Validate(inv)
			}
			valid := !slices.ContainsFunc(problems, func(p phases.Problem) bool { return p.Severity == phases.SeverityError })
			if output.json {
				installable := valid && !slices.ContainsFunc(problems, func(p phases.Problem) bool { return p.Severity == phases.SeverityUnsupported })
				err = report.WriteJSON(os.Stdout, map[string]any{"valid": valid, "installable": installable, "problems": problems})
			} else {
				err = report.WriteProblems(os.Stdout, findings(problems), verbose > 0)
			}
			if err == nil && !valid {
				return errReported
			}
			return err
		},
	}
	input.register(cmd)
	output.register(cmd)
	cmd.Flags().CountVarP(&verbose, "verbose", "v", "also list the variables that are treated as user-defined")
	return cmd
}

// unreadable gives the reasons why an inventory did not load the shape of any other problem.
func unreadable(err error) []phases.Problem {
	problems := []phases.Problem{}
	var joined interface{ Unwrap() []error }
	var located *inventory.Error
	switch {
	case err == nil:
	case errors.As(err, &joined):
		for _, part := range joined.Unwrap() {
			problems = append(problems, unreadable(part)...)
		}
	case errors.As(err, &located):
		problems = append(problems, phases.Problem{
			File: located.Position.File, Line: located.Position.Line, Severity: phases.SeverityError, Message: located.Message,
		})
	default:
		problems = append(problems, phases.Problem{Severity: phases.SeverityError, Message: err.Error()})
	}
	return problems
}

func findings(problems []phases.Problem) []report.Finding {
	all := make([]report.Finding, len(problems))
	for i, p := range problems {
		all[i] = report.Finding{Severity: p.Severity, Text: phases.Problem{Message: p.Message, Fix: p.Fix}.Error()}
		if p.File != "" {
			all[i].Place = inventory.Position{File: p.File, Line: p.Line}.String()
		}
	}
	return all
}
