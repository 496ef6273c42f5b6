// Package api holds the resources that live in the cluster's API: objects, secrets, workloads, role bindings and node states.
package api

import (
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"time"

	"sigs.k8s.io/yaml"

	"github.com/shiftctl/shiftctl/internal/engine"
	"github.com/shiftctl/shiftctl/internal/kube"
	"github.com/shiftctl/shiftctl/internal/merge"
	"github.com/shiftctl/shiftctl/internal/resource"
	"github.com/shiftctl/shiftctl/internal/shell"
)

// baselineAnnotation holds what was last applied to an object.
const baselineAnnotation = "shiftctl.io/last-applied"

type tree = map[string]any

// Client is the cluster's Client for the length of a run.
type Client struct {
	*kube.Client
	// Overwrite lets the inventory win over a conflicting hand edit.
	Overwrite bool

	requestList csrList
}

// Unobservable marks an API that does not answer as something that earlier steps may yet repair.
func Unobservable(err error) error {
	if err == nil || kube.IsRefusal(err) || shell.IsUnreachable(err) {
		return err
	}
	return engine.Pending(err)
}

// create tries again while the kind is unknown or unserved, as it is just after its definition or its server has appeared.
func (a *Client) create(ctx context.Context, object tree) error {
	for deadline := time.Now().Add(15 * time.Second); ; {
		err := a.Create(ctx, object)
		if !kube.IsNotFound(err) || time.Now().After(deadline) {
			return err
		}
		select {
		case <-time.After(250 * time.Millisecond):
		case <-ctx.Done():
			return err
		}
	}
}

// Object is an object in the API. Only the fields that it has are compared, and
// hand edits to them survive as they do in a File. It must hold no secret.
type Object struct {
	API  *Client
	Want tree
	// MadeElsewhere objects, such as Nodes, are changed but never created.
	MadeElsewhere bool
	// CreateOnly objects are created but never changed.
	CreateOnly bool
	// Lasting objects are not labelled for their add-on, and so outlast its removal.
	Lasting bool
	// Document is a key of a ConfigMap whose text is YAML, and is merged as such.
	Document string
	// Disruptive is for an object whose change restarts something.
	Disruptive bool
	// Frozen, if set, is the error that an update gives in place of a change.
	Frozen error
}

func (o Object) ID() string { return kube.RefOf(o.Want).String() }

func (o Object) Observe(ctx context.Context) (*engine.Change, error) {
	encoded, err := json.Marshal(o.Want)
	if err != nil {
		return nil, err
	}
	ref, want := kube.RefOf(o.Want), decode(string(encoded))
	var live tree
	switch err := o.API.Get(ctx, ref, &live); {
	case kube.IsNotFound(err) && o.MadeElsewhere:
		return nil, engine.Pending(err)
	case kube.IsNotFound(err):
		return &engine.Change{Summary: "create " + o.ID(), Diff: resource.UnifiedDiff(o.ID(), nil, asYAML(want)),
			Apply: func(ctx context.Context) error {
				// Two phases may want one project at the same time.
				if err := o.API.create(ctx, withBaseline(want, string(encoded))); !o.CreateOnly || !kube.IsConflict(err) {
					return err
				}
				return nil
			}}, nil
	case err != nil:
		return nil, fmt.Errorf("reading %s: %w", o.ID(), Unobservable(err))
	case o.CreateOnly:
		return nil, nil
	}

	recorded := baselineOf(live)
	if recorded == string(encoded) {
		return nil, nil
	}
	base := decode(recorded)
	if change := o.retag(base, live, want, string(encoded)); change != nil {
		return change, nil
	}
	current, _ := prune(live, base, want).(tree)
	merged, err := o.merge(base, current, want)
	if err != nil {
		return nil, err
	}
	change := &engine.Change{Summary: "record the baseline of " + o.ID(), Adjusts: true, Apply: func(ctx context.Context) error {
		return o.API.Patch(ctx, ref, withBaseline(mergePatch(current, merged), string(encoded)))
	}}
	if len(mergePatch(current, merged)) > 0 {
		if o.Frozen != nil {
			return nil, o.Frozen
		}
		change.Summary = "update " + o.ID()
		change.Diff = resource.UnifiedDiff(o.ID(), asYAML(current), asYAML(merged))
		change.Disruptive = o.Disruptive
	}
	return change, nil
}

