package phases

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/shiftctl/shiftctl/internal/engine"
	"github.com/shiftctl/shiftctl/internal/kube"
	"github.com/shiftctl/shiftctl/internal/resource"
)

// addOns are the phases that a cluster can lose again.
var addOns = []string{"glusterfs", "monitoring", "web-console", "console", "metrics", "metrics-server", "logging", "service-catalog", "olm"}

// runningKinds keep pods running. Those that may run an operator come before those that an operator makes.
var runningKinds = []string{"Deployment", "DeploymentConfig", "StatefulSet", "DaemonSet", "CronJob", "ReplicationController"}

func labelledFor(phase string, resources []engine.Resource) []engine.Resource {
	if slices.Contains(addOns, phase) {
		for i, wanted := range resources {
			resources[i] = resource.OfAddOn(phase, wanted)
		}
	}
	return resources
}

// noticeLeftRunning tells of what an add-on runs and the inventory no longer asks for.
// It fails no run: one that is to mend the API must get past it.
func (r *run) noticeLeftRunning(ctx context.Context) error {
	if !r.hasRun() {
		return nil
	}
	brief, cancel := context.WithTimeout(ctx, 5*time.Second)
	defer cancel()
	running, err := r.api.Find(brief, "", resource.AddOnLabel, runningKinds...)
	if err != nil {
		engine.Log(ctx, "no add-on was looked for: "+err.Error(), "")
	}
	for _, name := range addOns {
		own := slices.DeleteFunc(slices.Clone(running), func(found resource.Found) bool { return found.AddOn != name })
		if len(own) > 0 && !r.planned.OptionalPhases[name].AskedFor {
			engine.Notify(ctx, fmt.Sprintf("%s is off in the inventory, and is left running; `shiftctl uninstall --phase %[1]s` removes it", name))
			continue
		}
		wanted := r.objectsOf(ctx, name)
		for _, found := range own {
			if len(wanted) > 0 && !slices.Contains(wanted, found.Ref) {
				engine.Notify(ctx, fmt.Sprintf("%s of %s is no longer asked for, and is left running; delete it with oc", found.Ref, name))
			}
		}
	}
	return nil
}

// objectsOf lists what a phase wants in the API, and nothing for one that is left out.
func (r *run) objectsOf(ctx context.Context, name string) (refs []kube.Ref) {
	for _, phase := range r.changing {
		for _, step := range phase.Steps {
			if phase.Name != name || step.Want == nil {
				continue
			}
			resources, err := step.Want(ctx)
			if err != nil {
				return nil // The step itself will tell of it.
			}
			for _, wanted := range resources {
				if object, ok := wanted.(resource.Object); ok {
					refs = append(refs, kube.RefOf(object.Want))
				}
			}
		}
	}
	return refs
}
