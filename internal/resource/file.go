package resource

import (
	"bytes"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"

	"github.com/aymanbagabas/go-udiff"

	"github.com/shiftctl/shiftctl/internal/engine"
	"github.com/shiftctl/shiftctl/internal/merge"
)

// File is a regular file. By default its content is exactly as given.
type File struct {
	Path string
	// Mode is the most that the file allows. One that someone made stricter stays so.
	Mode fs.FileMode
	// Owner is user:group for a new file, or empty for root.
	Owner   string
	Content []byte
	// Source stands in for Content that can be known only once earlier steps have run.
	Source func(context.Context) ([]byte, error)

	// Format, if set, lets hand edits survive: the file is merged against a
	// baseline of what was last applied.
	Format merge.Format
	// Fixed is for a content that only a new release changes. Where a hand edit conflicts with that, the file stays as it is.
	Fixed bool
	// Equivalent, if set, lets a file without a Format stay as it is spelled.
	Equivalent func(live, want []byte) bool
	// CreateOnly files are written only when absent or, if they are Needed, damaged.
	CreateOnly, Needed bool
	// Whole, if set, knows more of such a file than its syntax.
	Whole func([]byte) bool
	// Irreplaceable files are never written over: a difference is an error.
	Irreplaceable bool
	// Secret keeps the content out of diffs and messages.
	Secret bool
	// SecretKeys hides the values of single keys of a YAML file.
	SecretKeys []string
	// Restarts names the services, pods and refreshes that a new content calls for.
	Restarts []string
	// Validate is a script that must accept a new content, as the file $1, before it is put in place.
	Validate string
}

func (f File) ID() string { return f.Path }

// Wanted returns the content from either field.
func (f File) Wanted(ctx context.Context) ([]byte, error) {
	if f.Source != nil {
		return f.Source(ctx)
	}
	return append([]byte{}, f.Content...), nil
}

func Checksum(content []byte) string { return fmt.Sprintf("%x", sha256.Sum256(content)) }

func (f File) observe(ctx context.Context, h *Host) (*engine.Change, error) {
	state, err := h.inspect(ctx, f.Path)
	if err != nil || state.exists && f.CreateOnly && !f.Needed {
		return nil, err
	}
	want, err := f.Wanted(ctx)
	if err != nil {
		return nil, err
	}
	w := write{path: f.Path, mode: f.Mode, owner: f.Owner, exists: state.exists, validate: f.Validate}
	if f.Format != nil && state.baselineSum != Checksum(want) {
		w.baseline = want
	}
	if repair, err := f.repair(ctx, h, state, want, w); repair != nil || err != nil || state.exists && f.CreateOnly {
		return repair, err
	}
	if !state.exists {
		w.content, w.restarts = want, f.Restarts
		return h.change("create "+f.Path, f.diff(nil, want), w), nil
	}
	w.mode &= state.mode | 0o700

	live, merged, err := f.reconcile(ctx, h, state, want)
	switch {
	case err != nil:
		return nil, err
	case !bytes.Equal(live, merged):
		w.content, w.restarts = merged, f.Restarts
		return h.change("update "+f.Path, f.diff(live, merged), w), nil
	case w.mode != state.mode:
		return h.change(modeSummary(f.Path, state.mode, w.mode), "", w), nil
	case w.baseline != nil:
		return h.change("record the baseline of "+f.Path, "", w), nil
	default:
		return nil, nil
	}
}

func modeSummary(path string, from, to fs.FileMode) string {
	return fmt.Sprintf("set the mode of %s from %04o to %04o", path, from, to)
}

// repair is nil unless the file is damaged. It starts from what shiftctl last left there, so that earlier hand edits survive.
func (f File) repair(ctx context.Context, h *Host, state fileState, want []byte, w write) (*engine.Change, error) {
	seeded := f.CreateOnly && state.exists
	merged := !f.CreateOnly && f.Format != nil && !h.ForgetBaseline && state.baselineSum != noBaseline
	if !seeded && !merged || state.sum == Checksum(want) || state.sum == state.baselineSum {
		return nil, nil
	}
	live, err := h.ReadFile(ctx, f.Path)
	if err != nil {
		return nil, err
	}
	var how string
	var last lastGood
	if seeded {
		how = f.seedDamage(live, want)
	} else {
		how, last, err = h.damage(ctx, f.Path, live)
	}
	if how == "" || err != nil {
		return nil, err
	}
	if merged && state.exists && !h.Overwrite {
		if err := h.refuseBlindRepair(ctx, Damaged{f.Path, how}, last); err != nil {
			return nil, err
		}
	}
	w.content, w.restarts = want, f.Restarts
	if merged {
		if w.content, err = f.merged(last.baseline, last.content, want, h.Overwrite); err != nil {
			return nil, err
		}
	}
	summary := "create " + f.Path
	if state.exists {
		w.mode &= state.mode | 0o700
		summary = fmt.Sprintf("repair %s, which %s; the damaged file is saved in %s", f.Path, how, h.BackupDir())
	}
	// The diff leaves the damaged file out, whose secrets may have lost the keys by which they are masked.
	change := h.change(summary, f.diff(nil, w.content), w)
	change.Repairs = true
	return change, nil
}

