package resource

import (
	"context"
	"slices"
	"strings"

	"github.com/shiftctl/shiftctl/internal/engine"
	"github.com/shiftctl/shiftctl/internal/kube"
	"github.com/shiftctl/shiftctl/internal/merge"
)

// Difference is a setting of a file or an object that is not as wanted. Its values may be shown.
type Difference struct {
	merge.Difference
	// In is the file's path, or else the name of Object.
	In     string
	Object kube.Ref
	// Tree holds all of the live settings, secrets too.
	Tree map[string]any
	// Sum changes with the live value.
	Sum string
}

// Differences compares a file that is merged with what is wanted of it. Any other item has none.
func (p Placed) Differences(ctx context.Context) ([]Difference, error) {
	// Logins add to the secret files of other kinds.
	if file, ok := fileOf(p.Item); ok && !file.CreateOnly && file.Format != nil && (!file.Secret || file.Format == merge.Htpasswd) {
		return file.differences(ctx, p.slot.host)
	}
	return nil, nil
}

func (f File) differences(ctx context.Context, h *Host) ([]Difference, error) {
	live, err := h.ReadFile(ctx, f.Path)
	if live == nil {
		return nil, err
	}
	want, err := f.Wanted(ctx)
	if err != nil {
		return nil, err
	}
	found, settings := merge.Compare(f.Format, live, want)
	// The other keys of a package's file are the package's.
	if strings.HasPrefix(f.Path, "/etc/sysconfig/") || strings.HasPrefix(f.Path, "/etc/systemd/") {
		found = slices.DeleteFunc(found, func(d merge.Difference) bool { return d.Extra })
	}
	return f.Shown(found, Difference{In: f.Path, Tree: settings, Sum: Checksum(live)}), nil
}

func (f File) Shown(found []merge.Difference, common Difference) (differences []Difference) {
	for _, d := range found {
		difference := common
		if len(d.Path) > 0 {
			difference.Sum = Checksum([]byte(d.Live))
		}
		for _, value := range []*string{&d.Live, &d.Want} {
			if *value != merge.Absent && len(d.Path) > 0 && f.Hides(d.Path[len(d.Path)-1]+"="+*value) {
				*value = engine.Mask
			}
		}
		difference.Difference = d
		differences = append(differences, difference)
	}
	return differences
}
