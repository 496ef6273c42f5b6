package phases

import (
	"context"
	"errors"

	"github.com/shiftctl/shiftctl/internal/addons"
	"github.com/shiftctl/shiftctl/internal/command/inspect"
	"github.com/shiftctl/shiftctl/internal/doctor"
	"github.com/shiftctl/shiftctl/internal/report"
	"github.com/shiftctl/shiftctl/internal/report/printer"
	"github.com/shiftctl/shiftctl/internal/session"
	"github.com/shiftctl/shiftctl/inventory"
)

// Doctor looks at a running cluster and writes what is wrong with it to the
// summary. It takes no lock, changes nothing and keeps no journal, and of the
// inventory it minds only the roles and the ways to the hosts. Unless bundle is
// empty, it names a new file for the logs. The error is ErrUnreachable or
// ErrFailed if a fault was found.
func Doctor(ctx context.Context, inv *inventory.Inventory, options Options, how RunOptions, bundle string) error {
	s, err := newInspection(inv, options, session.Policy{}, how)
	if err != nil {
		return err
	}
	found, err := inspect.Doctor(ctx, s, addons.Schema.AllSecrets(inv), bundle)
	if err != nil {
		return err
	} else if ctx.Err() != nil {
		// Every look that was cut short would pass for a fault.
		return ErrInterrupted
	}
	if out := orDiscard(how.Summary); how.JSON {
		err = report.WriteJSON(out, found.Diagnosis)
	} else {
		err = printer.WriteDiagnosis(out, found.Diagnosis, report.OptionsFor(out, false, 0).Color)
	}
	switch {
	case err != nil || found.Unwritten != nil:
		return errors.Join(err, found.Unwritten)
	case found.Unreachable:
		return ErrUnreachable
	case found.Diagnosis.Count(doctor.Fault) > 0:
		return ErrFailed
	default:
		return nil
	}
}
