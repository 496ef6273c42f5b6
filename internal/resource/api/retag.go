package api

import (
	"context"
	"reflect"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/runtime"

	"github.com/shiftctl/shiftctl/internal/engine"
	"github.com/shiftctl/shiftctl/internal/kube"
)

func podSpecOf(workload tree) tree { return child(child(child(workload, "spec"), "template"), "spec") }

func podAnnotationsOf(workload tree) tree {
	return child(child(child(child(workload, "spec"), "template"), "metadata"), "annotations")
}

func containersOf(workload tree) (containers []tree) {
	list, _ := podSpecOf(workload)["containers"].([]any)
	for _, item := range list {
		if container, ok := item.(tree); ok {
			containers = append(containers, container)
		}
	}
	return containers
}

// retag is the change for a workload of which the inventory changes nothing but images, and what follows from them. Lists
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
		container["image"] = image
		running[at]["image"] = image
		diff = diff + "-image: " + old + "\n+image: " + image + "\n"
		diff += retagArguments(container, running[at], wanted[i], old[strings.LastIndex(old, ":")+1:], image[strings.LastIndex(image, ":")+1:])
	}
	// A sum of the template moves with the image, and another installer's workload has none.
	sums := tree{}
	for key, value := range podAnnotationsOf(want) {
		if own := podAnnotationsOf(rebased); strings.HasPrefix(key, "shiftctl.io/") && own[key] != nil {
			own[key], sums[key] = value, value
		}
	}
	if diff == "" || !reflect.DeepEqual(rebased, want) {
		return nil
	}
	template := tree{"spec": tree{"containers": running}}
	if len(sums) > 0 {
		template["metadata"] = tree{"annotations": sums}
	}
	patch := withBaseline(tree{"spec": tree{"template": template}}, baseline)
	return &engine.Change{Summary: "update " + o.ID(), Diff: diff, Disruptive: o.Disruptive, Adjusts: true,
		Apply: func(ctx context.Context) error {
			return o.API.Patch(ctx, kube.RefOf(want), patch)
		}}
}

// retagArguments moves the arguments that name the image's tag, as an operator's do for what it deploys. One that was edited by hand stays.
func retagArguments(applied, running, wanted tree, from, to string) (diff string) {
	before, _ := applied["args"].([]any)
	now, _ := running["args"].([]any)
	after, _ := wanted["args"].([]any)
	for i := range min(len(before), len(after)) {
		old, _ := before[i].(string)
		moved := strings.ReplaceAll(old, from, to)
		if moved == old || after[i] != moved {
			continue
		}
		before[i] = moved
		if at := slices.Index(now, any(old)); at >= 0 {
			now[at], diff = moved, diff+"-argument: "+old+"\n+argument: "+moved+"\n"
		}
	}
	return diff
}
