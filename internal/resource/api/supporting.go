package api

import (
	"context"
	"fmt"
	"slices"

	"github.com/shiftctl/shiftctl/internal/engine"
	"github.com/shiftctl/shiftctl/internal/kube"
)

// supportingKinds do nothing until a pod uses them.
var supportingKinds = []string{"ServiceAccount", "ConfigMap", "Role", "RoleBinding", "ClusterRole", "ClusterRoleBinding"}

// Supporting makes a secret, an account or a right if it is absent. It is nil for any other resource.
func Supporting(wanted engine.Resource) engine.Resource {
	switch wanted := wanted.(type) {
	case Secret:
		return ifAbsent{wanted, wanted.API, wanted.Ref()}
	case Object:
		if ref := kube.RefOf(wanted.Want); slices.Contains(supportingKinds, ref.Kind) {
			return ifAbsent{wanted, wanted.API, ref}
		}
	}
	return nil
}

type ifAbsent struct {
	engine.Resource
	api *Client
	ref kube.Ref
}

func (i ifAbsent) Observe(ctx context.Context) (*engine.Change, error) {
	if exists, err := i.api.Has(ctx, i.ref); exists || err != nil {
		return nil, err
	}
	return i.Resource.Observe(ctx)
}

// Has reports whether there is such an object.
func (a *Client) Has(ctx context.Context, ref kube.Ref) (bool, error) {
	err := a.Get(ctx, ref, nil)
	if err != nil && !kube.IsNotFound(err) {
		return false, fmt.Errorf("reading %s: %w", ref, Unobservable(err))
	}
	return err == nil, nil
}
