package uninstall

import (
	"bytes"
	"context"
	"errors"
	"path/filepath"
	"slices"
	"strings"

	"github.com/shiftctl/shiftctl/internal/addon/glusterfs"
	"github.com/shiftctl/shiftctl/internal/archive"
	"github.com/shiftctl/shiftctl/internal/command/backup"
	"github.com/shiftctl/shiftctl/internal/engine"
	"github.com/shiftctl/shiftctl/internal/etcd"
	"github.com/shiftctl/shiftctl/internal/layout"
	"github.com/shiftctl/shiftctl/internal/parallel"
	"github.com/shiftctl/shiftctl/internal/pki"
	"github.com/shiftctl/shiftctl/internal/recovery"
	"github.com/shiftctl/shiftctl/internal/resource"
	"github.com/shiftctl/shiftctl/internal/session"
	"github.com/shiftctl/shiftctl/internal/teardown"
)

func (u *Cluster) readMembers(ctx context.Context, l *session.Live) error {
	for _, h := range u.hosts(l) {
		if !h.IsEtcd {
			continue
		}
		own, err := backup.ReadOwnFiles(ctx, h)
		if err != nil {
			return h.Named(err)
		}
		if member, unfit := recovery.MemberOf(h.Name, h.Exec, own.File); unfit == nil {
			present, err := member.HasData(ctx)
			if err != nil {
				return h.Named(err)
			}
			u.members[h.Name], u.hasData = member, u.hasData || present
		}
	}
	return nil
}

// readNodes goes by the file that the kubelet does, which the inventory may no longer agree with.
func (u *Cluster) readNodes(ctx context.Context, l *session.Live) error {
	const file = layout.NodeDir + "/" + layout.NodeConfigKey
	u.moved = map[string][]teardown.Directory{}
	nodes := slices.DeleteFunc(u.hosts(l), func(h *session.Host) bool { return !wasNode(h) })
	configs, err := parallel.Map(l.Concurrency(), nodes, func(h *session.Host) ([]byte, error) {
		config, err := h.Exec.ReadFile(ctx, file)
		return config, h.Named(err)
	})
	if err != nil {
		return err
	}
	for i, h := range nodes {
		if u.moved[h.Name], err = teardown.MovedDirectories(configs[i]); err != nil {
			l.Notify(session.OnHost(h.Name, "pod data is removed only from "+layout.DataDir+", because "+file+" is unusable: "+err.Error()))
		}
	}
	return nil
}

// sameCluster is false where there is no evidence.
func sameCluster(a, b *session.Host) bool {
	return slices.ContainsFunc([]string{pki.ServiceAccountKey, pki.MemberEtcdCA}, func(file string) bool {
		return a.StoredKeys[file] != nil && bytes.Equal(a.StoredKeys[file], b.StoredKeys[file])
	}) || pki.Contains(a.StoredKeys[pki.MasterEtcdCA], b.StoredKeys[pki.MemberEtcdCA]) ||
		pki.Contains(a.StoredKeys[pki.MemberEtcdCA], b.StoredKeys[pki.MasterEtcdCA])
}

// isOfAnotherCluster reports whether a host belongs to another cluster than the primary master.
// An etcd without a CA is none of OpenShift's, and an uninstall never leaves data behind its keys.
func isOfAnotherCluster(h *session.Host) bool {
	l := h.Live
	ca := l.Primary.StoredKeys[pki.ClusterCA.Cert()]
	if h.StoredKeys[pki.ServiceAccountKey] != nil || h.StoredKeys[pki.MemberEtcdCA] != nil ||
		h.IsEtcd && (h.Found.HasEtcdData || h.Found.EtcdRunning) {
		return l.Primary.StoredKeys[pki.ServiceAccountKey] != nil && l.Primary.StoredKeys[pki.MasterEtcdCA] != nil && !sameCluster(h, l.Primary)
	}
	return ca != nil && pki.Distrusts(h.Found.NodeCA, ca)
}

