// Package inspect has the commands that only look at hosts. They run no phase, take no lock and keep no journal.
package inspect

import (
	"context"
	"slices"
	"strings"
	"time"

	"github.com/shiftctl/shiftctl/internal/engine"
	"github.com/shiftctl/shiftctl/internal/layout"
	"github.com/shiftctl/shiftctl/internal/pki"
	"github.com/shiftctl/shiftctl/internal/session"
)

// HostError is a failure outside any phase, which no summary explains.
type HostError struct {
	Host string
	Err  error
}

func (e *HostError) Error() string {
	problem := engine.Problems(e.Err)[0]
	lines := slices.Concat([]string{e.Host + ": " + problem.Cause}, problem.Details, []string{problem.Fix})
	return strings.Join(slices.DeleteFunc(lines, func(line string) bool { return line == "" }), "\n")
}

func onHost(h *session.Host, err error) error {
	if err == nil {
		return nil
	}
	return &HostError{h.Name, err}
}

// readMaster connects to a master, and reads its keys and its configuration.
func readMaster(ctx context.Context, i *session.Inspection, h *session.Host) error {
	defer time.AfterFunc(engine.SlowAfter, func() { i.NoteSlow(h.Name) }).Stop()
	if err := i.Connect(ctx, h); err != nil {
		return err
	}
	h.Facts = h.Found.Facts
	if err := h.ReadKeysAndConfig(ctx); err != nil || h.MasterConfig != nil {
		return err
	}
	return &engine.Problem{
		Cause: "the host has no valid " + layout.MasterConfigPath,
		Fix:   "Pass a master to --from-cluster. A master has the directory " + pki.MasterDir + ".",
	}
}