// seedDamage leaves whole lines to the operator, whose file it is.
func (f File) seedDamage(live, want []byte) string {
	lost, isPrefix := bytes.CutPrefix(want, live)
	switch how := damageAlone(f.Path, live); {
	case how != "":
		return how
	case isPrefix && !bytes.HasSuffix(live, []byte("\n")) && !bytes.HasPrefix(lost, []byte("\n")):
		return "is truncated"
	case f.Whole != nil && !f.Whole(live):
		return "is incomplete"
	default:
		return ""
	}
}

// reconcile gives an existing file's content as it is and as it should be.
// Where checksums settle the matter, nothing is read and both are nil.
func (f File) reconcile(ctx context.Context, h *Host, state fileState, want []byte) (live, merged []byte, err error) {
	usesBaseline := f.Format != nil && !h.ForgetBaseline
	if state.sum == Checksum(want) || usesBaseline && state.baselineSum == Checksum(want) ||
		state.baselineSum == Checksum(standsIn(state.sum, want)) {
		return nil, nil, nil
	}
	if f.Irreplaceable {
		return nil, nil, &engine.Problem{Cause: f.Path + " changed during the run, and shiftctl never overwrites this file",
			Fix: "Run the command again."}
	}
	switch live, err = h.ReadFile(ctx, f.Path); {
	case f.Format == nil && f.Equivalent != nil && f.Equivalent(live, want):
		return nil, nil, err
	case err != nil, f.Format == nil:
		return live, want, err
	}
	var base []byte
	if usesBaseline {
		if base, err = h.ReadBaseline(ctx, f.Path); err != nil {
			return nil, nil, err
		}
	}
	merged, err = f.merged(base, live, want, h.Overwrite)
	return live, merged, err
}

func (f File) merged(base, live, want []byte, overwrite bool) ([]byte, error) {
	merged, conflicts, err := merge.Merge(f.Format, base, live, want, overwrite)
	if err != nil {
		return nil, &engine.Problem{
			Cause: f.Path + ": " + err.Error(), Fix: "Fix the file, or replace it with --overwrite.", Class: engine.Conflict,
		}
	}
	if f.Fixed && len(conflicts) > 0 {
		return live, nil
	}
	return merged, ConflictProblems(f.Path, conflicts, f.Hides)
}

func ConflictProblems(id string, conflicts []merge.Conflict, hides func(string) bool) error {
	var problems []error
	for _, conflict := range conflicts {
		problem := &engine.Problem{
			Cause: id + " was edited by hand, and the inventory changes it too",
			Fix:   "Change the inventory to match the edit, undo the edit, or use --overwrite to apply the inventory's value.",
			Class: engine.Conflict,
		}
		if conflict.Key != "" {
			problem.Cause = conflict.Key + " in " + problem.Cause
		}
		if !hides(conflict.Key + "=" + conflict.Live + "\n" + conflict.Want) {
			problem.Details = []string{"now:       " + conflict.Live, "inventory: " + conflict.Want}
		}
		problems = append(problems, problem)
	}
	return errors.Join(problems...)
}

func UnifiedDiff(name string, before, after []byte) string {
	from := name
	if before == nil {
		from = "/dev/null"
	}
	return udiff.Unified(from, name, string(before), string(after))
}

// Edit changes part of a file that belongs to the system. It keeps no baseline:
// what it puts there is a condition of the cluster working.
type Edit struct {
	Path string
	// Mode is for a file that turns out to be absent.
	Mode fs.FileMode
	// Transform gets nil for an absent file, and returns its input to change nothing.
	Transform func(live []byte) []byte
}

func (e Edit) ID() string { return e.Path }

func (e Edit) observe(ctx context.Context, h *Host) (*engine.Change, error) {
	live, err := h.ReadFile(ctx, e.Path)
	if err != nil {
		return nil, err
	}
	edited := e.Transform(live)
	if bytes.Equal(edited, live) {
		return nil, nil
	}
	w := write{path: e.Path, mode: e.Mode, content: edited}
	if state, err := h.inspect(ctx, e.Path); err != nil {
		return nil, err
	} else if state.exists {
		w.mode, w.exists = state.mode, true
	}
	return h.change("edit "+e.Path, File{Path: e.Path}.diff(live, edited), w), nil
}