// refuseDamage keeps the run from more than it was asked to destroy.
func (u *Cluster) refuseDamage(ctx context.Context, l *session.Live) error {
	var problems []error
	for _, h := range u.hosts(l) {
		refuse := func(cause, fix string, details ...string) {
			problems = append(problems, &engine.Problem{Host: h.Name, Cause: cause, Fix: fix, Details: details})
		}
		staying := l.ControlPlane.Where(func(other *session.Host) bool {
			return !u.takes(&other.HostSpec) && other.Established() && sameCluster(h, other)
		})
		switch {
		case len(staying) > 0 && (h.Found.HasAPIPod || h.Found.HasEtcdData || h.Found.EtcdRunning):
			refuse("this host is part of a control plane that still runs on "+staying[0].Name,
				"Remove it from the cluster first with `shiftctl remove "+h.Name+"`.")
		// The backup goes by the groups, and would lack it.
		case h.Found.HasAPIPod && !h.IsMaster || h.Found.HasEtcdPod && !h.IsEtcd:
			refuse("this host runs a master or an etcd member, but is missing from [masters] or [etcd]",
				"Correct its address, or add it to the inventory groups that match its roles in the cluster.")
		// A --limit that only leaves out a lost host has not chosen this one.
		case u.takesPrimary(l) && isOfAnotherCluster(h):
			refuse("this host belongs to a different cluster than "+l.Primary.Name,
				"Delete it from the inventory. To uninstall it anyway, select only this host with --limit.")
		}
		if serves, err := glusterfs.ServesFromAPod(ctx, h); err != nil {
			return h.Named(err)
		} else if serves && !u.takesPrimary(l) {
			refuse("this host is a GlusterFS server of a cluster that is not being uninstalled",
				"Move its bricks with `heketi-cli`, and remove it from its GlusterFS group.")
		}
		mounts, err := teardown.OtherMounts(ctx, h.Exec, u.directories(h))
		if err != nil {
			return h.Named(err)
		}
		if len(mounts) > 0 {
			refuse("other file systems are mounted inside the directories that uninstall would empty",
				"Unmount them, and remove them from /etc/fstab.",
				mounts...)
		}
		if h.Found.ResolverSwitched && len(h.Found.Nameservers) == 0 {
			refuse("the original name servers are not recorded, so the host would be left without DNS", "List them in "+layout.NodeResolvConf+".")
		}
	}
	return errors.Join(problems...)
}

// refuseHalfAControlPlane asks the servers themselves, for a host that SSH does not reach, or that the inventory lacks, may well be
// running.
func (u *Cluster) refuseHalfAControlPlane(ctx context.Context, l *session.Live) error {
	const fix = "To destroy the cluster, include that host too, or power it off. To keep the cluster, " +
		"first remove the hosts with `shiftctl remove`."
	var clients []etcd.Client
	var askers []recovery.Member
	for _, h := range u.hosts(l) {
		if member, isMember := u.members[h.Name]; isMember {
			if client, unusable := member.Client(); unusable == nil {
				clients, askers = append(clients, client), append(askers, member)
			}
		}
	}
	status, _ := etcd.Status(ctx, clients) // It may well be down.
	var problems []error
	for _, other := range status.Members {
		taken := slices.ContainsFunc(u.hosts(l), func(h *session.Host) bool {
			member, isMember := u.members[h.Name]
			return isMember && (member.Name == other.Name || slices.Contains(other.PeerURLs, member.PeerURL))
		})
		if !taken && slices.ContainsFunc(askers, func(m recovery.Member) bool { return m.Reaches(ctx, other) }) {
			problems = append(problems, &engine.Problem{
				Cause: "the etcd member " + other.String() + " is running, and would lose its peers", Fix: fix,
			})
		}
	}
	for _, h := range u.hosts(l) {
		if u.limited && len(u.members) == 0 && h.ServesAsFound(ctx) == nil {
			problems = append(problems, &engine.Problem{Host: h.Name,
				Cause: "the API on this host is running, and uses etcd members outside --limit", Fix: fix})
		}
	}
	return errors.Join(problems...)
}

