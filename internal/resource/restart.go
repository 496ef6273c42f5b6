package resource

import (
	"context"
	"sync"

	"github.com/shiftctl/shiftctl/internal/engine"
)

// A changed file names what must restart. A pending restart is a marker on the host,
// written before the file and removed once the restarted thing is healthy, so
// it survives a crash. It is kept in memory too, which is how check mode knows.
type restartState int

const (
	restartUnknown restartState = iota
	restartPending
	restartDone
)

// Restarts are a host's pending restarts, as far as this run has seen or caused them.
type Restarts struct {
	mu     sync.Mutex
	states map[string]restartState
}

func (r *Restarts) set(state restartState, names ...string) {
	r.mu.Lock()
	defer r.mu.Unlock()
	for _, name := range names {
		r.states[name] = state
	}
}

// Require has the next observation of those services or pods restart them.
func (r *Restarts) Require(names ...string) { r.set(restartPending, names...) }

// Forget drops what observing has noted, after a look at changes that will not be made.
func (r *Restarts) Forget() {
	r.mu.Lock()
	defer r.mu.Unlock()
	clear(r.states)
}

func (r *Restarts) state(name string) restartState {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.states[name]
}

func (r *Restarts) isPending(name string, markerExists bool) bool {
	state := r.state(name)
	return state == restartPending || state == restartUnknown && markerExists
}

// MarkRestart requires a restart for a change elsewhere than on the host, in a way that survives a crash.
func (h *Host) MarkRestart(ctx context.Context, name string) error {
	h.Restarts.Require(name)
	_, err := h.Run(ctx, "# mark a restart"+shellFunctions+`mark "$1"`, h.markerPath(name))
	return err
}

// checkRestartPending goes to the host only for what the run has not settled itself.
func (h *Host) checkRestartPending(ctx context.Context, name string) (pending bool, err error) {
	var marked bool
	if h.Restarts.state(name) == restartUnknown {
		marked, err = h.RestartPending(ctx, name)
	}
	return h.Restarts.isPending(name, marked), err
}

func (h *Host) clearMarker(name string) func(context.Context) error {
	return func(ctx context.Context) error {
		_, err := h.Run(ctx, `rm -f -- "$1"`, h.markerPath(name))
		if err == nil {
			h.clearUnloaded(name)
		}
		return err
	}
}

func (h *Host) leaveUnloaded(file string, readers []string) {
	for _, name := range readers {
		h.Events.Leave("restart "+name, file+" has changed, and the restart of "+name+" is still pending")
	}
}

func (h *Host) clearUnloaded(readers ...string) {
	for _, name := range readers {
		h.Events.Clear("restart " + name)
	}
}

// loaded returns the Settle of a start, which loads the files as a restart would.
func (h *Host) loaded(name string) func(context.Context) error {
	return func(context.Context) error {
		h.clearUnloaded(name)
		return nil
	}
}

// RestartPending reports a marker on the host: a restart that is due, or begun and not seen through.
func (h *Host) RestartPending(ctx context.Context, name string) (bool, error) {
	out, err := h.Run(ctx, `[ ! -e "$1" ] || echo marked`, h.markerPath(name))
	return out != "", err
}

// Refresh runs a script when a changed file has called for it by name.
type Refresh struct {
	Name, Summary, Script string
}

func (r Refresh) ID() string { return r.Name }

func (r Refresh) observe(ctx context.Context, h *Host) (*engine.Change, error) {
	if pending, err := h.checkRestartPending(ctx, r.Name); err != nil || !pending {
		return nil, err
	}
	return &engine.Change{
		Summary: r.Summary, Adjusts: true,
		Apply: func(ctx context.Context) error {
			if _, err := h.Run(ctx, r.Script); err != nil {
				return err
			}
			h.Restarts.set(restartDone, r.Name)
			return nil
		},
		Settle: h.clearMarker(r.Name),
	}, nil
}
