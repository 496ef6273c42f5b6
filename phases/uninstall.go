package phases

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/shiftctl/shiftctl/internal/cluster"
	"github.com/shiftctl/shiftctl/internal/engine"
	"github.com/shiftctl/shiftctl/internal/kube"
	"github.com/shiftctl/shiftctl/internal/resource"
	"github.com/shiftctl/shiftctl/inventory"
)

const uninstallCommand = "uninstall"

// Uninstall plans the removal of one add-on, by the name of its phase. Its data
// stays. Of the inventory it minds only the roles and the ways to the hosts.
func Uninstall(inv *inventory.Inventory, addOn string, options Options) (*Plan, error) {
	if !slices.Contains(addOns, addOn) {
		return nil, fmt.Errorf("only single add-ons can be uninstalled with --phase; name one of %s", strings.Join(addOns, ", "))
	}
	request := options.forRoles(cluster.Growth{})
	return newPlan(uninstallCommand, conduct{concerns: onlyHolders, deed: "delete the objects of an add-on"}, func(r *run) []engine.Phase {
		u := &uninstaller{api: r.api, addOn: addOn}
		return []engine.Phase{r.initialize(r.requireCluster, r.reachServers), {Name: addOn, Title: "Uninstall " + addOn, Steps: []engine.Step{{
			Name: "objects", Want: u.removals, Until: &engine.Condition{What: "its projects to go", Timeout: 3 * time.Minute, Holds: u.gone},
		}}}}
	}, inv, request)
}

func (r *run) requireCluster(context.Context) error {
	switch {
	case !r.hasRun():
		return &engine.Problem{Cause: "the masters have no control plane, so there is nothing to uninstall", Fix: "Check that this is the cluster's inventory."}
	case !slices.ContainsFunc(r.masters(), func(s *site) bool { return s.found.Managed }):
		return &engine.Problem{Cause: "shiftctl did not set this cluster up, so it cannot tell which objects are the add-on's", Fix: "Run `shiftctl adopt` first, which labels them."}
	default:
		return nil
	}
}

// removedKinds are in the order of removal. An API goes before its server: while it is
// registered and unserved, no project can be deleted. The brokers' entries are the catalog's data.
var removedKinds = slices.Concat([]string{"APIService", "Route", "OAuthClient"}, runningKinds, []string{
	"StorageClass", "Job", "Service", "ConfigMap", "Secret", "RoleBinding", "ClusterRoleBinding", "Role", "ClusterRole", "PriorityClass", "ServiceAccount", "Namespace",
})

type uninstaller struct {
	api   *resource.API
	addOn string
	// projects are those that are being deleted.
	projects []kube.Ref
}

func (u *uninstaller) find(ctx context.Context, kinds ...string) ([]resource.Found, error) {
	return u.api.Find(ctx, "", resource.AddOnLabel+"="+u.addOn, kinds...)
}

// dataIn says of a project whether it has data: a claim, or perhaps objects of a kind that the add-on defines.
func (u *uninstaller) dataIn(ctx context.Context) (func(project string) bool, error) {
	definitions, err := u.find(ctx, "CustomResourceDefinition")
	if err != nil {
		return nil, err
	}
	claims, err := u.api.Find(ctx, "", "", "PersistentVolumeClaim")
	return func(project string) bool {
		return len(definitions) > 0 || slices.ContainsFunc(claims, func(claim resource.Found) bool { return claim.Namespace == project })
	}, err
}

func (u *uninstaller) removals(ctx context.Context) ([]engine.Resource, error) {
	if u.addOn == glusterPhase {
		if err := u.refuseClaimedGluster(ctx); err != nil {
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
			others, err := u.api.Find(ctx, found.Name, "!"+resource.AddOnLabel, runningKinds...)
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
		engine.Notify(ctx, "kept, with claims, secrets and other data: "+strings.Join(slices.Compact(kept), ", "))
	}
	if len(discarded) == 0 {
		engine.Notify(ctx, "there is nothing of "+u.addOn+" to remove")
	}
	return u.asResources(ctx, discarded, accounts)
}

// asResources revokes first, since the accounts are what a second run would find the grants by.
func (u *uninstaller) asResources(ctx context.Context, discarded, accounts []kube.Ref) (resources []engine.Resource, err error) {
	constraints, err := u.api.Find(ctx, "", "", "SecurityContextConstraints")
	for _, constraint := range constraints {
		resources = append(resources, resource.NoGrants{API: u.api, Constraint: constraint.Ref, Accounts: accounts})
	}
	for _, ref := range discarded {
		resources = append(resources, resource.Discarded{API: u.api, Ref: ref})
	}
	return resources, err
}

// gone waits for the projects, since nothing can be installed into one that is being deleted.
func (u *uninstaller) gone(ctx context.Context) error {
	for _, project := range u.projects {
		if err := u.api.Get(ctx, project, nil); err == nil {
			return &engine.Problem{
				Cause: "the project " + project.Name + " is still being emptied",
				Fix:   "That cannot end while an APIService is unavailable, or a node with one of its pods is down. Mend that, and the deletion goes on by itself.",
			}
		} else if !kube.IsNotFound(err) {
			return err
		}
	}
	return nil
}
