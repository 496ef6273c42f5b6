package install

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/shiftctl/shiftctl/internal/engine"
	"github.com/shiftctl/shiftctl/internal/etcd"
	"github.com/shiftctl/shiftctl/internal/layout"
	"github.com/shiftctl/shiftctl/internal/render"
	"github.com/shiftctl/shiftctl/internal/session"
)

// ClassifyEtcd is an init task that tells, for each etcd member, whether it has its data, founds the cluster
// with the others, or joins one that exists.
func ClassifyEtcd(ctx context.Context, l *session.Live) error {
	_, err := ClassifyEtcdMembers(ctx, l, func(*session.Host) bool { return true })
	return err
}

// ClassifyEtcdMembers is ClassifyEtcd for a run that starts only some members. It reports whether one of those is counted and down.
func ClassifyEtcdMembers(ctx context.Context, l *session.Live, starts func(*session.Host) bool) (repairs bool, _ error) {
	withData := l.EtcdMembers().Where(func(h *session.Host) bool { return h.Found.HasEtcdData })
	if len(withData) == 0 && l.HasAPIPod() {
		return false, &engine.Problem{
			Host:  l.EtcdMembers()[0].Name,
			Cause: "the etcd data is missing from " + layout.EtcdDataDir + ", and starting an empty etcd would make the nodes delete every pod",
			Fix:   "Mount the etcd volume, or restore a backup with `shiftctl restore ARCHIVE`. To start from scratch, reinstall the hosts.",
		}
	} else if len(withData) == 0 {
		return false, nil
	}
	for _, h := range withData {
		if err := readEtcdStart(ctx, h); err != nil {
			return false, err
		}
	}
	joiners := findJoiners(l, withData)
	status, err := etcd.Status(ctx, l.Etcd.Clients)
	switch {
	case err != nil && len(joiners) > 0:
		return false, &engine.Problem{
			Host: joiners[0].Name, Cause: "this host has no etcd data, and cannot join etcd while " + err.Error(),
			Fix: "Start the etcd members that have data. If this host should have data, mount its etcd volume.",
		}
	case err != nil:
		return false, ctx.Err() // The run will start them.
	}
	repairs, err = compareMembers(l, status, starts)
	// Once the run has started its own members, each addition is checked again.
	if len(joiners) > 0 && !repairs && err == nil {
		return false, etcd.QuorumProblem(status.MayAdd())
	}
	return repairs, err
}

// readEtcdStart keeps what was first written, so that a later member restarts none of the others.
func readEtcdStart(ctx context.Context, h *session.Host) error {
	config, err := h.Exec.ReadBaseline(ctx, layout.EtcdConfigPath)
	if err == nil && config == nil {
		config, err = h.Exec.ReadFile(ctx, layout.EtcdConfigPath)
	}
	if start := render.EtcdStartOf(config); len(start.Peers) > 0 {
		h.Etcd.Start = &start
	}
	return err
}

func findJoiners(l *session.Live, withData session.Hosts) (joiners session.Hosts) {
	for _, h := range l.EtcdMembers().Where(func(h *session.Host) bool { return !h.Found.HasEtcdData }) {
		founder := slices.IndexFunc(withData, func(other *session.Host) bool {
			start := other.Etcd.Start
			return start != nil && !start.Joins && slices.Contains(start.Peers, render.EtcdPeer(h.Host))
		})
		// Founders without data could outvote the one that has it, unless it has never held anything.
		if h.Etcd.Joins = founder < 0 || l.HasAPIPod(); h.Etcd.Joins {
			joiners = append(joiners, h)
		} else {
			h.Etcd.Start = withData[founder].Etcd.Start
		}
	}
	return joiners
}

func compareMembers(l *session.Live, status etcd.ClusterStatus, starts func(*session.Host) bool) (repairs bool, _ error) {
	for _, member := range status.Members {
		listed := l.EtcdMembers().Any(func(h *session.Host) bool { return slices.Contains(member.PeerURLs, h.PeerURL()) })
		if member.Down != nil && !listed {
			const format = "etcd member %[1]s is down and not in [etcd]; if it is permanently lost, run `shiftctl remove %[1]s --dead`"
			l.Notify(fmt.Sprintf(format, member))
		}
	}
	var problems []error
	for _, h := range l.EtcdMembers() {
		refuse := func(cause, fix string) {
			problems = append(problems, &engine.Problem{Host: h.Name, Cause: cause, Fix: fix})
		}
		member, counted := status.Member(h.PeerURL())
		h.Before.Etcd = counted && member.Down == nil
		switch {
		case h.Found.HasEtcdData && !counted:
			refuse("this host has etcd data, but the etcd cluster has no member at "+h.PeerURL(),
				"If the host was removed with --dead, remove it from the inventory, or reinstall it before adding it again. "+
					"Otherwise restore its original IP address.")
		case h.Etcd.Joins && counted && member.Started():
			refuse("the etcd data is missing from "+layout.EtcdDataDir+", but this host is still an etcd member",
				"Mount the etcd volume. If the data is lost, run `shiftctl remove "+h.Name+"`, and add the host again.")
		case h.Etcd.Joins && !starts(h):
			refuse("this host is in [etcd], but is not an etcd member", "Remove it from [etcd], or move it to [new_etcd].")
		case starts(h) && counted && member.Down != nil:
			repairs = true
		}
	}
	return repairs, errors.Join(problems...)
}
