// Package backup saves a cluster's control plane to an archive on the bastion, as a command or before another one.
package backup

import (
	"context"
	"errors"
	"slices"
	"strings"
	"time"

	"github.com/shiftctl/shiftctl/internal/archive"
	"github.com/shiftctl/shiftctl/internal/cluster"
	"github.com/shiftctl/shiftctl/internal/engine"
	"github.com/shiftctl/shiftctl/internal/layout"
	"github.com/shiftctl/shiftctl/internal/pki"
	"github.com/shiftctl/shiftctl/internal/recovery"
	"github.com/shiftctl/shiftctl/internal/report"
	"github.com/shiftctl/shiftctl/internal/session"
	"github.com/shiftctl/shiftctl/internal/step"
	"github.com/shiftctl/shiftctl/internal/version"
)

// Covers reports whether a backup has a host's files.
func Covers(host *cluster.HostSpec) bool { return host.InControlPlane() || host.Balancer != nil }

// Policy is the session policy of the command, which saves what it can reach.
func Policy() session.Policy {
	return session.Policy{Targets: Covers, Optional: Covers, SkipOthers: true}
}

// Backup is one run's.
type Backup struct {
	// Only, if set, picks the hosts.
	Only func(*cluster.HostSpec) bool
	// Needless, if set, reports whether init has found nothing to save.
	Needless func(*session.Live) bool
	// Saved is nil until the archive has been written.
	Saved *report.Backup

	session *session.Session
	to      Destination
	series  series
}

// New returns a backup that has yet to be taken.
func New(s *session.Session, to Destination) *Backup { return &Backup{session: s, to: to} }

var archiveSaved = step.ID{Phase: "backup", Name: "archive"}

// First lays the backup out as a barrier, for a plan that goes on to change the cluster.
func (b *Backup) First() engine.Phase {
	phase := engine.Phase{Name: archiveSaved.Phase, Title: "Backup", Barrier: true, Skipped: b.to.Skipped}
	if phase.Skipped == "" {
		phase.Steps = []engine.Step{b.session.Step(archiveSaved, "", nil, b.work)}
	}
	return phase
}

// Alone lays out the phase of the command. It fails, after saving the rest, if a host could not be reached.
func (b *Backup) Alone() engine.Phase {
	complete := step.ID{Phase: archiveSaved.Phase, Name: "hosts"}
	steps := []engine.Step{
		b.session.Step(archiveSaved, "", nil, b.work),
		b.session.Step(complete, "", step.After(archiveSaved.Everywhere()), session.Inspecting(b.requireAllHosts)),
	}
	if b.to.keep > 0 {
		steps = append(steps, b.session.Step(step.ID{Name: "older archives"}, "", step.After(complete.Everywhere()), b.deleteOlder))
	}
	return engine.Phase{Name: archiveSaved.Phase, Title: "Backup", Steps: steps}
}

func (b *Backup) work(l *session.Live) engine.Work {
	if b.Saved != nil || b.Needless != nil && b.Needless(l) {
		return engine.Work{}
	}
	return engine.Work{Inspect: b.requireKey, Parts: []engine.Part{step.Want(&step.Action{
		Summary: "save a backup", Do: func(ctx context.Context) error { return b.save(ctx, l) },
	})}}
}

// requireKey asks only once the run knows that there is something to save.
func (b *Backup) requireKey(ctx context.Context) error {
	ask := b.session.Options.Prompts.AskSecret
	switch {
	case b.to.Plain, len(b.to.Lock) > 0, b.session.Options.Check:
		return nil
	case ask == nil:
		return &engine.Problem{
			Cause: "the backup contains every secret of the cluster, and no encryption key or passphrase was given",
			Fix:   "Pass --encrypt-to KEY or --passphrase-file FILE, or run the command in a terminal. To write it unencrypted, pass --no-encrypt.",
		}
	}
	passphrase, err := session.AwaitAnswer(ctx, func() (string, error) { return archive.AskNewPassphrase(ask) })
	if err == nil {
		b.to.Lock, err = archive.NewLock(nil, passphrase)
	}
	return err
}

