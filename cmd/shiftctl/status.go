package main

import (
	"os"

	"github.com/spf13/cobra"

	"github.com/shiftctl/shiftctl/internal/journal"
	"github.com/shiftctl/shiftctl/internal/report"
)

func statusCommand() *cobra.Command {
	var sources []string
	var stateDir string
	var output outputFlag
	var timeline, asPage bool
	cmd := &cobra.Command{
		Use:   "status [-i INVENTORY]",
		Short: "Show the summary of the run that is going on, or else of the last",
		Long: `Status reads the journal of the run that is going on, or else of the last, and connects to nothing.
Its exit status is 0 whenever it could show a run, however that run ended.`,
		Example: "  shiftctl status\n  shiftctl status --timeline\n  shiftctl status --html > run.html\n  shiftctl status -i hosts -o json",
		Args:    noArguments,
		RunE: func(*cobra.Command, []string) error {
			last, err := findRun(stateDir, sources, func(journal.Header) bool { return true })
			if err != nil {
				return err
			}
			footer := report.Footer{Restart: last.Restart, LogPath: journal.LogPath(last.dir), InventoryEdits: last.InventoryEdits}
			if here, _ := os.Getwd(); last.Restart != "" && last.Dir != "" && last.Dir != here {
				footer.Restart = "cd " + shellWord(last.Dir) + " && " + last.Restart
			}
			if asPage {
				return report.WritePage(os.Stdout, last.title(), last.summary, footer)
			}
			if output.json {
				return report.WriteSummaryJSON(os.Stdout, last.Command, last.summary, footer)
			}
			report.Note(os.Stdout, "Run: "+last.title())
			if timeline {
				if err := report.WriteTimeline(os.Stdout, last.summary); err != nil {
					return err
				}
			}
			return report.WriteSummary(os.Stdout, last.summary, footer, report.OptionsFor(os.Stdout, false, 0).Color)
		},
	}
	cmd.Flags().StringArrayVarP(&sources, "inventory", "i", nil, "show the last run of this inventory `file`")
	cmd.Flags().BoolVar(&timeline, "timeline", false, "also show when each phase was at work on each host, and the critical path")
	cmd.Flags().BoolVar(&asPage, "html", false, "print one self-contained page with the summary, the timeline and each failure")
	output.register(cmd)
	cmd.MarkFlagsMutuallyExclusive("html", "output")
	registerStateDir(cmd, &stateDir)
	return cmd
}
