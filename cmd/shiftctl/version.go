package main

import (
	"fmt"
	"os"
	"runtime"

	"github.com/spf13/cobra"

	"github.com/shiftctl/shiftctl/internal/report"
	"github.com/shiftctl/shiftctl/internal/version"
)

func versionCommand() *cobra.Command {
	var output outputFlag
	cmd := &cobra.Command{
		Use:     "version",
		Short:   "Print shiftctl's version",
		Example: "  shiftctl version -o json",
		Args:    noArguments,
		RunE: func(*cobra.Command, []string) error {
			platform := runtime.GOOS + "/" + runtime.GOARCH
			if output.json {
				return report.WriteJSON(os.Stdout, map[string]string{"version": version.String(), "go": runtime.Version(), "platform": platform})
			}
			_, err := fmt.Printf("shiftctl %s (%s, %s)\n", version.String(), runtime.Version(), platform)
			return err
		},
	}
	output.register(cmd)
	return cmd
}
