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
		Use:   "packages -i INVENTORY",
		Short: "List the RPM packages that the inventory needs",
		Long: `Packages lists the RPM packages that an install of this inventory needs, for example to fill a
local repository. It connects to no host.`,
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
