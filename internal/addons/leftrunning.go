package addons

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/shiftctl/shiftctl/internal/engine"
	"github.com/shiftctl/shiftctl/internal/kube"
	"github.com/shiftctl/shiftctl/internal/resource/api"
	"github.com/shiftctl/shiftctl/internal/session"
	"github.com/shiftctl/shiftctl/internal/step"
)

// RunningKinds keep pods running. Those that may run an operator come before those that an operator makes.
var RunningKinds = []string{"Deployment", "DeploymentConfig", "StatefulSet", "DaemonSet", "CronJob", "ReplicationController"}

// WarnOfLeftRunning is an init task that tells of what an add-on runs and the inventory no longer asks for.
// It fails no run, since one that is to repair the API must get past it.
func WarnOfLeftRunning(ctx context.Context, l *session.Live) error {
	if !l.HasAPIPod() {
		return nil
	}
	brief, cancel := context.WithTimeout(ctx, 5*time.Second)
	defer cancel()
	running, err := l.API.Find(brief, "", api.AddOnLabel, RunningKinds...)
	if err != nil {
		l.Log("skipped the search for leftover add-ons: "+err.Error(), "")
	}
	for _, name := range Names(All) {
		own := slices.DeleteFunc(slices.Clone(running), func(found api.Found) bool { return found.AddOn != name })
		if len(own) == 0 {
			continue
		}
		if !l.Spec.OptionalPhases[name].AskedFor {
			l.Notify(fmt.Sprintf("%s is disabled in the inventory, but is still running; to remove it, run `shiftctl uninstall --phase %[1]s`",
				name))
			continue
		}
		wanted := wantedObjects(ctx, l.Selected(name))
		for _, found := range own {
			if len(wanted) > 0 && !slices.Contains(wanted, found.Ref) {
				l.Notify(fmt.Sprintf("%s of %s is no longer in the inventory, but is still running; delete it with oc", found.Ref, name))
			}
		}
	}
	return nil
}

func wantedObjects(ctx context.Context, steps []engine.Step) (refs []kube.Ref) {
	for _, s := range steps {
		resources, err := step.Resources(ctx, s)
		if err != nil {
			return nil // The step itself will tell of it.
		}
		for _, wanted := range resources {
			if object, ok := wanted.(api.Object); ok {
				refs = append(refs, kube.RefOf(object.Want))
			}
		}
	}
	return refs
}
