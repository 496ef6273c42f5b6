package phases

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
	"github.com/shiftctl/shiftctl/internal/backup"
	"github.com/shiftctl/shiftctl/internal/cluster"
	"github.com/shiftctl/shiftctl/internal/engine"
	"github.com/shiftctl/shiftctl/internal/etcd"
	"github.com/shiftctl/shiftctl/internal/parallel"
	"github.com/shiftctl/shiftctl/internal/pki"
	"github.com/shiftctl/shiftctl/internal/render"
)

// judge is a restore's part of the init phase. It changes nothing.
func (x *restorer) judge(ctx context.Context) error {
	for _, next := range []func(context.Context) error{x.readHosts, x.refuseOtherCluster, x.settleSources, x.settleAttempt, x.settleSafeguards} {
		if err := next(ctx); err != nil {
			return err
		}
	}
	return nil
}

func (x *restorer) hostsWhere(keep func(*restoredHost) bool) (hosts []*restoredHost) {
	for _, host := range x.cluster.Hosts {
		if h := x.hosts[host.Name]; backedUp(x.run, host) && keep(h) {
			hosts = append(hosts, h)
		}
	}
	return hosts
}

func (x *restorer) onAnyHost(holds func(*restoredHost) bool) bool {
	return len(x.hostsWhere(holds)) > 0
}

func everyHost(*restoredHost) bool  { return true }
func isMember(h *restoredHost) bool { return h.IsEtcd }

func (x *restorer) readHosts(ctx context.Context) error {
	return errors.Join(parallel.Each(parallel.All, x.hostsWhere(everyHost), func(_ int, h *restoredHost) (err error) {
		if h.own, err = h.readOwn(ctx); err == nil {
			h.record, h.begunRebuilding, err = backup.ReadRecord(ctx, h.on)
			h.rebuilt = h.begunRebuilding
		}
		return blame(h.site, err)
	})...)
}

// readOwn gives the files that a restore goes by, in the shape that an archive has them.
func (s *site) readOwn(ctx context.Context) (*archive.Host, error) {
	own := &archive.Host{Name: s.Name, Hostname: s.Facts.Hostname, IP: s.Facts.IP, Balancer: s.found.IsBalancer}
	paths := slices.Concat(backup.Manifests, []string{render.MasterConfigPath, render.EtcdConfigPath, pki.RetiredAccountKeys})
	for _, file := range pki.Files(pki.Roles{Master: true, Etcd: true}) {
		paths = append(paths, file.Path)
	}
	for _, path := range paths {
		content, err := s.on.ReadFile(ctx, path)
		if err == nil && content == nil && slices.Contains(backup.Manifests, path) {
			content, err = s.on.ReadFile(ctx, backup.HeldPath(path))
		}
		if err != nil {
			return nil, err
		}
		own.Entries = append(own.Entries, archive.Entry{Path: path, Kind: archive.File, Content: content})
	}
	own.Master, own.Etcd = own.File(render.APIPodPath) != nil, own.File(pki.EtcdPeer.Key()) != nil
	return own, nil
}

// archived is a file that the masters or the members share.
func (x *restorer) archived(path string) []byte {
	for i := range x.archive.Hosts {
		if content := x.archive.Hosts[i].File(path); content != nil {
			return content
		}
	}
	return nil
}

// refuseOtherCluster knows a cluster by the key of its service accounts, and by those
// that it has retired. Where they are lost, it goes by the CAs that are left.
func (x *restorer) refuseOtherCluster(context.Context) error {
	var problems []error
	foreign := func(s *site, evidence string) {
		problems = append(problems, &engine.Problem{
			Host: s.Name, Cause: "the archive is of another cluster: " + evidence,
			Details: []string{"the archive: " + x.archive.Cluster + ", " + pki.Fingerprint(x.archived(pki.ClusterCA.Cert()))},
			Fix:     "Check the archive and the inventory. To put it over what is on the host, uninstall that first.",
		})
	}
	known, archivedKey := false, bytes.TrimSpace(x.archived(pki.ServiceAccountKey))
	for _, h := range x.hostsWhere(everyHost) {
		switch key := bytes.TrimSpace(h.own.File(pki.ServiceAccountKey)); {
		case len(key) == 0:
		case bytes.Equal(key, archivedKey), pki.ListsKey(h.own.File(pki.RetiredAccountKeys), archivedKey), pki.ListsKey(x.archived(pki.RetiredAccountKeys), key):
			// A restore that was interrupted may have put it there.
			known = known || !h.rebuilt
		default:
			foreign(h.site, "the host has another key for service accounts")
		}
	}
	if len(problems) > 0 || known && x.wanted.DataOnly {
		return errors.Join(problems...)
	}
	for _, host := range x.cluster.Hosts {
		s, evidence := x.sites[host.Name], ""
		if own := x.hosts[host.Name].own; own != nil && distrusts(own.File(pki.MemberEtcdCA), x.archived(pki.MemberEtcdCA)) && !known {
			evidence = "the host has another CA for etcd"
		} else if host.IsNode && distrusts(s.found.NodeCA, x.archived(pki.ClusterCA.Cert())) && (!known || !host.IsMaster) {
			evidence = "the node trusts " + pki.Fingerprint(s.found.NodeCA)
		}
		if evidence != "" && known {
			problems = append(problems, &engine.Problem{
				Host: s.Name, Cause: "the archive's CA would cut the host off: " + evidence,
				Fix: "If the CA has been replaced since the backup, add --data-only. If the host is another cluster's, take it out of the inventory.",
			})
		} else if evidence != "" {
			foreign(s, evidence)
		}
	}
	return errors.Join(problems...)
}

