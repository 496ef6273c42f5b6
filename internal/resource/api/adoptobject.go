package api

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"

	"github.com/shiftctl/shiftctl/internal/engine"
	"github.com/shiftctl/shiftctl/internal/kube"
	"github.com/shiftctl/shiftctl/internal/resource"
)

// Adopted is Placed.Adopted for any resource.
func Adopted(wanted engine.Resource) engine.Resource {
	switch wanted := wanted.(type) {
	case resource.Placed:
		return wanted.Adopted()
	case Object:
		if !wanted.CreateOnly {
			return adoptedObject{wanted}
		}
	case NoStaleJob:
		return adoptedJob{wanted}
	case Secret:
		return adoptedSecret{wanted}
	case SecretFields:
		return adoptedFields{wanted}
	}
	return nil
}

type adoptedObject struct{ Object }

func (o adoptedObject) Observe(ctx context.Context) (*engine.Change, error) {
	live, _, err := o.read(ctx)
	if live == nil || baselineOf(live) != "" {
		return nil, err
	}
	encoded, err := json.Marshal(o.Want)
	return o.API.adoption(kube.RefOf(o.Want), addOnOf(o.Want), map[string]string{baselineAnnotation: string(encoded)}), err
}

func addOnOf(object tree) string {
	name, _ := child(child(object, "metadata"), "labels")[AddOnLabel].(string)
	return name
}

// adoption also gives an object its add-on's label, by which an uninstall finds it.
func (a *Client) adoption(ref kube.Ref, addOn string, annotations map[string]string) *engine.Change {
	metadata := tree{"annotations": annotations}
	if addOn != "" {
		metadata["labels"] = tree{AddOnLabel: addOn}
	}
	return &engine.Change{Summary: "record the baseline of " + ref.String(), Adjusts: true, Apply: func(ctx context.Context) error {
		return a.Patch(ctx, ref, tree{"metadata": metadata})
	}}
}

type adoptedSecret struct{ Secret }

func (s adoptedSecret) Observe(ctx context.Context) (*engine.Change, error) {
	var live liveSecret
	if err := s.API.Get(ctx, s.Ref(), &live); kube.IsNotFound(err) || live.Metadata.Annotations[sumsAnnotation] != "" {
		return nil, nil
	} else if err != nil {
		return nil, fmt.Errorf("reading %s: %w", s.ID(), Unobservable(err))
	}
	// Its generated values stay those of the other installer, whose CA may be nowhere in the cluster.
	sums := map[string]string{foreignValues: "true"}
	if s.Made == nil || s.fits(ctx, live.Data) {
		clear(sums)
	}
	if _, err := s.updates(ctx, live.Data, sums); err != nil {
		return nil, err
	}
	encoded, err := json.Marshal(sums)
	return s.API.adoption(s.Ref(), s.Labels[AddOnLabel], map[string]string{sumsAnnotation: string(encoded)}), err
}

// fits reports whether the generated values are already such as shiftctl would make.
func (s adoptedSecret) fits(ctx context.Context, live Data) bool {
	made, err := s.Made(ctx, live)
	for key, value := range made {
		if !bytes.Equal(live[key], value) {
			return false
		}
	}
	return err == nil
}

type adoptedFields struct{ SecretFields }

func (f adoptedFields) Observe(ctx context.Context) (*engine.Change, error) {
	live, applied, err := f.read(ctx)
	if kube.IsNotFound(err) || applied != "" {
		return nil, nil
	} else if err != nil {
		return nil, Unobservable(err)
	}
	sum := foreignValues
	if wanted, err := f.Values(ctx, live); err == nil && f.sum(wanted) == f.sum(live) {
		sum = f.sum(wanted)
	}
	if sum == "" {
		return nil, nil
	}
	return f.API.adoption(f.Of, "", map[string]string{fieldsSumAnnotation: sum}), nil
}
