package phases

import (
	"context"

	"github.com/shiftctl/shiftctl/internal/cluster"
	"github.com/shiftctl/shiftctl/internal/engine"
	"github.com/shiftctl/shiftctl/internal/kube"
	"github.com/shiftctl/shiftctl/internal/render"
	"github.com/shiftctl/shiftctl/internal/resource"
)

var listsAmended = stage{"membership", "lists"}

const membershipTitle = "Cluster Membership"

// listEdits are the changes to a master's lists of its peers. Each returns its input to change nothing.
type listEdits struct {
	count   func(render.LiveConfig) int
	members func(render.LiveConfig, *site) ([]byte, error)
}

// amendLists changes those settings and the exceptions to its proxy on one master, and nothing else that the inventory may have for it.
func (r *run) amendLists(s *site, needs []engine.Need, edits listEdits) hostStep {
	amendment := func(summary string, edit func(render.LiveConfig) ([]byte, error), restarts ...string) resource.Item {
		return resource.Amendment{
			File: resource.File{Path: render.MasterConfigPath, SecretKeys: cluster.SecretProviderKeys, Restarts: restarts}, Summary: summary,
			Transform: func(content []byte) ([]byte, error) {
				live, err := render.ParseLiveConfig(content)
				if err != nil {
					return nil, err
				}
				return edit(live)
			},
		}
	}
	return hostStep{
		stage: listsAmended, needs: needs, roll: true, gate: gate("another master to be ready", s, r.keepsAnAPI),
		items: func(s *site) []resource.Item {
			return []resource.Item{
				amendment("set the number of masters", func(live render.LiveConfig) ([]byte, error) { return live.WithMasterCount(edits.count(live)) }),
				amendment("set the list of etcd members", func(live render.LiveConfig) ([]byte, error) { return edits.members(live, s) }, render.API),
				resource.Amendment{
					File: resource.File{Path: render.MasterEnvPath, Restarts: []string{render.API}}, Summary: "keep the new hosts from the proxy",
					Transform: func(content []byte) ([]byte, error) {
						return render.WithoutProxyFor(content, r.cluster.NamesForMasters(r.joining(cluster.Growth.Any))), nil
					},
				},
				resource.StaticPod{Component: render.API},
			}
		},
		until: r.apiRuns(s),
	}
}

var catalogAmended = stage{listsAmended.phase, "catalog"}

// amendCatalog changes the list of etcd members in the catalog's server, and none of its other arguments. Its DaemonSet then replaces the pods.
func (r *run) amendCatalog(needs []engine.Need, added func() []*cluster.Host, gone func(host string) bool) engine.Step {
	server := kube.Ref{Kind: "DaemonSet", Namespace: render.CatalogNamespace, Name: "apiserver"}
	return engine.Step{Name: catalogAmended.step, Needs: needs, Want: func(context.Context) ([]engine.Resource, error) {
		if !r.hasRun() {
			return nil, nil
		}
		return []engine.Resource{resource.RewriteObject{
			API: r.api, Of: server, Summary: "set the list of etcd members in " + server.String(),
			Transform: func(argument []byte, _ [][]byte) ([]byte, error) {
				return render.WithCatalogMembers(argument, added(), gone), nil
			},
		}}, nil
	}}
}
