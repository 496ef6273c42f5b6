package main

import (
	"os"

	"github.com/spf13/cobra"

	"github.com/shiftctl/shiftctl/internal/report"
	"github.com/shiftctl/shiftctl/inventory"
	"github.com/shiftctl/shiftctl/phases"
)

func planCommand() *cobra.Command {
	var input inventoryFlags
	var selection selectionFlags
	var output outputFlag
	cmd := &cobra.Command{
		Use:   "plan -i INVENTORY",
		Short: "List the install phases and their hosts",
		Long: `Plan lists the phases of an install in order, with the hosts of each phase or the reason why it
is skipped. It connects to no host. To see what would change on the hosts, run shiftctl install
--check.`,
		Example: "  shiftctl plan -i hosts\n  shiftctl plan -i hosts --from hosted -o json",
		Args:    noArguments,
		RunE: func(cmd *cobra.Command, _ []string) error {
			plan, err := input.offlineSelection(func(inv *inventory.Inventory, whole *phases.Plan) (*phases.Plan, error) {
				return selection.apply(cmd, inv, whole)
			})
			if err != nil {
				return err
			}
			if output.json {
				return report.WriteJSON(os.Stdout, map[string]any{"phases": plan.Phases()})
			}
			var rows []report.PlanPhase
			for _, phase := range plan.Phases() {
				rows = append(rows, report.PlanPhase(phase))
			}
			return report.WritePlan(os.Stdout, rows)
		},
	}
	input.register(cmd)
	selection.register(cmd)
	output.register(cmd)
	return cmd
}
