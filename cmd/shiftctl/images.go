package main

import (
	"errors"
	"fmt"
	"os"

	"github.com/spf13/cobra"

	"github.com/shiftctl/shiftctl/internal/report"
	"github.com/shiftctl/shiftctl/phases"
)

func imagesCommand() *cobra.Command {
	var input inventoryFlags
	var output outputFlag
	var to, from string
	cmd := &cobra.Command{
		Use:   "images -i INVENTORY",
		Short: "List the container images that the inventory needs",
		Long: `Images lists every container image that an install of this inventory needs. It connects to no
host and no registry. To copy the images for a disconnected install, use shiftctl images mirror.`,
		Example: "  shiftctl images -i hosts\n  shiftctl images -i hosts --mirror mirror.example.com:5000",
		Args:    noArguments,
		RunE: func(cmd *cobra.Command, _ []string) error {
			if cmd.Flags().Changed("mirror") {
				return listMirrorNames(&input, output, to, from)
			}
			if from != "" {
				return errors.New("--from needs --mirror")
			}
			inv, err := input.load()
			if err != nil {
				return err
			}
			plan, err := phases.Install(inv, phases.Options{})
			if err != nil {
				return err
			}
			images, caveats := plan.Images()
			for _, caveat := range caveats {
				report.Warn(os.Stderr, caveat)
			}
			if output.json {
				return report.WriteJSON(os.Stdout, map[string]any{"images": images})
			}
			for _, image := range images {
				if _, err := fmt.Println(image.Name); err != nil {
					return err
				}
			}
			return nil
		},
	}
	input.register(cmd)
	output.register(cmd)
	cmd.Flags().StringVar(&to, "mirror", "",
		"show each image's name in the mirror registry `HOST[:PORT][/PATH]`, and the inventory settings to use it")
	cmd.Flags().StringVar(&from, "from", "", fromUsage)
	cmd.AddCommand(mirrorCommand())
	return cmd
}
