package main

import (
	"errors"
	"fmt"
	"os"
	"strings"

	"github.com/shiftctl/shiftctl/internal/addons"
	"github.com/shiftctl/shiftctl/internal/engine"
	"github.com/shiftctl/shiftctl/internal/mirrorplan"
	"github.com/shiftctl/shiftctl/internal/report"
)

// fromPublishers cannot be a registry, whose host has a dot or a port.
const fromPublishers = "upstream"

const fromUsage = "registry to take the images from instead of the inventory's: `HOST[:PORT][/PATH]`, or " + fromPublishers +
	" for the public OpenShift or OKD registries"

func parseMirror(flag, value string) (mirrorplan.Mirror, error) {
	mirror, err := mirrorplan.Parse(value)
	if err != nil {
		return "", fmt.Errorf("%s %w", flag, err)
	}
	return mirror, nil
}

// planMirror tells the redactor of the inventory's secrets.
func planMirror(input *inventoryFlags, to mirrorplan.Mirror, from string, redactor *engine.Redactor) (plan *mirrorplan.Plan, err error) {
	request := mirrorplan.Request{To: to, FromPublishers: from == fromPublishers}
	if from != "" && !request.FromPublishers {
		if request.From, err = parseMirror("--from", from); err != nil {
			return nil, err
		}
	}
	inv, err := input.load()
	if err != nil {
		return nil, err
	}
	plan, err = mirrorplan.New(addons.Schema, inv, request)
	// A message may quote a name that came out of a vault.
	redactor.Add(inv.Secrets()...)
	if err != nil {
		return nil, errors.New(redactor.Redact(err.Error()))
	}
	redactor.Add(plan.Secrets...)
	return plan, nil
}

func warnOfCaveats(plan *mirrorplan.Plan, redactor *engine.Redactor) {
	for _, caveat := range plan.Caveats {
		report.Warn(os.Stderr, redactor.Redact(caveat))
	}
}

// listMirrorNames is `images --mirror`.
func listMirrorNames(input *inventoryFlags, output outputFlag, to, from string) error {
	mirror, err := parseMirror("--mirror", to)
	if err != nil {
		return err
	}
	var redactor engine.Redactor
	plan, err := planMirror(input, mirror, from, &redactor)
	if err != nil {
		return err
	}
	warnOfCaveats(plan, &redactor)
	if output.json {
		return report.WriteJSON(os.Stdout, map[string]any{"images": plan.Images, "inventory": plan.Settings})
	}
	var out strings.Builder
	for _, image := range plan.Images {
		report.Note(&out, image.Source+" "+image.Mirror)
	}
	if len(plan.Settings) > 0 {
		out.WriteString("\n")
	}
	_, err = fmt.Print(out.String() + settingLines(plan.Settings))
	return err
}

// settingLines can be pasted into an INI inventory, where a comment needs a line of its own.
func settingLines(settings []mirrorplan.Setting) string {
	if len(settings) == 0 {
		return ""
	}
	var out strings.Builder
	out.WriteString("# For an install from the mirror, in [OSEv3:vars]:\n")
	for _, setting := range settings {
		if setting.Replaces != "" {
			report.Note(&out, "# in place of "+setting.Replaces)
		}
		report.Note(&out, setting.Variable+"="+setting.Value)
	}
	return out.String()
}
