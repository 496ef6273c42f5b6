package api

import (
	"context"
	"fmt"
	"strings"

	"github.com/shiftctl/shiftctl/internal/engine"
	"github.com/shiftctl/shiftctl/internal/kube"
)

// Rollout is a workload whose pods have its secrets as they are now, and whose last deployment has not been given up.
// The debt is the difference between two annotations, so it survives a crash.
type Rollout struct {
	API      *Client
	Workload kube.Ref
	// Secrets are in the workload's namespace.
	Secrets []string
	// Frozen, if set, is the error that changed secrets give in place of a rollout.
	Frozen error
}

func (r Rollout) ID() string { return "the rollout of " + r.Workload.String() }

func (r Rollout) Observe(ctx context.Context) (*engine.Change, error) {
	var live kube.Workload
	if err := r.API.Get(ctx, r.Workload, &live); kube.IsNotFound(err) {
		return nil, nil // It will start with what there is.
	} else if err != nil {
		return nil, fmt.Errorf("reading %s: %w", r.Workload, Unobservable(err))
	}
	var revisions []string
	for _, name := range r.Secrets {
		var secret liveSecret
		if err := r.API.Get(ctx, kube.Ref{Kind: "Secret", Namespace: r.Workload.Namespace, Name: name}, &secret); err != nil &&
			!kube.IsNotFound(err) {
			return nil, Unobservable(err)
		}
		if revision := secret.Metadata.Annotations[revisionAnnotation]; revision != "" {
			revisions = append(revisions, name+"="+revision)
		}
	}
	if wanted := strings.Join(revisions, ","); wanted != "" && wanted != live.Spec.Template.Metadata.Annotations[revisionAnnotation] {
		if r.Frozen != nil {
			return nil, r.Frozen
		}
		return &engine.Change{Summary: "roll out " + r.Workload.String() + " for its changed secrets", Disruptive: true, Adjusts: true,
			Apply: func(ctx context.Context) error {
				return r.API.Patch(ctx, r.Workload, tree{
					"spec": tree{"template": tree{"metadata": tree{"annotations": tree{revisionAnnotation: wanted}}}},
				})
			}}, nil
	}
	if r.Workload.Kind != "DeploymentConfig" || live.GivenUp() == "" {
		return nil, nil
	}
	// The pods of an earlier deployment may be serving.
	serves := live.Status.ReadyReplicas > 0
	return &engine.Change{Summary: "retry the failed deployment of " + r.Workload.String(), Adjusts: true, Disruptive: serves,
		Apply: func(ctx context.Context) error {
			return r.API.Redeploy(ctx, r.Workload)
		}}, nil
}
