package resource

import (
	"context"
	"fmt"
	"io/fs"
	"strings"

	"github.com/shiftctl/shiftctl/internal/engine"
)

// Directory is a directory. As with File, a stricter mode stays.
type Directory struct {
	Path string
	Mode fs.FileMode
	// Owner is user:group for a new directory, or empty for root.
	Owner string
	// CreateOnly leaves a directory that exists as it is.
	CreateOnly bool
}

func (d Directory) ID() string { return d.Path + "/" }

const directoryScript = `# make a folder` + shellFunctions + surveyFunction + `
if [ ! -d "$1" ]; then
  make_dir "${1%/*}"
  (umask 077; make_dir "$1")
  [ -z "$3" ] || chown -- "$3" "$1"
fi
chmod -- "$2" "$1"
survey "${@:4}" || :`

func (d Directory) observe(ctx context.Context, h *Host) (*engine.Change, error) {
	out, err := h.directoryMode(ctx, d.Path)
	if err != nil || d.CreateOnly && out != "" {
		return nil, err
	}
	summary, wanted := "create "+d.ID(), d.Mode
	if out != "" {
		mode, err := parseMode(strings.TrimSpace(out))
		if wanted &= mode | 0o700; err != nil || wanted == mode {
			return nil, err
		}
		summary = modeSummary(d.ID(), mode, wanted)
	}
	return &engine.Change{Summary: summary, Adjusts: out != "", Apply: func(ctx context.Context) error {
		var directories []string
		if h.slot != nil {
			directories = h.slot.directoriesFromHere()
		}
		after, err := h.Run(ctx, directoryScript, append([]string{d.Path, fmt.Sprintf("%04o", wanted), d.Owner}, directories...)...)
		if h.slot != nil && err == nil {
			h.slot.note(directories, after)
		}
		return err
	}}, nil
}

// Link is a symbolic link.
type Link struct {
	Path, Target string
	Restarts     []string
}

func (l Link) ID() string { return l.Path }

const linkScript = `# make a link` + shellFunctions + `
make_dir "${1%/*}"
mark "${@:5}"
back_up "$1" "$4"
ln -sfT -- "$2" "$3"
mv -fT -- "$3" "$1"`

func (l Link) observe(ctx context.Context, h *Host) (*engine.Change, error) {
	out, err := h.Run(ctx, `[ ! -L "$1" ] || readlink -- "$1"`, l.Path)
	if err != nil || out == l.Target+"\n" {
		return nil, err
	}
	h.Restarts.set(restartPending, l.Restarts...)
	return &engine.Change{Summary: "link " + l.Path + " to " + l.Target, Apply: func(ctx context.Context) error {
		args := []string{l.Path, l.Target, stagedPath(l.Path), h.backupPath(l.Path)}
		_, err := h.Run(ctx, linkScript, append(args, h.markerPaths(l.Restarts)...)...)
		return err
	}}, nil
}