// distrusts is false of a bundle that cannot be read, which is no evidence.
func distrusts(bundle, ca []byte) bool {
	_, unreadable := pki.ParseCertificates(bundle)
	return unreadable == nil && !pki.Contains(bundle, ca)
}

// settleSources chooses each host's files, and reads from them all that the waits need.
func (x *restorer) settleSources(ctx context.Context) error {
	var problems []error
	for _, h := range x.hostsWhere(everyHost) {
		if problem := x.chooseSource(h); problem != nil {
			problem.Host = h.Name
			problems = append(problems, problem)
		}
	}
	if len(problems) > 0 {
		return errors.Join(problems...)
	}
	if err := errors.Join(x.leaveOutMembers(ctx), x.judgeExpiry(ctx, time.Now())); err != nil {
		return err
	}
	return x.followSources()
}

func (x *restorer) chooseSource(h *restoredHost) *engine.Problem {
	saved := x.archive.Host(h.Name)
	if i := slices.IndexFunc(x.archive.Hosts, func(other archive.Host) bool { return other.Hostname == h.Facts.Hostname }); saved == nil && i >= 0 {
		saved = &x.archive.Hosts[i]
	}
	covers := func(files *archive.Host) bool {
		return files != nil && (!h.IsMaster || files.Master && files.File(render.APIPodPath) != nil && files.File(render.ControllersPodPath) != nil) &&
			(!h.IsEtcd || files.Etcd) && (h.HoldsKeys() || files.Balancer)
	}
	bare := h.rebuilt || h.IsMaster && !h.found.IsNode() || !h.IsMaster && !covers(h.own)
	switch {
	case !h.HoldsKeys() && (!bare || x.wanted.DataOnly || !covers(saved)):
		// A balancer holds no data, and may be the operator's own.
		h.source, h.rebuilt = h.own, false
		return nil
	case (x.wanted.DataOnly || !covers(saved)) && !bare && covers(h.own):
		h.source = h.own
	case x.wanted.DataOnly:
		return &engine.Problem{Cause: "it has no keys and configuration of its own to keep", Fix: "Leave out --data-only, or take the host out of the inventory and add it afterwards."}
	case !covers(saved):
		return &engine.Problem{
			Cause: "neither the archive nor the host has the files of its roles", Details: []string{"the archive has " + x.archivedNames()},
			Fix: "Check the archive. Otherwise take the host out of the inventory, and add it afterwards with `shiftctl scaleup`.",
		}
	case saved.Hostname != h.Facts.Hostname || !h.hasAddress(saved.IP):
		return &engine.Problem{
			Cause: fmt.Sprintf("it is %s at %s, and its certificates in the archive are for %s at %s", h.Facts.Hostname, h.Facts.IP, saved.Hostname, saved.IP),
			Fix:   "Give it its former name and address. One master that has them is enough: restore that alone, and add the others with `shiftctl scaleup`.",
		}
	case bare && h.found.Atomic:
		return &engine.Problem{Cause: "a rebuilt Atomic Host cannot be restored onto, as its kubelet is no package", Fix: "Restore the other hosts, and add it with `shiftctl scaleup`."}
	default:
		h.source, h.rebuilt = saved, bare
	}
	if err := h.readSource(); err != nil {
		return &engine.Problem{Cause: "it cannot be restored: " + err.Error()}
	}
	return nil
}

func (s *site) hasAddress(ip string) bool {
	return ip == s.Facts.IP || slices.ContainsFunc(s.Facts.Addresses, func(a cluster.Address) bool { return a.IP == ip })
}

func (x *restorer) archivedNames() string {
	var names []string
	for _, host := range x.archive.Hosts {
		names = append(names, host.Name)
	}
	return strings.Join(names, ", ")
}

// remoteRuntime is how a kubelet's configuration names CRI-O.
var remoteRuntime = regexp.MustCompile(`(?m)^ *- "?remote"?$`)

