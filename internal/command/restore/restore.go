// Package restore takes a cluster back to a backup, on the same hosts or on rebuilt ones.
package restore

import (
	"slices"
	"time"

	"github.com/shiftctl/shiftctl/internal/archive"
	"github.com/shiftctl/shiftctl/internal/cluster"
	"github.com/shiftctl/shiftctl/internal/command/backup"
	"github.com/shiftctl/shiftctl/internal/engine"
	"github.com/shiftctl/shiftctl/internal/recovery"
	"github.com/shiftctl/shiftctl/internal/session"
	"github.com/shiftctl/shiftctl/internal/step"
)

// Options name an archive, and what to take from it.
type Options struct {
	Archive string
	// IdentityFiles or Passphrase open an archive that is encrypted. Passphrase may be called more than once.
	IdentityFiles []string
	Passphrase    func() (string, error)
	// DataOnly leaves the hosts their keys and configuration.
	DataOnly bool
	// Again begins anew where an earlier restore of the archive would be continued, or found finished.
	Again bool
	// OnlyContinue refuses to begin a restore. It is for consent that was given without naming the archive.
	OnlyContinue bool
	// Backup is for what the restore replaces. Unless it says otherwise, the keys of Archive open it.
	Backup backup.Options
}

// Open reads all of the archive, and says where the backup of what it replaces goes.
func (o Options) Open() (*archive.Archive, backup.Destination, error) {
	opened, err := archive.Open(o.Archive, archive.Keys{IdentityFiles: o.IdentityFiles, Passphrase: o.Passphrase})
	if err != nil {
		return nil, backup.Destination{}, err
	}
	to, err := o.Backup.Destination()
	if err == nil && len(to.Lock) == 0 && !to.Plain {
		to.Lock, err = opened.SameLock()
	}
	return opened, to, err
}

// Policy is the session policy of a restore.
func Policy() session.Policy {
	return session.Policy{
		Targets:  func(host *cluster.HostSpec) bool { return host.IsNode || backup.Covers(host) },
		Optional: func(host *cluster.HostSpec) bool { return !backup.Covers(host) },
		OnUnreachable: func(_ *session.Host, problem *engine.Problem) error {
			problem.Fix += " If the host is lost, delete it from the inventory to restore the cluster without it."
			return problem
		},
		SkipOthers: true, AllowUnfinishedRestore: true, ConfirmPrompt: "replace all of the cluster's data", OwnConfirmation: true,
	}
}

// Restore is one run. Its init tasks fill it in.
type Restore struct {
	session *session.Session
	archive *archive.Archive
	options Options
	// hosts are those that a backup covers, in the inventory's order.
	hosts   hosts
	attempt recovery.Attempt
	// expired is why the control plane will not serve, or nil.
	expired error
	// nothingToSave is why there is no backup of what is replaced, or "".
	nothingToSave string
}

// New begins a run.
func New(s *session.Session, opened *archive.Archive, options Options) *Restore {
	return &Restore{session: s, archive: opened, options: options}
}

// host is a host whose files a backup covers.
type host struct {
	*session.Host
	// own has the host's keys and configuration as they are, and source as they will be: own, or the archive's.
	own, source *archive.Host
	// rebuilt is true of a bare host, and begunRebuilding of one that an earlier run has set to work on.
	rebuilt, begunRebuilding bool
	record                   recovery.Record
	member                   recovery.Member
	// buildsEarly is true of a member whose new data can be made while the cluster still runs.
	buildsEarly bool
	hasData     bool
}

type hosts []*host

func (all hosts) where(keep func(*host) bool) hosts {
	return slices.DeleteFunc(slices.Clone(all), func(h *host) bool { return !keep(h) })
}

func (all hosts) any(test func(*host) bool) bool { return slices.ContainsFunc(all, test) }

func (all hosts) members() hosts { return all.where(func(h *host) bool { return h.IsEtcd }) }

func (all hosts) controlPlane() hosts {
	return all.where(func(h *host) bool { return h.InControlPlane() })
}

// named returns nil for a host that a backup does not cover.
func (all hosts) named(name string) *host {
	if i := slices.IndexFunc(all, func(h *host) bool { return h.Name == name }); i >= 0 {
		return all[i]
	}
	return nil
}

// Init lays out the first phase.
func (r *Restore) Init() engine.Phase {
	return r.session.Init(r.readHosts, r.refuseOtherCluster, r.chooseSources, r.beginOrContinue, r.chooseSafeguards, r.confirm)
}

// Backup is the way back from a restore of the wrong archive.
func (r *Restore) Backup(b *backup.Backup) engine.Phase {
	phase := b.First()
	phase.SkipIf = func() string { return r.nothingToSave }
	return phase
}

// replaced reports whether a host has got that far in the attempt that this run is part of.
func (r *Restore) replaced(h *host) bool {
	return h.record.Token == r.attempt.Token && h.record.Stage != recovery.Begun
}

// underWay reports whether all that is left is to start.
func (r *Restore) underWay() bool {
	return !r.hosts.controlPlane().any(func(h *host) bool { return !r.replaced(h) })
}

// finished is true of a repeat of a restore that has ended, when the cluster is in use again.
func (r *Restore) finished() bool {
	return r.underWay() && r.hosts.controlPlane().any(func(h *host) bool { return h.record.Stage == recovery.Finished })
}

func (r *Restore) data(h *host) recovery.Data {
	return recovery.Data{Member: h.member, Archive: r.archive, Attempt: r.attempt}
}

// onEach lays out a step on each host that has it.
func (r *Restore) onEach(
	id step.ID, has func(*cluster.HostSpec) bool, needs func(host string) []engine.Need, work func(*host) engine.Work,
) (steps []engine.Step) {
	for _, spec := range r.session.Spec.HostsWhere(has) {
		steps = append(steps, r.session.HostStep(id, spec, needs(spec.Name), func(h *session.Host) engine.Work {
			return work(r.hosts.named(h.Name))
		}))
	}
	return steps
}

func first(string) []engine.Need { return nil }

func afterOwn(id step.ID) func(string) []engine.Need {
	return func(host string) []engine.Need { return step.After(id.On(host)) }
}

func afterAll(id step.ID) func(string) []engine.Need {
	return func(string) []engine.Need { return step.After(id.Everywhere()) }
}

// within gives a wait another name and timeout.
func within(what string, timeout time.Duration, until *engine.Condition) *engine.Condition {
	until.What = what
	until.Timeout = timeout
	return until
}
