package phases

import (
	"context"
	"crypto/rand"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/shiftctl/shiftctl/internal/backup"
	"github.com/shiftctl/shiftctl/internal/cluster"
	"github.com/shiftctl/shiftctl/internal/engine"
	"github.com/shiftctl/shiftctl/internal/etcd"
	"github.com/shiftctl/shiftctl/internal/pki"
	"github.com/shiftctl/shiftctl/internal/render"
)

// settleAttempt continues an earlier run only if every host is still as that left it.
// A member that has been given its data twice would have forgotten what it promised the others.
func (x *restorer) settleAttempt(ctx context.Context) error {
	var peers []string
	intact := true
	for _, h := range x.hostsWhere(isMember) {
		for peerURL := range strings.SplitSeq(h.member.PeerURL, ",") {
			peers = append(peers, h.member.Name+"="+peerURL)
		}
		var err error
		if h.hasData, err = h.member.HasData(ctx); err != nil {
			return blame(h.site, err)
		}
		intact = intact && (h.hasData || h.record.Stage == backup.Begun)
	}
	slices.Sort(peers)
	x.attempt = backup.Attempt{
		Archive: x.archive.ID, Began: time.Now().UTC().Truncate(time.Second), Token: "restore-" + rand.Text(), Peers: strings.Join(peers, ","), DataOnly: x.wanted.DataOnly,
	}
	var records []backup.Record
	for _, s := range x.holders {
		records = append(records, x.hosts[s.Name].record)
	}
	earlier, continues := x.attempt.Continued(records)
	if !continues || !intact || x.wanted.Again && (!x.wanted.OnlyContinue || !x.unfinished()) {
		return nil
	}
	news := "continuing the restore of this archive that began at " + earlier.Began.Format(time.RFC3339) + "; --again starts over"
	if !slices.ContainsFunc(records, func(record backup.Record) bool { return record.Stage != backup.Finished }) {
		if !slices.ContainsFunc(x.ownWays(), func(way etcd.Way) bool { return way.Health(ctx) == nil }) {
			return ctx.Err() // It has been lost once more.
		}
		news = "this archive was restored at " + earlier.Began.Format(time.RFC3339) + ", and the data stays as it is; --again goes back to it once more"
	}
	x.attempt = earlier
	engine.Notify(ctx, news)
	return nil
}

// unfinished is true if a host shows that someone has agreed to a restore, which has not ended.
func (x *restorer) unfinished() bool {
	return x.onAnyHost(func(h *restoredHost) bool {
		return h.begunRebuilding || h.record.Archive == x.archive.ID && h.record.Stage != backup.Finished
	})
}

// ask needs no answer once all that is left is to start what has been agreed to.
func (x *restorer) ask(ctx context.Context) error {
	if x.readOnly || x.underWay() {
		x.agreed = true
		return nil
	}
	if x.wanted.OnlyContinue && !x.unfinished() {
		return &engine.Problem{
			Cause: "no restore is under way, and going on would replace all of the cluster's data", Class: engine.Unconfirmed,
			Fix: "If that is meant, run `shiftctl restore` itself.",
		}
	}
	lines := []string{fmt.Sprintf("%s goes back to %s, and the API is down meanwhile", x.archive.Cluster, x.archive.Created.Format(time.RFC3339))}
	for _, h := range x.hostsWhere(everyHost) {
		var deeds []string
		switch {
		case h.rebuilt:
			deeds = append(deeds, "install its packages and all its files")
		case h.source != h.own:
			deeds = append(deeds, "put back its keys and configuration")
		case h.IsMaster:
			deeds = append(deeds, "restart it with its own keys and configuration")
		}
		if h.IsEtcd {
			deeds = append(deeds, "replace etcd's data, keeping any that is there in "+h.member.DataDir)
		}
		if len(deeds) > 0 {
			lines = append(lines, onHost(h.Name, strings.Join(deeds, "; ")))
		}
	}
	return x.confirm(ctx, append(lines, "every node: restart the kubelet, the SDN, the routers and the cluster's add-ons; pods that are newer than the backup end"))
}

// settleSafeguards finds out whether there is a cluster to save, and where the snapshot can be proven before that is stopped.
func (x *restorer) settleSafeguards(ctx context.Context) error {
	for _, h := range x.hostsWhere(isMember) {
		// A member that is a pod has etcdctl only in its image, which takes a kubelet to run.
		h.buildsEarly = h.member.Pod == nil || !h.rebuilt && h.runsPods(ctx)
	}
	switch {
	case x.onAnyHost(func(h *restoredHost) bool { return h.record.Stage == backup.Begun || h.HoldsKeys() && x.replaced(h) }):
		x.nothingToSave = "an earlier restore has already stopped or replaced the cluster"
	case !x.onAnyHost(func(h *restoredHost) bool { return h.hasData }),
		!x.onAnyHost(func(h *restoredHost) bool {
			return h.IsMaster && h.own.Master && h.own.File(pki.ServiceAccountKey) != nil
		}):
		x.nothingToSave = "the hosts do not have both etcd's data and a master's keys"
	}
	return nil
}

// runsPods is true if the host's kubelet listens, and its runtime has had etcd's container.
func (h *restoredHost) runsPods(ctx context.Context) bool {
	containers, err := h.on.Containers(ctx, render.Etcd)
	if err != nil || len(containers) == 0 || !h.found.KubeletRunning {
		return false
	}
	conn, err := h.on.Dial(ctx, hostPort("127.0.0.1", cluster.KubeletPort))
	return err == nil && conn.Close() == nil
}
