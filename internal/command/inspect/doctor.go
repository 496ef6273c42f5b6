package inspect

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/shiftctl/shiftctl/internal/doctor"
	"github.com/shiftctl/shiftctl/internal/engine"
	"github.com/shiftctl/shiftctl/internal/facts"
	"github.com/shiftctl/shiftctl/internal/report/printer"
	"github.com/shiftctl/shiftctl/internal/resource"
	"github.com/shiftctl/shiftctl/internal/session"
	"github.com/shiftctl/shiftctl/internal/version"
)

// Examination is what the doctor has found.
type Examination struct {
	Diagnosis doctor.Diagnosis
	Summary   doctor.Summary
	// Unreachable is true if a host did not answer.
	Unreachable bool
	// Unwritten is why there is no bundle.
	Unwritten error
}

// Doctor examines a cluster. Unless bundle is empty, it names a new file for the logs. secrets are kept out of both.
func Doctor(ctx context.Context, s *session.Session, secrets []string, bundle string) (found Examination, err error) {
	// It is made first, so that a bad name costs no wait.
	var file *os.File
	if bundle != "" {
		if file, err = os.OpenFile(bundle, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600); err != nil {
			return found, fmt.Errorf("cannot create the support bundle: %w", err)
		}
	}
	scrubber := doctor.NewScrubber(slices.Concat(secrets, s.Spec.Secrets)...)
	i := s.Inspect(ctx, scrubber.Scrub)
	defer i.Close()
	visit := doctor.Gather(ctx, targets(i), cmp.Or(s.Options.Forks, engine.DefaultForks), scrubber, i.NoteSlow)
	asked := s.Spec.Master.ApprovesRenewals
	visit.Evidence.MayWaitForApprovals = asked != nil && !*asked
	found = summarize(visit)
	found.Diagnosis = scrubber.Diagnosis(doctor.Evaluate(&visit.Evidence))
	if file != nil {
		if found.Unwritten = writeBundle(ctx, visit, found.Diagnosis, file); found.Unwritten == nil {
			found.Diagnosis.Bundle = bundle
		}
	}
	return found, nil
}

// Info is Doctor without a Diagnosis, and quicker.
func Info(ctx context.Context, s *session.Session, secrets []string) Examination {
	scrubber := doctor.NewScrubber(slices.Concat(secrets, s.Spec.Secrets)...)
	i := s.Inspect(ctx, scrubber.Scrub)
	defer i.Close()
	return summarize(doctor.Glance(ctx, targets(i), cmp.Or(s.Options.Forks, engine.DefaultForks), scrubber, i.NoteSlow))
}

func summarize(visit *doctor.Visit) Examination {
	summary := doctor.Summarize(&visit.Evidence)
	for i, gap := range summary.NotExamined {
		summary.NotExamined[i] = visit.Scrubber.Scrub(gap)
	}
	return Examination{Summary: summary, Unreachable: slices.ContainsFunc(visit.Evidence.Hosts, func(h *doctor.Host) bool {
		return h.Lost != nil && h.Lost.Class == engine.Unreachable
	})}
}

func targets(i *session.Inspection) (targets []doctor.Target) {
	for _, h := range i.Hosts() {
		targets = append(targets, doctor.Target{
			Name: h.Name, Group: h.NodeGroup, Roles: doctor.Roles{Master: h.IsMaster, Node: h.IsNode, Etcd: h.IsEtcd, Balancer: h.Balancer != nil},
			KeptUnschedulable: !h.Schedulable, MayAllowAll: i.Spec.Master.AllowsAll(),
			Connect: func(ctx context.Context) (*resource.Host, facts.Report, error) {
				err := i.Connect(ctx, h)
				return h.Exec, h.Found, err
			},
		})
	}
	return targets
}

// writeBundle leaves no file if it fails.
func writeBundle(ctx context.Context, visit *doctor.Visit, diagnosis doctor.Diagnosis, file *os.File) error {
	var text strings.Builder
	err := printer.WriteDiagnosis(&text, diagnosis, false)
	if err == nil {
		err = visit.WriteBundle(ctx, file, map[string]string{
			"findings.txt": text.String(), "version.txt": "bundle format 1\nshiftctl " + version.String() + "\n",
		})
	}
	if err = errors.Join(err, file.Close()); err != nil {
		return errors.Join(fmt.Errorf("cannot write the support bundle: %w", err), os.Remove(file.Name()))
	}
	return nil
}
