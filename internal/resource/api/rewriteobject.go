package api

import (
	"bytes"
	"context"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/shiftctl/shiftctl/internal/engine"
	"github.com/shiftctl/shiftctl/internal/kube"
	"github.com/shiftctl/shiftctl/internal/pki"
	"github.com/shiftctl/shiftctl/internal/resource"
)

const (
	// PodsBehindAnnotation is on a secret from its change until the containers that mount it have restarted.
	PodsBehindAnnotation = "shiftctl.io/pods-behind"
	// ServingEndAnnotation tells the controllers when to make a service's pair afresh.
	ServingEndAnnotation = "service.alpha.openshift.io/expiry"
	// pullTokenAnnotation is what the controllers make a pull secret from, whenever the registry's names change.
	pullTokenAnnotation = "openshift.io/token-secret.value"
)

// RewriteObject is Rewrite for each text in an object's data, spec and webhooks, in base64 or not.
type RewriteObject struct {
	API     *Client
	Of      kube.Ref
	Summary string
	// Transform is also given all texts of the same mapping, such as a key's certificate.
	Transform func(live []byte, beside [][]byte) ([]byte, error)
	// Mounted is for a secret whose containers are then to be restarted.
	Mounted bool
}

func (r RewriteObject) ID() string { return r.Of.String() }

func (r RewriteObject) Observe(ctx context.Context) (*engine.Change, error) {
	if patch, err := r.patch(ctx); patch == nil {
		return nil, err
	}
	return &engine.Change{Summary: r.Summary, Disruptive: r.Mounted, Adjusts: true, Apply: func(ctx context.Context) error {
		return r.API.PatchAfresh(ctx, r.Of, r.patch)
	}}, nil
}

// patch is nil if there is nothing to change.
func (r RewriteObject) patch(ctx context.Context) (tree, error) {
	var live tree
	if err := r.API.Get(ctx, r.Of, &live); kube.IsNotFound(err) {
		return nil, nil
	} else if err != nil {
		return nil, fmt.Errorf("reading %s: %w", r.Of, Unobservable(err))
	}
	patch, err := r.changes(content(live))
	if err != nil || len(patch) == 0 {
		return nil, err
	}
	metadata := child(live, "metadata")
	annotations, err := r.annotations(child(metadata, "annotations"), child(live, "data"), child(patch, "data"))
	if err != nil {
		return nil, err
	}
	patch["metadata"] = tree{"resourceVersion": metadata["resourceVersion"], "annotations": annotations}
	return patch, nil
}

// Changes reports whether an object from a list would be changed, which spares a request for each of the others.
func (r RewriteObject) Changes(listed map[string]any) bool {
	patch, err := r.changes(content(listed))
	return err != nil || len(patch) > 0
}

func content(object tree) tree {
	return tree{"data": object["data"], "spec": object["spec"], "webhooks": object["webhooks"]}
}

// decoded gives a value's text, and the way back.
func decoded(value string) ([]byte, func([]byte) string) {
	if text, err := base64.StdEncoding.DecodeString(value); err == nil {
		return text, base64.StdEncoding.EncodeToString
	}
	return []byte(value), func(text []byte) string { return string(text) }
}

func (r RewriteObject) changes(object tree) (tree, error) {
	var beside [][]byte
	for _, value := range object {
		if value, isText := value.(string); isText {
			text, _ := decoded(value)
			beside = append(beside, text)
		}
	}
	patch := tree{}
	for key, value := range object {
		switch value := value.(type) {
		case tree:
			if inner, err := r.changes(value); err != nil {
				return nil, err
			} else if len(inner) > 0 {
				patch[key] = inner
			}
		case []any:
			if list, err := r.changedList(value); err != nil {
				return nil, err
			} else if list != nil {
				patch[key] = list
			}
		case string:
			text, encode := decoded(value)
			if edited, err := r.Transform(text, beside); err != nil {
				return nil, err
			} else if !bytes.Equal(edited, text) {
				patch[key] = encode(edited)
			}
		}
	}
	return patch, nil
}

// changedList is nil if no item changes. A patch replaces a list whole.
func (r RewriteObject) changedList(list []any) (changed []any, _ error) {
	for i, item := range list {
		holder := decode(asJSON(tree{"item": item}))
		patch, err := r.changes(holder)
		if err != nil {
			return nil, err
		}
		if len(patch) > 0 {
			if overlay(holder, patch); changed == nil {
				changed = slices.Clone(list)
			}
			changed[i] = holder["item"]
		}
	}
	return changed, nil
}

// annotations keeps what they say of the values true.
func (r RewriteObject) annotations(live, before, after tree) (tree, error) {
	patch := tree{}
	if r.Mounted {
		patch[PodsBehindAnnotation] = "true"
	}
	token, err := r.changes(tree{pullTokenAnnotation: live[pullTokenAnnotation]})
	if err != nil {
		return nil, err
	}
	maps.Copy(patch, token)
	value := func(data tree, key string) []byte {
		encoded, _ := data[key].(string)
		text, _ := decoded(encoded)
		return text
	}
	if chain, err := pki.ParseCertificates(value(after, "tls.crt")); err == nil && live[ServingEndAnnotation] != nil {
		patch[ServingEndAnnotation] = chain[0].NotAfter.UTC().Format(time.RFC3339)
	}
	if recorded, has := live[sumsAnnotation].(string); has {
		sums := decode(recorded)
		for key := range after {
			if sums[key] == resource.Checksum(value(before, key)) {
				sums[key] = resource.Checksum(value(after, key))
			}
		}
		patch[sumsAnnotation] = asJSON(sums)
	}
	if recorded, has := live[baselineAnnotation].(string); has {
		baseline := decode(recorded)
		changes, err := r.changes(content(baseline))
		if err != nil {
			return nil, err
		}
		overlay(baseline, changes)
		patch[baselineAnnotation] = asJSON(baseline)
	}
	return patch, nil
}

func asJSON(object tree) string {
	encoded, _ := json.Marshal(object) // It was decoded from JSON.
	return string(encoded)
}

// overlay sets values that the object has already.
func overlay(object, with tree) {
	for key, value := range with {
		if inner, isMapping := value.(tree); isMapping {
			overlay(child(object, key), inner)
		} else {
			object[key] = value
		}
	}
}
