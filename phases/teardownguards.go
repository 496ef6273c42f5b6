package phases

import (
	"bytes"
	"context"
	"errors"
	"path/filepath"
	"slices"
	"strings"

	"github.com/shiftctl/shiftctl/internal/archive"
	"github.com/shiftctl/shiftctl/internal/backup"
	"github.com/shiftctl/shiftctl/internal/engine"
	"github.com/shiftctl/shiftctl/internal/etcd"
	"github.com/shiftctl/shiftctl/internal/parallel"
	"github.com/shiftctl/shiftctl/internal/pki"
	"github.com/shiftctl/shiftctl/internal/render"
	"github.com/shiftctl/shiftctl/internal/resource"
	"github.com/shiftctl/shiftctl/internal/teardown"
)

func (d *destroyer) readMembers(ctx context.Context) error {
	for _, s := range d.sitesDoomed() {
		if !s.IsEtcd {
			continue
		}
		own, err := s.readOwn(ctx)
		if err != nil {
			return blame(s, err)
		}
		if member, unfit := backup.MemberOf(s.Name, s.on, own.File); unfit == nil {
			present, err := member.HasData(ctx)
			if err != nil {
				return blame(s, err)
			}
			d.members[s.Name], d.hasData = member, d.hasData || present
		}
	}
	return nil
}

// readNodes goes by the file that the kubelet does, which the inventory may no longer agree with.
func (d *destroyer) readNodes(ctx context.Context) error {
	const file = render.NodeDir + "/" + render.NodeConfigKey
	d.moved = map[string][]teardown.Folder{}
	nodes := slices.DeleteFunc(d.sitesDoomed(), func(s *site) bool { return !s.wasNode() })
	configs, err := parallel.Map(d.breadth(), nodes, func(s *site) ([]byte, error) {
		config, err := s.on.ReadFile(ctx, file)
		return config, blame(s, err)
	})
	if err != nil {
		return err
	}
	for i, s := range nodes {
		if d.moved[s.Name], err = teardown.MovedFolders(configs[i]); err != nil {
			engine.Notify(ctx, onHost(s.Name, "the pods' data is looked for only in "+render.DataDir+", whatever "+file+" says: "+err.Error()))
		}
	}
	return nil
}

// sameCluster is false where there is no evidence.
func sameCluster(a, b *site) bool {
	return slices.ContainsFunc([]string{pki.ServiceAccountKey, pki.MemberEtcdCA}, func(file string) bool {
		return a.stored[file] != nil && bytes.Equal(a.stored[file], b.stored[file])
	}) || pki.Contains(a.stored[pki.MasterEtcdCA], b.stored[pki.MemberEtcdCA]) || pki.Contains(a.stored[pki.MemberEtcdCA], b.stored[pki.MasterEtcdCA])
}

// isStranger is true of a host that belongs to another cluster than the master in control.
// An etcd without a CA is none of OpenShift's, and an uninstall never leaves data behind its keys.
func (d *destroyer) isStranger(s *site) bool {
	ca := d.control.stored[pki.ClusterCA.Cert()]
	if s.stored[pki.ServiceAccountKey] != nil || s.stored[pki.MemberEtcdCA] != nil || s.IsEtcd && (s.found.HasEtcdData || s.found.EtcdRunning) {
		return d.control.stored[pki.ServiceAccountKey] != nil && d.control.stored[pki.MasterEtcdCA] != nil && !sameCluster(s, d.control)
	}
	return ca != nil && distrusts(s.found.NodeCA, ca)
}

// refuseDamage keeps the run from more than it was asked to destroy.
func (d *destroyer) refuseDamage(ctx context.Context) error {
	var problems []error
	for _, s := range d.sitesDoomed() {
		refuse := func(cause, fix string, details ...string) {
			problems = append(problems, &engine.Problem{Host: s.Name, Cause: cause, Fix: fix, Details: details})
		}
		staying := d.holdersWhere(func(other *site) bool { return !d.doomed(other.Host) && other.established() && sameCluster(s, other) })
		switch {
		case len(staying) > 0 && (s.found.HasAPIPod || s.found.HasEtcdData || s.found.EtcdRunning):
			refuse("it is part of the control plane, which would go on without it on "+staying[0].Name, "Take it out first, with `shiftctl remove "+s.Name+"`.")
		// The backup goes by the groups, and would lack it.
		case s.found.HasAPIPod && !s.IsMaster || s.found.HasEtcdPod && !s.IsEtcd:
			refuse("it runs a master or a member, and [masters] or [etcd] lacks it", "Correct its address, or list it in the groups that it has in the cluster.")
		// A --limit that only leaves out a lost host has not chosen this one.
		case d.doomed(d.control.Host) && d.isStranger(s):
			refuse("it belongs to another cluster than "+d.control.Name, "Take it out of the inventory. To clear it all the same, name it alone with --limit.")
		}
		if serves, err := s.servesVolumesFromAPod(ctx); err != nil {
			return blame(s, err)
		} else if serves && !d.doomed(d.control.Host) {
			refuse("it is a GlusterFS server of a cluster that goes on", "Move its bricks with `heketi-cli`, and take it out of its GlusterFS group.")
		}
		mounts, err := teardown.OtherMounts(ctx, s.on, d.folders(s))
		if err != nil {
			return blame(s, err)
		}
		if len(mounts) > 0 {
			refuse("other file systems are mounted within the folders that would be emptied", "Unmount them, and take them out of /etc/fstab.", mounts...)
		}
		if s.found.ResolverSwitched && len(s.found.Nameservers) == 0 {
			refuse("the site's name servers are not on record, and the host would be left without any", "List them in "+render.NodeResolvConf+".")
		}
	}
	return errors.Join(problems...)
}

