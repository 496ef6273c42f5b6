package logging

import (
	"cmp"
	"context"
	"regexp"
	"slices"
	"time"

	"github.com/shiftctl/shiftctl/internal/cluster"
	"github.com/shiftctl/shiftctl/internal/engine"
	"github.com/shiftctl/shiftctl/internal/kube"
	"github.com/shiftctl/shiftctl/internal/resource/api"
	"github.com/shiftctl/shiftctl/internal/session"
)

// ownMemberName tells shiftctl's names from openshift-ansible's, which end in eight random characters.
var ownMemberName = regexp.MustCompile(`-data-master-\d{1,4}$`)

// adoptedMembers lists the Elasticsearch members that openshift-ansible has made, in the order of their claims' numbers.
func adoptedMembers(ctx context.Context, apiClient *api.Client, store Store) (members []member, _ error) {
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
	if err := apiClient.List(ctx, kube.Ref{Kind: "DeploymentConfig", Namespace: Namespace}, "component=es"+store.Suffix, &list); err != nil &&
		!kube.IsNotFound(err) {
		return nil, api.Unobservable(err)
	}
	for _, live := range list.Items {
		member := member{Name: live.Metadata.Name}
		for _, volume := range live.Spec.Template.Spec.Volumes {
			member.Claim = cmp.Or(member.Claim, volume.PersistentVolumeClaim.ClaimName)
		}
		if !ownMemberName.MatchString(member.Name) {
			members = append(members, member)
		}
	}
	slices.SortFunc(members, func(a, b member) int {
		return cmp.Or(len(a.Claim)-len(b.Claim), cmp.Compare(a.Claim, b.Claim), cmp.Compare(a.Name, b.Name))
	})
	return members, nil
}

// findAdoptedMembers fails no run, since the run may be about to repair the API. noSecondLogging then has its say.
func findAdoptedMembers(ctx context.Context, l *session.Live) error {
	if !l.HasAPIPod() {
		return nil
	}
	brief, cancel := context.WithTimeout(ctx, 10*time.Second)
	defer cancel()
	for at, store := range SettingsOf(l.Cluster).Stores {
		if members, _ := adoptedMembers(brief, l.API, store); len(members) > 0 {
			l.SetCluster(cluster.WithSettings(l.Cluster, SettingsOf(l.Cluster).withMembers(at, members)))
		}
	}
	return ctx.Err()
}

// noSecondLogging refuses to start servers beside openshift-ansible's, on the same claims and the same buffers.
type noSecondLogging struct {
	api     *api.Client
	logging *Settings
}

func (noSecondLogging) ID() string { return "the existing logging installation" }

func (n noSecondLogging) Observe(ctx context.Context) (*engine.Change, error) {
	collectors, err := n.api.Find(ctx, "", "logging-infra=fluentd", "DaemonSet")
	if err != nil {
		return nil, api.Unobservable(err)
	}
	if i := slices.IndexFunc(collectors, func(f api.Found) bool { return f.Namespace != Namespace }); i >= 0 {
		return nil, engine.Permanent(&engine.Problem{
			Cause: "logging runs in the project " + collectors[i].Namespace + ", and shiftctl would install a second one in " + Namespace,
			Fix:   "Disable logging in the inventory, which leaves the existing installation unchanged.", Class: engine.Conflict,
		})
	}
	for _, store := range n.logging.Stores {
		members, err := adoptedMembers(ctx, n.api, store)
		if err != nil {
			return nil, err
		}
		for i, member := range members {
			if store.MemberName(i) != member.Name {
				return nil, engine.Permanent(&engine.Problem{
					Cause: "Elasticsearch has the member " + member.Name + ", which could not be read at the start of the run",
					Fix:   "Run the command again.",
				})
			}
		}
	}
	return nil, nil
}
