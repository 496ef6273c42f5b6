package remove

import (
	"context"
	"errors"
	"path"
	"strings"
	"time"

	"github.com/shiftctl/shiftctl/internal/engine"
	"github.com/shiftctl/shiftctl/internal/layout"
	"github.com/shiftctl/shiftctl/internal/pki"
	"github.com/shiftctl/shiftctl/internal/recovery"
	"github.com/shiftctl/shiftctl/internal/resource"
	"github.com/shiftctl/shiftctl/internal/session"
	"github.com/shiftctl/shiftctl/internal/step"
	"github.com/shiftctl/shiftctl/internal/teardown"
)

// Keys deletes the host's signing keys and its copy of etcd's data. It follows the stop, so that nothing
// on the host still reads them, and the quorum's return, so that the data is only a copy.
func (r *Removal) Keys() engine.Phase {
	id := step.ID{Phase: "keys", Name: "copies"}
	keys := r.session.Step(id, r.Host, nil, func(l *session.Live) engine.Work { return deleteKeys(l.Host(r.Host)) })
	if r.Dead {
		keys = r.session.Step(id, "", nil, r.warnOfDeadHostsKeys)
	}
	return r.ofControlPlane(engine.Phase{Name: id.Phase, Title: "Keys and Data", Steps: []engine.Step{keys}})
}

func deleteKeys(h *session.Host) engine.Work {
	keys := teardown.NoKeys{Name: h.Name, On: h.Exec}
	if h.IsMaster {
		for _, account := range h.Administrators() {
			keys.Kubeconfigs = append(keys.Kubeconfigs, path.Join(account.Home, ".kube/config"))
		}
	}
	for _, other := range append(h.Live.Masters(), h.Live.ControlPlane.Where(func(other *session.Host) bool { return !other.IsMaster })...) {
		keys.Stay = append(keys.Stay, other.Exec)
	}
	handOver := step.Load(func(ctx context.Context) ([]engine.Resource, error) { return handOverEtcdCA(ctx, h) })
	handOver.Until = afterwards(func(ctx context.Context) error { return warnOfWhatStays(ctx, h, keys) })
	// etcd's data has every token, and the add-ons' CAs.
	return step.Do(handOver, step.Load(func(ctx context.Context) ([]engine.Resource, error) {
		dirs, err := dataDirs(ctx, h)
		var data []resource.Item
		for _, dir := range dirs {
			data = append(data, dir.Emptied("the local etcd data"))
		}
		return append(h.Exec.Place(data...), keys), err
	}))
}

// afterwards is a condition so that check mode, which has deleted nothing, skips it.
func afterwards(look func(context.Context) error) *engine.Condition {
	return &engine.Condition{What: "the check for leftover keys", Timeout: 2 * time.Minute, Check: look}
}

// handOverEtcdCA is for the first member of a cluster that openshift-ansible built, which alone has that CA.
func handOverEtcdCA(ctx context.Context, leaving *session.Host) (copies []engine.Resource, _ error) {
	l := leaving.Live
	if l.ControlPlane.Any(func(h *session.Host) bool { return h.StoredKeys[pki.EtcdCA.Key()] != nil }) {
		return nil, nil
	}
	ca, err := leaving.Exec.ReadFiles(ctx, pki.EtcdCA.Key(), pki.EtcdCA.Cert())
	if err != nil || ca[0] == nil {
		return nil, err
	}
	for _, h := range l.EtcdMembers() {
		if pki.Contains(h.StoredKeys[pki.MemberEtcdCA], ca[1]) {
			// The key goes last, so that a run which finds it anywhere finds the certificate too.
			copies = append(copies, h.Exec.Place(
				resource.Directory{Path: path.Dir(pki.EtcdCA.Key()), Mode: 0o700},
				resource.File{Path: pki.EtcdCA.Cert(), Mode: 0o644, Content: ca[1], Irreplaceable: true},
				resource.File{Path: pki.EtcdCA.Key(), Mode: 0o600, Content: ca[0], Irreplaceable: true, Secret: true},
			)...)
		}
	}
	return copies, nil
}

// dataDirs includes the copies that openshift-ansible's upgrades leave on every member.
func dataDirs(ctx context.Context, h *session.Host) ([]teardown.Directory, error) {
	config, err := h.Exec.ReadFile(ctx, layout.EtcdConfigPath)
	member, _ := recovery.ParseMember(config) // Without a configuration, only the default directory is left.
	dirs := teardown.MemberDirectories(member.WALDir, member.DataDir)
	for i := range dirs {
		dirs[i].Own = append(dirs[i].Own, "openshift-backup-*")
	}
	return dirs, err
}

func warnOfWhatStays(ctx context.Context, h *session.Host, keys teardown.NoKeys) error {
	left, err := keys.OnSharedStorage(ctx)
	if len(left) > 0 {
		h.Notify("these keys were not deleted, because other hosts may share their storage; unmount it: " + strings.Join(left, ", "))
	}
	dirs, unread := dataDirs(ctx, h)
	for _, dir := range dirs {
		// The notice only adds to a removal that has succeeded.
		if others, _ := dir.Others(ctx, h.Exec); len(others) > 0 {
			h.Notify("these paths were not created by the cluster and were kept; delete any that is a copy of the etcd data: " +
				strings.Join(others, ", "))
		}
	}
	return errors.Join(err, unread)
}

func (r *Removal) warnOfDeadHostsKeys(l *session.Live) engine.Work {
	which := r.Host
	if r.listed == nil && r.target.member == nil {
		which += ", if it was a master or an etcd member,"
	}
	return step.Do(step.Wait(afterwards(func(context.Context) error {
		l.Notify("the disk of " + which + " may still contain the cluster's signing keys and etcd data; erase it. " +
			"If someone else may have read it, run `shiftctl certs rotate-ca`, " +
			"which replaces all keys and tokens but not your applications' secrets")
		return nil
	})))
}
