package resource

import (
	"context"
	"path"
	"slices"
	"strings"

	"github.com/shiftctl/shiftctl/internal/engine"
)

// AbsentFile is a File with a Format that is no longer wanted. Only one that is
// still as shiftctl wrote it is removed: any other is the operator's.
type AbsentFile struct {
	Path     string
	Restarts []string
}

func (w AbsentFile) ID() string { return w.Path }

const withdrawScript = `# remove a file and its baseline` + shellFunctions + `
mark "${@:4}"
back_up "$1" "$3"
rm -f -- "$1" "$2"`

func (w AbsentFile) observe(ctx context.Context, h *Host) (*engine.Change, error) {
	state, err := h.inspect(ctx, w.Path)
	if err != nil || !state.exists || state.sum != state.baselineSum {
		return nil, err
	}
	h.Restarts.set(restartPending, w.Restarts...)
	return &engine.Change{Summary: "remove " + w.Path, Adjusts: true, Apply: func(ctx context.Context) error {
		h.leaveUnloaded(w.Path, w.Restarts)
		_, err := h.Run(ctx, withdrawScript, append([]string{w.Path, h.baselinePath(w.Path), h.backupPath(w.Path)},
			h.markerPaths(h.unmarked(w.Restarts))...)...)
		return err
	}}, nil
}

// Cleared is a directory whose other files have joined the run's backups.
type Cleared struct {
	Dir string
	// Keep has whole paths.
	Keep []string
	// User is a file that may name others of them, after a hand edit. Those stay too.
	User string
}

func (c Cleared) ID() string { return "the other files of " + c.Dir }

const unusedFilesScript = `# list the files that a configuration does not name
for file in "$1"/*; do
  [ -f "$file" ] || continue
  grep -qF -- "${file##*/}" "$2"
  case $? in 0) ;; 1) printf '%s\0' "$file" ;; *) exit 1 ;; esac
done`

func (c Cleared) observe(ctx context.Context, h *Host) (*engine.Change, error) {
	out, err := h.Run(ctx, unusedFilesScript, c.Dir, c.User)
	files := slices.DeleteFunc(strings.Split(out, "\x00"), func(file string) bool { return file == "" || slices.Contains(c.Keep, file) })
	if err != nil || len(files) == 0 {
		return nil, err
	}
	summary := "move " + strings.Join(files, ", ") + " to " + path.Dir(h.backupPath(files[0]))
	return &engine.Change{Summary: summary, Adjusts: true, Apply: func(ctx context.Context) error {
		for _, file := range files {
			if _, err := h.Run(ctx, setAsideScript, file, h.backupPath(file)); err != nil {
				return err
			}
		}
		return nil
	}}, nil
}
