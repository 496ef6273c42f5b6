package resource

import (
	"context"
	"maps"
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

// Differences compares what an operator may edit: the files that are merged, the configurations of the
// node groups, the labels of nodes, and the size, place and images of workloads. What is absent has none.
func Differences(ctx context.Context, wanted engine.Resource) ([]Difference, error) {
	switch wanted := wanted.(type) {
	case Placed:
		// Logins add to the secret files of other kinds.
		if file, ok := fileOf(wanted.Item); ok && !file.Seed && file.Format != nil && (!file.Secret || file.Format == merge.Htpasswd) {
			return file.differences(ctx, wanted.turn.host)
		}
	case Object:
		if !wanted.Seed {
			return wanted.differences(ctx)
		}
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
	return f.shown(found, Difference{In: f.Path, Tree: settings, Sum: checksum(live)}), nil
}

func (f File) shown(found []merge.Difference, common Difference) (differences []Difference) {
	for _, d := range found {
		difference := common
		if len(d.Path) > 0 {
			difference.Sum = checksum([]byte(d.Live))
		}
		for _, value := range []*string{&d.Live, &d.Want} {
			if *value != merge.Absent && len(d.Path) > 0 && f.hides(d.Path[len(d.Path)-1]+"="+*value) {
				*value = engine.Mask
			}
		}
		difference.Difference = d
		differences = append(differences, difference)
	}
	return differences
}

func (o Object) differences(ctx context.Context) ([]Difference, error) {
	live, want, err := o.read(ctx)
	if live == nil {
		return nil, err
	}
	common := Difference{In: o.ID(), Object: kube.RefOf(want)}
	var found []merge.Difference
	if o.Document != "" {
		now, _ := child(live, "data")[o.Document].(string)
		wanted, _ := child(want, "data")[o.Document].(string)
		found, common.Tree = merge.Compare(merge.YAML, []byte(now), []byte(wanted))
		common.Sum = checksum([]byte(now))
	} else {
		common.Tree = settingsOf(live, want)
		found = merge.CompareValues(common.Tree, settingsOf(want, want))
	}
	return File{}.shown(found, common), nil
}

// settingsOf picks from an object those that the wanted one has.
func settingsOf(object, want tree) tree {
	settings := tree{}
	if kube.RefOf(want).Kind == "Node" {
		labels := maps.Clone(child(child(object, "metadata"), "labels"))
		maps.DeleteFunc(labels, func(key string, _ any) bool { return child(child(want, "metadata"), "labels")[key] == nil })
		settings["labels"] = labels
	}
	if podSpecOf(want) == nil {
		return settings
	}
	if child(want, "spec")["replicas"] != nil {
		settings["replicas"] = child(object, "spec")["replicas"]
	}
	if selector := child(podSpecOf(object), "nodeSelector"); len(selector) > 0 {
		settings["nodeSelector"] = selector
	}
	var images []any
	for _, container := range containersOf(object) {
		images = append(images, container["image"])
	}
	settings["images"] = images
	return settings
}
