package resource

import (
	"context"
	"reflect"
	"slices"

	"k8s.io/apimachinery/pkg/runtime"

	"github.com/shiftctl/shiftctl/internal/engine"
	"github.com/shiftctl/shiftctl/internal/kube"
)

func podSpecOf(workload tree) tree { return child(child(child(workload, "spec"), "template"), "spec") }

func containersOf(workload tree) (containers []tree) {
	list, _ := podSpecOf(workload)["containers"].([]any)
	for _, item := range list {
		if container, ok := item.(tree); ok {
			containers = append(containers, container)
		}
	}
	return containers
}

// retag is the change for a workload of which the inventory changes nothing but images. Lists
// change as a whole, so a merge would conflict with every edit of a container. It is nil in any other case.
func (o Object) retag(base, live, want tree, baseline string) *engine.Change {
	rebased, retagged := runtime.DeepCopyJSON(base), runtime.DeepCopyJSON(live)
	applied, running, wanted := containersOf(rebased), containersOf(retagged), containersOf(want)
	if len(applied) == 0 || len(applied) != len(wanted) {
		return nil
	}
	var diff string
	for i, container := range applied {
		old, _ := container["image"].(string)
		image, _ := wanted[i]["image"].(string)
		if old == image {
			continue
		}
		// An image trigger may have been first.
		at := slices.IndexFunc(running, func(c tree) bool { return c["name"] == container["name"] && (c["image"] == old || c["image"] == image) })
		if at < 0 {
			return nil
		}
		container["image"], running[at]["image"], diff = image, image, diff+"-image: "+old+"\n+image: "+image+"\n"
	}
	if diff == "" || !reflect.DeepEqual(rebased, want) {
		return nil
	}
	patch := withBaseline(tree{"spec": tree{"template": tree{"spec": tree{"containers": running}}}}, baseline)
	return &engine.Change{Summary: "update " + o.ID(), Diff: diff, Disruptive: o.Disruptive, Adjusts: true, Apply: func(ctx context.Context) error {
		return o.API.Patch(ctx, kube.RefOf(want), patch)
	}}
}
