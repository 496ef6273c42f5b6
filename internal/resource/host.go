// Package resource holds the things that a step can want: each observes its
// state, describes the difference and applies it.
package resource

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"net"
	"strings"
	"sync"
	"time"

	"github.com/shiftctl/shiftctl/internal/engine"
	"github.com/shiftctl/shiftctl/internal/parallel"
	"github.com/shiftctl/shiftctl/internal/remote"
)

// StateDir is where a host keeps baselines, backups and restart markers.
const StateDir = "/var/lib/shiftctl"

// Transport is a root connection to one host.
type Transport interface {
	Run(context.Context, remote.Command) (remote.Result, error)
	ReadFile(ctx context.Context, path string) ([]byte, error)
	WriteFile(ctx context.Context, path string, data []byte) error
	Dial(ctx context.Context, address string) (net.Conn, error)
}

// Host is one machine for the length of a run. Its fields are set before the
// first resource is observed.
type Host struct {
	Transport Transport
	StateDir  string
	// RunStarted names the folder of this run's backups.
	RunStarted time.Time
	// Overwrite lets the inventory win over a conflicting hand edit.
	Overwrite bool
	// ForgetBaseline is for a host that holds no node: a baseline left by an
	// uninstalled cluster would make freshly packaged files look hand-edited.
	ForgetBaseline bool
	// YumProxy holds variables for its environment, each as name=value.
	YumProxy []string
	UsesCRIO bool

	mu       sync.Mutex
	restarts map[string]restartState
}

// Item is a resource that lives on a host.
type Item interface {
	ID() string
	observe(context.Context, *Host) (*engine.Change, error)
}

// Placed is an Item with its host.
type Placed struct {
	Item
	turn turn
	cost func(context.Context) string
}

func (p Placed) Observe(ctx context.Context) (*engine.Change, error) {
	change, err := p.turn.observe(ctx, p.Item)
	if change != nil && change.Disruptive && p.cost != nil {
		if cost := p.cost(ctx); cost != "" {
			change.Summary += " (takes down " + cost + ")"
		}
	}
	return change, err
}

// Costing has a disruptive change say what it takes down, if anything.
func (p Placed) Costing(cost func(context.Context) string) Placed {
	p.cost = cost
	return p
}

// Place puts items on the host, in order.
func (h *Host) Place(items ...Item) []engine.Resource {
	resources := make([]engine.Resource, len(items))
	together := &batch{host: h, items: items, staged: map[string]string{}}
	for i, item := range items {
		resources[i] = Placed{Item: item, turn: turn{together, i}}
	}
	return resources
}

// Try runs a command and leaves its exit status to the caller.
func (h *Host) Try(ctx context.Context, command remote.Command) (remote.Result, error) {
	started := time.Now()
	result, err := h.Transport.Run(ctx, command)
	if err != nil {
		return result, Classify(err)
	}
	engine.Log(ctx,
		fmt.Sprintf("ran %s (exit %d, %s)", describe(command), result.Exit, time.Since(started).Round(time.Millisecond)),
		strings.TrimSpace(string(result.Stdout)+"\n"+string(result.Stderr)))
	return result, nil
}

// describe names a script by its first line, which for a long one is a comment.
func describe(command remote.Command) string {
	first, _, _ := strings.Cut(strings.TrimSpace(command.Script), "\n")
	return strings.TrimSpace("`" + strings.TrimPrefix(first, "# ") + "` " + strings.Join(command.Args, " "))
}

// Do runs a command that must succeed, and returns its output.
func (h *Host) Do(ctx context.Context, command remote.Command) (string, error) {
	result, err := h.Try(ctx, command)
	if err == nil && (result.Exit != 0 || result.TimedOut) {
		err = CommandFailure(result)
	}
	return string(result.Stdout), err
}

// Run is Do for a script with arguments.
func (h *Host) Run(ctx context.Context, script string, args ...string) (string, error) {
	return h.Do(ctx, remote.Command{Script: script, Args: args})
}

// CommandFailure quotes the end of what a command said.
func CommandFailure(result remote.Result) *engine.Problem {
	problem := &engine.Problem{Cause: fmt.Sprintf("the command failed with exit status %d", result.Exit), Details: LastLines(string(result.Stderr))}
	if result.TimedOut {
		problem.Cause = "the command timed out"
	}
	if len(problem.Details) == 0 {
		problem.Details = LastLines(string(result.Stdout))
	}
	return problem
}

// LastLines is as much of an output as a failure quotes. The log has the rest.
func LastLines(output string) []string {
	const most, longest = 8, 400
	var kept []string
	for line := range strings.Lines(output) {
		if line = strings.TrimSpace(line); line != "" {
			kept = append(kept, line)
		}
	}
	kept = kept[max(0, len(kept)-most):]
	for i, line := range kept {
		// Cutting at a blank cannot split a secret, which would then escape redaction.
		if len(line) > longest && strings.Contains(line[longest:], " ") {
			kept[i] = line[:longest+strings.Index(line[longest:], " ")] + " ..."
		}
	}
	return kept
}

// ReadFile returns nil for a file that is absent, and never for an empty one.
func (h *Host) ReadFile(ctx context.Context, path string) ([]byte, error) {
	content, err := h.Transport.ReadFile(ctx, path)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return nil, nil
	case err != nil:
		return nil, Classify(err)
	default:
		return append([]byte{}, content...), nil
	}
}

// ReadFiles reads them all at once, and gives each as ReadFile does.
func (h *Host) ReadFiles(ctx context.Context, paths ...string) ([][]byte, error) {
	return parallel.Map(64, paths, func(path string) ([]byte, error) { return h.ReadFile(ctx, path) })
}

// Dial connects as the host would.
func (h *Host) Dial(ctx context.Context, address string) (net.Conn, error) {
	conn, err := h.Transport.Dial(ctx, address)
	return conn, Classify(err)
}

// Classify gives the transport's errors the shape that the status block prints.
func Classify(err error) error {
	var unreachable *remote.UnreachableError
	var privilege *remote.PrivilegeError
	var locked *remote.LockedError
	switch {
	case errors.As(err, &unreachable):
		return &engine.Problem{Cause: err.Error(), Fix: unreachable.Fix, Class: engine.Unreachable}
	case errors.As(err, &privilege):
		return &engine.Problem{Cause: err.Error(), Fix: privilege.Fix}
	case errors.As(err, &locked):
		return &engine.Problem{Cause: err.Error(), Fix: "Wait for that run to end, or end it. If its bastion is gone, the lock lapses within 90 seconds.", Class: engine.Locked}
	default:
		return err
	}
}

// IsUnreachable reports whether an error is the loss of the host, not an answer from it.
func IsUnreachable(err error) bool {
	var problem *engine.Problem
	return errors.As(err, &problem) && problem.Class == engine.Unreachable
}
