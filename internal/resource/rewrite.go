package resource

import (
	"bytes"
	"context"
	"strings"

	"github.com/shiftctl/shiftctl/internal/engine"
)

// Rewrite changes a file that exists, whoever wrote it, and shows nothing of it. A
// link stays one. A baseline is changed alike, so that it is not taken for a hand edit.
type Rewrite struct {
	Path, Summary string
	// Transform returns its input to change nothing.
	Transform func(live []byte) ([]byte, error)
	Restarts  []string
}

func (r Rewrite) ID() string { return r.Path }

func (r Rewrite) observe(ctx context.Context, h *Host) (*engine.Change, error) {
	live, err := h.ReadFile(ctx, r.Path)
	if live == nil {
		return nil, err
	}
	w := write{restarts: r.Restarts, exists: true}
	if w.content, err = r.Transform(live); err != nil || bytes.Equal(w.content, live) {
		return nil, err
	}
	target, err := h.Run(ctx, `readlink -f -- "$1"`, r.Path)
	if err != nil {
		return nil, err
	}
	w.path = strings.TrimSuffix(target, "\n")
	state, err := h.inspect(ctx, w.path)
	if err != nil {
		return nil, err
	}
	w.mode = state.mode
	if base, err := h.ReadBaseline(ctx, w.path); err != nil {
		return nil, err
	} else if base != nil {
		if w.baseline, err = r.Transform(base); err != nil {
			return nil, err
		}
	}
	return h.change(r.Summary, "", w), nil
}

// Archive is a copy of those of some directories that exist, among this run's backups on the host.
func (h *Host) Archive(name string, directories ...string) Setting {
	archive := h.backupPath(name + ".tar.gz")
	return Setting{
		Summary: "save " + archive, Args: append([]string{archive}, directories...), Test: `[ -s "$1" ]`,
		Set: `# archive folders` + shellFunctions + `
archive=$1 present=()
for folder in "${@:2}"; do [ ! -e "$folder" ] || present+=("${folder#/}"); done
private_dir "${archive%/*}"
umask 077
# 1 is for a file that changed while it was read.
tar -C / -czf "$archive.part" -- "${present[@]}" || [ $? = 1 ]
flush "$archive.part"
mv -fT -- "$archive.part" "$archive"`,
	}
}

// Saved is a secret file among this run's backups on the host.
func (h *Host) Saved(name string, content []byte) File {
	return File{Path: h.backupPath(name), Mode: 0o600, Content: content, Secret: true}
}

// ClearRestart forgets a debt that was paid by other means than a Service or a StaticPod.
func (h *Host) ClearRestart(name string) Setting { return Absent(h.markerPath(name)) }