// refuseHalfAControlPlane asks the servers themselves, for a host that SSH does not reach, or that the inventory lacks, may well be running.
func (d *destroyer) refuseHalfAControlPlane(ctx context.Context) error {
	const fix = "To destroy the cluster, list that host too, or switch it off. To keep the cluster, take hosts out with `shiftctl remove` first."
	var ways []etcd.Way
	var askers []backup.Member
	for _, s := range d.sitesDoomed() {
		if member, isMember := d.members[s.Name]; isMember {
			if way, unusable := member.Way(); unusable == nil {
				ways, askers = append(ways, way), append(askers, member)
			}
		}
	}
	survey, _ := etcd.Look(ctx, ways) // It may well be down.
	var problems []error
	for _, other := range survey.Members {
		doomed := slices.ContainsFunc(d.sitesDoomed(), func(s *site) bool {
			member, isMember := d.members[s.Name]
			return isMember && (member.Name == other.Name || slices.Contains(other.PeerURLs, member.PeerURL))
		})
		if !doomed && slices.ContainsFunc(askers, func(m backup.Member) bool { return m.Reaches(ctx, other) }) {
			problems = append(problems, &engine.Problem{Cause: "the etcd member " + other.String() + " is running, and would lose its peers", Fix: fix})
		}
	}
	for _, s := range d.sitesDoomed() {
		if d.limited && len(d.members) == 0 && d.servesAsFound(ctx, s) == nil {
			problems = append(problems, &engine.Problem{Host: s.Name, Cause: "its API serves, from an etcd that is outside --limit", Fix: fix})
		}
	}
	return errors.Join(problems...)
}

// settleBackup does without one only where there is no cluster left to save.
func (d *destroyer) settleBackup(ctx context.Context) error {
	hasKeys := slices.ContainsFunc(d.sitesDoomed(), func(s *site) bool { return s.found.HasMasterConfig && s.stored[pki.ServiceAccountKey] != nil })
	switch d.saved.needless = !d.hasData || !hasKeys; {
	case d.saved.to.skipped != "":
	case !d.saved.needless:
		return d.refuseDoomedBackup()
	case slices.ContainsFunc(d.sitesDoomed(), holdsKeys):
		engine.Notify(ctx, "no backup is saved, as the hosts do not have both etcd's data and a master's keys")
	}
	return nil
}

// refuseDoomedBackup goes by the path alone. A master often is the bastion, under any name.
func (d *destroyer) refuseDoomedBackup() error {
	place, err := d.saved.place()
	if err != nil {
		return err
	}
	emptied := []string{resource.StateDir}
	for _, s := range d.sitesDoomed() {
		for _, folder := range d.folders(s) {
			emptied = append(emptied, folder.Path)
		}
	}
	for _, folder := range emptied {
		if archive.Within(resolved(place), resolved(folder)) {
			return &engine.Problem{Cause: "the backup would go to " + place + ", and on the cluster's hosts " + folder + " is emptied", Fix: "Name another place with --backup-to."}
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

// ask lists the hosts by what each loses.
func (d *destroyer) ask(ctx context.Context) error {
	if d.readOnly {
		return nil
	}
	var losses []string
	hosts := map[string][]string{}
	for _, s := range d.sitesDoomed() {
		for _, loss := range d.losses(s) {
			if hosts[loss] == nil {
				losses = append(losses, loss)
			}
			hosts[loss] = append(hosts[loss], s.Name)
		}
	}
	for i, loss := range losses {
		losses[i] = onHost(strings.Join(hosts[loss], ", "), loss)
	}
	switch {
	case len(d.leaving) > 0:
		losses = append(losses, "their Nodes are deleted, and not drained first")
	case d.saved.needless || d.saved.to.skipped != "":
		losses = append(losses, "no backup is saved")
	default:
		losses = append(losses, "a backup of the control plane is saved first; no volume's data is in it")
	}
	return d.confirm(ctx, losses)
}

func (d *destroyer) losses(s *site) (losses []string) {
	for _, loss := range []struct {
		applies bool
		what    string
	}{
		{s.wasMember(), "etcd's data, which is every project and secret, and all in " + pki.EtcdDir},
		{s.IsMaster, "the cluster's CAs, keys and configuration"},
		{s.wasNode(), "every pod, all in " + render.OriginDir + ", and OpenShift's packages"},
		{s.Balancer != nil, "haproxy and its configuration"},
		{s.IsNFS, "the cluster's exports, but not the data in them"},
		{s.Balancer != nil && !d.doomed(d.control.Host), "the cluster that stays loses this way to its API"},
		{s.IsNFS && !d.doomed(d.control.Host), "the cluster that stays loses the volumes in those exports"},
		{d.isStranger(s), "all this belongs to ANOTHER cluster than " + d.control.Name},
	} {
		if loss.applies {
			losses = append(losses, loss.what)
		}
	}
	for _, folder := range d.moved[s.Name] {
		losses = append(losses, "the kubelet's files in "+folder.Path)
	}
	return losses
}