func (b *Backup) save(ctx context.Context, l *session.Live) error {
	manifest := archive.Manifest{Created: time.Now().UTC().Truncate(time.Second), Writer: version.String(), Cluster: clusterName(l)}
	members, err := b.collect(ctx, l, &manifest)
	if err != nil {
		return err
	}
	b.series = seriesOf(manifest)
	path, err := b.choosePath(manifest)
	if err != nil {
		return err
	}
	snapshot, err := recovery.TakeSnapshot(ctx, members)
	if errors.Is(err, recovery.ErrNoData) {
		return &engine.Problem{Cause: err.Error(), Fix: "Check that this is the cluster's inventory, and that etcd's volume is mounted."}
	} else if err != nil {
		return err
	}
	defer snapshot.Discard(ctx)
	if manifest.Snapshot = snapshot.Snapshot; snapshot.Copied {
		l.Notify("no etcd member could take a snapshot, so the database file on " +
			snapshot.Host + " was copied instead; it may lack the latest writes")
	}
	manifest.V2Keys = recovery.ReadV2Keys(ctx, members)
	sum, err := archive.SaveVerified(path, manifest, snapshot.Reader(ctx), b.to.Lock)
	if err != nil {
		return err
	}
	b.Saved = &report.Backup{Path: path, WithoutQuorum: snapshot.Copied, Size: sum.Size, SHA256: sum.SHA256}
	l.Notify("backup saved to " + path)
	record := recovery.LastBackup{Taken: manifest.Created, Path: path, WithoutQuorum: snapshot.Copied}
	for _, h := range l.Masters().Where(func(h *session.Host) bool { return manifest.Host(h.Name) != nil }) {
		if err := record.Write(ctx, h.Exec); err != nil {
			h.Notify("could not record the backup on this host, so `doctor` and `info` may not show it: " + err.Error())
		}
	}
	return nil
}

// clusterName is the name under which the nodes reach the API.
func clusterName(l *session.Live) string {
	if config := l.Primary.MasterConfig; config != nil && config.Running().APIHost != "" {
		return config.Running().APIHost
	}
	return l.Spec.Name()
}

// collect fills in the manifest's hosts, and returns the etcd members among them.
func (b *Backup) collect(ctx context.Context, l *session.Live, manifest *archive.Manifest) (members []recovery.Member, _ error) {
	var reached session.Hosts
	for _, h := range l.Hosts().Where(func(h *session.Host) bool { return Covers(&h.HostSpec) && (b.Only == nil || b.Only(&h.HostSpec)) }) {
		if h.Found.Known {
			reached = append(reached, h)
		} else {
			manifest.Absent = append(manifest.Absent, h.Name)
		}
	}
	collected := make([]archive.Host, len(reached))
	if err := l.ForEach(reached, func(h *session.Host) (err error) {
		collected[slices.Index(reached, h)], err = recovery.Collect(ctx, h.Exec)
		return err
	}); err != nil {
		return nil, err
	}
	for i, h := range reached {
		files := collected[i]
		files.Name = h.Name
		files.Hostname = h.Found.Hostname
		files.IP = h.Found.IP
		files.Master = h.IsMaster && files.File(layout.MasterConfigPath) != nil
		files.Balancer = h.Balancer != nil && h.Found.IsBalancer
		if member, unfit := recovery.MemberOf(h.Name, h.Exec, files.File); h.IsEtcd && unfit == nil {
			files.Etcd = true
			members = append(members, member)
		}
		if !files.Master && !files.Etcd && !files.Balancer {
			l.Notify(h.Name + " is not installed, so it is not included in the backup")
			continue
		}
		for _, reason := range files.LeftOut {
			l.Notify("not included in the backup: on " + h.Name + ", " + reason)
		}
		manifest.Hosts = append(manifest.Hosts, files)
	}
	if !slices.ContainsFunc(manifest.Hosts, hasKeys) {
		return nil, &engine.Problem{
			Cause: "no master has the cluster's keys and configuration in " + pki.MasterDir, Fix: "Check that this is the cluster's inventory.",
		}
	}
	return members, nil
}

// requireAllHosts keeps a scheduled backup from succeeding, night after night, without a master.
func (b *Backup) requireAllHosts(_ context.Context, l *session.Live) error {
	var absent []string
	for _, h := range l.Hosts() {
		if Covers(&h.HostSpec) && !h.NewRoles.Any() && !h.Found.Known {
			absent = append(absent, h.Name)
		}
	}
	if len(absent) == 0 || b.Saved == nil {
		return nil
	}
	return &engine.Problem{
		Cause: b.Saved.Path + " lacks the files of " + strings.Join(absent, ", ") + ", which could not be reached",
		Fix:   "The backup can restore the other hosts. Take a new backup when all hosts are reachable.", Class: engine.Unreachable,
	}
}
