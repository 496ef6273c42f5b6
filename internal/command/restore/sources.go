package restore

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/shiftctl/shiftctl/internal/archive"
	"github.com/shiftctl/shiftctl/internal/cluster"
	"github.com/shiftctl/shiftctl/internal/command/backup"
	"github.com/shiftctl/shiftctl/internal/engine"
	"github.com/shiftctl/shiftctl/internal/etcd"
	"github.com/shiftctl/shiftctl/internal/layout"
	"github.com/shiftctl/shiftctl/internal/masterconfig"
	"github.com/shiftctl/shiftctl/internal/pki"
	"github.com/shiftctl/shiftctl/internal/recovery"
	"github.com/shiftctl/shiftctl/internal/session"
)

func (r *Restore) readHosts(ctx context.Context, l *session.Live) error {
	covered := l.Hosts().Where(func(h *session.Host) bool { return backup.Covers(&h.HostSpec) })
	r.hosts = make(hosts, len(covered))
	return l.ForEach(covered, func(found *session.Host) (err error) {
		h := &host{Host: found}
		r.hosts[slices.Index(covered, found)] = h
		if h.own, err = backup.ReadOwnFiles(ctx, found); err == nil {
			h.record, h.begunRebuilding, err = recovery.ReadRecord(ctx, h.Exec)
			h.rebuilt = h.begunRebuilding
		}
		return err
	})
}

// archived is a file that the masters or the members share.
func (r *Restore) archived(path string) []byte {
	for i := range r.archive.Hosts {
		if content := r.archive.Hosts[i].File(path); content != nil {
			return content
		}
	}
	return nil
}

// refuseOtherCluster knows a cluster by the key of its service accounts, and by those
// that it has retired. Where they are lost, it goes by the CAs that are left.
func (r *Restore) refuseOtherCluster(_ context.Context, l *session.Live) error {
	var problems []error
	foreign := func(name, evidence string) {
		problems = append(problems, &engine.Problem{
			Host: name, Cause: "the archive is from another cluster: " + evidence,
			Details: []string{"the archive: " + r.archive.Cluster + ", " + pki.Fingerprint(r.archived(pki.ClusterCA.Cert()))},
			Fix:     "Check that the archive and the inventory belong together. To overwrite the cluster on this host, uninstall it first.",
		})
	}
	known, archivedKey := false, bytes.TrimSpace(r.archived(pki.ServiceAccountKey))
	for _, h := range r.hosts {
		switch key := bytes.TrimSpace(h.own.File(pki.ServiceAccountKey)); {
		case len(key) == 0:
		case bytes.Equal(key, archivedKey), pki.ListsKey(h.own.File(pki.RetiredAccountKeys), archivedKey),
			pki.ListsKey(r.archived(pki.RetiredAccountKeys), key):
			// A restore that was interrupted may have put it there.
			known = known || !h.rebuilt
		default:
			foreign(h.Name, "the host has a different service account signing key")
		}
	}
	if len(problems) > 0 || known && r.options.DataOnly {
		return errors.Join(problems...)
	}
	for _, h := range l.Hosts() {
		evidence := ""
		if covered := r.hosts.named(h.Name); covered != nil && !known &&
			pki.Distrusts(covered.own.File(pki.MemberEtcdCA), r.archived(pki.MemberEtcdCA)) {
			evidence = "the host has a different etcd CA"
		} else if h.IsNode && pki.Distrusts(h.Found.NodeCA, r.archived(pki.ClusterCA.Cert())) && (!known || !h.IsMaster) {
			evidence = "the node trusts " + pki.Fingerprint(h.Found.NodeCA)
		}
		if evidence != "" && known {
			problems = append(problems, &engine.Problem{
				Host: h.Name, Cause: "restoring the archive's CA would cut off this host: " + evidence,
				Fix: "If the CA was replaced after the backup, add --data-only. If the host belongs to another cluster, delete it from the inventory.",
			})
		} else if evidence != "" {
			foreign(h.Name, evidence)
		}
	}
	return errors.Join(problems...)
}

// chooseSources chooses each host's files, and reads from them all that the waits need.
func (r *Restore) chooseSources(ctx context.Context, l *session.Live) error {
	var problems []error
	for _, h := range r.hosts {
		if problem := r.chooseSource(h); problem != nil {
			problem.Host = h.Name
			problems = append(problems, problem)
		}
	}
	if len(problems) > 0 {
		return errors.Join(problems...)
	}
	if err := errors.Join(r.leaveOutMembers(ctx, l), r.checkExpiry(l, time.Now())); err != nil {
		return err
	}
	return r.followSources(l)
}

