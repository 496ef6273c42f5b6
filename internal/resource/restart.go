package resource

import (
	"context"
	"path"

	"github.com/shiftctl/shiftctl/internal/engine"
)

// A changed file names what must restart. The debt is a marker on the host,
// written before the file and removed once the restarted thing is healthy, so
// it survives a crash. It is kept in memory too, which is how check mode knows.
type restartState int

const (
	restartUnknown restartState = iota
	restartOwed
	restartDone
)

func (h *Host) markerPath(name string) string { return path.Join(h.StateDir, "restart", name) }

func (h *Host) setRestart(state restartState, names ...string) {
	h.mu.Lock()
	defer h.mu.Unlock()
	if h.restarts == nil {
		h.restarts = map[string]restartState{}
	}
	for _, name := range names {
		h.restarts[name] = state
	}
}

// OweRestart has the next look at those services or pods restart them.
func (h *Host) OweRestart(names ...string) { h.setRestart(restartOwed, names...) }

// MarkRestart is OweRestart for a change elsewhere than on the host. The debt survives a crash.
func (h *Host) MarkRestart(ctx context.Context, name string) error {
	h.OweRestart(name)
	_, err := h.Run(ctx, "# mark a restart"+shellFunctions+`mark "$1"`, h.markerPath(name))
	return err
}

// ForgetRestarts drops what observing has noted, after a look at changes that will not be made.
func (h *Host) ForgetRestarts() {
	h.mu.Lock()
	defer h.mu.Unlock()
	clear(h.restarts)
}

func (h *Host) restartState(name string) restartState {
	h.mu.Lock()
	defer h.mu.Unlock()
	return h.restarts[name]
}

func (h *Host) owesRestart(name string, markerExists bool) bool {
	state := h.restartState(name)
	return state == restartOwed || state == restartUnknown && markerExists
}

// askWhetherOwed goes to the host only for what the run has not settled itself.
func (h *Host) askWhetherOwed(ctx context.Context, name string) (owed bool, err error) {
	var marked bool
	if h.restartState(name) == restartUnknown {
		marked, err = h.RestartOwed(ctx, name)
	}
	return h.owesRestart(name, marked), err
}

func (h *Host) clearMarker(name string) func(context.Context) error {
	return func(ctx context.Context) error {
		_, err := h.Run(ctx, `rm -f -- "$1"`, h.markerPath(name))
		if err == nil {
			clearUnloaded(ctx, name)
		}
		return err
	}
}

func leaveUnloaded(ctx context.Context, file string, readers []string) {
	for _, name := range readers {
		engine.Leave(ctx, "restart "+name, file+" has changed, and "+name+" has not been seen to run with it")
	}
}

func clearUnloaded(ctx context.Context, readers ...string) {
	for _, name := range readers {
		engine.Clear(ctx, "restart "+name)
	}
}

// RestartOwed reports a marker on the host: a restart that is due, or begun and not seen through.
func (h *Host) RestartOwed(ctx context.Context, name string) (bool, error) {
	out, err := h.Run(ctx, `[ ! -e "$1" ] || echo marked`, h.markerPath(name))
	return out != "", err
}

// Refresh runs a script when a changed file has called for it by name.
type Refresh struct {
	Name, Summary, Script string
}

func (r Refresh) ID() string { return r.Name }

func (r Refresh) observe(ctx context.Context, h *Host) (*engine.Change, error) {
	if owed, err := h.askWhetherOwed(ctx, r.Name); err != nil || !owed {
		return nil, err
	}
	return &engine.Change{
		Summary: r.Summary, Adjusts: true,
		Apply: func(ctx context.Context) error {
			if _, err := h.Run(ctx, r.Script); err != nil {
				return err
			}
			h.setRestart(restartDone, r.Name)
			return nil
		},
		Settle: h.clearMarker(r.Name),
	}, nil
}
