package phases

import (
	"errors"
	"fmt"
	"io"
	"os"

	"github.com/shiftctl/shiftctl/internal/engine"
	"github.com/shiftctl/shiftctl/internal/journal"
	"github.com/shiftctl/shiftctl/internal/report"
	"github.com/shiftctl/shiftctl/internal/session"
	"github.com/shiftctl/shiftctl/internal/version"
)

// output is where a run's events go.
type output struct {
	journal  *journal.Journal
	logFile  *os.File
	log      *report.Log
	progress *report.Progress
}

func (p *Plan) openOutput(s *session.Session, options RunOptions) (*output, error) {
	called := options.Invocation
	record, err := journal.Create(s.Options.StateDir, journal.Header{
		Command: p.command, InventoryEdits: p.edits, Version: version.String(), Check: options.Check, Earlier: s.Options.Earlier,
		Args: called.Args, Restart: called.Restart, Inventories: called.Inventories, Flags: called.Flags, ExtraVars: called.ExtraVars,
	})
	if err != nil {
		return nil, fmt.Errorf("cannot write the run's journal: %w", err)
	}
	logFile, err := record.OpenLog()
	if err != nil {
		return nil, errors.Join(fmt.Errorf("cannot write the run's log: %w", err), record.Close())
	}
	progress := report.NewProgress(orDiscard(options.Progress), report.OptionsFor(options.Progress, options.Diff, options.Verbose))
	return &output{record, logFile, report.NewLog(logFile), progress}, nil
}

func (o *output) event(event engine.Event) {
	o.journal.Record(event)
	o.log.Event(event)
	o.progress.Event(event)
}

func (o *output) close() error {
	o.progress.Close()
	return errors.Join(o.journal.Close(), o.log.Err(), o.logFile.Close())
}

func (p *Plan) writeSummary(options RunOptions, whole contents, summary engine.Summary, footer report.Footer) error {
	switch out := orDiscard(options.Summary); {
	case whole.summary != nil:
		return whole.summary(out, summary, options.JSON)
	case options.JSON:
		return report.WriteSummaryJSON(out, p.command, summary, footer)
	case whole.answer != nil:
		progress := orDiscard(options.Progress)
		err := report.WriteSummary(progress, summary, footer, report.OptionsFor(progress, false, 0).Color)
		_, unwritten := io.WriteString(out, whole.answer())
		return errors.Join(err, unwritten)
	default:
		return report.WriteSummary(out, summary, footer, report.OptionsFor(out, false, 0).Color)
	}
}
