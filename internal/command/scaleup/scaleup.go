// Package scaleup adds hosts to a running cluster. They are installed like those that run, and the others only have their lists amended.
package scaleup

import (
	"cmp"
	"context"
	"errors"
	"slices"

	"github.com/shiftctl/shiftctl/internal/cluster"
	"github.com/shiftctl/shiftctl/internal/command/install"
	"github.com/shiftctl/shiftctl/internal/engine"
	"github.com/shiftctl/shiftctl/internal/health"
	"github.com/shiftctl/shiftctl/internal/membership"
	"github.com/shiftctl/shiftctl/internal/session"
	"github.com/shiftctl/shiftctl/internal/step"
)

// Scaleup is one run. Its init tasks fill it in.
type Scaleup struct {
	session *session.Session
	// adds says in which roles the run adds hosts.
	adds cluster.ScaleupRoles
	// repairsEtcd is true if a member that the run will start is counted and down.
	repairsEtcd bool
	// Peer is what the new hosts take from the cluster.
	Peer *Peer
}

// New begins a run.
func New(s *session.Session) *Scaleup {
	return &Scaleup{session: s, adds: s.Spec.ScaleupRoles(), Peer: new(Peer)}
}

// Policy is the session policy of a scaleup of the cluster.
func Policy(spec *cluster.Spec) session.Policy {
	adds := spec.ScaleupRoles()
	return session.Policy{
		Targets: func(host *cluster.HostSpec) bool {
			return host.InControlPlane() || host.NewRoles.Any() || host.Balancer != nil && adds.Masters || host.IsNFS && adds.Nodes
		},
		InstallsOn:   func(host *cluster.HostSpec) bool { return host.NewRoles.Any() },
		CheckHost:    install.CheckNewHost,
		CheckPreview: install.RefuseRestartsOverDamage,
		OnUnreachable: func(h *session.Host, problem *engine.Problem) error {
			if !h.NewRoles.Any() && h.InControlPlane() {
				problem.Fix += " If the host is permanently lost, run `shiftctl remove " + h.Name + " --dead` first."
			}
			return problem
		},
		// No consent is needed for what a scaleup is for, nor on hosts that are not yet in service.
		NeedsConsent: func(l *session.Live, need engine.Need) bool {
			return need.Phase != step.EtcdMember.Phase && need.Phase != membership.Lists.Phase && l.Host(need.Host).Found.KubeletRunning
		},
	}
}

// Init lays out the first phase.
func (u *Scaleup) Init() engine.Phase {
	return u.session.Init(u.requireInstalled, u.followCluster, install.CheckHostsCompatible, completeKeys, u.classifyEtcd, u.readPeer,
		health.Record)
}

// requireInstalled leaves to an install the hosts that the inventory says are there already.
func (u *Scaleup) requireInstalled(_ context.Context, l *session.Live) error {
	if !l.HasAPIPod() {
		return &engine.Problem{Cause: "no master is installed, so there is no cluster to scale up", Fix: "Run `shiftctl install` first."}
	}
	var problems []error
	for _, h := range l.Hosts() {
		if h.IsMaster && !h.NewRoles.Masters && (!h.Found.HasAPIPod || h.MasterConfig == nil) {
			problems = append(problems, &engine.Problem{
				Host: h.Name, Cause: "this host is in [masters], but its control plane is missing or its configuration is unreadable",
				Fix: "Move it to [new_masters] and [new_nodes], delete it from the inventory, or finish installing it with `shiftctl install`.",
			})
		}
		if h.Balancer != nil && u.adds.Masters && !h.Found.IsBalancer {
			problems = append(problems, &engine.Problem{
				Host: h.Name, Cause: "this host is in [lb], but its load balancer is not installed", Fix: "Run `shiftctl install` first.",
			})
		}
	}
	return errors.Join(problems...)
}

// completeKeys has a new master trust what its peers do, whatever the inventory adds.
func completeKeys(ctx context.Context, l *session.Live) error {
	policy := l.Keys.Policy()
	policy.AlsoTrusted = nil
	return l.Keys.Complete(ctx, policy)
}

func (u *Scaleup) classifyEtcd(ctx context.Context, l *session.Live) (err error) {
	u.repairsEtcd, err = install.ClassifyEtcdMembers(ctx, l, func(h *session.Host) bool { return h.NewRoles.Etcd })
	return err
}

// OnNewHosts cuts phases down to the hosts that join, and to the lists that name them.
func (u *Scaleup) OnNewHosts(whole ...engine.Phase) []engine.Phase {
	phases, _ := engine.Select(whole, u.has)
	for i := range phases {
		if len(phases[i].Steps) == 0 {
			phases[i].Skipped = cmp.Or(phases[i].Skipped, "no new host needs it")
		}
	}
	return phases
}

// memberSteps are all that a host needs to become an etcd member, whatever else it is already.
var memberSteps = []step.ID{step.Packages, step.System, step.Ports, step.Certificates, step.Images, step.EtcdFiles, step.EtcdMember}

func (u *Scaleup) has(need engine.Need) bool {
	if need.Phase == step.InitPhase || need.Host == "" {
		return true
	}
	switch id, joins := step.Of(need), u.session.Spec.Host(need.Host).NewRoles; {
	case id == membership.Lists:
		return u.adds.Masters || u.adds.Etcd || u.session.Spec.HasProxy()
	case id == step.LoadBalancer:
		return u.adds.Masters
	case id == step.NFSExports:
		return u.adds.Nodes
	case id.Phase == step.HealthCheckPhase:
		return joins.Any()
	default:
		// A member that becomes a node is left running as it is.
		return joins.Nodes && (joins.Etcd || id.Phase != step.EtcdMember.Phase) || joins.Etcd && slices.Contains(memberSteps, id)
	}
}