func (h *restoredHost) readSource() (err error) {
	h.material = pki.Material{}
	for _, file := range pki.Files(h.roles()) {
		h.material[file.Path] = h.source.File(file.Path)
	}
	if h.IsMaster {
		config, err := render.ParseLiveConfig(h.source.File(render.MasterConfigPath))
		if err != nil {
			return fmt.Errorf("%s: %w", render.MasterConfigPath, err)
		}
		h.config = &config
	}
	if config := h.source.File(render.NodeDir + "/node-config.yaml"); h.rebuilt && config != nil {
		h.on.UsesCRIO = remoteRuntime.Match(config)
	}
	if !h.IsEtcd {
		return nil
	}
	if h.member, err = backup.MemberOf(h.Name, h.on, h.source.File); err != nil {
		return err
	}
	h.way, err = h.member.Way()
	return cmp.Or(h.member.Restorable(), err)
}

// leaveOutMembers finds those that the archive or the running etcd has, and the inventory lacks.
// One that still ran would go on with the replaced data, and serve it to the masters that list it.
func (x *restorer) leaveOutMembers(ctx context.Context) error {
	members := x.hostsWhere(isMember)
	var others []etcd.Member
	for i := range x.archive.Hosts {
		saved := &x.archive.Hosts[i]
		if member, unfit := backup.MemberOf(saved.Name, nil, saved.File); saved.Etcd && unfit == nil {
			others = append(others, etcd.Member{Name: member.Name, PeerURLs: []string{member.PeerURL}})
		}
	}
	survey, _ := etcd.Look(ctx, x.ownWays()) // It may well be down.
	var problems []error
	seen := map[string]bool{}
	for _, other := range append(others, survey.Members...) {
		if seen[other.Address()] || slices.ContainsFunc(members, func(h *restoredHost) bool { return slices.Contains(other.PeerURLs, h.member.PeerURL) }) {
			continue
		}
		seen[other.Address()] = true
		if members[0].member.Reaches(ctx, other) {
			problems = append(problems, &engine.Problem{
				Cause: "the etcd member " + other.String() + " is running, and is not in [etcd]", Fix: "List it in the inventory, or switch it off for good.",
			})
			continue
		}
		engine.Notify(ctx, fmt.Sprintf("the etcd member %[1]s is left out; it must not start again with its data, and `shiftctl remove %[1]s --dead` clears what is left of it", other))
	}
	for _, h := range x.hostsWhere(func(h *restoredHost) bool { return h.IsMaster }) {
		if _, err := x.withoutLost(h.source.File(render.MasterConfigPath)); err != nil {
			problems = append(problems, &engine.Problem{Host: h.Name, Cause: "the master lists none of the hosts in [etcd], so " + err.Error(), Fix: "Restore onto at least one of the members that the archive has, or add --data-only."})
		}
	}
	return errors.Join(problems...)
}

// ownWays lead to etcd as it is now.
func (x *restorer) ownWays() (ways []etcd.Way) {
	for _, h := range x.hostsWhere(isMember) {
		if member, unfit := backup.MemberOf(h.Name, h.on, h.own.File); unfit == nil {
			if way, unusable := member.Way(); unusable == nil {
				ways = append(ways, way)
			}
		}
	}
	return ways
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

func (x *restorer) judgeExpiry(ctx context.Context, now time.Time) error {
	holders := x.hostsWhere(func(h *restoredHost) bool { return h.HoldsKeys() })
	i := slices.IndexFunc(holders, func(h *restoredHost) bool { return firstExpired(h.source, now) != "" })
	if i < 0 {
		return nil
	}
	expiry := firstExpired(holders[i].source, now)
	if !slices.ContainsFunc(holders, func(h *restoredHost) bool {
		return h.rebuilt || h.IsMaster && !h.own.Master || h.record.Stage == backup.Begun || firstExpired(h.own, now) != ""
	}) {
		return &engine.Problem{Cause: "in the archive " + expiry + ", and the hosts' own certificates are valid", Fix: "Keep those, with --data-only."}
	}
	x.expired = &engine.Problem{Cause: "files and data are restored, but " + expiry, Fix: "Run `shiftctl certs renew`, or for a CA `shiftctl certs rotate-ca`."}
	engine.Notify(ctx, expiry+", so the cluster will serve only once its certificates have been renewed")
	return nil
}

// followSources lets the files win over the inventory, which may have changed since or be wrong.
func (x *restorer) followSources() (err error) {
	control := x.hosts[x.control.Name]
	running, followed := control.config.Running(), *x.cluster
	followed.Master.APIPort, followed.Master.ClusterHostname = cmp.Or(running.APIPort, followed.Master.APIPort), cmp.Or(running.APIHost, followed.Master.ClusterHostname)
	enterprise := cluster.Product{Enterprise: true}.NodeUnit()
	followed.Product.Enterprise = slices.Contains(control.found.NodeUnits, enterprise) || control.source.File("/etc/systemd/system/"+enterprise+".service") != nil
	x.setCluster(&followed)
	for _, s := range x.masters() {
		if s.api.Client, err = s.client(s.material, followed.Master.APIPort); err != nil {
			return blame(s, err)
		}
	}
	x.api.Client, x.bootstrapToken = x.control.api.Client, x.readBootstrapToken
	return nil
}
