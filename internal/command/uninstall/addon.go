package uninstall

import (
	"context"
	"slices"
	"strings"
	"time"

	"github.com/shiftctl/shiftctl/internal/addon"
	"github.com/shiftctl/shiftctl/internal/addons"
	"github.com/shiftctl/shiftctl/internal/cluster"
	"github.com/shiftctl/shiftctl/internal/engine"
	"github.com/shiftctl/shiftctl/internal/kube"
	"github.com/shiftctl/shiftctl/internal/resource/api"
	"github.com/shiftctl/shiftctl/internal/session"
	"github.com/shiftctl/shiftctl/internal/step"
)

// AddOnPolicy is the session policy of the removal of an add-on.
func AddOnPolicy() session.Policy {
	return session.Policy{Targets: (*cluster.HostSpec).InControlPlane, ConfirmPrompt: "delete the objects of an add-on"}
}

// RequireManaged is an init task that refuses a cluster whose objects shiftctl has not labelled.
func RequireManaged(_ context.Context, l *session.Live) error {
	switch {
	case !l.HasAPIPod():
		return &engine.Problem{
			Cause: "no control plane is installed on the masters, so there is nothing to uninstall",
			Fix:   "Check that this is the cluster's inventory.",
		}
	case !l.Masters().Any(func(h *session.Host) bool { return h.Found.Managed }):
		return &engine.Problem{
			Cause: "shiftctl did not install this cluster, so it cannot tell which objects belong to the add-on",
			Fix:   "Run `shiftctl adopt` first, which labels the objects.",
		}
	default:
		return nil
	}
}

// AddOn deletes an add-on's objects. Its data stays.
func AddOn(s *session.Session, a addon.AddOn) engine.Phase {
	remove := s.Step(step.ID{Name: "objects"}, "", nil, func(l *session.Live) engine.Work {
		u := &addOnRemoval{live: l, api: l.API, addOn: a}
		return step.Do(step.Load(u.removals).WaitFor(&engine.Condition{What: "the add-on's projects to be deleted",
			Timeout: 3 * time.Minute, Check: u.gone}))
	})
	return engine.Phase{Name: a.Name, Title: "Uninstall " + a.Name, Steps: []engine.Step{remove}}
}

// removedKinds are in the order of removal. An API goes before its server: while it is
// registered and unserved, no project can be deleted. The brokers' entries are the catalog's data.
var removedKinds = slices.Concat([]string{"APIService", "Route", "OAuthClient"}, addons.RunningKinds, []string{
	"StorageClass", "Job", "Service", "ConfigMap", "Secret", "RoleBinding", "ClusterRoleBinding", "Role", "ClusterRole", "PriorityClass",
	"ServiceAccount", "Namespace",
})

type addOnRemoval struct {
	live  *session.Live
	api   *api.Client
	addOn addon.AddOn
	// projects are those that are being deleted.
	projects []kube.Ref
}

func (u *addOnRemoval) find(ctx context.Context, kinds ...string) ([]api.Found, error) {
	return u.api.Find(ctx, "", api.AddOnLabel+"="+u.addOn.Name, kinds...)
}

// dataIn says of a project whether it has data: a claim, or perhaps objects of a kind that the add-on defines.
func (u *addOnRemoval) dataIn(ctx context.Context) (func(project string) bool, error) {
	definitions, err := u.find(ctx, "CustomResourceDefinition")
	if err != nil {
		return nil, err
	}
	claims, err := u.api.Find(ctx, "", "", "PersistentVolumeClaim")
	return func(project string) bool {
		return len(definitions) > 0 || slices.ContainsFunc(claims, func(claim api.Found) bool { return claim.Namespace == project })
	}, err
}

func (u *addOnRemoval) removals(ctx context.Context) ([]engine.Resource, error) {
	if u.addOn.BeforeUninstall != nil {
		if err := u.addOn.BeforeUninstall(ctx, u.api); err != nil {
			return nil, err
		}
	}
	hasData, err := u.dataIn(ctx)
	if err != nil {
		return nil, err
	}
	own, err := u.find(ctx, removedKinds...)
	if err != nil {
		return nil, err
	}
	var discarded, accounts []kube.Ref
	var kept []string
	u.projects = nil
	for _, found := range own {
		switch {
		case found.Kind == "Secret" && hasData(found.Namespace):
			kept = append(kept, found.Namespace)
			continue
		case found.Kind == "Namespace" && hasData(found.Name):
			// What its operator has made there would run on.
			others, err := u.api.Find(ctx, found.Name, "!"+api.AddOnLabel, addons.RunningKinds...)
			if err != nil {
				return nil, err
			}
			for _, other := range others {
				discarded = append(discarded, other.Ref)
			}
			kept = append(kept, found.Name)
			continue
		case found.Kind == "Namespace":
			u.projects = append(u.projects, found.Ref)
		case found.Kind == "ServiceAccount":
			accounts = append(accounts, found.Ref)
		}
		discarded = append(discarded, found.Ref)
	}
	if slices.Sort(kept); len(kept) > 0 {
		u.live.Notify("kept, together with claims, secrets and other data: " + strings.Join(slices.Compact(kept), ", "))
	}
	if len(discarded) == 0 {
		u.live.Notify("no objects of " + u.addOn.Name + " were found to remove")
	}
	return u.asResources(ctx, discarded, accounts)
}

// asResources revokes first, since the accounts are what a second run would find the grants by.
func (u *addOnRemoval) asResources(ctx context.Context, discarded, accounts []kube.Ref) (resources []engine.Resource, err error) {
	constraints, err := u.api.Find(ctx, "", "", "SecurityContextConstraints")
	for _, constraint := range constraints {
		resources = append(resources, api.NoGrants{API: u.api, Constraint: constraint.Ref, Accounts: accounts})
	}
	for _, ref := range discarded {
		resources = append(resources, api.AbsentObject{API: u.api, Ref: ref})
	}
	return resources, err
}

// gone waits for the projects, since nothing can be installed into one that is being deleted.
func (u *addOnRemoval) gone(ctx context.Context) error {
	for _, project := range u.projects {
		if err := u.api.Get(ctx, project, nil); err == nil {
			return &engine.Problem{
				Cause: "the project " + project.Name + " is still terminating",
				Fix: "A project cannot be deleted while an APIService is unavailable or a node with one of its pods is down. Fix that, " +
					"and the deletion continues automatically.",
			}
		} else if !kube.IsNotFound(err) {
			return err
		}
	}
	return nil
}
