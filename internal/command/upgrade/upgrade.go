// Package upgrade moves a running cluster to a later 3.11 build.
package upgrade

import (
	"context"

	"github.com/shiftctl/shiftctl/internal/addons"
	"github.com/shiftctl/shiftctl/internal/cluster"
	"github.com/shiftctl/shiftctl/internal/command/backup"
	"github.com/shiftctl/shiftctl/internal/command/install"
	"github.com/shiftctl/shiftctl/internal/command/verify"
	"github.com/shiftctl/shiftctl/internal/engine"
	"github.com/shiftctl/shiftctl/internal/guard"
	"github.com/shiftctl/shiftctl/internal/health"
	"github.com/shiftctl/shiftctl/internal/maintenance"
	"github.com/shiftctl/shiftctl/internal/preflight"
	"github.com/shiftctl/shiftctl/internal/session"
	"github.com/shiftctl/shiftctl/internal/shell"
	"github.com/shiftctl/shiftctl/internal/step"
)

// The parts that can be upgraded by themselves.
const (
	ControlPlane = "control-plane"
	Nodes        = "nodes"
)

// Policy is the session policy of the upgrade of a part, or with an empty one of both.
func Policy(part string) session.Policy {
	return session.Policy{
		Targets:       func(host *cluster.HostSpec) bool { return host.InControlPlane() || host.IsNode && part != ControlPlane },
		ConfirmPrompt: "upgrade a running cluster",
	}
}

// Upgrade is one run. Its init tasks fill in the target and the hosts.
type Upgrade struct {
	session        *session.Session
	ofControlPlane bool
	drainer        *maintenance.Drainer
	// target is the VERSION-RELEASE of the product's packages.
	target string
	// hosts has the progress of those that the run upgrades, by name.
	hosts map[string]*progress
	// forAnsible is the inventory that every hook gets.
	forAnsible func() ([]byte, error)
}

// New begins a run.
func New(s *session.Session, part string) *Upgrade {
	u := &Upgrade{session: s, ofControlPlane: part != Nodes, drainer: maintenance.NewDrainer("upgrade"), hosts: map[string]*progress{}}
	u.drainer.GoOnAfter = s.Spec.Upgrade.DrainTimeout
	return u
}

// Init lays out the first phase.
func (u *Upgrade) Init() engine.Phase {
	return u.session.Init(
		session.RequireInstalled, install.UseKeptCertificates, install.CheckCompatible(guard.MayChangeVersion), session.CompleteKeys,
		install.CheckEncryption(guard.MayChangeVersion), install.ClassifyEtcd,
		u.chooseVersions, u.prepareHooks, u.drainer.RefuseOthersCordons, health.RecordMasters, addons.Discover,
	)
}

// takes reports whether the run upgrades a host, unless that turns out to need nothing.
func (u *Upgrade) takes(host *cluster.HostSpec) bool {
	return u.session.Locks(host) && u.session.Selection.HasHost(host.Name) && (u.ofControlPlane || !host.InControlPlane())
}

func (u *Upgrade) due(h *session.Host) bool { return u.hosts[h.Name].due() }

// onHosts lays out a phase with one step on each host of the run that has a role.
func (u *Upgrade) onHosts(id step.ID, title string, has func(*cluster.HostSpec) bool, work func(*session.Host) engine.Work) engine.Phase {
	phase := engine.Phase{Name: id.Phase, Title: title}
	for _, host := range u.session.Spec.HostsWhere(func(host *cluster.HostSpec) bool { return u.takes(host) && has(host) }) {
		phase.Steps = append(phase.Steps, u.session.HostStep(id, host, nil, work))
	}
	return phase
}

func rolling(phase engine.Phase) engine.Phase {
	for i := range phase.Steps {
		phase.Steps[i] = step.Rolling(phase.Steps[i])
	}
	return phase
}

// HealthCheck looks at the hosts that have yet to be upgraded.
func (u *Upgrade) HealthCheck() engine.Phase {
	s := u.session
	phase := engine.Phase{Name: step.HealthCheckPhase, Title: "Health Check", Barrier: true}
	for _, host := range s.Spec.HostsWhere(u.takes) {
		add := func(name string, check func(context.Context, *session.Host) error) {
			phase.Steps = append(phase.Steps, s.Step(step.ID{Name: name}, host.Name, nil,
				session.Inspecting(func(ctx context.Context, l *session.Live) error {
					if h := l.Host(host.Name); u.due(h) {
						return check(ctx, h)
					}
					return nil
				})))
		}
		for _, check := range preflight.ForUpgrade(host) {
			add(check.Name, func(ctx context.Context, h *session.Host) error { return check.Run(ctx, h.SubjectAmongPeers(nil)) })
		}
		// This check cannot be turned off: yum would fail on the same, with the node drained.
		add("package_update", func(ctx context.Context, h *session.Host) error {
			return preflight.CanUpdate(ctx, h.Subject(), u.packagesOf(h))
		})
		add("in_service", u.checkInService)
		if host.IsMaster {
			add("constraints", u.checkConstraints)
		}
	}
	return phase
}

// checkInService keeps an upgrade from beginning on a host that is in trouble. One that it has begun on may be in mid-restart.
func (u *Upgrade) checkInService(ctx context.Context, h *session.Host) (err error) {
	if u.hosts[h.Name].begun {
		return nil
	}
	if len(h.Found.DamagedPairs) > 0 {
		return &engine.Problem{Cause: "the kubelet's certificates are missing or damaged", Fix: "Run `shiftctl certs renew --only node` first."}
	}
	if h.IsEtcd {
		err = h.Etcd.Client.Health(ctx)
	}
	if err == nil && h.IsMaster {
		err = h.APIAnswers(ctx)
	}
	if err == nil && h.IsNode {
		err = health.KubeletAnswers(ctx, h)
	}
	if err == nil || shell.IsUnreachable(err) {
		return err
	}
	return &engine.Problem{Cause: "the host is not healthy: " + err.Error(),
		Fix: "Fix the host first; `shiftctl doctor` finds the cause. To skip a worker, use `shiftctl upgrade nodes --limit`."}
}

// Backup saves the cluster, unless there is nothing to upgrade or the upgrade is under way.
func (u *Upgrade) Backup(b *backup.Backup) engine.Phase {
	b.Needless = func(l *session.Live) bool { return !l.Locked().Any(u.due) }
	phase := b.First()
	phase.SkipIf = func() string {
		for _, host := range u.hosts {
			if host.begun && !host.downloads {
				return "the upgrade has already started, so a backup would capture a partly upgraded cluster"
			}
		}
		return ""
	}
	return phase
}

// Verify is the verification of the hosts that this run has upgraded.
func (u *Upgrade) Verify() engine.Phase {
	phase := verify.Phase(u.session, verify.Options{Hosts: u.takes, Skip: func(h *session.Host) bool { return u.hosts[h.Name] == nil }})
	phase.AfterRollingGroups = false // The phases before it have ended anyway.
	return phase
}
