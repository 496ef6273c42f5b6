package main

import (
	"fmt"
	"os"

	"github.com/spf13/cobra"

	"github.com/shiftctl/shiftctl/internal/report"
)

func packagesCommand() *cobra.Command {
	var input inventoryFlags
	var output outputFlag
	cmd := &cobra.Command{
		Use:     "packages -i INVENTORY",
		Short:   "List the RPMs that the inventory needs, without connecting",
		Example: "  shiftctl packages -i hosts",
		Args:    noArguments,
		RunE: func(*cobra.Command, []string) error {
			plan, err := input.offlinePlan()
			if err != nil {
				return err
			}
			packages := plan.Packages()
			if output.json {
				return report.WriteJSON(os.Stdout, map[string]any{"packages": packages})
			}
			for _, p := range packages {
				if _, err := fmt.Println(p.Name + p.Version); err != nil {
					return err
				}
			}
			return nil
		},
	}
	input.register(cmd)
	output.register(cmd)
	return cmd
}