func (r *Restore) chooseSource(h *host) *engine.Problem {
	saved := r.archive.Host(h.Name)
	if i := slices.IndexFunc(r.archive.Hosts, func(other archive.Host) bool { return other.Hostname == h.Facts.Hostname }); saved == nil &&
		i >= 0 {
		saved = &r.archive.Hosts[i]
	}
	covers := func(files *archive.Host) bool {
		return files != nil && (!h.IsMaster || files.Master &&
			files.File(layout.APIPodPath) != nil && files.File(layout.ControllersPodPath) != nil) &&
			(!h.IsEtcd || files.Etcd) && (h.InControlPlane() || files.Balancer)
	}
	bare := h.rebuilt || h.IsMaster && !h.Found.IsNode() || !h.IsMaster && !covers(h.own)
	switch {
	case !h.InControlPlane() && (!bare || r.options.DataOnly || !covers(saved)):
		// A balancer holds no data, and may be the operator's own.
		h.source, h.rebuilt = h.own, false
		return nil
	case (r.options.DataOnly || !covers(saved)) && !bare && covers(h.own):
		h.source = h.own
	case r.options.DataOnly:
		return &engine.Problem{
			Cause: "--data-only was given, but this host has no keys and configuration to keep",
			Fix:   "Omit --data-only, or delete the host from the inventory and add it again after the restore.",
		}
	case !covers(saved):
		return &engine.Problem{
			Cause: "neither the archive nor this host has the files for the host's roles", Details: []string{"the archive has " + archivedNames(r)},
			Fix: "Check that this is the right archive. Otherwise delete the host from the inventory, " +
				"and add it after the restore with `shiftctl scaleup`.",
		}
	case saved.Hostname != h.Facts.Hostname || !h.hasAddress(saved.IP):
		return &engine.Problem{
			Cause: fmt.Sprintf("this host is %s at %s, but its certificates in the archive are for %s at %s",
				h.Facts.Hostname, h.Facts.IP, saved.Hostname,
				saved.IP),
			Fix: "Give the host its original name and IP address. One such master is enough: restore only that master, " +
				"and add the others with `shiftctl scaleup`.",
		}
	case bare && h.Found.Atomic:
		return &engine.Problem{
			Cause: "cannot restore onto a rebuilt Atomic Host, because its kubelet is not installed from an RPM",
			Fix:   "Restore the other hosts, and then add this host with `shiftctl scaleup`.",
		}
	default:
		h.source, h.rebuilt = saved, bare
	}
	if err := h.readSource(); err != nil {
		return &engine.Problem{Cause: "this host cannot be restored: " + err.Error()}
	}
	return nil
}

func (h *host) hasAddress(ip string) bool {
	return ip == h.Facts.IP || slices.ContainsFunc(h.Facts.Addresses, func(a cluster.Address) bool { return a.IP == ip })
}

func archivedNames(r *Restore) string {
	var names []string
	for _, saved := range r.archive.Hosts {
		names = append(names, saved.Name)
	}
	return strings.Join(names, ", ")
}

// remoteRuntime is how a kubelet's configuration names CRI-O.
var remoteRuntime = regexp.MustCompile(`(?m)^ *- "?remote"?$`)

func (h *host) readSource() (err error) {
	h.Keys = pki.Material{}
	for _, file := range pki.Files(h.KeyRoles()) {
		h.Keys[file.Path] = h.source.File(file.Path)
	}
	if h.IsMaster {
		config, err := masterconfig.Parse(h.source.File(layout.MasterConfigPath))
		if err != nil {
			return fmt.Errorf("%s: %w", layout.MasterConfigPath, err)
		}
		h.MasterConfig = &config
	}
	if config := h.source.File(layout.NodeDir + "/node-config.yaml"); h.rebuilt && config != nil {
		h.Exec.UsesCRIO = remoteRuntime.Match(config)
	}
	if !h.IsEtcd {
		return nil
	}
	if h.member, err = recovery.MemberOf(h.Name, h.Exec, h.source.File); err != nil {
		return err
	}
	h.Etcd.Client, err = h.member.Client()
	return cmp.Or(h.member.Restorable(), err)
}

