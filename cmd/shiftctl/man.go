package main

import (
	"cmp"
	"errors"
	"os"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/cobra/doc"
	"github.com/spf13/pflag"

	"github.com/shiftctl/shiftctl/internal/version"
)

// manWidth leaves room for the margin in 80 columns.
const manWidth = 72

func manCommand() *cobra.Command {
	return &cobra.Command{
		Use:     "man DIR",
		Short:   "Write a man page for each command",
		Example: "  shiftctl man ~/.local/share/man/man1",
		RunE: func(_ *cobra.Command, args []string) error {
			if len(args) != 1 {
				return errors.New("man needs the directory to write to; see `shiftctl man --help`")
			}
			if err := os.MkdirAll(args[0], 0o755); err != nil {
				return err
			}
			root := rootCommand()
			asMarkdown(root)
			return doc.GenManTree(root, &doc.GenManHeader{Section: "1", Source: "shiftctl " + version.String(), Manual: "shiftctl manual"}, args[0])
		},
	}
}

// asMarkdown escapes the help, which is plain text and which the pages' generator reads as Markdown.
// It lists the flags as --help does: the generator would show each with an empty default.
func asMarkdown(cmd *cobra.Command) {
	escape := strings.NewReplacer("*", `\*`, "_", `\_`, "<", `\<`, "[", `\[`).Replace
	cmd.InitDefaultHelpFlag()
	cmd.Long = escape(cmp.Or(cmd.Long, cmd.Short)) + "\n\n# OPTIONS\n```\n" + cmd.Flags().FlagUsagesWrapped(manWidth) + "```\n"
	cmd.Short, cmd.DisableAutoGenTag = escape(cmd.Short), true
	cmd.Flags().VisitAll(func(flag *pflag.Flag) { flag.Hidden = true })
	for _, child := range cmd.Commands() {
		asMarkdown(child)
	}
}
