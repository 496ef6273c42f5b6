package resource

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"strings"
	"time"

	"github.com/shiftctl/shiftctl/internal/engine"
	"github.com/shiftctl/shiftctl/internal/excerpt"
	"github.com/shiftctl/shiftctl/internal/parallel"
	"github.com/shiftctl/shiftctl/internal/shell"
)

// CrashLimit is how many exits show that something will not come up by itself.
const CrashLimit = 3

// exitMemory is how long an exit counts. One that is older was followed by a
// run of some length, or by a boot.
const exitMemory = 2 * time.Minute

// ErrBooting is why a unit does not run on a host that is going down or coming
// up. Whatever else is amiss on that host proves nothing yet.
var ErrBooting = errors.New("the host may be rebooting")

type startingError string

func (e startingError) Error() string { return string(e) + " is starting" }

// IsStarting reports whether all that a watch has against a unit is that it has not finished starting.
func IsStarting(err error, unit string) bool { return errors.Is(err, startingError(unit)) }

// UnitWatch follows units through a wait. Its zero value is ready to use.
type UnitWatch struct {
	// exits holds when each exit was seen, by unit and systemd's time of it.
	exits map[string]map[string]time.Time
}

// Running says why a unit is not. One that has failed, or keeps exiting, ends the wait.
func (w *UnitWatch) Running(ctx context.Context, h *Host, units ...string) error {
	states, err := parallel.Map(parallel.All, units, func(unit string) (unitState, error) { return h.unit(ctx, unit) })
	if err != nil {
		w.exits = nil
		return err
	}
	for i, unit := range units {
		state := states[i]
		if state["SubState"] == "auto-restart" && w.countExit(unit, state["ExecMainExitTimestampMonotonic"]) >= CrashLimit {
			return h.deadUnit(ctx, unit, state, "keeps exiting")
		}
		switch active := state["ActiveState"]; {
		case state.queued() && active == "inactive":
			return fmt.Errorf("%s is waiting for other units: %w", unit, ErrBooting)
		case state.queued(), active == "activating", active == "deactivating":
			return startingError(unit)
		case active == "failed":
			return h.deadUnit(ctx, unit, state, "failed to start")
		case active == "inactive":
			return h.deadUnit(ctx, unit, state, "is not running")
		}
	}
	return nil
}

func (w *UnitWatch) countExit(unit, when string) int {
	if w.exits == nil {
		w.exits = map[string]map[string]time.Time{}
	}
	if w.exits[unit] == nil {
		w.exits[unit] = map[string]time.Time{}
	}
	w.exits[unit][when] = time.Now()
	maps.DeleteFunc(w.exits[unit], func(_ string, seen time.Time) bool { return time.Since(seen) > exitMemory })
	return len(w.exits[unit])
}

// deadUnit ends a wait, and quotes what the unit's last process ended with.
func (h *Host) deadUnit(ctx context.Context, unit string, state unitState, what string) error {
	// sshd outlasts most units when a host shuts down.
	system, err := h.Run(ctx, `systemctl is-system-running || :`)
	if err != nil {
		return err
	}
	if strings.TrimSpace(system) == "stopping" {
		return fmt.Errorf("%s has been stopped: %w", unit, ErrBooting)
	}
	query := shell.JournalQuery{Unit: unit, Within: 5 * time.Minute}
	// The date and the time, without the day and the zone, whose abbreviation is ambiguous.
	if words := strings.Fields(state["ExecMainStartTimestamp"]); len(words) >= 3 {
		query.NotBefore = words[1] + " " + words[2]
	}
	log, err := h.Journal(ctx, query)
	if shell.IsUnreachable(err) || ctx.Err() != nil {
		return err
	}
	return engine.Permanent(&engine.Problem{
		Cause: unit + " " + what, Details: excerpt.Fatal(log), Fix: "See `journalctl -u " + unit + "` on the host.",
	})
}
