package api

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/shiftctl/shiftctl/internal/engine"
	"github.com/shiftctl/shiftctl/internal/kube"
	"github.com/shiftctl/shiftctl/internal/resource"
)

const (
	// sumsAnnotation holds the checksum of each value as it was last applied.
	sumsAnnotation = "shiftctl.io/last-applied-sums"
	// revisionAnnotation counts a secret's changes, and on a pod template names those that its pods have.
	revisionAnnotation = "shiftctl.io/secret-revision"
	// foreignValues is among the sums, or in place of one, where an adoption has found values that another installer generated.
	// Only `certs` changes those. No key of a secret can have its name.
	foreignValues = "adopted values"
)

// Data is the content of a Secret, by key.
type Data = map[string][]byte

// Secret is a secret in the API. Its values are never shown, and one that was changed by hand stays.
type Secret struct {
	API *Client
	// Type may be empty.
	Namespace, Name, Type string
	Labels                map[string]string
	// Given values follow the inventory.
	Given Data
	// Made gives the values that are generated. It is shown the live ones, and
	// returns those as they are for as long as they fit.
	Made func(ctx context.Context, live Data) (Data, error)
	// Unmounted is for one that no pod uses, whose change needs no consent.
	Unmounted bool
}

// Ref names the secret.
func (s Secret) Ref() kube.Ref { return kube.Ref{Kind: "Secret", Namespace: s.Namespace, Name: s.Name} }

func (s Secret) ID() string { return s.Ref().String() }

// Masked is the object with its given keys, and without any value.
func (s Secret) Masked() map[string]any {
	data := tree{}
	for key := range s.Given {
		data[key] = engine.Mask
	}
	object := s.object(tree{})
	object["stringData"] = data
	return object
}

func (s Secret) object(annotations tree) tree {
	metadata := tree{"namespace": s.Namespace, "name": s.Name}
	if len(annotations) > 0 {
		metadata["annotations"] = annotations
	}
	if len(s.Labels) > 0 {
		metadata["labels"] = s.Labels
	}
	object := tree{"apiVersion": "v1", "kind": "Secret", "metadata": metadata}
	if s.Type != "" {
		object["type"] = s.Type
	}
	return object
}

type liveSecret struct {
	Metadata kube.Metadata
	Data     Data
}

// SecretData fails with engine.Pending for a secret that does not exist.
func (a *Client) SecretData(ctx context.Context, namespace, name string) (Data, error) {
	var live liveSecret
	err := a.Get(ctx, kube.Ref{Kind: "Secret", Namespace: namespace, Name: name}, &live)
	if kube.IsNotFound(err) {
		return nil, engine.Pending(err)
	}
	return live.Data, Unobservable(err)
}

func (s Secret) Observe(ctx context.Context) (*engine.Change, error) {
	var live liveSecret
	err := s.API.Get(ctx, s.Ref(), &live)
	absent := kube.IsNotFound(err)
	if err != nil && !absent {
		return nil, fmt.Errorf("reading %s: %w", s.ID(), Unobservable(err))
	}
	sums := map[string]string{}
	_ = json.Unmarshal([]byte(live.Metadata.Annotations[sumsAnnotation]), &sums) // Without any, nothing counts as edited.
	applied := maps.Clone(sums)
	updates, err := s.updates(ctx, live.Data, sums)
	if err != nil || !absent && len(updates) == 0 && maps.Equal(sums, applied) {
		return nil, err
	}
	encoded, _ := json.Marshal(sums) // Text always encodes.
	annotations := tree{sumsAnnotation: string(encoded)}
	if absent {
		object := s.object(annotations)
		object["data"] = updates
		return &engine.Change{Summary: "create " + s.ID(), Apply: func(ctx context.Context) error { return s.API.create(ctx, object) }}, nil
	}
	change := &engine.Change{Summary: "record the baseline of " + s.ID(), Adjusts: true, Apply: func(ctx context.Context) error {
		return s.API.Patch(ctx, s.Ref(), tree{
			"metadata": tree{"resourceVersion": live.Metadata.ResourceVersion, "annotations": annotations}, "data": updates,
		})
	}}
	if len(updates) > 0 {
		revision, _ := strconv.Atoi(live.Metadata.Annotations[revisionAnnotation])
		annotations[revisionAnnotation] = strconv.Itoa(revision + 1)
		change.Summary = "update " + strings.Join(slices.Sorted(maps.Keys(updates)), ", ") + " in " + s.ID()
		change.Disruptive = !s.Unmounted
	}
	return change, nil
}

// updates gives the values that are to change, and brings sums up to date.
func (s Secret) updates(ctx context.Context, live Data, sums map[string]string) (Data, error) {
	edited := func(key string) bool {
		return sums[key] != "" && live[key] != nil && sums[key] != resource.Checksum(live[key])
	}
	wanted := Data{}
	if s.Made != nil && sums[foreignValues] == "" {
		made, err := s.Made(ctx, live)
		if err != nil {
			return nil, err
		}
		// They belong together, as a key does with its certificate.
		if !slices.ContainsFunc(slices.Collect(maps.Keys(made)), edited) {
			maps.Copy(wanted, made)
		}
	}
	maps.Copy(wanted, s.Given)
	updates := Data{}
	var conflicts []error
	for _, key := range slices.Sorted(maps.Keys(wanted)) {
		switch _, present := live[key]; {
		case present && bytes.Equal(live[key], wanted[key]):
		case edited(key) && sums[key] == resource.Checksum(wanted[key]):
			continue
		case edited(key) && !s.API.Overwrite:
			conflicts = append(conflicts, &engine.Problem{
				Cause: key + " in " + s.ID() + " was edited by hand, and the inventory changes it too",
				Fix:   "Change the inventory or the secret so that they match, or use --overwrite to apply the inventory's value.",
				Class: engine.Conflict,
			})
		default:
			updates[key] = append([]byte{}, wanted[key]...)
		}
		sums[key] = resource.Checksum(wanted[key])
	}
	return updates, errors.Join(conflicts...)
}
