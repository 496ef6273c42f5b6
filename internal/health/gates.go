package health

import (
	"cmp"
	"context"
	"errors"
	"time"

	"github.com/shiftctl/shiftctl/internal/engine"
	"github.com/shiftctl/shiftctl/internal/etcd"
	"github.com/shiftctl/shiftctl/internal/session"
)

// gateTimeout outlasts the return of a host whose docker has just been restarted.
const gateTimeout = 3 * time.Minute

// Guard returns why the cluster cannot take a restart on a host just now.
type Guard func(context.Context, *session.Host) error

// Gate holds a restart back until all guards, in order, allow it.
func Gate(what string, h *session.Host, guards ...Guard) *engine.Condition {
	return &engine.Condition{What: what, Timeout: gateTimeout, Check: func(ctx context.Context) error {
		for _, guard := range guards {
			if err := guard(ctx, h); err != nil {
				return err
			}
		}
		return nil
	}}
}

// EtcdGate is the gate before the restart of an etcd member.
func EtcdGate(h *session.Host, first ...Guard) *engine.Condition {
	return Gate("etcd to keep quorum without this member", h, append(first, KeepsQuorum)...)
}

// APIGate is the gate before the restart of an API server.
func APIGate(h *session.Host) *engine.Condition {
	return Gate("another master to be ready", h, KeepsAnAPI)
}

// HostGate is the gate before a restart that takes all of a host's containers.
func HostGate(h *session.Host, guards ...Guard) *engine.Condition {
	return Gate("the cluster to be able to run without this host", h, guards...)
}

// KeepsQuorum guards etcd's quorum.
func KeepsQuorum(ctx context.Context, h *session.Host) error {
	l := h.Live
	if !h.IsEtcd || !l.Serving() || len(l.Etcd.Clients) < 2 {
		return nil
	}
	status, unseen := l.Etcd.Status(ctx)
	if member, counted := status.Member(h.Etcd.Client.PeerURL); counted {
		return etcd.QuorumProblem(status.MayRestart(member))
	}
	// A member that takes no part in a quorum has none to cost.
	if h.Etcd.Client.Health(ctx) == nil {
		return cmp.Or(unseen, errors.New("this etcd member is healthy, but the member list has no entry for "+h.Etcd.Client.PeerURL))
	}
	return nil
}

// KeepsAnAPI guards the last API server that is ready, in a cluster that has several.
func KeepsAnAPI(ctx context.Context, h *session.Host) error {
	others := h.Live.ControlPlane.Where(func(other *session.Host) bool { return other != h && other.Found.HasAPIPod })
	if !h.IsMaster || len(others) == 0 || !h.Live.Serving() {
		return nil
	}
	ready := func(master *session.Host) bool { return master.APIAnswers(ctx) == nil }
	if others.Any(ready) || !ready(h) {
		return nil
	}
	return errors.New("this is the only master whose API is ready")
}

// CostOfAPI says what goes down with a master's API server, or "".
func CostOfAPI(h *session.Host) string {
	if !h.Before.API || h.Live.ControlPlane.Any(func(other *session.Host) bool { return other != h && other.Before.API }) {
		return ""
	}
	return "the only API server"
}

// CostOfEtcdMember says what goes down with a host's etcd member, or "".
func CostOfEtcdMember(h *session.Host) string {
	if !h.Before.Etcd || len(h.Live.EtcdMembers()) > 2 {
		return ""
	}
	return "etcd quorum, and with it the API"
}

// WarnOfSmallQuorum is an init task for a command that restarts every etcd member.
func WarnOfSmallQuorum(_ context.Context, l *session.Live) error {
	if len(l.EtcdMembers()) == 2 {
		l.Notify("etcd has only two members, so it loses quorum and the API pauses while either member restarts")
	}
	return nil
}
