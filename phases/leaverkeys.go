package phases

import (
	"context"
	"errors"
	"path"
	"slices"
	"strings"
	"time"

	"github.com/shiftctl/shiftctl/internal/backup"
	"github.com/shiftctl/shiftctl/internal/cluster"
	"github.com/shiftctl/shiftctl/internal/engine"
	"github.com/shiftctl/shiftctl/internal/pki"
	"github.com/shiftctl/shiftctl/internal/render"
	"github.com/shiftctl/shiftctl/internal/resource"
	"github.com/shiftctl/shiftctl/internal/teardown"
)

var keysTakenOff = stage{"keys", "copies"}

// takeKeysOff follows the stop, so that nothing on the host still reads them, and the quorum's return, so that its data is only a copy.
func (r *run) takeKeysOff() engine.Phase {
	step := engine.Step{Name: keysTakenOff.step, Until: &engine.Condition{What: "a look at the keys that are left", Timeout: 2 * time.Minute, Holds: r.tellOfDeadKeys}}
	if !r.removal.Dead {
		step.Host, step.Until.Holds, step.Want = r.removal.Host, r.tellOfKeysLeft, r.passEtcdCAOn
		step.Then = []engine.Part{{Want: r.leaversSecrets}}
	}
	return r.ifLeaver((*cluster.Host).HoldsKeys, "the host is no master or member", engine.Phase{Name: keysTakenOff.phase, Title: "Keys and Data", Steps: []engine.Step{step}})
}

// passEtcdCAOn is for the first member of a cluster that openshift-ansible built, which alone has that CA.
func (r *run) passEtcdCAOn(ctx context.Context) (copies []engine.Resource, _ error) {
	if slices.ContainsFunc(r.holders, func(s *site) bool { return s.stored[pki.EtcdCA.Key()] != nil }) {
		return nil, nil
	}
	ca, err := r.sites[r.removal.Host].on.ReadFiles(ctx, pki.EtcdCA.Key(), pki.EtcdCA.Cert())
	if err != nil || ca[0] == nil {
		return nil, err
	}
	for _, s := range r.members() {
		if pki.Contains(s.stored[pki.MemberEtcdCA], ca[1]) {
			// The key goes last, so that a run which finds it anywhere finds the certificate too.
			copies = append(copies, s.on.Place(
				resource.Directory{Path: path.Dir(pki.EtcdCA.Key()), Mode: 0o700},
				resource.File{Path: pki.EtcdCA.Cert(), Mode: 0o644, Content: ca[1], Irreplaceable: true},
				resource.File{Path: pki.EtcdCA.Key(), Mode: 0o600, Content: ca[0], Irreplaceable: true, Secret: true},
			)...)
		}
	}
	return copies, nil
}

// leaversData has the copies that openshift-ansible's upgrades leave on every member too.
func (r *run) leaversData(ctx context.Context) ([]teardown.Folder, error) {
	s := r.sites[r.removal.Host]
	config, err := s.on.ReadFile(ctx, render.EtcdConfigPath)
	member, _ := backup.MemberOf(s.Name, s.on, func(string) []byte { return config }) // Without one, only the default directory is left.
	folders := teardown.MemberFolders(member.WALDir, member.DataDir)
	for i := range folders {
		folders[i].Own = append(folders[i].Own, "openshift-backup-*")
	}
	return folders, err
}

// leaversSecrets include etcd's data, which has every token and the add-ons' CAs.
func (r *run) leaversSecrets(ctx context.Context) ([]engine.Resource, error) {
	folders, err := r.leaversData(ctx)
	var data []resource.Item
	for _, folder := range folders {
		data = append(data, folder.Emptied("its copy of etcd's data"))
	}
	return append(r.sites[r.removal.Host].on.Place(data...), r.leaversKeys()), err
}

func (r *run) leaversKeys() teardown.NoKeys {
	s := r.sites[r.removal.Host]
	keys := teardown.NoKeys{Name: s.Name, On: s.on}
	for _, account := range s.Administrators() {
		if s.IsMaster {
			keys.Kubeconfigs = append(keys.Kubeconfigs, path.Join(account.Home, ".kube/config"))
		}
	}
	for _, other := range slices.Concat(r.masters(), r.holdersWhere(func(other *site) bool { return !other.IsMaster })) {
		if r.stays(other) {
			keys.Stay = append(keys.Stay, other.on)
		}
	}
	return keys
}

func (r *run) tellOfKeysLeft(ctx context.Context) error {
	left, err := r.leaversKeys().OnSharedStorage(ctx)
	if len(left) > 0 {
		engine.Notify(ctx, "these keys are on storage that other hosts may share, so they stay; unmount it: "+strings.Join(left, ", "))
	}
	folders, unread := r.leaversData(ctx)
	for _, folder := range folders {
		// The notice only adds to a removal that has succeeded.
		if others, _ := folder.Others(ctx, r.sites[r.removal.Host].on); len(others) > 0 {
			engine.Notify(ctx, "these are not the cluster's own, and stay; delete any that is a copy of etcd's data: "+strings.Join(others, ", "))
		}
	}
	return errors.Join(err, unread)
}

func (r *run) tellOfDeadKeys(ctx context.Context) error {
	which := r.removal.Host + " may still have"
	if r.planned.Host(r.removal.Host) == nil && r.leaver.member == nil {
		which = r.removal.Host + ", if it was a master or a member, may still have"
	}
	engine.Notify(ctx, "the disk of "+which+" signing keys of the cluster, and perhaps etcd's data; erase it. "+
		"If others may have read it, `shiftctl certs rotate-ca` replaces all keys and tokens, but not the secrets of your applications")
	return nil
}
