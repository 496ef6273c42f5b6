package phases

import (
	"context"
	"errors"
	"slices"

	"github.com/shiftctl/shiftctl/internal/checks"
	"github.com/shiftctl/shiftctl/internal/engine"
	"github.com/shiftctl/shiftctl/internal/merge"
	"github.com/shiftctl/shiftctl/internal/pki"
	"github.com/shiftctl/shiftctl/internal/render"
)

// refuseMisfits keeps a run away from a cluster that it did not build, from
// another cluster's nodes, and from changes that no cluster survives.
func (r *run) refuseMisfits(ctx context.Context) error {
	problems := []error{checks.Distinct(r.cluster), r.refuseUnfitAtomicHosts(ctx), r.refuseUnnamedAllowAll(), r.refuseRetiredSessionKeys(ctx)}
	for _, s := range r.holders {
		if s.IsEtcd {
			problems = append(problems, checks.MemberFit(s.Host), checks.KeepsItsKindOfMember(s.Host, s.found))
		}
		// A new master gets such files from its peer.
		if s.IsMaster && r.command != scaleupCommand {
			problems = append(problems, checks.MasterFit(ctx, r.subject(s)))
		}
	}
	nodes := r.visited(nodeHost)
	problems = append(problems, r.lookAtAll(nodes, func(s *site) error { return checks.RuntimeFit(ctx, r.subject(s)) }))
	foreign := r.holdersWhere(func(s *site) bool { return !s.found.Managed && (s.established() || len(s.stored) > 0) })
	for _, s := range foreign {
		problems = append(problems, &engine.Problem{
			Host: s.Name, Cause: "it holds a control plane, or the keys of one, that shiftctl did not set up",
			Fix: "Take the cluster over with `shiftctl adopt`, which restarts nothing, or install on hosts that are not in use.",
		})
	}
	if len(foreign) == 0 {
		problems = append(problems, r.refuseOtherFoundations(ctx), r.refuseOtherNodes(), r.refuseUnlikeMasters(ctx))
	}
	return errors.Join(problems...)
}

func (r *run) refuseOtherFoundations(ctx context.Context) error {
	if r.command == scaleupCommand || !slices.ContainsFunc(r.holders, func(s *site) bool { return s.found.HasEtcdData }) {
		return nil
	}
	problems := []error{r.lookAtAll(r.masters(), func(master *site) error { return checks.SameFoundations(ctx, r.subject(master)) })}
	if r.hasRun() {
		problems = append(problems, checks.KeepsItsPeers(ctx, r.subject(r.control)))
	}
	return errors.Join(problems...)
}

// refuseUnlikeMasters keeps a new master from getting the inventory's settings where its peers have others, such as for logins or encryption.
func (r *run) refuseUnlikeMasters(ctx context.Context) error {
	bare := r.holdersWhere(func(s *site) bool {
		return s.IsMaster && !s.found.HasMasterConfig && !s.found.HasAPIPod && !s.Joins.Masters
	})
	if len(bare) == 0 || !r.control.found.HasAPIPod {
		return nil
	}
	var edited []string
	for file, format := range map[string]merge.Format{render.MasterConfigPath: merge.YAML, render.MasterEnvPath: merge.Assignments, render.HtpasswdPath: merge.Text} {
		live, err := r.control.on.ReadFile(ctx, file)
		baseline, unread := r.control.on.ReadBaseline(ctx, file)
		if err := errors.Join(err, unread); err != nil {
			return err
		}
		if differences, _ := merge.Compare(format, live, baseline); len(differences) > 0 && len(live) > 0 {
			edited = append(edited, file)
		}
	}
	if slices.Sort(edited); len(edited) == 0 {
		return nil
	}
	return &engine.Problem{
		Host: bare[0].Name, Cause: "it would get the inventory's settings, and " + r.control.Name + " has others", Details: edited,
		Fix: "Move it to [new_masters] and [new_nodes], and run `shiftctl scaleup masters`, which copies a running master's files.",
	}
}

func (r *run) refuseOtherNodes() error {
	var authorities [][]byte
	for _, master := range r.masters() {
		if ca := master.stored[pki.ClusterCA.Cert()]; ca != nil && pki.Damage(pki.ClusterCA.Cert(), ca) == nil {
			authorities = append(authorities, ca)
		}
	}
	if len(authorities) == 0 && r.established() {
		// Every node would look foreign, and the lost CA is reported by itself.
		return nil
	}
	var problems []error
	for _, host := range r.cluster.Nodes() {
		trusted := r.sites[host.Name].found.NodeCA
		unknown := len(trusted) == 0 || pki.Damage(render.NodeCAPath, trusted) != nil
		if !r.visits(host) || unknown || slices.ContainsFunc(authorities, func(ca []byte) bool { return pki.Contains(trusted, ca) }) {
			continue
		}
		problem := &engine.Problem{
			Host: host.Name, Cause: "it is a node of another cluster", Details: []string{render.NodeCAPath + ": " + pki.Fingerprint(trusted)},
			Fix: "Take it out of the inventory, or reinstall it once that cluster can do without it.",
		}
		if len(authorities) == 0 {
			problem.Cause = "it is a node of a cluster, and the inventory's masters hold none"
			problem.Fix = "If that cluster's masters were lost, bring them back with `shiftctl restore ARCHIVE`, which keeps this node and its pods. " +
				"If it is a node of another cluster, take it out of the inventory."
		}
		problems = append(problems, problem)
	}
	return errors.Join(problems...)
}

func (r *run) refuseAbsentCluster(context.Context) error {
	if r.hasRun() {
		return nil
	}
	return &engine.Problem{Cause: "there is no cluster on these masters", Fix: "Run `shiftctl install` first."}
}

// refuseBare is for a command that works on what runs, and sets nothing up.
func (r *run) refuseBare(ctx context.Context) error {
	if err := r.refuseAbsentCluster(ctx); err != nil {
		return err
	}
	var problems []error
	for _, s := range r.visited(anyHost) {
		if s.IsNode && !s.found.IsNode() || s.IsMaster && !s.found.HasAPIPod || s.IsEtcd && !s.found.HasEtcdData {
			problems = append(problems, &engine.Problem{
				Host: s.Name, Cause: "it has not been set up in all of its roles", Fix: "Finish it with `shiftctl install`, or take it out of the inventory.",
			})
		}
	}
	return errors.Join(problems...)
}
