package resource

import (
	"cmp"
	"context"
	"fmt"
	"io/fs"
	"maps"
	"path"
	"slices"
	"strconv"
	"strings"

	"github.com/shiftctl/shiftctl/internal/engine"
	"github.com/shiftctl/shiftctl/internal/parallel"
	"github.com/shiftctl/shiftctl/internal/remote"
	"github.com/shiftctl/shiftctl/internal/shell"
)

// ReadBaseline returns what was last applied to a file, or nil.
func (h *Host) ReadBaseline(ctx context.Context, file string) ([]byte, error) {
	return h.ReadFile(ctx, h.baselinePath(file))
}

// ReadWithBaselines is ReadFiles for the files and for their baselines.
func (h *Host) ReadWithBaselines(ctx context.Context, files ...string) (live, baselines [][]byte, err error) {
	paths := slices.Clone(files)
	for _, file := range files {
		paths = append(paths, h.baselinePath(file))
	}
	contents, err := h.ReadFiles(ctx, paths...)
	return contents[:len(files)], contents[len(files):], err
}

// stagedPath is hidden because the kubelet runs every other file in its pods directory.
func stagedPath(file string) string {
	return path.Join(path.Dir(file), "."+path.Base(file)+".shiftctl")
}

type fileState struct {
	exists           bool
	mode             fs.FileMode
	sum, baselineSum string
}

// noBaseline stands for the checksum of one that is absent.
const noBaseline = "none"

const inspectScript = `# inspect a file and its baseline
set -e
if [ -f "$2" ]; then sha256sum < "$2"; else echo '` + noBaseline + ` -'; fi
[ -e "$1" ] || exit 0
[ -f "$1" ] || { echo "$1 is not a regular file" >&2; exit 1; }
sha256sum < "$1"
stat -L -c %a -- "$1"`

func (h *Host) inspect(ctx context.Context, file string) (fileState, error) {
	state, known, err := h.inspectInBatch(ctx, file)
	if known {
		return state, err
	}
	var out string
	if err == nil {
		out, err = h.Run(ctx, inspectScript, file, h.baselinePath(file))
	}
	if err != nil {
		return fileState{}, fmt.Errorf("inspecting %s: %w", file, err)
	}
	switch words := strings.Fields(out); len(words) {
	case 2:
		return fileState{baselineSum: words[0]}, nil
	case 5:
		mode, err := parseMode(words[4])
		return fileState{exists: true, mode: mode, sum: words[2], baselineSum: words[0]}, err
	default:
		return fileState{}, fmt.Errorf("inspecting %s: unexpected output %q", file, out)
	}
}

func parseMode(octal string) (fs.FileMode, error) {
	mode, err := strconv.ParseUint(octal, 8, 32)
	return fs.FileMode(mode).Perm(), err
}

// write is one atomic update of a file. A nil content or baseline is left as it is.
type write struct {
	path, owner, validate string
	mode                  fs.FileMode
	content, baseline     []byte
	restarts              []string
	exists                bool
}

func (h *Host) change(summary, diff string, w write) *engine.Change {
	h.Restarts.set(restartPending, w.restarts...)
	return &engine.Change{Summary: summary, Diff: diff, Adjusts: w.exists, Apply: func(ctx context.Context) error { return h.apply(ctx, w) }}
}

// shellFunctions are shared by the scripts that write. coreutils 8.22 has no
// `sync FILE`, and a file made beside its target gets the directory's SELinux
// label, which is not always the target's.
const shellFunctions = `
set -e
flush() { dd if=/dev/null of="$1" conv=notrunc,fsync status=none; }
selinux() { [ -e /sys/fs/selinux/enforce ]; }
make_dir() {
  [ ! -d "$1" ] || return 0
  make_dir "$(dirname -- "$1")"
  mkdir -p -- "$1"
  if selinux; then restorecon -- "$1"; fi
}
label() {
  local label
  if selinux && label=$(matchpathcon -n -m file -- "$2") && [ "$label" != '<<none>>' ]; then chcon -- "$label" "$1"; fi
}
private_dir() { [ -d "$1" ] || (umask 077; mkdir -p -- "$1"); }
back_up() {
  [ -e "$1" ] || [ -L "$1" ] || return 0
  private_dir "${2%/*}"
  cp -a --backup=numbered -- "$1" "$2"
}
mark() { for marker; do private_dir "${marker%/*}"; : > "$marker"; flush "$marker"; done; }
`

