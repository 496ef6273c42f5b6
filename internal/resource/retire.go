package resource

import (
	"context"
	"path"
	"time"

	"github.com/shiftctl/shiftctl/internal/engine"
)

// Stopped is a unit that does not run, and will not after a boot.
func Stopped(unit string) Setting {
	return Setting{
		Summary: "stop and disable " + unit, Args: []string{unit + ".service"}, Disruptive: true, Timeout: 5 * time.Minute,
		Test: `! systemctl show -p ActiveState "$1" | grep -qE '=(active|activating|reloading)$' && [ "$(systemctl is-enabled "$1")" ` +
			`!= enabled ]`,
		Set: `systemctl -q disable "$1" && systemctl stop "$1"`,
	}
}

// SetAside is a file or a directory that has been renamed out of the way, and not deleted.
type SetAside struct {
	Path string
	// Beside keeps it on its own file system, as data must be. Otherwise it joins the run's backups.
	Beside bool
}

func (s SetAside) ID() string { return s.Path }

const setAsideScript = `# move a path out of the way` + shellFunctions + `
private_dir "${2%/*}"
mv -T --backup=numbered -- "$1" "$2"`

func (s SetAside) observe(ctx context.Context, h *Host) (*engine.Change, error) {
	out, err := h.Run(ctx, `[ ! -e "$1" ] || echo present`, s.Path)
	if err != nil || out == "" {
		return nil, err
	}
	target := h.backupPath(s.Path)
	if s.Beside {
		target = path.Join(path.Dir(s.Path), "removed-"+h.RunStamp())
	}
	return &engine.Change{Summary: "move " + s.Path + " to " + target, Disruptive: true, Apply: func(ctx context.Context) error {
		_, err := h.Run(ctx, setAsideScript, s.Path, target)
		return err
	}}, nil
}
