package main

import (
	"errors"
	"os"
	"strings"

	"github.com/spf13/cobra"

	"github.com/shiftctl/shiftctl/internal/addons"
	"github.com/shiftctl/shiftctl/internal/cluster"
	"github.com/shiftctl/shiftctl/internal/engine"
	"github.com/shiftctl/shiftctl/internal/report"
	"github.com/shiftctl/shiftctl/inventory"
)

func explainCommand() *cobra.Command {
	var input inventoryFlags
	var output outputFlag
	cmd := &cobra.Command{
		Use:   "explain VARIABLE [-i INVENTORY]",
		Short: "Describe an inventory variable and, with -i, show where it is set",
		Long: `Explain shows a variable's meaning, type and default, and whether shiftctl supports it. With -i
it also shows where the inventory sets the variable, and for which hosts. It connects to no
host.`,
		Example: "  shiftctl explain oreg_url\n  shiftctl explain openshift_node_group_name -i hosts",
		RunE: func(_ *cobra.Command, args []string) error {
			if len(args) != 1 {
				return errors.New("explain needs the name of one variable; docs/reference/variables.md lists them")
			}
			var inv *inventory.Inventory
			if len(input.sources) > 0 {
				var err error
				if inv, err = input.load(); err != nil {
					return err
				}
			}
			e := addons.Schema.Explain(args[0], inv, engine.Mask)
			var err error
			if output.json {
				err = report.WriteJSON(os.Stdout, e)
			} else {
				err = report.WriteFields(os.Stdout, e.Name, explanationFields(e, inv != nil))
			}
			if err == nil && e.Status == cluster.Unknown && len(e.Values) == 0 {
				return errReported
			}
			return err
		},
	}
	input.register(cmd)
	output.register(cmd)
	return cmd
}

func explanationFields(e cluster.Explanation, withInventory bool) [][2]string {
	fields := [][2]string{
		{"Meaning", e.Help}, {"Status", strings.TrimSuffix(string(e.Status)+": "+e.Reason, ": ")},
		{"Type", e.Type}, {"Scope", e.Scope}, {"Default", e.Default}, {"Similar", strings.Join(e.Similar, ", ")},
	}
	if e.Secret {
		fields = append(fields, [2]string{"Secret", "yes; it is never shown"})
	}
	for _, value := range e.Values {
		fields = append(fields, [2]string{"Set", value.Position + ": " + value.Text + " for " + report.SomeHosts(value.Hosts)})
	}
	if withInventory && len(e.Values) == 0 {
		fields = append(fields, [2]string{"Set", "nowhere in this inventory"})
	}
	return fields
}