// Documents gives the text of the Document as it is, and as it would be once applied. Both are empty without the object.
func (o Object) Documents(ctx context.Context) (now, next string, err error) {
	live, want, err := o.read(ctx)
	if live == nil {
		return "", "", err
	}
	base := decode(baselineOf(live))
	current, _ := prune(live, base, want).(tree)
	merged, err := o.merge(base, current, want)
	now, _ = child(live, "data")[o.Document].(string)
	next, _ = child(merged, "data")[o.Document].(string)
	return now, next, err
}

// read gives a nil live object for one that does not exist.
func (o Object) read(ctx context.Context) (live, want tree, err error) {
	encoded, err := json.Marshal(o.Want)
	if err != nil {
		return nil, nil, err
	}
	if err := o.API.Get(ctx, kube.RefOf(o.Want), &live); err != nil && !kube.IsNotFound(err) {
		return nil, nil, fmt.Errorf("reading %s: %w", o.ID(), Unobservable(err))
	}
	return live, decode(string(encoded)), nil
}

func baselineOf(live tree) string {
	recorded, _ := child(child(live, "metadata"), "annotations")[baselineAnnotation].(string)
	return recorded
}

func (o Object) merge(base, current, want tree) (tree, error) {
	document := func(object tree) []byte {
		if text, ok := child(object, "data")[o.Document].(string); ok {
			return []byte(text)
		}
		return nil
	}
	var conflicts []merge.Conflict
	if live := document(current); live != nil && base != nil {
		text, found, err := merge.Merge(merge.NamedYAML, document(base), live, document(want), o.API.Overwrite)
		if err != nil {
			return nil, &engine.Problem{Cause: o.ID() + ": " + err.Error(), Fix: "Fix the object, or replace it with --overwrite.",
				Class: engine.Conflict}
		}
		// With the text settled, the merge below sees a plain change of one value.
		conflicts = found
		base = withChild(base, "data", o.Document, string(live))
		want = withChild(want, "data", o.Document, string(text))
	}
	merged, more := merge.Values(base, current, want, o.API.Overwrite)
	return merged, resource.ConflictProblems(o.ID(), append(conflicts, more...), resource.File{}.Hides)
}

// decode returns nil for text that is no object, which then counts as no baseline.
func decode(text string) tree {
	var object tree
	if json.Unmarshal([]byte(text), &object) != nil {
		return nil
	}
	return object
}

func asYAML(object tree) []byte {
	text, _ := yaml.Marshal(object) // it came from JSON
	return text
}

func child(object tree, key string) tree {
	found, _ := object[key].(tree)
	return found
}

func withChild(object tree, key, inner string, value any) tree {
	copied, nested := tree{}, tree{}
	maps.Copy(copied, object)
	maps.Copy(nested, child(object, key))
	nested[inner], copied[key] = value, nested
	return copied
}

func withBaseline(object tree, baseline string) tree {
	annotated := withChild(child(object, "metadata"), "annotations", baselineAnnotation, baseline)
	return withChild(object, "metadata", "annotations", annotated["annotations"])
}

// prune keeps of a live value what has a counterpart in one of the shapes, so
// that the server's defaults do not look like hand edits. A list is replaced
// whole, so it is pruned by one shape: the first that has its length.
func prune(live any, shapes ...any) any {
	switch value := live.(type) {
	case tree:
		if !slices.ContainsFunc(shapes, func(shape any) bool {
			_, ok := shape.(tree)
			return ok
		}) {
			return live
		}
		kept := tree{}
		for key, item := range value {
			var inner []any
			for _, shape := range shapes {
				if mapping, _ := shape.(tree); mapping[key] != nil {
					inner = append(inner, mapping[key])
				}
			}
			if len(inner) > 0 {
				kept[key] = prune(item, inner...)
			}
		}
		return kept
	case []any:
		for _, shape := range shapes {
			if list, _ := shape.([]any); len(list) == len(value) {
				kept := make([]any, len(value))
				for i := range value {
					kept[i] = prune(value[i], list[i])
				}
				return kept
			}
		}
	}
	return live
}

// mergePatch is the JSON merge patch from one tree to another. A mapping that
// is gone loses only the keys that were seen, since others may be in it.
func mergePatch(from, to tree) tree {
	patch := tree{}
	for _, key := range slices.Concat(slices.Collect(maps.Keys(from)), slices.Collect(maps.Keys(to))) {
		before, wasMapping := from[key].(tree)
		after, isMapping := to[key].(tree)
		switch {
		case wasMapping && (isMapping || to[key] == nil), isMapping && from[key] == nil:
			if inner := mergePatch(before, after); len(inner) > 0 {
				patch[key] = inner
			}
		case !reflect.DeepEqual(from[key], to[key]):
			patch[key] = to[key]
		}
	}
	return patch
}
