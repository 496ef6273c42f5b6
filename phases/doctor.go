package phases

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/shiftctl/shiftctl/internal/cluster"
	"github.com/shiftctl/shiftctl/internal/doctor"
	"github.com/shiftctl/shiftctl/internal/engine"
	"github.com/shiftctl/shiftctl/internal/facts"
	"github.com/shiftctl/shiftctl/internal/report"
	"github.com/shiftctl/shiftctl/internal/resource"
	"github.com/shiftctl/shiftctl/internal/version"
	"github.com/shiftctl/shiftctl/inventory"
)

// Doctor looks at a running cluster and writes what is wrong with it to the
// summary. It takes no lock, changes nothing and keeps no journal, and of the
// inventory it minds only the roles and the ways to the hosts. Unless bundle is
// empty, it names a new file for the logs. The error is ErrUnreachable or
// ErrFailed if a fault was found.
func Doctor(ctx context.Context, inv *inventory.Inventory, options Options, how RunOptions, bundle string) error {
	request := options.forRoles(cluster.Growth{})
	plan, err := newPlan("doctor", conduct{readsOnly: true}, nil, inv, request)
	if err != nil {
		return err
	}
	// It is made first, so that a bad name costs no wait.
	var file *os.File
	if bundle != "" {
		if file, err = os.OpenFile(bundle, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600); err != nil {
			return fmt.Errorf("cannot make the bundle: %w", err)
		}
	}
	scrubber := doctor.NewScrubber(append(cluster.AllSecrets(inv), plan.cluster.Secrets...)...)
	r := plan.openReadOnly(ctx, how)
	defer r.dialer.Close()
	r.mask = scrubber.Scrub

	visit := doctor.Gather(ctx, r.doctorsTargets(), cmp.Or(how.Forks, engine.DefaultForks), scrubber, r.noteSlow)
	diagnosis := scrubber.Diagnosis(doctor.Judge(&visit.Evidence))
	var unwritten error
	if file != nil {
		if unwritten = writeBundle(ctx, visit, diagnosis, file); unwritten == nil {
			diagnosis.Bundle = bundle
		}
	}
	if ctx.Err() != nil {
		// Every look that was cut short would pass for a fault.
		return ErrInterrupted
	}
	if out := orDiscard(how.Summary); how.JSON {
		err = report.WriteJSON(out, diagnosis)
	} else {
		err = report.WriteDiagnosis(out, diagnosis, report.OptionsFor(out, false, 0).Color)
	}
	switch {
	case err != nil || unwritten != nil:
		return errors.Join(err, unwritten)
	case slices.ContainsFunc(visit.Evidence.Hosts, func(h *doctor.Host) bool { return h.Lost != nil && h.Lost.Class == engine.Unreachable }):
		return ErrUnreachable
	case diagnosis.Count(doctor.Fault) > 0:
		return ErrFailed
	default:
		return nil
	}
}

func (r *run) doctorsTargets() (targets []doctor.Target) {
	for _, host := range r.planned.Hosts {
		s := r.sites[host.Name]
		targets = append(targets, doctor.Target{
			Name: s.Name, Roles: doctor.Roles{Master: s.IsMaster, Node: s.IsNode, Etcd: s.IsEtcd, Balancer: s.Balancer != nil},
			KeptUnschedulable: !s.Schedulable, MayAllowAll: r.planned.Master.AllowsAll(),
			Connect: func(ctx context.Context) (*resource.Host, facts.Report, error) {
				err := r.gather(ctx, s, "")
				return s.on, s.found, err
			},
		})
	}
	return targets
}

// writeBundle leaves no file if it fails.
func writeBundle(ctx context.Context, visit *doctor.Visit, diagnosis doctor.Diagnosis, file *os.File) error {
	var text strings.Builder
	err := report.WriteDiagnosis(&text, diagnosis, false)
	if err == nil {
		err = visit.WriteBundle(ctx, file, map[string]string{"findings.txt": text.String(), "version.txt": "bundle format 1\nshiftctl " + version.String() + "\n"})
	}
	if err = errors.Join(err, file.Close()); err != nil {
		return errors.Join(fmt.Errorf("cannot write the bundle: %w", err), os.Remove(file.Name()))
	}
	return nil
}
