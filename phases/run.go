package phases

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"time"

	"github.com/shiftctl/shiftctl/internal/engine"
	"github.com/shiftctl/shiftctl/internal/journal"
	"github.com/shiftctl/shiftctl/internal/report"
	"github.com/shiftctl/shiftctl/internal/resource"
	"github.com/shiftctl/shiftctl/internal/version"
)

// RunOptions steer one run. The zero value installs, prints nothing and never asks.
type RunOptions struct {
	// Check reports what would change, and changes nothing.
	Check bool
	// Drift has an install in check mode look for hand edits too, and end with ErrDrifted
	// if a change is pending, or an edit has been made since the last adoption.
	Drift bool
	// Overwrite lets the inventory win where it conflicts with a hand edit.
	Overwrite bool
	// Force lets a drain delete pods that have no controller, and DeleteLocalData pods that keep data on their node.
	Force, DeleteLocalData bool
	// Forks bounds the steps that are at work at a time; 0 means 20.
	Forks int
	// ConnectTimeout bounds the connection to each host; 0 means 30 seconds.
	ConnectTimeout time.Duration

	// Confirm is asked before an install restarts parts of a running cluster, and
	// before a removal. Without it such a run is refused.
	Confirm func(restarts []string) bool
	// Wipe names, each as HOST:DEVICE, the devices for GlusterFS whose data may go, if the inventory asks for
	// wiping too. ConfirmWipe is asked about any other. Without it such a run is refused, whatever Confirm says.
	Wipe        []string
	ConfirmWipe func(wipes []string) bool
	// ConfirmHostKeys is asked about all unknown SSH host keys at once. Without it they are refused, unless SSH's options accept them.
	ConfirmHostKeys func(keys []string) bool
	// AskSecret is asked for the passphrase of a key.
	AskSecret func(prompt string) (string, error)
	// Abort, when closed, abandons the changes in flight. Cancelling the
	// context lets them finish.
	Abort <-chan struct{}

	// Progress gets a live display if it is a terminal, and plain lines otherwise.
	Progress io.Writer
	Diff     bool
	Verbose  int
	// Summary gets the INSTALLER STATUS block, or with JSON the same for programs.
	Summary io.Writer
	JSON    bool

	// StateDir holds the journal and the log; empty means ~/.local/state/shiftctl.
	StateDir string
	// Invocation is recorded in the journal, and shown as the way to continue.
	Invocation Invocation
}

func (o RunOptions) drainLosses() resource.DrainLosses {
	return resource.DrainLosses{Force: o.Force, DeleteLocalData: o.DeleteLocalData}
}

// Invocation describes the command behind a run. It must hold no secret.
type Invocation struct {
	// Restart is the command line that continues the run.
	Restart string
	// Args are the command's positional arguments.
	Args []string
	// Inventories are absolute paths.
	Inventories []string
	// Flags are each --name=value.
	Flags []string
	// ExtraVars are each an @file, a JSON mapping, or the name of a variable whose value is withheld.
	ExtraVars []string
	// Continues is the directory of the recorded run that this one finishes, if any. Its consent is kept.
	Continues string
}

