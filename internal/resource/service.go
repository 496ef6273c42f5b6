package resource

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/shiftctl/shiftctl/internal/engine"
)

// Service is a systemd unit that is enabled and running, and is restarted when
// a changed file has named it. Starting does not block: a UnitWatch in the
// step's condition sees it through.
type Service struct {
	Unit string
	// Disruptive is for a unit whose restart the cluster feels.
	Disruptive bool
}

func (s Service) ID() string { return s.Unit + ".service" }

type unitState map[string]string

const unitScript = `# show a unit
systemctl show -p ActiveState -p SubState -p Job -p ExecMainStartTimestamp -p ExecMainExitTimestampMonotonic -- "$1.service" || exit
echo "Enabled=$(systemctl is-enabled -- "$1.service" 2>/dev/null)"
[ ! -e "$2" ] || echo Marked=yes`

func (h *Host) unit(ctx context.Context, name string) (unitState, error) {
	out, err := h.Run(ctx, unitScript, name, h.markerPath(name))
	state := unitState{}
	for line := range strings.Lines(out) {
		key, value, _ := strings.Cut(strings.TrimSpace(line), "=")
		state[key] = value
	}
	return state, err
}

// queued reports a job that systemd has yet to finish. Version 219 prints 0 for none.
func (u unitState) queued() bool { return u["Job"] != "" && u["Job"] != "0" }

const startScript = `# enable and start a unit
set -e
unit=$1.service
if [ "$2" = enable ]; then
  [ "$(readlink "/etc/systemd/system/$unit")" != /dev/null ] || systemctl -q unmask -- "$unit"
  systemctl -q --no-reload enable -- "$unit"
fi
[ ! -e "$4" ] || systemctl daemon-reload
if [ -n "$3" ]; then
  systemctl reset-failed -- "$unit" 2>/dev/null || :
  systemctl --no-block "$3" -- "$unit"
fi
# A start reads the files as they are now, so no restart stays pending, even if it fails.
[ "$3" != start ] || rm -f -- "$4"`

func (s Service) observe(ctx context.Context, h *Host) (*engine.Change, error) {
	state, err := h.unit(ctx, s.Unit)
	if err != nil {
		return nil, fmt.Errorf("inspecting %s: %w", s.ID(), err)
	}
	var enable, verb string
	if !slices.Contains([]string{"enabled", "static", "indirect"}, state["Enabled"]) {
		enable = "enable"
	}
	running := slices.Contains([]string{"active", "activating", "reloading"}, state["ActiveState"])
	switch {
	case h.Restarts.state(s.Unit) == restartDone:
	case !running:
		verb = "start"
	case h.Restarts.isPending(s.Unit, state["Marked"] != ""):
		verb = "restart"
	}
	actions := slices.DeleteFunc([]string{enable, verb}, func(action string) bool { return action == "" })
	if len(actions) == 0 {
		return nil, nil
	}
	change := &engine.Change{
		Summary:    strings.Join(actions, " and ") + " " + s.Unit,
		Adjusts:    running,
		Disruptive: s.Disruptive && verb == "restart" && state["ActiveState"] == "active",
		Apply: func(ctx context.Context) error {
			_, err := h.Run(ctx, startScript, s.Unit, enable, verb, h.markerPath(s.Unit))
			if err == nil && verb != "" {
				h.Restarts.set(restartDone, s.Unit)
			}
			return err
		},
	}
	switch verb {
	case "restart":
		change.Settle = h.clearMarker(s.Unit)
	case "start":
		change.Settle = h.loaded(s.Unit)
	}
	return change, nil
}

// Socket is a systemd socket that listens now and after a boot.
func Socket(name string) Setting {
	return Setting{
		Summary: "enable and start " + name + ".socket", Args: []string{name + ".socket"},
		Test: `systemctl -q is-enabled "$1" && systemctl -q is-active "$1"`, Set: `systemctl -q enable "$1" && systemctl start "$1"`,
	}
}
