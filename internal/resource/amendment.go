package resource

import (
	"bytes"
	"context"

	"github.com/shiftctl/shiftctl/internal/engine"
)

// FilePatch makes one change to a File and to its baseline alike, and renders
// nothing else. A later run that wants the same then finds nothing to do, and
// hand edits are still told from the rest. An absent file stays absent.
type FilePatch struct {
	// File gives the path, what is secret, and what restarts.
	File    File
	Summary string
	// Transform returns its input to change nothing.
	Transform func(content []byte) ([]byte, error)
}

func (a FilePatch) ID() string { return a.File.Path + ": " + a.Summary }

func (a FilePatch) observe(ctx context.Context, h *Host) (*engine.Change, error) {
	state, err := h.inspect(ctx, a.File.Path)
	if err != nil || !state.exists {
		return nil, err
	}
	live, err := h.ReadFile(ctx, a.File.Path)
	if err != nil {
		return nil, err
	}
	base, err := h.ReadBaseline(ctx, a.File.Path)
	if err != nil {
		return nil, err
	}
	amended, err := a.Transform(live)
	if err != nil {
		return nil, &engine.Problem{
			Cause: "cannot " + a.Summary + " in " + a.File.Path + ": " + err.Error(), Fix: "Fix the file, and run the command again.",
			Class: engine.Conflict,
		}
	}
	w := write{path: a.File.Path, mode: state.mode, exists: true, validate: a.File.Validate}
	// A baseline that cannot be amended only makes the change look like a hand edit.
	if rebased, err := a.Transform(base); base != nil && err == nil && !bytes.Equal(rebased, base) {
		w.baseline = rebased
	}
	switch {
	case !bytes.Equal(amended, live):
		w.content, w.restarts = amended, a.File.Restarts
		return h.change(a.Summary+" in "+a.File.Path, a.File.diff(live, amended), w), nil
	case w.baseline != nil:
		return h.change("record the baseline of "+a.File.Path, "", w), nil
	default:
		return nil, nil
	}
}
