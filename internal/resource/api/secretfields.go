package api

import (
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/shiftctl/shiftctl/internal/engine"
	"github.com/shiftctl/shiftctl/internal/kube"
	"github.com/shiftctl/shiftctl/internal/resource"
)

const fieldsSumAnnotation = "shiftctl.io/last-applied-secret-sum"

// SecretFields are those of an Object that must not be shown, such as a route's
// key. They change together, and values that were set by hand stay.
type SecretFields struct {
	API *Client
	Of  kube.Ref
	// Under leads to the mapping that has the Keys.
	Under, Keys []string
	// Values is shown the live ones. An empty one stands for none.
	Values func(ctx context.Context, live Data) (Data, error)
}

func (f SecretFields) ID() string { return strings.Join(f.Keys, ", ") + " in " + f.Of.String() }

// sum is empty where there is no value.
func (f SecretFields) sum(values Data) string {
	set := maps.Clone(values)
	maps.DeleteFunc(set, func(_ string, value []byte) bool { return len(value) == 0 })
	if len(set) == 0 {
		return ""
	}
	encoded, _ := json.Marshal(set) // Bytes always encode.
	return resource.Checksum(encoded)
}

// read gives the values, and the sum of those that were last applied.
func (f SecretFields) read(ctx context.Context) (live Data, applied string, _ error) {
	var object tree
	if err := f.API.Get(ctx, f.Of, &object); err != nil {
		return nil, "", err
	}
	holder, live := object, Data{}
	for _, key := range f.Under {
		holder = child(holder, key)
	}
	for _, key := range f.Keys {
		text, _ := holder[key].(string)
		live[key] = []byte(text)
	}
	applied, _ = child(child(object, "metadata"), "annotations")[fieldsSumAnnotation].(string)
	return live, applied, nil
}

func (f SecretFields) Observe(ctx context.Context) (*engine.Change, error) {
	live, applied, err := f.read(ctx)
	switch {
	case kube.IsNotFound(err):
		if wanted, failed := f.Values(ctx, Data{}); failed == nil && f.sum(wanted) == "" {
			return nil, nil
		}
		return nil, engine.Pending(err)
	case err != nil:
		return nil, fmt.Errorf("reading %s: %w", f.Of, Unobservable(err))
	case applied == foreignValues && !f.API.Overwrite:
		return nil, nil
	}
	wanted, err := f.Values(ctx, live)
	if err != nil || f.sum(wanted) == applied {
		return nil, err
	}
	if f.sum(live) != applied && f.sum(live) != f.sum(wanted) && !f.API.Overwrite {
		return nil, &engine.Problem{
			Cause: f.ID() + " was edited by hand, and the inventory changes it too",
			Fix:   "Change the inventory or the secret so that they match, or use --overwrite to apply the inventory's value.",
			Class: engine.Conflict,
		}
	}
	patch := tree{}
	for _, key := range f.Keys {
		patch[key] = string(wanted[key])
	}
	for _, key := range slices.Backward(f.Under) {
		patch = tree{key: patch}
	}
	patch["metadata"] = tree{"annotations": tree{fieldsSumAnnotation: f.sum(wanted)}}
	return &engine.Change{Summary: "set " + f.ID(), Adjusts: applied != "", Apply: func(ctx context.Context) error {
		return f.API.Patch(ctx, f.Of, patch)
	}}, nil
}
