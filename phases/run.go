package phases

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/shiftctl/shiftctl/internal/engine"
	"github.com/shiftctl/shiftctl/internal/journal"
	"github.com/shiftctl/shiftctl/internal/report"
	"github.com/shiftctl/shiftctl/internal/session"
	"github.com/shiftctl/shiftctl/internal/vars"
)

// Run returns one of these for a run that began and did not succeed. The summary says where and why.
var (
	ErrFailed       = errors.New("a phase failed")
	ErrLocked       = errors.New("another run holds the lock")
	ErrUnreachable  = errors.New("a host was unreachable")
	ErrNotConfirmed = errors.New("the restarts were not confirmed")
	ErrInterrupted  = errors.New("the run was interrupted")
	ErrDrifted      = errors.New("the cluster differs from the inventory")
)

// Run carries the plan out. Any error but those above means that it did not
// begin, as with a plan that has unsupported problems.
func (p *Plan) Run(ctx context.Context, options RunOptions) error {
	held := options.holdOutput()
	needsNotice, err := p.run(ctx, options)
	if err != nil || needsNotice {
		held.release()
	}
	return err
}

func (p *Plan) run(ctx context.Context, options RunOptions) (needsNotice bool, _ error) {
	layOut := p.layOut
	if options.Drift {
		if layOut = p.withDrift; !options.Check || layOut == nil {
			return false, errors.New("--exit-code works only with `install --check`; add --check, or omit --exit-code")
		}
	}
	s, err := p.newSession(options)
	if err != nil {
		return false, err
	}
	whole := layOut(s)
	phases := s.Select(whole.phases)
	if err := joinProblems(p.problems, SeverityUnsupported); err != nil && !s.ChecksOnly() {
		return false, err
	}
	out, err := p.openOutput(s, options)
	if err != nil {
		return false, err
	}
	s.Options.Prompts = suspending(out.progress, s.Options.Prompts)
	footer := report.Footer{Restart: options.Invocation.Restart, LogPath: out.logFile.Name(), InventoryEdits: p.edits}
	summary, err := s.Run(ctx, phases, out.event, func(l *session.Live, summary engine.Summary) {
		for _, add := range whole.footer {
			add(ctx, l, summary, &footer)
		}
	})
	if lost := out.close(); lost != nil {
		report.Warn(s.Options.Warnings, "the journal or the log is incomplete: "+lost.Error())
	}
	if err != nil {
		return false, err
	}
	if dead := p.deadWorkers(summary); whole.withoutDeadWorkers && dead != nil {
		report.Warn(s.Options.Warnings, "continuing without the unreachable "+vars.Listed(dead))
		_, err := p.without(dead).run(ctx, options)
		return true, err
	}
	if err := p.writeSummary(options, whole, summary, footer); err != nil {
		report.Warn(s.Options.Warnings, "the summary could not be written: "+err.Error())
	}
	if options.Drift && summary.Succeeded() && summary.Changes()+len(footer.Differences) > 0 {
		return true, ErrDrifted
	}
	return whole.needsNotice != nil && whole.needsNotice(footer) || options.Check && summary.Changes() > 0, outcome(ctx, summary)
}

// deadWorkers is nil unless all that went wrong is that workers could not be reached at the start.
func (p *Plan) deadWorkers(summary engine.Summary) (names []string) {
	for _, failure := range summary.Phases[0].Failures {
		if host := p.spec.Host(failure.Host); failure.Class != engine.Unreachable || host == nil || host.InControlPlane() {
			return nil
		}
		names = append(names, failure.Host)
	}
	return names
}

func (p *Plan) without(hosts []string) *Plan {
	limited := *p
	limited.selection.Hosts = map[string]bool{}
	for _, host := range p.spec.Hosts {
		limited.selection.Hosts[host.Name] = p.selection.HasHost(host.Name) && !slices.Contains(hosts, host.Name)
	}
	return &limited
}

func (p *Plan) newSession(options RunOptions) (_ *session.Session, err error) {
	chosen := options.forSession()
	if chosen.StateDir == "" {
		if chosen.StateDir, err = journal.DefaultStateDir(); err != nil {
			return nil, fmt.Errorf("cannot write the run's journal: %w", err)
		}
	}
	if dir := options.Invocation.Continues; dir != "" {
		header, last, err := journal.Read(dir)
		if err != nil {
			return nil, err
		}
		chosen.Earlier = header.Earlier.With(last)
	}
	return session.New(p.spec, p.policy, p.selection, chosen), nil
}

func outcome(ctx context.Context, summary engine.Summary) error {
	if summary.Succeeded() {
		return nil
	}
	classes := map[engine.Class]bool{}
	for _, failure := range summary.Failures() {
		classes[failure.Class] = true
	}
	switch {
	case ctx.Err() != nil, len(classes) == 0:
		return ErrInterrupted
	case classes[engine.Locked]:
		return ErrLocked
	case classes[engine.Unreachable]:
		return ErrUnreachable
	case classes[engine.Unconfirmed]:
		return ErrNotConfirmed
	default:
		return ErrFailed
	}
}
