// Package defrag gives the free space in etcd's databases back, and lets a cluster that has filled them write again.
package defrag

import (
	"context"
	"errors"
	"fmt"
	"path"
	"slices"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/shiftctl/shiftctl/internal/cluster"
	"github.com/shiftctl/shiftctl/internal/engine"
	"github.com/shiftctl/shiftctl/internal/etcd"
	"github.com/shiftctl/shiftctl/internal/health"
	"github.com/shiftctl/shiftctl/internal/layout"
	"github.com/shiftctl/shiftctl/internal/report"
	"github.com/shiftctl/shiftctl/internal/session"
	"github.com/shiftctl/shiftctl/internal/step"
)

// Policy is the session policy of the command, which needs no API.
func Policy() session.Policy {
	return session.Policy{
		Targets: (*cluster.HostSpec).InControlPlane, SkipOthers: true, ConfirmPrompt: "pause each etcd member in turn",
	}
}

// Defrag is one run.
type Defrag struct {
	session *session.Session
	// done has the names of the hosts that have been defragmented.
	done  sync.Map
	begun atomic.Bool
}

// New begins a run.
func New(s *session.Session) *Defrag { return &Defrag{session: s} }

// Init lays out the first phase.
func (d *Defrag) Init() engine.Phase {
	return d.session.Init(session.RequireInstalled, session.UseStoredKeys, checkMembers, health.WarnOfSmallQuorum)
}

func databaseOf(h *session.Host) string {
	return path.Join(h.Live.Etcd.SnapshotHosts[h.Etcd.Client.PeerURL].DataDir, "member/snap/db")
}

// checkMembers wants room for a second copy of each database: a member dies if its disk fills.
func checkMembers(ctx context.Context, l *session.Live) error {
	return l.ForEach(l.EtcdMembers(), func(h *session.Host) error {
		member, err := h.Etcd.Client.Report(ctx)
		if err = errors.Join(err, h.Etcd.Client.Health(ctx)); err != nil {
			return &engine.Problem{Cause: "the etcd member on this host is not healthy",
				Details: []string{err.Error()}, Fix: "Run `shiftctl doctor` to find the cause."}
		}
		out, err := h.Exec.Run(ctx, `df -B1 --output=avail -- "$1" | tail -n 1`, databaseOf(h))
		if free, _ := strconv.ParseInt(strings.TrimSpace(out), 10, 64); err == nil && free < member.Size {
			return &engine.Problem{
				Cause: fmt.Sprintf("the etcd disk has %s free, but defragmenting may need %s", report.Size(free), report.Size(member.Size)),
				Fix:   "Free up space on that disk, and run the command again.",
			}
		}
		return err
	})
}

// Compact lays out the removal of the keys' history. The API does that itself, but by way of a write.
func (d *Defrag) Compact() engine.Phase {
	compact := d.session.Step(step.ID{Name: "history"}, "", nil, func(l *session.Live) engine.Work {
		return step.Apply(&step.Action{Summary: "compact etcd's history", Do: func(ctx context.Context) error {
			d.begun.Store(true)
			client := l.EtcdMembers()[0].Etcd.Client
			member, err := client.Report(ctx)
			if err != nil {
				return err
			}
			return client.Compact(ctx, member.Revision)
		}})
	})
	return engine.Phase{Name: "compact", Title: "Compaction", Steps: []engine.Step{compact}}
}

// Followers lays out a turn for each member but the one that leads.
func (d *Defrag) Followers() engine.Phase { return d.phase("followers", "Followers", false) }

// Leader lays out the turn of the one that is left.
func (d *Defrag) Leader() engine.Phase { return d.phase("leader", "Leader", true) }

func (d *Defrag) phase(name, title string, ofLeader bool) engine.Phase {
	phase := engine.Phase{Name: name, Title: title}
	for _, host := range d.session.Spec.HostsWhere(func(host *cluster.HostSpec) bool { return host.IsEtcd }) {
		phase.Steps = append(phase.Steps,
			step.Rolling(d.session.HostStep(step.ID{Name: "defragment"}, host, nil, func(h *session.Host) engine.Work {
				turn := step.Want(defragmented{d, h, ofLeader}).WaitFor(health.Etcd(h))
				return engine.Work{Gate: health.EtcdGate(h), Parts: []engine.Part{turn}}
			})))
	}
	return phase
}

type defragmented struct {
	*Defrag
	host     *session.Host
	ofLeader bool
}

func (d defragmented) ID() string { return "the etcd database" }

func (d defragmented) Observe(ctx context.Context) (*engine.Change, error) {
	h, client := d.host, d.host.Etcd.Client
	if _, done := d.done.Load(h.Name); done {
		return nil, nil
	}
	before, err := client.Report(ctx)
	// One that has lost the lead since is still due. In check mode and in the preview, no follower is ever done.
	if err != nil || before.Leads && !d.ofLeader || !before.Leads && d.ofLeader && !d.begun.Load() {
		return nil, err
	}
	return &engine.Change{
		Summary: "defragment the etcd database of " + report.Size(before.Size), Disruptive: true, Adjusts: true,
		Apply: func(ctx context.Context) error {
			// etcd 3.2 would add to what an interrupted defragmentation has left, and so bring deleted keys back.
			if _, err := h.Exec.Run(ctx, `rm -f -- "$1.tmp"`, databaseOf(h)); err != nil {
				return err
			}
			if err := client.Defragment(ctx); err != nil {
				return err
			}
			d.done.Store(h.Name, true)
			after, err := client.Report(ctx)
			if err == nil {
				h.Notify("the etcd database is now " + report.Size(after.Size))
			}
			return err
		},
	}, nil
}

// Alarm lays out the end of NOSPACE.
func (d *Defrag) Alarm() engine.Phase {
	disarm := d.session.Step(step.ID{Name: "disarm"}, "", nil, func(l *session.Live) engine.Work { return step.Apply(noAlarm{l}) })
	return engine.Phase{Name: "alarm", Title: "Alarm", Steps: []engine.Step{disarm}}
}

type noAlarm struct{ live *session.Live }

func (noAlarm) ID() string { return "the alarm " + etcd.NoSpace }

func (n noAlarm) Observe(ctx context.Context) (*engine.Change, error) {
	client := n.live.EtcdMembers()[0].Etcd.Client
	if raised, err := client.Alarms(ctx); !slices.Contains(raised, etcd.NoSpace) {
		return nil, err
	}
	return &engine.Change{Summary: "clear " + n.ID(), Adjusts: true, Apply: func(ctx context.Context) error {
		if err := n.live.ForEach(n.live.EtcdMembers(), func(h *session.Host) error { return hasRoom(ctx, h) }); err != nil {
			return err
		}
		return client.ClearNoSpace(ctx)
	}}, nil
}

// hasRoom keeps a run from succeeding where the next write would raise the alarm again.
func hasRoom(ctx context.Context, h *session.Host) error {
	config, err := h.Exec.ReadFile(ctx, layout.EtcdConfigPath)
	if err != nil {
		return err
	}
	member, err := h.Etcd.Client.Report(ctx)
	if quota := etcd.QuotaOf(config); err == nil && member.Size >= quota/100*95 {
		return &engine.Problem{
			Cause: fmt.Sprintf("etcd still uses %s of its %s quota after defragmenting", report.Size(member.Size), report.Size(quota)),
			Fix: "Raise ETCD_QUOTA_BACKEND_BYTES in " + layout.EtcdConfigPath + " on every etcd member, run `shiftctl restart etcd`, " +
				"and then run this command again.",
		}
	}
	return err
}
