package phases

import (
	"cmp"
	"context"
	"regexp"
	"slices"
	"time"

	"github.com/shiftctl/shiftctl/internal/cluster"
	"github.com/shiftctl/shiftctl/internal/engine"
	"github.com/shiftctl/shiftctl/internal/kube"
	"github.com/shiftctl/shiftctl/internal/render"
	"github.com/shiftctl/shiftctl/internal/resource"
)

// ownLogMember tells shiftctl's names from openshift-ansible's, which end in eight random characters.
var ownLogMember = regexp.MustCompile(`-data-master-\d{1,4}$`)

// foreignLogMembers are in the order of their claims' numbers.
func foreignLogMembers(ctx context.Context, api *resource.API, store cluster.LogStore) (members []cluster.LogMember, _ error) {
	var list kube.List[struct {
		Metadata kube.Metadata
		Spec     struct {
			Template struct {
				Spec struct {
					Volumes []struct{ PersistentVolumeClaim struct{ ClaimName string } }
				}
			}
		}
	}]
	if err := api.List(ctx, kube.Ref{Kind: "DeploymentConfig", Namespace: render.LoggingNamespace}, "component=es"+store.Suffix, &list); err != nil && !kube.IsNotFound(err) {
		return nil, resource.Unobservable(err)
	}
	for _, live := range list.Items {
		member := cluster.LogMember{Name: live.Metadata.Name}
		for _, volume := range live.Spec.Template.Spec.Volumes {
			member.Claim = cmp.Or(member.Claim, volume.PersistentVolumeClaim.ClaimName)
		}
		if !ownLogMember.MatchString(member.Name) {
			members = append(members, member)
		}
	}
	slices.SortFunc(members, func(a, b cluster.LogMember) int {
		return cmp.Or(len(a.Claim)-len(b.Claim), cmp.Compare(a.Claim, b.Claim), cmp.Compare(a.Name, b.Name))
	})
	return members, nil
}

// findLogMembers fails no run, since one may be about to repair the API. noSecondLogging then has its say.
func (r *run) findLogMembers(ctx context.Context) error {
	if r.cluster.Logging == nil || !r.hasRun() {
		return nil
	}
	brief, cancel := context.WithTimeout(ctx, 10*time.Second)
	defer cancel()
	for at, store := range r.cluster.Logging.Stores {
		if members, _ := foreignLogMembers(brief, r.api, store); len(members) > 0 {
			r.setCluster(r.cluster.WithLogMembers(at, members))
		}
	}
	return ctx.Err()
}

// noSecondLogging refuses to start servers beside openshift-ansible's, on the same claims and the same buffers.
type noSecondLogging struct {
	api     *resource.API
	logging *cluster.Logging
}

func (noSecondLogging) ID() string { return "the logging that runs" }

func (n noSecondLogging) Observe(ctx context.Context) (*engine.Change, error) {
	collectors, err := n.api.Find(ctx, "", "logging-infra=fluentd", "DaemonSet")
	if err != nil {
		return nil, resource.Unobservable(err)
	}
	if i := slices.IndexFunc(collectors, func(f resource.Found) bool { return f.Namespace != render.LoggingNamespace }); i >= 0 {
		return nil, engine.Final(&engine.Problem{
			Cause: "logging runs in the project " + collectors[i].Namespace + ", and shiftctl would install a second one in " + render.LoggingNamespace,
			Fix:   "Turn logging off in the inventory, which leaves that one as it is.", Class: engine.Conflict,
		})
	}
	for _, store := range n.logging.Stores {
		members, err := foreignLogMembers(ctx, n.api, store)
		if err != nil {
			return nil, err
		}
		for i, member := range members {
			if store.MemberName(i) != member.Name {
				return nil, engine.Final(&engine.Problem{
					Cause: "Elasticsearch has the member " + member.Name + ", which could not be read when the run began", Fix: "Run the command again.",
				})
			}
		}
	}
	return nil, nil
}
