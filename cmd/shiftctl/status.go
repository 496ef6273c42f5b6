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
		Short: "Show the summary of the current or most recent run",
		Long: `Status shows the summary of the run in progress or, if there is none, of the most recent run. It
reads the local journal and connects to no host. For the state of the cluster, run shiftctl
info.

Exit status: 0 if a run was shown, even a failed one.`,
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
	cmd.Flags().StringArrayVarP(&sources, "inventory", "i", nil, "show the most recent run of this inventory `file`")
	cmd.Flags().BoolVar(&timeline, "timeline", false, "also show when each phase ran on each host, and the critical path")
	cmd.Flags().BoolVar(&asPage, "html", false, "print a self-contained HTML page with the summary, the timeline and the failures")
	output.register(cmd)
	cmd.MarkFlagsMutuallyExclusive("html", "output")
	registerStateDir(cmd, &stateDir)
	return cmd
}