// leaveOutMembers finds the etcd members that the archive or the running etcd has, and the inventory lacks.
// One that still ran would go on with the replaced data, and serve it to the masters that list it.
func (r *Restore) leaveOutMembers(ctx context.Context, l *session.Live) error {
	members := r.hosts.members()
	var others []etcd.Member
	for i := range r.archive.Hosts {
		saved := &r.archive.Hosts[i]
		if member, unfit := recovery.MemberOf(saved.Name, nil, saved.File); saved.Etcd && unfit == nil {
			others = append(others, etcd.Member{Name: member.Name, PeerURLs: []string{member.PeerURL}})
		}
	}
	status, _ := etcd.Status(ctx, r.ownEtcdClients()) // It may well be down.
	var problems []error
	seen := map[string]bool{}
	for _, other := range append(others, status.Members...) {
		if seen[other.Address()] || slices.ContainsFunc(members,
			func(h *host) bool { return slices.Contains(other.PeerURLs, h.member.PeerURL) }) {
			continue
		}
		seen[other.Address()] = true
		if members[0].member.Reaches(ctx, other) {
			problems = append(problems, &engine.Problem{
				Cause: "the etcd member " + other.String() + " is running, but is not in [etcd]",
				Fix:   "Add it to [etcd], or shut it down permanently.",
			})
			continue
		}
		l.Notify(fmt.Sprintf("the etcd member %[1]s is not restored and must not start again with its old data; "+
			"run `shiftctl remove %[1]s --dead` to clean up after it", other))
	}
	for _, h := range r.hosts.where(func(h *host) bool { return h.IsMaster }) {
		if _, err := r.withoutLostMembers(h.source.File(layout.MasterConfigPath)); err != nil {
			problems = append(problems, &engine.Problem{
				Host: h.Name, Cause: "the master's configuration lists none of the hosts in [etcd], so " + err.Error(),
				Fix: "Restore onto at least one of the etcd members in the archive, or add --data-only.",
			})
		}
	}
	return errors.Join(problems...)
}

// ownEtcdClients lead to etcd as it is now.
func (r *Restore) ownEtcdClients() (clients []etcd.Client) {
	for _, h := range r.hosts.members() {
		if member, unfit := recovery.MemberOf(h.Name, h.Exec, h.own.File); unfit == nil {
			if client, unusable := member.Client(); unusable == nil {
				clients = append(clients, client)
			}
		}
	}
	return clients
}

// firstExpired names a certificate without which the control plane does not start.
func firstExpired(files *archive.Host, now time.Time) string {
	for _, pair := range []pki.Pair{pki.ClusterCA, pki.APIServer, pki.Admin, pki.Loopback, pki.EtcdClient, pki.EtcdServer, pki.EtcdPeer} {
		if chain, unreadable := pki.ParseCertificates(files.File(pair.Cert())); unreadable == nil && now.After(chain[0].NotAfter) {
			return fmt.Sprintf("%s of %s expired on %s", pair.Cert(), files.Name, chain[0].NotAfter.UTC().Format(time.DateOnly))
		}
	}
	return ""
}

func (r *Restore) checkExpiry(l *session.Live, now time.Time) error {
	controlPlane := r.hosts.controlPlane()
	i := slices.IndexFunc(controlPlane, func(h *host) bool { return firstExpired(h.source, now) != "" })
	if i < 0 {
		return nil
	}
	expiry := firstExpired(controlPlane[i].source, now)
	if !slices.ContainsFunc(controlPlane, func(h *host) bool {
		return h.rebuilt || h.IsMaster && !h.own.Master || h.record.Stage == recovery.Begun || firstExpired(h.own, now) != ""
	}) {
		return &engine.Problem{
			Cause: "in the archive, " + expiry + ", but the certificates on the hosts are valid",
			Fix:   "Add --data-only to keep the valid certificates.",
		}
	}
	r.expired = &engine.Problem{
		Cause: "files and data are restored, but " + expiry,
		Fix:   "Run `shiftctl certs renew` or, if a CA has expired, `shiftctl certs rotate-ca`.",
	}
	l.Notify(expiry + ", so the cluster will not work until you renew its certificates")
	return nil
}

// followSources lets the files win over the inventory, which may have changed since or be wrong.
func (r *Restore) followSources(l *session.Live) (err error) {
	primary := r.hosts.named(l.Primary.Name)
	running := primary.MasterConfig.Running()
	enterprise := cluster.Product{Enterprise: true}.NodeUnit()
	followed := *l.Cluster
	followed.Master.APIPort = cmp.Or(running.APIPort, followed.Master.APIPort)
	followed.Master.ClusterHostname = cmp.Or(running.APIHost, followed.Master.ClusterHostname)
	followed.Product.Enterprise = slices.Contains(primary.Found.NodeUnits, enterprise) ||
		primary.source.File("/etc/systemd/system/"+enterprise+".service") != nil
	l.SetCluster(&followed)
	for _, h := range l.Masters() {
		if h.API.Client, err = h.Client(h.Keys, followed.Master.APIPort); err != nil {
			return h.Named(err)
		}
	}
	l.API.Client = primary.API.Client
	return nil
}
