package main

import (
	"errors"
	"fmt"

	"github.com/spf13/cobra"
)

func renderCommand() *cobra.Command {
	var input inventoryFlags
	var out string
	cmd := &cobra.Command{
		Use:   "render -i INVENTORY --out DIR",
		Short: "Write the hosts' files and the API objects to a folder, without connecting",
		Long: `Render writes DIR/hosts/HOST/<path on the host> and DIR/objects/**.yaml.

There are no keys or certificates, and secrets are masked. What only a host can
tell is a placeholder such as __IP_OF_node1.example.com__.`,
		Example: "  shiftctl render -i hosts --out rendered",
		Args:    noArguments,
		RunE: func(*cobra.Command, []string) error {
			if out == "" {
				return errors.New("no folder was given; name one with --out")
			}
			plan, err := input.offlinePlan()
			if err != nil {
				return err
			}
			count, err := plan.Render(out)
			if err != nil {
				return err
			}
			_, err = fmt.Printf("Wrote %d files to %s.\n", count, out)
			return err
		},
	}
	input.register(cmd)
	cmd.Flags().StringVar(&out, "out", "", "`folder` to write to, which must be new or empty")
	return cmd
}
