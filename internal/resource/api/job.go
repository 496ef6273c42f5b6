package api

import (
	"context"
	"fmt"

	"github.com/shiftctl/shiftctl/internal/engine"
	"github.com/shiftctl/shiftctl/internal/kube"
)

// NoStaleJob makes way for a Job, which cannot be changed: one that has failed, or has another template, is deleted.
type NoStaleJob struct {
	API  *Client
	Want tree
}

func (n NoStaleJob) ID() string { return "an earlier " + kube.RefOf(n.Want).String() }

func (n NoStaleJob) Observe(ctx context.Context) (*engine.Change, error) {
	ref := kube.RefOf(n.Want)
	live, err := n.API.workload(ctx, ref)
	if live == nil || live.GivenUp() == "" && n.isCurrent(live) {
		return nil, err
	}
	return &engine.Change{Summary: "delete " + ref.String() + ", to run it again", Adjusts: true, Apply: func(ctx context.Context) error {
		return n.API.Delete(ctx, ref)
	}}, nil
}

func (n NoStaleJob) wantedTemplate() kube.Metadata {
	wanted := kube.Metadata{Annotations: map[string]string{}}
	for key, value := range child(child(child(child(n.Want, "spec"), "template"), "metadata"), "annotations") {
		wanted.Annotations[key] = fmt.Sprint(value)
	}
	return wanted
}

func (n NoStaleJob) isCurrent(live *kube.Workload) bool {
	return !lags(live.Spec.Template.Metadata, n.wantedTemplate()) || !lags(live.Metadata, n.wantedTemplate())
}

// adoptedJob takes another installer's job as current. Its template cannot be changed, so the job itself gets the annotations.
type adoptedJob struct{ NoStaleJob }

func (j adoptedJob) Observe(ctx context.Context) (*engine.Change, error) {
	ref := kube.RefOf(j.Want)
	live, err := j.API.workload(ctx, ref)
	if live == nil || j.isCurrent(live) || live.Metadata.Labels[AddOnLabel] != "" {
		return nil, err
	}
	return j.API.adoption(ref, addOnOf(j.Want), j.wantedTemplate().Annotations), nil
}
