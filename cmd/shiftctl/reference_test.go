package main

import (
	"cmp"
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
)

const referencePath = repository + "/docs/reference/cli.md"

// sharedByAtLeast is how many commands must have a flag for it to be described once, at the top.
const sharedByAtLeast = 8

func TestTheManualsCommandReference(t *testing.T) {
	want := commandReference(everyCommand(rootCommand()))
	if *update {
		if err := os.WriteFile(referencePath, []byte(want), 0o644); err != nil {
			t.Fatal(err)
		}
	}
	if got, err := os.ReadFile(referencePath); string(got) != want {
		t.Errorf("%s is out of date; run this test with -update (%v)", referencePath, err)
	}
}

func commandReference(commands []*cobra.Command) string {
	identity := func(flag *pflag.Flag) string { return flag.Name + flag.Shorthand + flag.DefValue + flag.Usage }
	uses := map[string]int{}
	for _, cmd := range commands {
		cmd.Flags().VisitAll(func(flag *pflag.Flag) { uses[identity(flag)]++ })
	}
	var sections strings.Builder
	shared := new(pflag.FlagSet)
	for _, cmd := range commands {
		own, sharedNames := new(pflag.FlagSet), []string{}
		cmd.Flags().VisitAll(func(flag *pflag.Flag) {
			switch first := shared.Lookup(flag.Name); {
			case flag.Hidden:
			case uses[identity(flag)] < sharedByAtLeast, first != nil && identity(first) != identity(flag):
				own.AddFlag(flag)
			case first == nil:
				shared.AddFlag(flag)
				fallthrough
			default:
				sharedNames = append(sharedNames, "`--"+flag.Name+"`")
			}
		})
		fmt.Fprintf(&sections, "\n## %s\n\n```\n%s\n\nUsage: %s\n", cmd.CommandPath(),
			strings.TrimSpace(cmp.Or(cmd.Long, cmd.Short)), cmd.UseLine())
		if cmd.Example != "" {
			fmt.Fprintf(&sections, "\nExamples:\n%s\n", strings.TrimRight(cmd.Example, "\n"))
		}
		if own.HasFlags() {
			sections.WriteString("\nFlags:\n" + own.FlagUsagesWrapped(120))
		}
		sections.WriteString("```\n")
		if len(sharedNames) > 0 {
			sections.WriteString("\n[Common flags](#common-flags): " + strings.Join(sharedNames, ", ") + ".\n")
		}
	}
	return "# Commands\n\n<!-- Made from the commands' help by: go test ./cmd/shiftctl -update -->\n\n## Common flags\n\n```\n" +
		shared.FlagUsagesWrapped(120) + "```\n" + sections.String()
}
