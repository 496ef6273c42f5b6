package phases

import (
	"cmp"
	"errors"
	"slices"

	"github.com/shiftctl/shiftctl/internal/addon/glusterfs"
	"github.com/shiftctl/shiftctl/internal/cluster"
	"github.com/shiftctl/shiftctl/internal/command/install"
	"github.com/shiftctl/shiftctl/internal/command/scaleup"
	"github.com/shiftctl/shiftctl/internal/command/verify"
	"github.com/shiftctl/shiftctl/internal/engine"
	"github.com/shiftctl/shiftctl/internal/session"
	"github.com/shiftctl/shiftctl/inventory"
)

// Scaleup plans the addition of the hosts in new_masters, new_nodes and new_etcd to a running cluster.
// The role is "masters", "nodes" or "etcd" for one of those groups, or empty for all.
func Scaleup(inv *inventory.Inventory, role string, options Options) (*Plan, error) {
	roles := map[string]cluster.ScaleupRoles{
		"": cluster.AllScaleupRoles, "masters": {Masters: true}, "nodes": {Nodes: true}, "etcd": {Etcd: true},
	}
	growth, known := roles[role]
	if !known {
		return nil, errors.New("unknown role " + role + "; scaleup takes masters, nodes or etcd")
	}
	request := options.request(allButTheHosts)
	request.Scaleup = growth
	plan, err := newPlan("scaleup", inv, request, session.Policy{}, func(s *session.Session) contents {
		return contents{phases: scaleupPhases(s), footer: []footerLine{untried, nextExpiry}}
	})
	if err != nil {
		return nil, err
	}
	plan.policy = scaleup.Policy(plan.spec)
	if plan.edits = plan.spec.EditsAfterScaleup(); len(plan.edits) == 0 {
		groups := map[string]string{"": "[new_masters], [new_nodes] or [new_etcd]", "nodes": "[new_nodes] that is not a master"}
		return nil, errors.New("the inventory has no host in " + cmp.Or(groups[role], "[new_"+role+"]") + "; list the hosts to add there")
	}
	return plan, nil
}

// scaleupPhases install the new hosts. The others only have their lists amended: the load balancers once
// the new masters are healthy, and then the masters, whose restarts the new ones can thus cover.
func scaleupPhases(s *session.Session) []engine.Phase {
	u := scaleup.New(s)
	return u.OnNewHosts(slices.Concat(
		[]engine.Phase{
			u.Init(),
			install.HealthCheck(s),
			install.Prerequisites(s),
			install.RegistryAuth(s),
			install.CertificateAuthority(s, u.Peer),
			install.NodeConfig(s, u.Peer),
			install.Runtime(s, glusterfs.RuntimeGuard()),
			install.Etcd(s),
			u.Master(),
			u.LoadBalancer(),
			u.Membership(),
		},
		u.Exports(),
		[]engine.Phase{
			u.NodeJoin(),
			verify.Phase(s, verify.Options{AfterNodes: true}),
		},
	)...)
}
