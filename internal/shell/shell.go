// Package shell runs scripts and reads files on one host, and tells a command that failed from a connection that was lost.
package shell

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"net"
	"strings"
	"time"

	"github.com/shiftctl/shiftctl/internal/engine"
	"github.com/shiftctl/shiftctl/internal/parallel"
	"github.com/shiftctl/shiftctl/internal/remote"
)

// Runner is a connection to one host, whose commands are logged.
type Runner struct {
	Transport Transport
	Events    engine.Reporter
}

// Transport is a root connection to one host.
type Transport interface {
	Run(context.Context, remote.Command) (remote.Result, error)
	ReadFile(ctx context.Context, path string) ([]byte, error)
	WriteFile(ctx context.Context, path string, data []byte) error
	Dial(ctx context.Context, address string) (net.Conn, error)
}

// Try runs a command and leaves its exit status to the caller.
func (h *Runner) Try(ctx context.Context, command remote.Command) (remote.Result, error) {
	started := time.Now()
	result, err := h.Transport.Run(ctx, command)
	if err != nil {
		return result, Classify(err)
	}
	h.Events.Log(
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
func (h *Runner) Do(ctx context.Context, command remote.Command) (string, error) {
	result, err := h.Try(ctx, command)
	if err == nil && (result.Exit != 0 || result.TimedOut) {
		err = CommandFailure(result)
	}
	return string(result.Stdout), err
}

// Run is Do for a script with arguments.
func (h *Runner) Run(ctx context.Context, script string, args ...string) (string, error) {
	return h.Do(ctx, remote.Command{Script: script, Args: args})
}

// ReadFile returns nil for a file that is absent, and never for an empty one.
func (h *Runner) ReadFile(ctx context.Context, path string) ([]byte, error) {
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

// ReadFiles reads several files at once, and gives each as ReadFile does.
func (h *Runner) ReadFiles(ctx context.Context, paths ...string) ([][]byte, error) {
	return parallel.Map(64, paths, func(path string) ([]byte, error) { return h.ReadFile(ctx, path) })
}

// Dial connects as the host would.
func (h *Runner) Dial(ctx context.Context, address string) (net.Conn, error) {
	conn, err := h.Transport.Dial(ctx, address)
	return conn, Classify(err)
}
