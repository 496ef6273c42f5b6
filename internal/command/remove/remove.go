// Package remove takes one host out of a running cluster, be that host alive or dead.
package remove

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/shiftctl/shiftctl/internal/cluster"
	"github.com/shiftctl/shiftctl/internal/engine"
	"github.com/shiftctl/shiftctl/internal/session"
)

// Request names the host that is to leave.
type Request struct {
	// Host is its name in the inventory. A dead host may have been taken out of
	// that already, and is then known by its name or address in the cluster.
	Host string
	// Dead is for a host that cannot be reached. It is neither drained nor stopped.
	Dead bool
}

// Validate refuses a removal that the inventory alone shows to be impossible.
func (r Request) Validate(spec *cluster.Spec) error {
	switch host := spec.Host(r.Host); {
	case host == nil && (!r.Dead || r.Host == ""):
		hint := spec.SuggestHost(r.Host, "name a host from the inventory, or add --dead for a host that is no longer listed")
		return fmt.Errorf("%q has no role in the inventory; %s", r.Host, hint)
	case host == nil:
		return nil
	case host.Gluster != cluster.NoGluster && (!r.Dead || host.OnlyServesGluster()):
		return errors.New(host.Name + " is a GlusterFS server; move its bricks with `heketi-cli node disable`, `remove` and `delete`, " +
			"and remove it from its GlusterFS group")
	case !host.IsNode && !host.IsEtcd && host.Balancer == nil:
		return errors.New(host.Name + " is only an NFS server; move the data in its volumes, and delete it from the inventory")
	case !host.IsNode && !host.IsEtcd:
		return errors.New(host.Name +
			" is only a load balancer, so the cluster has no record of it; point the API hostname elsewhere, and stop haproxy on it")
	case host.IsMaster && len(spec.Masters()) == 1:
		return errors.New(host.Name + " is the only master; add another master first")
	case host.IsEtcd && len(spec.EtcdMembers()) == 1:
		return errors.New(host.Name + " is the only etcd member; add another member first")
	default:
		return nil
	}
}

// Policy is the session policy of the removal from a cluster.
func (r Request) Policy(spec *cluster.Spec) session.Policy {
	leaving := spec.Host(r.Host)
	return session.Policy{
		Targets: func(host *cluster.HostSpec) bool {
			if host.Name == r.Host {
				return !r.Dead
			}
			return host.InControlPlane() || host.Balancer != nil && (leaving == nil || leaving.IsMaster) ||
				host.IsNFS && (leaving == nil || leaving.IsNode)
		},
		ExpectedDown:   r.Host,
		OnUnreachable:  r.onUnreachable,
		InControlPlane: r.stays,
		WithoutMasters: func() error {
			return &engine.Problem{Cause: "no other master is installed", Fix: "Add one with `shiftctl scaleup masters` first."}
		},
		ConfirmPrompt: "remove " + r.Host + " from the cluster",
	}
}

// stays is false of the host that leaves, and of one that has yet to be added.
func (r Request) stays(h *session.Host) bool {
	return !strings.EqualFold(h.Name, r.Host) && h.Found.Known && (!h.NewRoles.Any() || h.Established())
}

func (r Request) onUnreachable(h *session.Host, problem *engine.Problem) error {
	switch {
	case h.Name == r.Host:
		problem.Fix += " If the host is permanently lost, add --dead."
	case h.NewRoles.Any():
		h.Notify("the host is unreachable; assuming it has not joined the cluster yet: " + problem.Cause)
		return nil
	default:
		problem.Fix += " If this host is also lost, delete it from the inventory now, and remove it afterwards with --dead."
	}
	return problem
}

// Removal is one run. Its init tasks fill in the target.
type Removal struct {
	Request
	session *session.Session
	// listed is nil for a host that the inventory no longer has.
	listed *cluster.HostSpec
	target target
}

// New begins a run.
func New(s *session.Session, request Request) *Removal {
	return &Removal{Request: request, session: s, listed: s.Spec.Host(request.Host)}
}

// Init lays out the first phase.
func (r *Removal) Init() engine.Phase { return r.session.Init(r.useKeys, r.identify) }

// useKeys makes keys in memory only for a first install that has yet to write them all.
// A dead host may leave during a CA rotation, which cannot restart etcd's other members while that one is counted.
func (r *Removal) useKeys(ctx context.Context, l *session.Live) error {
	switch {
	case !l.HasAPIPod():
		return session.CompleteKeys(ctx, l)
	case !r.Dead:
		return session.UseStoredKeys(ctx, l)
	}
	rotation, err := l.Keys.ReadRotation(ctx)
	if err == nil {
		_, err = l.Keys.UseRenewed(rotation)
	}
	return err
}
