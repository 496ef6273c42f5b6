package resource

import (
	"context"
	"path"
	"slices"
	"strings"

	"github.com/shiftctl/shiftctl/internal/engine"
)

// Trial is a change of some files that can be taken back. What each was before
// is kept on the host until the trial ends, so a later run can take it back too.
type Trial struct {
	Name string
	// Sound, if set, says whether there is a working state to go back to. Without one nothing is kept.
	Sound func(context.Context) bool
}

// The folder has one entry for each file, with its content and its baseline if it had them.
func (t Trial) folder(h *Host) string { return path.Join(h.StateDir, "trial-v1", t.Name) }

// Of puts on trial the manifests among the items, and the files that call for a restart.
func (t Trial) Of(items ...Item) []Item {
	tried := slices.Clone(items)
	for i, item := range items {
		_, isPod := item.(StaticPod)
		if file, ok := fileOf(item); ok && !file.Seed && (isPod || len(file.Restarts) > 0) {
			tried[i] = onTrial{item, t, file.Path}
		}
	}
	return tried
}

// fileOf finds the file that an item writes whole.
func fileOf(item Item) (File, bool) {
	switch item := item.(type) {
	case File:
		return item, true
	case StaticPod:
		return item.Manifest, item.Manifest.Path != ""
	case onTrial:
		return fileOf(item.Item)
	default:
		return File{}, false
	}
}

type onTrial struct {
	Item
	trial Trial
	path  string
}

func (o onTrial) observe(ctx context.Context, h *Host) (*engine.Change, error) {
	change, err := o.Item.observe(ctx, h)
	// Without a diff no content changes.
	if change == nil || change.Diff == "" {
		return change, err
	}
	apply := change.Apply
	change.InTurn, change.Apply = true, func(ctx context.Context) error {
		if err := o.trial.Keep(ctx, h, o.path); err != nil {
			return err
		}
		return apply(ctx)
	}
	return change, err
}

const keepScript = `# keep a file as it was before a trial` + shellFunctions + `
entry=$1/$(printf %s "$2" | sha256sum | cut -c -16) new=$1.new
[ ! -d "$entry" ] || exit 0
rm -rf -- "$new"
private_dir "$new"
printf %s "$2" > "$new/path"
[ ! -e "$2" ] || cp -aL -- "$2" "$new/content"
[ ! -e "$3" ] || cp -a -- "$3" "$new/baseline"
for kept in "$new"/*; do flush "$kept"; done
private_dir "$1"
mv -T -- "$new" "$entry"`

// Keep notes a file as it is, unless the trial has done so before.
func (t Trial) Keep(ctx context.Context, h *Host, file string) error {
	kept, err := t.Files(ctx, h)
	if err != nil || len(kept) == 0 && t.Sound != nil && !t.Sound(ctx) {
		return err
	}
	_, err = h.Run(ctx, keepScript, t.folder(h), file, h.baselinePath(file))
	return err
}

// Files lists those that can be taken back.
func (t Trial) Files(ctx context.Context, h *Host) ([]string, error) {
	out, err := h.Run(ctx, `for kept in "$1"/*/path; do [ ! -e "$kept" ] || { cat -- "$kept"; echo; }; done`, t.folder(h))
	return slices.Sorted(slices.Values(strings.FieldsFunc(out, func(r rune) bool { return r == '\n' }))), err
}

// Resumed is a change, once, if an earlier run has left the trial unfinished. It goes before the trial's
// items: they may all be in place, and only a step that has had its turn takes anything back.
func (t Trial) Resumed() Item { return &resumed{trial: t} }

type resumed struct {
	trial Trial
	taken bool
}

func (r *resumed) ID() string { return "the unfinished trial of " + r.trial.Name }

func (r *resumed) observe(ctx context.Context, h *Host) (*engine.Change, error) {
	if r.taken {
		return nil, nil
	}
	files, err := r.trial.Files(ctx, h)
	if len(files) == 0 {
		return nil, err
	}
	return &engine.Change{
		Summary: "finish or take back the interrupted change of " + strings.Join(files, ", "), Disruptive: true, Adjusts: true,
		Apply: func(context.Context) error { r.taken = true; return nil },
	}, nil
}

// endTrial begins with a rename, so that a crash cannot leave half of the entries.
const endTrial = `
rm -rf -- "$1.ended"
[ ! -d "$1" ] || mv -T -- "$1" "$1.ended"
rm -rf -- "$1.ended"`

// End lets the change stand.
func (t Trial) End(ctx context.Context, h *Host) error {
	_, err := h.Run(ctx, "# end a trial"+endTrial, t.folder(h))
	return err
}

// TakenBack is the files as they were before the trial. The restarts are owed if any content changes.
func (t Trial) TakenBack(restarts ...string) Item { return takenBack{t, restarts} }

type takenBack struct {
	trial    Trial
	restarts []string
}

func (t takenBack) ID() string { return "the trial of " + t.trial.Name }

// The files that the trial made go last, since the new content of the others may name them.
const takeBackScript = `# take back the files of a trial` + shellFunctions + `
put_back() {
  local staged=${2%/*}/.${2##*/}.shiftctl
  cp -a -- "$1" "$staged"
  flush "$staged"
  mv -fT -- "$staged" "$2"
}
made=()
for entry in "$1"/*/; do
  file=$(< "$entry/path")
  if [ -e "$entry/baseline" ]; then put_back "$entry/baseline" "$2$file"; else rm -f -- "$2$file"; fi
  [ ! -e "$entry/content" ] || [ ! -e "$file" ] || [ "$(sha256sum < "$entry/content")" != "$(sha256sum < "$file")" ] || continue
  echo "$file"
  mark "${@:4}"
  back_up "$file" "$3$file"
  if [ -e "$entry/content" ]; then put_back "$entry/content" "$file"; else made+=("$file"); fi
done
rm -f -- "${made[@]}"` + endTrial

func (t takenBack) observe(ctx context.Context, h *Host) (*engine.Change, error) {
	files, err := t.trial.Files(ctx, h)
	if len(files) == 0 {
		return nil, err
	}
	return &engine.Change{Summary: "take back " + strings.Join(files, ", "), Adjusts: true, Apply: func(ctx context.Context) error {
		args := append([]string{t.trial.folder(h), h.baselinePath(""), h.backupPath("")}, h.markerPaths(t.restarts)...)
		changed, err := h.Run(ctx, takeBackScript, args...)
		if changed != "" {
			h.OweRestart(t.restarts...)
		}
		return err
	}}, nil
}
