// Package membership amends the lists in which a cluster names its masters and etcd members, when one joins or leaves.
package membership

import (
	"github.com/shiftctl/shiftctl/internal/cluster"
	"github.com/shiftctl/shiftctl/internal/engine"
	"github.com/shiftctl/shiftctl/internal/health"
	"github.com/shiftctl/shiftctl/internal/layout"
	"github.com/shiftctl/shiftctl/internal/masterconfig"
	"github.com/shiftctl/shiftctl/internal/render"
	"github.com/shiftctl/shiftctl/internal/resource"
	"github.com/shiftctl/shiftctl/internal/session"
	"github.com/shiftctl/shiftctl/internal/step"
)

// Title is the title of the phase.
const Title = "Cluster Membership"

// The steps of the phase: Lists on each master, and then Catalog.
var (
	Lists   = step.ID{Phase: "membership", Name: "lists"}
	Catalog = step.ID{Phase: Lists.Phase, Name: "catalog"}
)

// Edit is the change to a master's configuration.
type Edit struct {
	// MasterCount returns the number of masters, given the one that the file has.
	MasterCount func(now int) int
	// EtcdMembers returns the file with its new list of members, or as it is.
	EtcdMembers func(masterconfig.Config) ([]byte, error)
}

// Amend changes those settings and the exceptions to the proxy on one master, and nothing else that the inventory may have for it.
// It returns the work of a rolling step.
func Amend(h *session.Host, edit Edit) engine.Work {
	amendment := func(summary string, edit func(masterconfig.Config) ([]byte, error), restarts ...string) resource.Item {
		return resource.FilePatch{
			File: resource.File{Path: layout.MasterConfigPath, SecretKeys: cluster.SecretProviderKeys, Restarts: restarts}, Summary: summary,
			Transform: func(content []byte) ([]byte, error) {
				live, err := masterconfig.Parse(content)
				if err != nil {
					return nil, err
				}
				return edit(live)
			},
		}
	}
	count := func(live masterconfig.Config) ([]byte, error) {
		return live.WithMasterCount(edit.MasterCount(live.MasterCount()))
	}
	c := h.Live.Cluster
	work := step.Do(h.Want(
		amendment("set the number of masters", count),
		amendment("set the list of etcd members", edit.EtcdMembers, layout.API),
		resource.FilePatch{
			File: resource.File{Path: layout.MasterEnvPath, Restarts: []string{layout.API}}, Summary: "add the new hosts to NO_PROXY",
			Transform: func(content []byte) ([]byte, error) {
				return render.WithoutProxyFor(content, c.NamesForMasters(c.Joining(cluster.AllScaleupRoles))), nil
			},
		},
		resource.StaticPod{Component: layout.API},
	).WaitFor(health.API(h)))
	work.Gate = health.APIGate(h)
	return work
}
