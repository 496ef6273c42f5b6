package certs

import (
	"context"
	"slices"
	"sync/atomic"
	"time"

	"github.com/shiftctl/shiftctl/internal/engine"
	"github.com/shiftctl/shiftctl/internal/expiry"
	"github.com/shiftctl/shiftctl/internal/resource"
	"github.com/shiftctl/shiftctl/internal/session"
)

// underWayPath is on the masters during a renewal with a deadline. After a crash nothing may be due, while the servers
// have yet to load their new certificates.
func underWayPath(h *session.Host) string { return h.Exec.StateDir + "/renewal-under-way" }

// stopUnlessDue keeps a timer's run from starting a stopped kubelet, or making the restarts that other commands have left pending.
func (w *renewer) stopUnlessDue(ctx context.Context, l *session.Live) error {
	if w.early.EndingBy.IsZero() {
		return nil
	}
	var due atomic.Bool
	err := l.ForEach(joinedHosts(l), func(h *session.Host) error {
		mark, err := h.Exec.ReadFile(ctx, underWayPath(h))
		if err != nil {
			return err
		}
		places, err := certificatesOn(ctx, h)
		due.CompareAndSwap(false, mark != nil || w.anyIsDue(places))
		return err
	})
	if err != nil || due.Load() {
		return err
	}
	if err := requireAPI(ctx, l); err != nil {
		return err
	}
	if places, err := expiry.InSecrets(ctx, l.API); err != nil || w.anyIsDue(places) {
		return err
	}
	return session.IdleError("no certificate expires by " + w.early.EndingBy.Format(time.DateOnly))
}

func (w *renewer) anyIsDue(places []expiry.Place) bool {
	return slices.ContainsFunc(expiry.List(places), func(c expiry.Certificate) bool {
		return slices.Contains(w.parts, c.Part) && c.EndsBy(w.early.EndingBy)
	})
}

func (p *renewalRound) markUnderWay() []engine.Step {
	return p.withDeadline("begin", func(h *session.Host) resource.Item {
		return resource.File{Path: underWayPath(h), Mode: 0o600, Content: []byte("certs renew --within\n")}
	})
}

func (p *renewalRound) clearUnderWay() []engine.Step {
	return p.withDeadline("end", func(h *session.Host) resource.Item { return resource.Absent(underWayPath(h)) })
}

func (p *renewalRound) withDeadline(name string, item func(*session.Host) resource.Item) []engine.Step {
	if p.early.EndingBy.IsZero() {
		return nil
	}
	return p.layer(name, isMaster, func(h *session.Host) engine.Work { return h.Apply(item(h)) })
}
