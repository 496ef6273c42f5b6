package api

import (
	"context"
	"maps"

	"github.com/shiftctl/shiftctl/internal/engine"
	"github.com/shiftctl/shiftctl/internal/kube"
	"github.com/shiftctl/shiftctl/internal/merge"
	"github.com/shiftctl/shiftctl/internal/resource"
)

// Differences compares what an operator may edit: the files that are merged, the configurations of the
// node groups, the labels of nodes, and the size, place and images of workloads. What is absent has none.
func Differences(ctx context.Context, wanted engine.Resource) ([]resource.Difference, error) {
	switch wanted := wanted.(type) {
	case resource.Placed:
		return wanted.Differences(ctx)
	case Object:
		if !wanted.CreateOnly {
			return wanted.differences(ctx)
		}
	}
	return nil, nil
}

func (o Object) differences(ctx context.Context) ([]resource.Difference, error) {
	live, want, err := o.read(ctx)
	if live == nil {
		return nil, err
	}
	common := resource.Difference{In: o.ID(), Object: kube.RefOf(want)}
	var found []merge.Difference
	if o.Document != "" {
		now, _ := child(live, "data")[o.Document].(string)
		wanted, _ := child(want, "data")[o.Document].(string)
		found, common.Tree = merge.Compare(merge.YAML, []byte(now), []byte(wanted))
		common.Sum = resource.Checksum([]byte(now))
	} else {
		common.Tree = settingsOf(live, want)
		found = merge.CompareValues(common.Tree, settingsOf(want, want))
	}
	return resource.File{}.Shown(found, common), nil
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
