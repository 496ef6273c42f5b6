package adopt

import (
	"cmp"
	"context"
	"crypto/sha256"
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/shiftctl/shiftctl/internal/engine"
	"github.com/shiftctl/shiftctl/internal/report"
	"github.com/shiftctl/shiftctl/internal/resource"
	"github.com/shiftctl/shiftctl/internal/resource/api"
	"github.com/shiftctl/shiftctl/internal/session"
	"github.com/shiftctl/shiftctl/internal/shell"
	"github.com/shiftctl/shiftctl/internal/step"
)

// Comparison finds where a cluster differs from what an install wants of it.
type Comparison struct {
	session *session.Session
	// install is that install's plan.
	install []engine.Phase
	found   differences
}

// Compare returns a comparison that has found nothing yet.
func Compare(s *session.Session, install []engine.Phase) *Comparison {
	return &Comparison{session: s, install: install}
}

// Differences lists what the comparison's phase has found.
func (c *Comparison) Differences() []report.Difference { return c.found.sorted() }

// acceptedPath is on each master. It lists the sums of the differences that the last adoption has shown.
func acceptedPath(h *session.Host) string { return path.Join(h.Exec.StateDir, resource.AcceptedName) }

// Drift looks for the hand edits that no adoption has shown.
func (c *Comparison) Drift() engine.Phase {
	return c.phase("drift", "Hand Edits", func(ctx context.Context, h *session.Host) error {
		accepted, err := h.Live.ReadSharedFile(ctx, acceptedPath(h))
		if err != nil {
			return err
		}
		return c.compare(ctx, h, strings.Fields(string(accepted)))
	})
}

func (c *Comparison) phase(name, title string, inspect func(context.Context, *session.Host) error) engine.Phase {
	phase := engine.Phase{Name: name, Title: title}
	for _, host := range c.session.Spec.Hosts {
		phase.Steps = append(phase.Steps, c.session.Step(step.ID{Name: "settings"}, host.Name, nil, session.Inspecting(
			func(ctx context.Context, l *session.Live) error { return inspect(ctx, l.Host(host.Name)) },
		)))
	}
	return phase
}

// wantedOn lists, phase by phase, all that the install wants of a host that has been set up, with the objects that are listed under it.
func (c *Comparison) wantedOn(ctx context.Context, h *session.Host) (all [][]engine.Resource, _ error) {
	l, first := h.Live, c.session.FirstMaster().Name
	if h.Exec.ForgetBaseline && h.Name != first || l.Primary.API.Client == nil || !l.HasAPIPod() {
		return nil, nil
	}
	for _, phase := range c.install {
		var ofPhase []engine.Resource
		for _, s := range phase.Steps {
			if cmp.Or(s.Host, first) != h.Name {
				continue
			}
			resources, err := step.Resources(ctx, s)
			if err != nil && (shell.IsUnreachable(err) || l.Primary.ServesAsFound(ctx) != nil) {
				return nil, err
			} else if err != nil {
				// The step waits for something that an install has yet to make.
				h.Log(phase.Name+"/"+s.Name+" is not compared", err.Error())
			}
			ofPhase = append(ofPhase, resources...)
		}
		all = append(all, ofPhase)
	}
	return all, nil
}

func (c *Comparison) compare(ctx context.Context, h *session.Host, accepted []string) error {
	wanted, err := c.wantedOn(ctx, h)
	if err != nil {
		return err
	}
	var found []resource.Difference
	for _, one := range slices.Concat(wanted...) {
		more, err := api.Differences(ctx, one)
		if err != nil {
			return err
		}
		found = append(found, slices.DeleteFunc(more, withoutEffect)...)
	}
	redact := h.Live.Redactor.Redact
	for _, d := range found {
		shown := report.Difference{
			In: d.In, Key: strings.Join(d.Path, "."), Cluster: redact(d.Live), Inventory: redact(d.Want),
			Line: redact(string(resource.File{}.Masked([]byte(matchingLine(h.Live.Cluster, d, found))))),
		}
		if d.Object.Kind == "" {
			shown.Hosts = []string{h.Name}
		}
		sum := fmt.Sprintf("%x", sha256.Sum256(fmt.Appendf(nil, "%q", []any{shown.Hosts, d.In, d.Path, d.Sum})))
		if !slices.Contains(accepted, sum) {
			c.found.add(shown, sum)
		}
	}
	return nil
}
