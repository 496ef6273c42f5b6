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
		Short: "Write the host files and API objects of an install to a local directory",
		Long: `Render writes each host's files to DIR/hosts/HOST/<path on the host> and the API objects to
DIR/objects/**.yaml. It connects to no host.

Keys and certificates are not written, and secrets are masked. Values that depend on host facts
appear as placeholders, such as __IP_OF_node1.example.com__.`,
		Example: "  shiftctl render -i hosts --out rendered",
		Args:    noArguments,
		RunE: func(*cobra.Command, []string) error {
			if out == "" {
				return errors.New("no output directory was given; name one with --out")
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
	cmd.Flags().StringVar(&out, "out", "", "`directory` to write to, which must be new or empty")
	return cmd
}
