package api

import (
	"context"
	"fmt"
	"maps"
	"slices"

	"github.com/shiftctl/shiftctl/internal/engine"
	"github.com/shiftctl/shiftctl/internal/kube"
	"github.com/shiftctl/shiftctl/internal/parallel"
)

// AddOnLabel has the name of the phase that made an object. By it an add-on is found whatever the inventory now says.
const AddOnLabel = "shiftctl.io/add-on"

// OfAddOn labels a resource that is an object or a secret of its own.
func OfAddOn(name string, wanted engine.Resource) engine.Resource {
	labelled := func(object tree) tree {
		return withChild(object, "metadata", "labels", withChild(child(object, "metadata"), "labels", AddOnLabel, name)["labels"])
	}
	switch r := wanted.(type) {
	case Object:
		if !r.MadeElsewhere && !r.Lasting {
			r.Want = labelled(r.Want)
		}
		return r
	case NoStaleJob:
		r.Want = labelled(r.Want)
		return r
	case Secret:
		labels := map[string]string{AddOnLabel: name}
		maps.Copy(labels, r.Labels)
		r.Labels = labels
		return r
	default:
		return wanted
	}
}

// Found is an object in the API, with the add-on that it is labelled for, if any.
type Found struct {
	kube.Ref
	AddOn string
}

// Find lists the objects of some kinds, in their order, but for those that go with an owner.
// Without a namespace it looks in all.
func (a *Client) Find(ctx context.Context, namespace, selector string, kinds ...string) (found []Found, err error) {
	lists, err := parallel.Map(parallel.All, kinds, func(kind string) (list kube.List[struct{ Metadata kube.Metadata }], err error) {
		if err := a.List(ctx, kube.Ref{Kind: kind, Namespace: namespace}, selector, &list); err != nil && !kube.IsNotFound(err) {
			return list, fmt.Errorf("listing %s objects: %w", kind, err)
		}
		return list, nil
	})
	if err != nil {
		return nil, err
	}
	for i, list := range lists {
		for _, item := range list.Items {
			if m := item.Metadata; len(m.OwnerReferences) == 0 {
				found = append(found, Found{kube.Ref{Kind: kinds[i], Namespace: m.Namespace, Name: m.Name}, m.Labels[AddOnLabel]})
			}
		}
	}
	return found, nil
}

// AbsentObject is an object that is gone, or on its way.
type AbsentObject struct {
	API *Client
	Ref kube.Ref
	// Spent is for one that nothing needs any more, whose deletion needs no consent.
	Spent bool
}

func (d AbsentObject) ID() string { return d.Ref.String() }

func (d AbsentObject) Observe(ctx context.Context) (*engine.Change, error) {
	var live struct{ Metadata kube.Metadata }
	if err := d.API.Get(ctx, d.Ref, &live); kube.IsNotFound(err) || live.Metadata.DeletionTimestamp != "" {
		return nil, nil
	} else if err != nil {
		return nil, fmt.Errorf("reading %s: %w", d.Ref, Unobservable(err))
	}
	summary := "delete " + d.ID()
	if d.Ref.Kind == "Namespace" {
		summary += ", and everything left in it"
	}
	return &engine.Change{Summary: summary, Disruptive: !d.Spent, Adjusts: d.Spent, Apply: func(ctx context.Context) error {
		return d.API.Delete(ctx, d.Ref)
	}}, nil
}

// NoGrants is a security context constraint that names none of some service accounts.
// A later account of the same name would otherwise inherit it.
type NoGrants struct {
	API        *Client
	Constraint kube.Ref
	Accounts   []kube.Ref
}

func (n NoGrants) ID() string { return "the users of " + n.Constraint.String() }

func (n NoGrants) Observe(ctx context.Context) (*engine.Change, error) {
	var live struct {
		Metadata kube.Metadata
		Users    []string
	}
	if err := n.API.Get(ctx, n.Constraint, &live); err != nil {
		return nil, fmt.Errorf("reading %s: %w", n.Constraint, Unobservable(err))
	}
	kept := slices.DeleteFunc(slices.Clone(live.Users), func(user string) bool {
		return slices.ContainsFunc(n.Accounts, func(a kube.Ref) bool { return user == "system:serviceaccount:"+a.Namespace+":"+a.Name })
	})
	if len(kept) == len(live.Users) {
		return nil, nil
	}
	return &engine.Change{Summary: "remove the add-on's service accounts from " + n.Constraint.String(), Disruptive: true,
		Apply: func(ctx context.Context) error {
			return n.API.Patch(ctx, n.Constraint, tree{"metadata": tree{"resourceVersion": live.Metadata.ResourceVersion}, "users": kept})
		}}, nil
}
