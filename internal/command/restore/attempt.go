package restore

import (
	"context"
	"crypto/rand"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/shiftctl/shiftctl/internal/cluster"
	"github.com/shiftctl/shiftctl/internal/engine"
	"github.com/shiftctl/shiftctl/internal/etcd"
	"github.com/shiftctl/shiftctl/internal/layout"
	"github.com/shiftctl/shiftctl/internal/pki"
	"github.com/shiftctl/shiftctl/internal/recovery"
	"github.com/shiftctl/shiftctl/internal/session"
)

// beginOrContinue continues an earlier run only if every host is still as that left it.
// A member that has been given its data twice would have forgotten what it promised the others.
func (r *Restore) beginOrContinue(ctx context.Context, l *session.Live) error {
	var peers []string
	intact := true
	for _, h := range r.hosts.members() {
		for peerURL := range strings.SplitSeq(h.member.PeerURL, ",") {
			peers = append(peers, h.member.Name+"="+peerURL)
		}
		var err error
		if h.hasData, err = h.member.HasData(ctx); err != nil {
			return h.Named(err)
		}
		intact = intact && (h.hasData || h.record.Stage == recovery.Begun)
	}
	slices.Sort(peers)
	r.attempt = recovery.Attempt{
		Archive: r.archive.ID, Began: time.Now().UTC().Truncate(time.Second), Token: "restore-" + rand.Text(), Peers: strings.Join(peers, ","),
		DataOnly: r.options.DataOnly,
	}
	var records []recovery.Record
	for _, h := range r.hosts.controlPlane() {
		records = append(records, h.record)
	}
	earlier, continues := r.attempt.Continued(records)
	if !continues || !intact || r.options.Again && (!r.options.OnlyContinue || !r.unfinished()) {
		return nil
	}
	news := "continuing the restore of this archive that started at " + earlier.Began.Format(time.RFC3339) + "; use --again to start over"
	if !slices.ContainsFunc(records, func(record recovery.Record) bool { return record.Stage != recovery.Finished }) {
		if !slices.ContainsFunc(r.ownEtcdClients(), func(way etcd.Client) bool { return way.Health(ctx) == nil }) {
			return ctx.Err() // It has been lost once more.
		}
		news = "this archive was already restored at " + earlier.Began.Format(time.RFC3339) +
			", so the data is left unchanged; use --again to restore it again"
	}
	r.attempt = earlier
	l.Notify(news)
	return nil
}

// unfinished is true if a host shows that someone has agreed to a restore, which has not ended.
func (r *Restore) unfinished() bool {
	return r.hosts.any(func(h *host) bool {
		return h.begunRebuilding || h.record.Archive == r.archive.ID && h.record.Stage != recovery.Finished
	})
}

// confirm needs no answer once all that is left is to start what has been agreed to.
func (r *Restore) confirm(ctx context.Context, l *session.Live) error {
	if l.ReadOnly() || r.underWay() {
		l.Consent.Assume()
		return nil
	}
	if r.options.OnlyContinue && !r.unfinished() {
		return &engine.Problem{
			Cause: "no restore is in progress, and continuing would replace all of the cluster's data", Class: engine.Unconfirmed,
			Fix: "If you want that, run `shiftctl restore` instead of resume.",
		}
	}
	lines := []string{
		fmt.Sprintf("%s is rolled back to %s; the API is down during the restore", r.archive.Cluster, r.archive.Created.Format(time.RFC3339)),
	}
	for _, h := range r.hosts {
		var actions []string
		switch {
		case h.rebuilt:
			actions = append(actions, "install its packages and all its files")
		case h.source != h.own:
			actions = append(actions, "restore its keys and configuration")
		case h.IsMaster:
			actions = append(actions, "restart it with its current keys and configuration")
		}
		if h.IsEtcd {
			actions = append(actions, "replace the etcd data, keeping a copy of any current data in "+h.member.DataDir)
		}
		if len(actions) > 0 {
			lines = append(lines, session.OnHost(h.Name, strings.Join(actions, "; ")))
		}
	}
	return l.Consent.Confirm(ctx,
		append(lines, "every node: restart the kubelet, the SDN, the routers and the add-ons; pods created after the backup are deleted"))
}

// chooseSafeguards finds out whether there is a cluster to save, and where the snapshot can be proven before that is stopped.
func (r *Restore) chooseSafeguards(ctx context.Context, _ *session.Live) error {
	for _, h := range r.hosts.members() {
		// A member that is a pod has etcdctl only in its image, which takes a kubelet to run.
		h.buildsEarly = h.member.Pod == nil || !h.rebuilt && h.runsPods(ctx)
	}
	switch {
	case r.hosts.any(func(h *host) bool { return h.record.Stage == recovery.Begun || h.InControlPlane() && r.replaced(h) }):
		r.nothingToSave = "an earlier restore has already stopped or replaced the cluster"
	case !r.hosts.any(func(h *host) bool { return h.hasData }),
		!r.hosts.any(func(h *host) bool {
			return h.IsMaster && h.own.Master && h.own.File(pki.ServiceAccountKey) != nil
		}):
		r.nothingToSave = "the hosts lack the etcd data or the master keys"
	}
	return nil
}

// runsPods is true if the host's kubelet listens, and its runtime has had etcd's container.
func (h *host) runsPods(ctx context.Context) bool {
	containers, err := h.Exec.Containers(ctx, layout.Etcd)
	if err != nil || len(containers) == 0 || !h.Found.KubeletRunning {
		return false
	}
	conn, err := h.Exec.Dial(ctx, session.HostPort("127.0.0.1", cluster.KubeletPort))
	return err == nil && conn.Close() == nil
}