// chooseBackup does without one only where there is no cluster left to save.
func (u *Cluster) chooseBackup(_ context.Context, l *session.Live) error {
	hasKeys := slices.ContainsFunc(u.hosts(l), func(h *session.Host) bool {
		return h.Found.HasMasterConfig && h.StoredKeys[pki.ServiceAccountKey] != nil
	})
	switch u.savesBackup = u.hasData && hasKeys; {
	case u.backup.Skipped():
	case u.savesBackup:
		return u.refuseBackupInEmptiedDir(l)
	case u.takesControlPlane():
		l.Notify("no backup is taken, because the hosts lack the etcd data or the master keys")
	}
	return nil
}

// refuseBackupInEmptiedDir goes by the path alone. A master often is the bastion, under any name.
func (u *Cluster) refuseBackupInEmptiedDir(l *session.Live) error {
	place, err := u.backup.Place()
	if err != nil {
		return err
	}
	emptied := []string{resource.StateDir}
	for _, h := range u.hosts(l) {
		for _, directory := range u.directories(h) {
			emptied = append(emptied, directory.Path)
		}
	}
	for _, directory := range emptied {
		if archive.Within(resolved(place), resolved(directory)) {
			return &engine.Problem{
				Cause: "the backup would be written to " + place + ", but uninstall empties " + directory + " on the cluster's hosts",
				Fix:   "Choose another location with --backup-to.",
			}
		}
	}
	return nil
}

// resolved follows the links in as much of an absolute path as exists.
func resolved(path string) string {
	if target, err := filepath.EvalSymlinks(path); err == nil {
		return target
	} else if filepath.Dir(path) == path {
		return path
	}
	return filepath.Join(resolved(filepath.Dir(path)), filepath.Base(path))
}

// confirm lists the hosts by what each loses.
func (u *Cluster) confirm(ctx context.Context, l *session.Live) error {
	if l.ReadOnly() {
		return nil
	}
	var losses []string
	hosts := map[string][]string{}
	for _, h := range u.hosts(l) {
		for _, loss := range u.losses(h) {
			if hosts[loss] == nil {
				losses = append(losses, loss)
			}
			hosts[loss] = append(hosts[loss], h.Name)
		}
	}
	for i, loss := range losses {
		losses[i] = session.OnHost(strings.Join(hosts[loss], ", "), loss)
	}
	switch {
	case len(u.leaving) > 0:
		losses = append(losses, "their Node objects are deleted without a drain")
	case !u.savesBackup || u.backup.Skipped():
		losses = append(losses, "no backup is taken")
	default:
		losses = append(losses, "a backup of the control plane is taken first; it does not include volume data")
	}
	return l.Consent.Confirm(ctx, losses)
}

func (u *Cluster) losses(h *session.Host) (losses []string) {
	l := h.Live
	for _, loss := range []struct {
		applies bool
		what    string
	}{
		{wasMember(h), "the etcd data, including every project and secret, and everything in " + pki.EtcdDir},
		{h.IsMaster, "the cluster's CAs, keys and configuration"},
		{wasNode(h), "every pod, everything in " + layout.OriginDir + ", and the OpenShift packages"},
		{h.Balancer != nil, "haproxy and its configuration"},
		{h.IsNFS, "the cluster's NFS exports, but not the data in them"},
		{h.Balancer != nil && !u.takesPrimary(l), "the remaining cluster loses this API load balancer"},
		{h.IsNFS && !u.takesPrimary(l), "the remaining cluster loses the volumes in those exports"},
		{isOfAnotherCluster(h), "this host belongs to a DIFFERENT cluster than " + l.Primary.Name},
	} {
		if loss.applies {
			losses = append(losses, loss.what)
		}
	}
	for _, directory := range u.moved[h.Name] {
		losses = append(losses, "the kubelet's files in "+directory.Path)
	}
	return losses
}
