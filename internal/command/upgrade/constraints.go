package upgrade

import (
	"context"
	"strings"

	"github.com/shiftctl/shiftctl/internal/cluster"
	"github.com/shiftctl/shiftctl/internal/engine"
	"github.com/shiftctl/shiftctl/internal/layout"
	"github.com/shiftctl/shiftctl/internal/resource"
	"github.com/shiftctl/shiftctl/internal/session"
	"github.com/shiftctl/shiftctl/internal/step"
)

// reconcile keeps a constraint's users, groups, priority, labels and annotations, and resets all else. Without --confirm it only lists.
const reconcile = `oc --config="$1" adm policy reconcile-sccs --additive-only=true --output=name`

// constraintsMarker outlasts a master's own marker, so that a run which ends between the two phases loses nothing.
const constraintsMarker = "reconcile-sccs"

// constraintsDue is false once only workers are left. What differs then is the site's own edit.
func (u *Upgrade) constraintsDue(h *session.Host) bool {
	return u.due(h) || u.hosts[h.Name] != nil && u.hosts[h.Name].reconciles
}

// Constraints gives the security context constraints the new defaults. It follows the masters' packages, whose oc knows them.
func (u *Upgrade) Constraints() engine.Phase {
	phase := engine.Phase{Name: "constraints", Title: "Security Constraints"}
	if u.ofControlPlane {
		phase.Steps = append(phase.Steps, u.session.Step(step.ID{Name: "defaults"}, "", nil, func(l *session.Live) engine.Work {
			masters := l.Masters().Where(u.constraintsDue)
			if len(masters) == 0 {
				return engine.Work{}
			}
			work := l.Primary.Apply(resource.Setting{
				Summary: "reconcile the default security context constraints (SCCs)", Args: []string{layout.AdminKubeconfig},
				Test: `behind=$(` + reconcile + `) && [ -z "$behind" ]`, Set: reconcile + " --confirm",
			})
			for _, h := range masters {
				work.Parts = append(work.Parts, h.Want(resource.Refresh{Name: constraintsMarker, Summary: "mark the SCCs as reconciled", Script: ":"}))
			}
			return work
		}))
	}
	return phase
}

// checkConstraints asks the oc of the build that runs, so whatever it would reset is the site's own edit.
func (u *Upgrade) checkConstraints(ctx context.Context, h *session.Host) error {
	l := h.Live
	if h != l.Primary || u.hosts[h.Name].begun || !l.Cluster.Upgrade.KeepsConstraints {
		return nil
	}
	edited, err := h.Exec.Run(ctx, reconcile, layout.AdminKubeconfig)
	if err != nil || edited == "" {
		return err
	}
	return &engine.Problem{
		Cause: "the upgrade would reset default security context constraints (SCCs) that have been edited", Details: strings.Fields(edited),
		Fix: "Copy the edits into your own SCCs, and then set " + cluster.KeepConstraintsSetting + "=false.",
	}
}