const prepareScript = `# make the folders and the restart markers` + shellFunctions + `
make_dir "${1%/*}"
[ -z "$2" ] || private_dir "${2%/*}"
mark "${@:3}"`

const commitScript = `# put a staged file and its baseline in place` + shellFunctions + surveyFunction + `
target=$1 staged=$2 mode=$3 owner=$4 backup=$5 baseline=$6 staged_baseline=$7 written=$8
[ -z "$staged" ] || trap 'rm -f -- "$staged"' EXIT
mark "${@:9}"
if [ -n "$staged" ]; then
  if [ -e "$target" ]; then chown --reference="$target" -- "$staged"; elif [ -n "$owner" ]; then chown -- "$owner" "$staged"; fi
  chmod -- "$mode" "$staged"
  label "$staged" "$target"
  flush "$staged"
  back_up "$target" "$backup"
  mv -fT -- "$staged" "$target"
else
  chmod -- "$mode" "$target"
fi
if [ -n "$staged_baseline" ]; then
  flush "$staged_baseline"
  mv -fT -- "$staged_baseline" "$baseline"
fi
if [ -e "$baseline" ]; then
  sum=$(sha256sum < "$baseline")
  if [ "$sum" != "$(sha256sum < "$target")" ]; then
    private_dir "$written"
    cp -aL -- "$target" "$written/new"
    mv -fT -- "$written/new" "$written/${sum%% *}"
  elif [ -d "$written" ]; then
    rm -f -- "$written/${sum%% *}"
  fi
fi
survey "$target" "$baseline" || :`

func (h *Host) apply(ctx context.Context, w write) error {
	var staged, stagedBaseline string
	baseline, markers := h.baselinePath(w.path), h.markerPaths(h.unmarked(w.restarts))
	if w.exists {
		h.leaveUnloaded(w.path, w.restarts)
	}
	uploads := map[string][]byte{}
	if w.content != nil {
		staged = stagedPath(w.path)
		uploads[staged] = w.content
	}
	if w.baseline != nil {
		stagedBaseline = stagedPath(baseline)
		uploads[stagedBaseline] = w.baseline
	}
	if h.slot != nil {
		maps.DeleteFunc(uploads, h.slot.isStaged)
	}
	if len(uploads) > 0 {
		if _, err := h.Run(ctx, prepareScript, append([]string{w.path, stagedBaseline}, markers...)...); err != nil {
			return err
		}
		markers = nil
		if err := h.upload(ctx, uploads); err != nil {
			return err
		}
	}
	if staged != "" && w.validate != "" {
		if _, err := h.Run(ctx, "# judge a staged file\n("+w.validate+`) || { rm -f -- "$@"; exit 1; }`, staged, stagedBaseline); err != nil {
			return fmt.Errorf("the new content failed validation, so the old file was kept: %w", err)
		}
	}
	// Without a timeout the next holder of the lock waits for it. It could
	// otherwise put in place a file that its successor has only half uploaded.
	after, err := h.Do(ctx, remote.Command{
		Script: commitScript, NoTimeout: true,
		Args: append([]string{
			w.path, staged, fmt.Sprintf("%04o", w.mode), w.owner, h.backupPath(w.path), baseline, stagedBaseline, h.writtenDir(w.path),
		}, markers...),
	})
	if h.slot != nil && err == nil {
		h.slot.note([]string{w.path, baseline}, after)
	}
	return err
}

func (h *Host) upload(ctx context.Context, contents map[string][]byte) error {
	own := func() error { return cmp.Or(h.writeAll(ctx, slices.Sorted(maps.Keys(contents)), contents)...) }
	ahead := func() error {
		if h.slot != nil {
			h.slot.stageAhead(ctx)
		}
		return nil
	}
	return shell.Classify(cmp.Or(parallel.Do(own, ahead)...))
}

func (h *Host) writeAll(ctx context.Context, destinations []string, contents map[string][]byte) []error {
	return parallel.Each(parallel.All, destinations, func(_ int, destination string) error {
		return h.Transport.WriteFile(ctx, destination, contents[destination])
	})
}
