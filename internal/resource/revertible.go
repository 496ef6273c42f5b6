package resource

import (
	"context"
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/shiftctl/shiftctl/internal/engine"
)

// Revertible is a change of some files that can be rolled back. What each was before
// is kept on the host until the trial ends, so a later run can take it back too.
type Revertible struct {
	Name string
	// Units and Pods are the services and the control plane's containers that read the files.
	Units, Pods []string
	// Unhealthy is true if there is no working state to go back to. No trial is begun then, though one may be continued.
	Unhealthy bool
}

func (t Revertible) servers() []string { return slices.Concat(t.Units, t.Pods) }

// The directory has one entry for each file, with its content and its baseline if it had them. For each
// server that a file calls for it has process-NAME, which tells later whether that has started since.
func (t Revertible) directory(h *Host) string { return path.Join(h.StateDir, "trial-v1", t.Name) }

// Of puts on trial the manifests among the items, and the files that call for a restart.
func (t Revertible) Of(items ...Item) []Item {
	tried := slices.Clone(items)
	for i, item := range items {
		file, _ := fileOf(item)
		switch item := item.(type) {
		case StaticPod:
			file.Restarts = []string{item.Component}
		case AbsentFile:
			file = File{Path: item.Path, Restarts: item.Restarts}
		case FilePatch:
			file = item.File
		}
		if file.Path != "" && !file.CreateOnly && len(file.Restarts) > 0 {
			tried[i] = revertibleItem{item, t, file.Path, file.Restarts}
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
	case revertibleItem:
		return fileOf(item.Item)
	default:
		return File{}, false
	}
}

type revertibleItem struct {
	Item
	trial    Revertible
	path     string
	restarts []string
}

func (o revertibleItem) observe(ctx context.Context, h *Host) (*engine.Change, error) {
	own := *h
	change, err := o.Item.observe(ctx, &own)
	if change == nil {
		return nil, err
	}
	_, removes := o.Item.(AbsentFile)
	// Without a diff no content changes.
	if change.Diff == "" && !removes {
		return change, err
	}
	// A pod that is only being started had nothing to go back to.
	if _, isPod := o.Item.(StaticPod); isPod && !change.Adjusts {
		if manifest, err := h.ReadFile(ctx, o.path); manifest == nil {
			return change, err
		}
	}
	apply := change.Apply
	if o.trial.Unhealthy {
		if kept, err := o.trial.Files(ctx, h); len(kept) == 0 {
			change.Apply = func(ctx context.Context) error {
				h.Events.Notify("the host was already unhealthy before the run, so the change to " + o.path + " will not be rolled back if it fails")
				return apply(ctx)
			}
			return change, err
		}
	}
	change.InTurn, change.Apply = true, func(ctx context.Context) error {
		servers := slices.DeleteFunc(o.trial.servers(), func(name string) bool { return !slices.Contains(o.restarts, name) })
		if err := o.trial.Keep(ctx, h, o.path, servers...); err != nil {
			return err
		}
		own.markedByTrial = servers
		return apply(ctx)
	}
	return change, err
}

func (h *Host) unmarked(restarts []string) []string {
	return slices.DeleteFunc(slices.Clone(restarts), func(name string) bool { return slices.Contains(h.markedByTrial, name) })
}

const unitProcessScript = `systemctl show -p ActiveState -p Job -p MainPID -p ExecMainStartTimestampMonotonic -- "$1.service" | sort`

// process is different once a server has been told to restart, or has done so by itself.
func (t Revertible) process(ctx context.Context, h *Host, server string) (string, error) {
	if slices.Contains(t.Units, server) {
		return h.Run(ctx, unitProcessScript, server)
	}
	containers, err := h.Containers(ctx, server)
	return fmt.Sprint(containers[:min(1, len(containers))]), err
}

const noteProcessScript = `# note a server's process, and mark its restart` + shellFunctions + `
[ -e "$1" ] || { printf %s "$2" > "$1.new"; flush "$1.new"; mv -T -- "$1.new" "$1"; }
[ -e "$3" ] || { private_dir "${3%/*}"; printf %s "$4" > "$3"; flush "$3"; }`

func (t Revertible) processPath(h *Host, server string) string {
	return path.Join(t.directory(h), "process-"+server)
}

// readers divides the servers that the trial's files call for.
func (t Revertible) readers(ctx context.Context, h *Host) (loaded, untouched []string, _ error) {
	for _, server := range t.servers() {
		then, err := h.ReadFile(ctx, t.processPath(h, server))
		if err != nil {
			return nil, nil, err
		} else if then == nil {
			continue
		}
		// A runtime that does not answer has not kept its containers either.
		if now, err := t.process(ctx, h, server); err == nil && now == string(then) {
			untouched = append(untouched, server)
		} else {
			loaded = append(loaded, server)
		}
	}
	// An earlier release noted no processes, and had only the control plane on trial.
	if len(loaded)+len(untouched) == 0 && len(t.Units) == 0 {
		loaded = t.Pods
	}
	return loaded, untouched, nil
}

// Loaded is false while every server still runs as it did before the trial.
func (t Revertible) Loaded(ctx context.Context, h *Host) (bool, error) {
	loaded, _, err := t.readers(ctx, h)
	return len(loaded) > 0, err
}

const keepScript = `# keep a file as it was before a trial` + shellFunctions + `
entry=$1/$(printf %s "$2" | sha256sum | cut -c -16) new=$1.new
[ ! -d "$entry" ] || exit 0
rm -rf -- "$new"
private_dir "$new"
printf %s "$2" > "$new/path"
[ ! -e "$4" ] || cp -aL -- "$4" "$new/content"
[ "$2" = "$4" ] || [ ! -e "$2" ] || { chown --reference="$2" -- "$new/content"; chmod --reference="$2" -- "$new/content"; }
[ ! -e "$3" ] || cp -a -- "$3" "$new/baseline"
for kept in "$new"/*; do flush "$kept"; done
private_dir "$1"
mv -T -- "$new" "$entry"`

// Keep notes a file as it is, and the servers that read it, unless the trial has done so before.
func (t Revertible) Keep(ctx context.Context, h *Host, file string, servers ...string) error {
	live, err := h.ReadFile(ctx, file)
	if err != nil {
		return err
	}
	// A damaged file is no state to go back to.
	source := file
	if how, last, err := h.damage(ctx, file, live); err != nil {
		return err
	} else if how != "" {
		source = last.path
	}
	if _, err := h.Run(ctx, keepScript, t.directory(h), file, h.baselinePath(file), source); err != nil {
		return err
	}
	for _, server := range servers {
		process, err := t.process(ctx, h, server)
		if err == nil {
			_, err = h.Run(ctx, noteProcessScript, t.processPath(h, server), process, h.markerPath(server), t.Name)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// Files lists the files that can be rolled back.
func (t Revertible) Files(ctx context.Context, h *Host) ([]string, error) {
	out, err := h.Run(ctx, `for kept in "$1"/*/path; do [ ! -e "$kept" ] || { cat -- "$kept"; echo; }; done`, t.directory(h))
	return slices.Sorted(slices.Values(strings.FieldsFunc(out, func(r rune) bool { return r == '\n' }))), err
}

// Resumed is a change, once, if an earlier run has left the trial unfinished. It goes before the trial's
// items: they may all be in place, and only a step that has had its turn takes anything back.
// Files that no server has loaded are rolled back at once, so that a change which has been withdrawn restarts nothing.
func (t Revertible) Resumed(restarts ...string) Item { return &resumed{trial: t, restarts: restarts} }

type resumed struct {
	trial    Revertible
	restarts []string
	taken    bool
}

func (r *resumed) ID() string { return "the interrupted change to " + r.trial.Name }

func (r *resumed) observe(ctx context.Context, h *Host) (*engine.Change, error) {
	if r.taken {
		return nil, nil
	}
	files, err := r.trial.Files(ctx, h)
	if len(files) == 0 {
		return nil, err
	}
	if loaded, err := r.trial.Loaded(ctx, h); err != nil {
		return nil, err
	} else if !loaded {
		return rolledBack{r.trial, r.restarts}.observe(ctx, h)
	}
	return &engine.Change{
		Summary: "finish or roll back the interrupted change to " + strings.Join(files, ", "), Disruptive: true, Adjusts: true,
		Apply: func(context.Context) error {
			r.taken = true
			return nil
		},
	}, nil
}

// endTrial begins with a rename, so that a crash cannot leave half of the entries.
const endTrial = `
rm -rf -- "$1.ended"
[ ! -d "$1" ] || mv -T -- "$1" "$1.ended"
rm -rf -- "$1.ended"`

// End lets the change stand.
func (t Revertible) End(ctx context.Context, h *Host) error {
	_, err := h.Run(ctx, "# end a trial"+endTrial, t.directory(h))
	return err
}

// RolledBack is the files as they were before the trial. If any content changes, the servers that
// have loaded them have a restart pending, and those further names too.
func (t Revertible) RolledBack(restarts ...string) Item { return rolledBack{t, restarts} }

type rolledBack struct {
	trial    Revertible
	restarts []string
}

func (t rolledBack) ID() string { return "the rollback of " + t.trial.Name }

// The files that the trial made go last, since the new content of the others may name them.
const rollbackScript = `# take back the files of a trial` + shellFunctions + `
put_back() {
  local staged=${2%/*}/.${2##*/}.shiftctl
  cp -a -- "$1" "$staged"
  label "$staged" "$2"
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

func (t rolledBack) observe(ctx context.Context, h *Host) (*engine.Change, error) {
	files, err := t.trial.Files(ctx, h)
	if len(files) == 0 {
		return nil, err
	}
	return &engine.Change{Summary: "roll back " + strings.Join(files, ", "), Adjusts: true, InTurn: true,
		Apply: func(ctx context.Context) error {
			loaded, untouched, err := t.trial.readers(ctx, h)
			if err != nil {
				return err
			}
			pending := slices.Concat(loaded, t.restarts)
			changed, err := h.Run(ctx, rollbackScript, append([]string{t.trial.directory(h), h.baselinePath(""), h.backupPath("")},
				h.markerPaths(pending)...)...)
			if changed != "" {
				h.Restarts.Require(pending...)
			}
			if err != nil {
				return err
			}
			if _, err := h.Run(ctx, withdrawMarkersScript, append([]string{t.trial.Name}, h.markerPaths(untouched)...)...); err != nil {
				return err
			}
			h.Restarts.set(restartUnknown, untouched...)
			h.clearUnloaded(untouched...)
			return nil
		}}, nil
}

const withdrawMarkersScript = `# withdraw the restarts that only a trial called for
for marker in "${@:2}"; do [ "$(cat -- "$marker" 2> /dev/null)" != "$1" ] || rm -f -- "$marker" || exit; done`
