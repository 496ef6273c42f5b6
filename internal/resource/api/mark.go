package api

import (
	"context"
	"fmt"

	"github.com/shiftctl/shiftctl/internal/engine"
	"github.com/shiftctl/shiftctl/internal/kube"
)

// LabelOrAnnotation is one label or annotation on an object whose baseline belongs to another step.
type LabelOrAnnotation struct {
	API        *Client
	On         kube.Ref
	Label      bool
	Key, Value string
	// Enforced replaces another value, which otherwise stays.
	Enforced bool
}

func (m LabelOrAnnotation) ID() string { return m.Key + " on " + m.On.String() }

func (m LabelOrAnnotation) Observe(ctx context.Context) (*engine.Change, error) {
	var live tree
	if err := m.API.Get(ctx, m.On, &live); kube.IsNotFound(err) {
		return nil, engine.Pending(err)
	} else if err != nil {
		return nil, fmt.Errorf("reading %s: %w", m.On, Unobservable(err))
	}
	field := "annotations"
	if m.Label {
		field = "labels"
	}
	if value, present := child(child(live, "metadata"), field)[m.Key]; present && (value == m.Value || !m.Enforced) {
		return nil, nil
	}
	return &engine.Change{Summary: fmt.Sprintf("set %s=%s on %s", m.Key, m.Value, m.On), Adjusts: true,
		Apply: func(ctx context.Context) error {
			return m.API.Patch(ctx, m.On, tree{"metadata": tree{field: tree{m.Key: m.Value}}})
		}}, nil
}

// NoAnnotation is an annotation that has served its purpose.
type NoAnnotation struct {
	API *Client
	On  kube.Ref
	Key string
}

func (n NoAnnotation) ID() string { return n.Key + " on " + n.On.String() }

func (n NoAnnotation) Observe(ctx context.Context) (*engine.Change, error) {
	var live struct{ Metadata kube.Metadata }
	if err := n.API.Get(ctx, n.On, &live); err != nil && !kube.IsNotFound(err) {
		return nil, fmt.Errorf("reading %s: %w", n.On, Unobservable(err))
	}
	if _, present := live.Metadata.Annotations[n.Key]; !present {
		return nil, nil
	}
	return &engine.Change{Summary: "remove " + n.Key + " from " + n.On.String(), Adjusts: true, Apply: func(ctx context.Context) error {
		return n.API.Patch(ctx, n.On, tree{"metadata": tree{"annotations": tree{n.Key: nil}}})
	}}, nil
}
