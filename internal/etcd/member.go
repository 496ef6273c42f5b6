package etcd

import (
	"context"
	"fmt"
	"path"
	"time"

	"github.com/shiftctl/shiftctl/internal/engine"
	"github.com/shiftctl/shiftctl/internal/remote"
	"github.com/shiftctl/shiftctl/internal/resource"
)

// Cluster is the cluster's etcd for the length of a run.
type Cluster struct {
	// Clients are through the hosts that have, or are about to have, a member.
	Clients []Client
	// SnapshotHosts are those hosts, by peer URL.
	SnapshotHosts map[string]SnapshotHost
}

// SnapshotHost is a member's host, which can save a snapshot.
type SnapshotHost struct {
	Name    string
	Host    *resource.Host
	DataDir string
	// Etcdctl is the command that reaches the member with version 3 of the API.
	Etcdctl []string
}

// Status fails with engine.Pending, since an earlier step may start a member.
func (e *Cluster) Status(ctx context.Context) (ClusterStatus, error) {
	survey, err := Status(ctx, e.Clients)
	return survey, engine.Pending(err)
}

// The data directory is the one that a member's pod shares with its host. A member dies if its disk fills.
const snapshotScript = `# save a snapshot of etcd
set -e
[ ! -s "$2" ] || exit 0
size=$(du -k -- "$1/member/snap/db" | cut -f 1) free=$(df -k --output=avail -- "$1" | tail -n 1)
[ "$free" -gt $((2 * size)) ] || { echo "$1 has $((free / 1024)) MiB free, but a snapshot needs $((size / 512)) MiB" >&2; exit 1; }
"${@:3}" snapshot save "$2"
chmod 600 -- "$2"`

// snapshot is taken once in a run on each keeper that is asked.
func (e *Cluster) snapshot(ctx context.Context, client Client) error {
	keeper := e.SnapshotHosts[client.PeerURL]
	file := path.Join(keeper.DataDir, "snapshot-"+keeper.Host.RunStamp()+".db")
	_, err := keeper.Host.Do(ctx, remote.Command{
		Script: snapshotScript, Args: append([]string{keeper.DataDir, file}, keeper.Etcdctl...), Timeout: 30 * time.Minute,
	})
	if err != nil {
		return fmt.Errorf("saving a snapshot on %s: %w", keeper.Name, err)
	}
	keeper.Host.Events.Notify("etcd snapshot saved as " + file + " on " + keeper.Name)
	return nil
}

// QuorumProblem gives a risk the shape that the status block prints.
func QuorumProblem(risk *Risk) error {
	if risk == nil {
		return nil
	}
	problem := &engine.Problem{Cause: risk.Cause}
	for _, member := range risk.Down {
		problem.Details = append(problem.Details, fmt.Sprintf("%s: %v", member, member.Down))
		problem.Fix = fmt.Sprintf("Start that etcd member or, if it is permanently lost, run `shiftctl remove %s --dead` first.", member)
	}
	return problem
}

// Membership is a member that the cluster counts or, if Gone, one that it does not.
type Membership struct {
	Etcd          *Cluster
	Name, PeerURL string
	Gone          bool
}

func (m Membership) ID() string { return "the etcd member " + m.Name }

// Safe says why the change would now put the quorum at risk. One that has been made is safe.
func (m Membership) Safe(ctx context.Context) error {
	survey, err := m.Etcd.Status(ctx)
	if err != nil {
		return err
	}
	return m.validate(survey)
}

func (m Membership) validate(survey ClusterStatus) error {
	switch member, counted := survey.Member(m.PeerURL); {
	case counted != m.Gone:
		return nil
	case m.Gone:
		return QuorumProblem(survey.MayRemove(member))
	default:
		return QuorumProblem(survey.MayAdd())
	}
}

func (m Membership) Observe(ctx context.Context) (*engine.Change, error) {
	survey, err := m.Etcd.Status(ctx)
	if _, counted := survey.Member(m.PeerURL); err != nil || counted != m.Gone {
		return nil, err
	}
	verb := "add "
	if m.Gone {
		verb = "remove "
	}
	return &engine.Change{Summary: "save a snapshot, and " + verb + m.ID(), Disruptive: true, Apply: m.apply}, nil
}

func (m Membership) apply(ctx context.Context) error {
	survey, err := m.Etcd.Status(ctx)
	if err == nil {
		err = m.Etcd.snapshot(ctx, survey.Client)
	}
	// A snapshot may take minutes, so the last look comes after it.
	if err == nil {
		survey, err = m.Etcd.Status(ctx)
	}
	if err == nil {
		err = m.validate(survey)
	}
	member, counted := survey.Member(m.PeerURL)
	switch {
	case err != nil || counted != m.Gone:
		return err
	case m.Gone:
		return survey.Client.Remove(ctx, member)
	default:
		return survey.Client.Add(ctx, m.PeerURL)
	}
}
