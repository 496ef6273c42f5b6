package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/shiftctl/shiftctl/internal/engine"
	"github.com/shiftctl/shiftctl/internal/mirror"
	"github.com/shiftctl/shiftctl/internal/mirrorplan"
	"github.com/shiftctl/shiftctl/internal/report"
	"github.com/shiftctl/shiftctl/internal/report/printer"
	"github.com/shiftctl/shiftctl/phases"
)

type mirrorFlags struct {
	input                            inventoryFlags
	output                           outputFlag
	to, from, toArchive, fromArchive string
	caFiles, insecure                []string
}

func mirrorCommand() *cobra.Command {
	var f mirrorFlags
	cmd := &cobra.Command{
		Use:   "mirror {-i INVENTORY | --from-archive DIR} {--to REGISTRY | --to-archive DIR}",
		Short: "Copy the images to a mirror registry, directly or through an archive",
		Long: `Mirror copies the images that the inventory needs, and keeps their digests. Images that are
already at the destination are skipped. It does not connect to the cluster's hosts.

Registry credentials come from the inventory and from docker's config.json, and proxy settings
from HTTPS_PROXY and NO_PROXY. With --from-archive, the inventory is optional and is used only
for credentials.`,
		Example: "  shiftctl images mirror -i hosts --to mirror.example.com:5000\n  shiftctl images mirror -i hosts --to-archive images",
		Args:    noArguments,
		RunE:    func(cmd *cobra.Command, _ []string) error { return f.run(cmd.Context()) },
	}
	f.input.register(cmd)
	f.output.register(cmd)
	flags := cmd.Flags()
	flags.StringVar(&f.to, "to", "", "mirror registry to copy to, as `HOST[:PORT][/PATH]`")
	flags.StringVar(&f.from, "from", "", fromUsage)
	flags.StringVar(&f.toArchive, "to-archive", "", "`directory` to write the images to")
	flags.StringVar(&f.fromArchive, "from-archive", "", "`directory` to read the images from")
	flags.StringArrayVar(&f.caFiles, "ca-file", nil, "`file` with extra CA certificates to trust; may be repeated")
	flags.StringArrayVar(&f.insecure, "insecure", nil,
		"skip TLS verification and allow plain HTTP for the registry `HOST[:PORT]`; may be repeated")
	return cmd
}

// check gives the mirror, which is empty for an archive.
func (f *mirrorFlags) check() (mirrorplan.Mirror, error) {
	for i, value := range f.insecure {
		registry, err := parseMirror("--insecure", value)
		if err != nil {
			return "", err
		}
		f.insecure[i], _, _ = strings.Cut(string(registry), "/")
	}
	switch {
	case (f.to == "") == (f.toArchive == ""):
		return "", errors.New("give either --to or --to-archive")
	case f.fromArchive != "" && (f.toArchive != "" || f.from != ""):
		return "", errors.New("--from-archive needs --to, and cannot be combined with --to-archive or --from")
	case f.to == "":
		return "", nil
	default:
		return parseMirror("--to", f.to)
	}
}

func (f *mirrorFlags) run(ctx context.Context) error {
	to, err := f.check()
	if err != nil {
		return err
	}
	var redactor engine.Redactor
	plan := &mirrorplan.Plan{}
	switch {
	case f.fromArchive == "":
		plan, err = planMirror(&f.input, to, f.from, &redactor)
		if err == nil {
			warnOfCaveats(plan, &redactor)
		}
	case len(f.input.sources) > 0:
		plan, err = planMirror(&f.input, "", "", &redactor)
	}
	if err != nil {
		return err
	}
	access := mirror.Access{CAFiles: f.caFiles, Insecure: f.insecure, AddSecrets: redactor.Add}
	for _, login := range plan.Logins {
		access.Logins = append(access.Logins, mirror.Login(login))
	}
	registries, err := mirror.NewRegistries(access)
	if err != nil {
		return fmt.Errorf("--ca-file: %w", err)
	}

	copier := &mirror.Copier{From: registries, To: registries, Redact: redactor.Redact, Pause: 2 * time.Second}
	var jobs []mirror.Job
	switch {
	case f.fromArchive != "":
		archive, err := mirror.OpenArchive(f.fromArchive)
		if err != nil {
			return err
		}
		copier.From = archive
		for _, entry := range archive.Entries() {
			jobs = append(jobs, mirror.Job{Source: entry.Path, Target: to.Place(entry.Name, entry.Path)})
		}
	case f.toArchive != "":
		var entries []mirror.Entry
		for _, image := range plan.Images {
			entries = append(entries, mirror.Entry{Path: image.Path, Name: image.Name, Source: image.Source})
			jobs = append(jobs, mirror.Job{Source: image.Source, Target: image.Path})
		}
		archive, err := mirror.CreateArchive(f.toArchive, entries)
		if errors.Is(err, mirror.ErrBusy) {
			report.Error(os.Stderr, err)
			return phases.ErrLocked
		} else if err != nil {
			return err
		}
		defer archive.Close()
		copier.To = archive
	default:
		for _, image := range plan.Images {
			jobs = append(jobs, mirror.Job{Source: image.Source, Target: image.Mirror})
		}
	}
	copier.Progress = &printer.MirrorProgress{Out: os.Stderr, Total: len(jobs), Every: 5 * time.Second}
	ctx, _ = watchSignals(ctx)
	return f.conclude(copier.Copy(ctx, jobs), plan.Settings)
}

func (f *mirrorFlags) conclude(results []mirror.Result, settings []mirrorplan.Setting) (err error) {
	if f.output.json {
		err = report.WriteJSON(os.Stdout, map[string]any{"images": results, "inventory": append([]mirrorplan.Setting{}, settings...)})
	} else if err = printer.WriteMirrorSummary(os.Stdout, results); err == nil {
		_, err = fmt.Print(settingLines(settings))
	}
	some := func(status mirror.Status) bool {
		return slices.ContainsFunc(results, func(result mirror.Result) bool { return result.Status == status })
	}
	switch {
	case some(mirror.Interrupted):
		return phases.ErrInterrupted
	case some(mirror.Failed):
		return phases.ErrFailed
	default:
		return err
	}
}