// Run returns one of these for a run that began and did not succeed. The
// Result, and the summary, say where and why.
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
func (p *Plan) Run(ctx context.Context, options RunOptions) (Result, error) {
	r := p.newRun(p.selection, options)
	whole := p.contents(r)
	if options.Drift {
		if !options.Check || p.command != installCommand {
			return Result{}, errors.New("only `install --check` reports drift; add --check, or leave out --exit-code")
		}
		whole = append(whole, r.drift())
	}
	phases := r.layOut(whole)
	r.readOnly = options.Check || r.checksOnly() || p.conduct.readsOnly
	if err := joinProblems(p.problems, SeverityUnsupported); err != nil && !r.checksOnly() {
		return Result{}, err
	}
	if dir := options.Invocation.Continues; dir != "" {
		header, last, err := journal.Read(dir)
		if err != nil {
			return Result{}, err
		}
		r.earlier = header.Earlier.With(last)
	}
	record, err := p.openJournal(options, r.earlier)
	if err != nil {
		return Result{}, fmt.Errorf("cannot keep the run's journal: %w", err)
	}
	logFile, err := record.OpenLog()
	if err != nil {
		return Result{}, errors.Join(fmt.Errorf("cannot keep the run's log: %w", err), record.Close())
	}
	log := report.NewLog(logFile)
	progress := report.NewProgress(orDiscard(options.Progress), report.OptionsFor(options.Progress, options.Diff, options.Verbose))
	r.options = options.sharing(progress)
	summary, err := r.execute(ctx, phases, func(event engine.Event) {
		record.Record(event)
		log.Event(event)
		progress.Event(event)
	})
	progress.Close()
	if lost := errors.Join(record.Close(), log.Err(), logFile.Close()); lost != nil {
		report.Warn(orDiscard(options.Progress), "the journal or the log is incomplete: "+lost.Error())
	}
	if err != nil {
		return Result{}, err
	}

	out, footer := orDiscard(options.Summary), report.Footer{Restart: options.Invocation.Restart, LogPath: logFile.Name(), InventoryEdits: p.edits, NextExpiry: r.nextExpiry}
	footer.Differences, footer.NextSteps, footer.Backup = r.differences.sorted(), r.nextSteps, r.backup
	switch {
	case r.answer != nil:
		err = r.answer(out, summary)
	case options.JSON:
		err = report.WriteSummaryJSON(out, p.command, summary, footer)
	default:
		err = report.WriteSummary(out, summary, footer, report.OptionsFor(out, false, 0).Color)
	}
	if err != nil {
		report.Warn(orDiscard(options.Progress), "the summary could not be written: "+err.Error())
	}
	result := resultOf(summary, logFile.Name())
	if summary.Succeeded() && !options.Check {
		result.InventoryEdits = slices.Clone(p.edits)
	}
	for _, difference := range footer.Differences {
		result.Differences = append(result.Differences, Difference(difference))
	}
	if options.Drift && summary.Succeeded() && result.Changes+len(result.Differences) > 0 {
		return result, ErrDrifted
	}
	return result, outcome(ctx, summary)
}

func orDiscard(w io.Writer) io.Writer {
	if w == nil {
		return io.Discard
	}
	return w
}

// sharing makes the questions wait for the live display to get out of the way.
func (o RunOptions) sharing(progress *report.Progress) RunOptions {
	for _, question := range []*func([]string) bool{&o.Confirm, &o.ConfirmWipe, &o.ConfirmHostKeys} {
		if confirm := *question; confirm != nil {
			*question = func(details []string) (agreed bool) {
				progress.Suspend(func() { agreed = confirm(details) })
				return agreed
			}
		}
	}
	if ask := o.AskSecret; ask != nil {
		o.AskSecret = func(prompt string) (secret string, err error) {
			progress.Suspend(func() { secret, err = ask(prompt) })
			return secret, err
		}
	}
	return o
}

func (p *Plan) openJournal(options RunOptions, earlier journal.Earlier) (*journal.Journal, error) {
	dir := options.StateDir
	if dir == "" {
		var err error
		if dir, err = journal.DefaultStateDir(); err != nil {
			return nil, err
		}
	}
	return journal.Create(dir, journal.Header{
		Command: p.command, Args: options.Invocation.Args, InventoryEdits: p.edits, Version: version.String(), Check: options.Check, Restart: options.Invocation.Restart,
		Inventories: options.Invocation.Inventories, Earlier: earlier, Flags: options.Invocation.Flags, ExtraVars: options.Invocation.ExtraVars,
	})
}

func (r *run) execute(ctx context.Context, phases []engine.Phase, emit func(engine.Event)) (engine.Summary, error) {
	options := r.options
	r.openDialer(ctx, r.notice)
	defer r.dialer.Close()
	summary, err := engine.Run(ctx, phases, engine.Options{
		Check: options.Check, Forks: options.Forks, Abort: options.Abort,
		Cautious: r.serving.Load, Consent: r.consent, Lost: r.lost, Redactor: r.redactor, Emit: emit,
	})
	if err != nil || !summary.Succeeded() {
		return summary, err
	}
	if !options.Check && slices.ContainsFunc(summary.Phases, func(p engine.PhaseSummary) bool { return p.Name == podRan.phase && p.Status == engine.Complete }) {
		r.nextSteps = r.untriedLayers()
	}
	if r.readOnly || r.finished.Load() {
		return summary, nil
	}
	if r.conduct.tellsExpiry {
		r.nextExpiry = r.findNextExpiry(ctx)
	}
	if r.conduct.tellsLogins {
		r.nextSteps = append(r.nextSteps, r.loginHelp()...)
	} else if r.advise != nil {
		r.nextSteps = append(r.nextSteps, r.advise(ctx)...)
	}
	return summary, nil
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
