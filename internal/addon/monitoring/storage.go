package monitoring

import (
	"context"
	"fmt"
	"slices"

	"github.com/shiftctl/shiftctl/internal/addon/glusterfs"
	"github.com/shiftctl/shiftctl/internal/cluster"
	"github.com/shiftctl/shiftctl/internal/component"
	"github.com/shiftctl/shiftctl/internal/diagnose"
	"github.com/shiftctl/shiftctl/internal/engine"
	"github.com/shiftctl/shiftctl/internal/kube"
	"github.com/shiftctl/shiftctl/internal/render"
	"github.com/shiftctl/shiftctl/internal/resource/api"
	"github.com/shiftctl/shiftctl/internal/session"
	"github.com/shiftctl/shiftctl/internal/step"
)

// storageSteps returns the steps that prepare the storage, and all that the operator must wait for.
func storageSteps(s *session.Session, m Settings) (steps []engine.Step, needs []engine.Need) {
	if len(nodeVolumesOf(m)) > 0 {
		steps, needs = nodeVolumes().Steps(s)
	}
	// A nil class is the default one.
	var classes []*string
	for _, claim := range claimsOf(m) {
		if claim.Class == "" {
			classes = append(classes, nil)
		} else if claim.Class != cluster.NodeStorageClass {
			classes = append(classes, &claim.Class)
		}
	}
	provided := glusterfs.AfterClasses(s, classes...)
	if !slices.ContainsFunc(classes, func(class *string) bool { return class != nil }) {
		return steps, append(needs, provided...)
	}
	// The operator would make claims that nothing binds, long after the install has ended.
	checked := step.ID{Phase: phase, Name: "the storage for monitoring"}
	steps = append(steps, component.Steps(s, component.Component{ID: checked, Needs: provided, Ready: classesExist})...)
	return steps, append(needs, s.Done(checked))
}

func claimsOf(m Settings) []*Claim {
	claims := []*Claim{m.PrometheusClaim, m.AlertmanagerClaim}
	return slices.DeleteFunc(claims, func(claim *Claim) bool { return claim == nil })
}

func classesExist(l *session.Live) component.Check {
	return func(ctx context.Context, _ []engine.Resource) error {
		for _, claim := range claimsOf(SettingsOf(l.Cluster)) {
			if claim.Class == "" || claim.Class == cluster.NodeStorageClass {
				continue
			}
			if err := diagnose.StorageClass(ctx, l.API, claim.Class, claim.ClassSetting); err != nil {
				return err
			}
		}
		return nil
	}
}

func nodeVolumesOf(m Settings) []cluster.NodeVolume {
	return append(m.PrometheusClaim.NodeVolumes(), m.AlertmanagerClaim.NodeVolumes()...)
}

// nodeVolumes lets a volume whose node has left start empty: the other replicas have the same samples and silences.
func nodeVolumes() component.NodeVolumes {
	return component.NodeVolumes{
		ID: step.ID{Phase: phase, Name: "the volumes for monitoring"}, Project: project(),
		Selector: func(c *cluster.Settings) []cluster.Label { return SettingsOf(c).Selector },
		Wanted: func(ctx context.Context, l *session.Live) ([]cluster.NodeVolume, error) {
			m, err := asInstalled(ctx, l)
			return nodeVolumesOf(m), err
		},
	}
}

// asInstalled leaves the default storage out for a StatefulSet that was made without it, since one cannot change its claims.
func asInstalled(ctx context.Context, l *session.Live) (m Settings, err error) {
	if m = SettingsOf(l.Cluster); l.Offline {
		return m, nil
	}
	if m.PrometheusClaim, err = installedClaim(ctx, l, prometheusSet, m.PrometheusClaim); err != nil {
		return m, err
	}
	m.AlertmanagerClaim, err = installedClaim(ctx, l, alertmanagerSet, m.AlertmanagerClaim)
	return m, err
}

func installedClaim(ctx context.Context, l *session.Live, statefulSet string, claim *Claim) (*Claim, error) {
	type template struct {
		Spec struct{ StorageClassName string }
	}
	var live struct {
		Spec struct{ VolumeClaimTemplates []template }
	}
	if err := l.API.Get(ctx, kube.Ref{Kind: "StatefulSet", Namespace: Namespace, Name: statefulSet}, &live); kube.IsNotFound(err) {
		return claim, nil
	} else if err != nil {
		return claim, api.Unobservable(err)
	}
	onNodes := slices.ContainsFunc(live.Spec.VolumeClaimTemplates, func(t template) bool {
		return t.Spec.StorageClassName == cluster.NodeStorageClass
	})
	switch isDefault := claim.NodeVolumes() != nil; {
	case isDefault && !onNodes:
		return nil, nil
	case !isDefault && onNodes:
		const fix = "Restore the previous setting. Or discard the data and start again: run `shiftctl uninstall --phase monitoring`, " +
			"`oc delete project %s`, `oc delete pv -l '%s in (%s,%s)'`, and `shiftctl install`."
		return claim, &engine.Problem{
			Cause: statefulSet + " stores its data on the nodes; the inventory now sets different storage, " +
				"but a StatefulSet's storage cannot be changed",
			Fix:   fmt.Sprintf(fix, Namespace, render.NodeVolumeLabel, prometheusSet, alertmanagerSet),
			Class: engine.Conflict,
		}
	default:
		return claim, nil
	}
}
