package phases

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"path"
	"slices"
	"strings"
	"time"

	"github.com/shiftctl/shiftctl/internal/archive"
	"github.com/shiftctl/shiftctl/internal/backup"
	"github.com/shiftctl/shiftctl/internal/cluster"
	"github.com/shiftctl/shiftctl/internal/engine"
	"github.com/shiftctl/shiftctl/internal/facts"
	"github.com/shiftctl/shiftctl/internal/kube"
	"github.com/shiftctl/shiftctl/internal/pki"
	"github.com/shiftctl/shiftctl/internal/render"
	"github.com/shiftctl/shiftctl/internal/resource"
	"github.com/shiftctl/shiftctl/internal/teardown"
	"github.com/shiftctl/shiftctl/inventory"
)

// UninstallCluster plans the removal of OpenShift and all its data from the hosts, or if those are nil from
// every host. It begins with a backup. Of the inventory it minds only the roles and the ways to the hosts.
func UninstallCluster(inv *inventory.Inventory, hosts []string, first BackupOptions, options Options) (*Plan, error) {
	to, err := first.destination()
	if err != nil {
		return nil, err
	}
	request := options.request()
	request.Growth, request.OnlyRoles = cluster.AllGrowth, true
	doomed := func(h *cluster.Host) bool { return hosts == nil || slices.Contains(hosts, h.Name) }
	destroying := conduct{
		concerns: func(_ *run, h *cluster.Host) bool { return doomed(h) || h.HoldsKeys() },
		spares:   func(_ *run, h *cluster.Host) bool { return !doomed(h) },
		deed:     "destroy what is on the hosts", ignoresOthers: true, asksItself: true,
	}
	plan, err := newPlan(uninstallCommand, destroying, func(r *run) []engine.Phase {
		d := &destroyer{run: r, doomed: doomed, limited: hosts != nil, saved: &savedArchive{run: r, to: to, only: doomed}, members: map[string]backup.Member{}}
		return d.phases()
	}, inv, request)
	if err == nil && !slices.ContainsFunc(plan.cluster.Hosts, doomed) {
		return nil, errors.New("--limit leaves none of the cluster's hosts")
	}
	return plan, err
}

// ClusterName is the one that the inventory gives the API, or else the name of its master.
func (p *Plan) ClusterName() string { return p.newRun(selection{}, RunOptions{}).ownName() }

// destroyer is one run of an uninstall. The init phase fills it in.
type destroyer struct {
	*run
	doomed  func(*cluster.Host) bool
	limited bool
	saved   *savedArchive
	// members are the doomed hosts that have an etcd.conf, by name.
	members map[string]backup.Member
	// leaving are the Nodes that a cluster which stays is to forget.
	leaving []string
}

func (d *destroyer) sitesDoomed() (sites []*site) {
	for _, host := range d.planned.Hosts {
		if d.doomed(host) {
			sites = append(sites, d.sites[host.Name])
		}
	}
	return sites
}

// phases go strictly one after another. etcd's data goes before any key, so that a
// run which is repeated either saves a backup that is whole, or finds nothing to save.
func (d *destroyer) phases() []engine.Phase {
	first := d.saved.first()
	if !slices.ContainsFunc(d.sitesDoomed(), holdsKeys) {
		first.Skipped, first.Steps = "no master or member is within --limit", nil
	}
	phases := []engine.Phase{d.initialize(d.refuseDamage, d.settleBackup, d.findLeavers, d.ask), first}
	parts := []struct {
		name, title string
		want        func(*site) []engine.Resource
	}{{"stop", "Stop Services", d.stopped}, {"data", "Delete Data", d.data}, {"network", "Restore DNS and Firewall", d.network}, {"files", "Remove Packages and Files", d.files}}
	var previous []engine.Need
	add := func(name, title string, stepOf func(*site) engine.Step) {
		phase := engine.Phase{Name: name, Title: title, LeftOut: len(d.planned.Hosts) - len(d.sitesDoomed())}
		for _, s := range d.sitesDoomed() {
			step := stepOf(s)
			step.Name, step.Host, step.Needs = "host", s.Name, previous
			phase.Steps = append(phase.Steps, step)
		}
		phases, previous = append(phases, phase), after(stage{name, "host"}.everywhere())
	}
	for _, part := range parts {
		add(part.name, part.title, func(s *site) engine.Step {
			return engine.Step{Want: func(context.Context) ([]engine.Resource, error) { return part.want(s), nil }}
		})
		if last := &phases[len(phases)-1]; part.name == "stop" && d.limited {
			last.Steps = append(last.Steps, engine.Step{Name: "nodes", Needs: previous, Want: d.deletions})
			previous = after(stage{part.name, "nodes"}.everywhere())
		}
	}
	add("verify", "Verification", func(s *site) engine.Step {
		return engine.Step{Until: &engine.Condition{What: "the host to be clear", Timeout: 2 * time.Minute, Holds: func(ctx context.Context) error {
			var wanted []engine.Resource
			for _, part := range parts {
				wanted = append(wanted, part.want(s)...)
			}
			return verifyClear(ctx, s, wanted)
		}}}
	})
	return phases
}

// The roles go by what is on a host too, since an inventory may have lost track of one.

func (s *site) wasNode() bool { return s.IsNode || s.found.IsNode() }

func (s *site) wasMember() bool { return s.IsEtcd || s.found.HasEtcdPod }

func (s *site) folders() (folders []string) {
	if s.wasNode() {
		folders = teardown.NodeFolders
	}
	if s.wasMember() {
		folders = slices.Concat(folders, teardown.MemberFolders)
	}
	return folders
}

// sameCluster is false where there is no evidence.
func sameCluster(a, b *site) bool {
	return slices.ContainsFunc([]string{pki.ServiceAccountKey, pki.MemberEtcdCA}, func(file string) bool {
		return a.stored[file] != nil && bytes.Equal(a.stored[file], b.stored[file])
	}) || pki.Contains(a.stored[pki.MasterEtcdCA], b.stored[pki.MemberEtcdCA]) || pki.Contains(a.stored[pki.MemberEtcdCA], b.stored[pki.MasterEtcdCA])
}

// isStranger is true of a host that belongs to another cluster than the master in control.
func (d *destroyer) isStranger(s *site) bool {
	ca := d.control.stored[pki.ClusterCA.Cert()]
	if s.stored[pki.ServiceAccountKey] != nil || s.stored[pki.MemberEtcdCA] != nil {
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
		case len(staying) > 0 && (s.found.HasAPIPod || s.found.HasEtcdData):
			refuse("it is part of the control plane, which would go on without it on "+staying[0].Name, "Take it out first, with `shiftctl remove "+s.Name+"`.")
		case !s.HoldsKeys() && (s.found.HasAPIPod || s.found.HasEtcdPod):
			refuse("it runs a master or a member, and is in neither [masters] nor [etcd]", "Correct its address, or list it in the groups that it has in the cluster.")
		case !d.limited && d.isStranger(s):
			refuse("it belongs to another cluster than "+d.control.Name, "Take it out of the inventory. To clear it all the same, name it with --limit.")
		}
		mounts, err := teardown.OtherMounts(ctx, s.on, s.folders())
		if err != nil {
			return blame(s, err)
		}
		if len(mounts) > 0 {
			refuse("other file systems are mounted within the folders that would be deleted", "Unmount them, and take them out of /etc/fstab.", mounts...)
		}
		if s.found.ResolverSwitched && len(s.found.Nameservers) == 0 {
			refuse("the site's name servers are not on record, and the host would be left without any", "List them in "+render.NodeResolvConf+".")
		}
	}
	return errors.Join(problems...)
}

// settleBackup does without one only where there is no cluster left to save.
func (d *destroyer) settleBackup(ctx context.Context) error {
	hasData, hasKeys := false, false
	for _, s := range d.sitesDoomed() {
		hasKeys = hasKeys || s.found.HasMasterConfig && s.stored[pki.ServiceAccountKey] != nil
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
			d.members[s.Name], hasData = member, hasData || present
		}
	}
	d.saved.needless = !hasData || !hasKeys
	if d.saved.needless && !d.saved.to.skip && slices.ContainsFunc(d.sitesDoomed(), holdsKeys) {
		engine.Notify(ctx, "no backup is saved, as the hosts do not have both etcd's data and a master's keys")
	}
	return nil
}

func (d *destroyer) findLeavers(ctx context.Context) (err error) {
	if d.doomed(d.control.Host) {
		return nil
	}
	for _, s := range d.sitesDoomed() {
		if s.found.IsNode() && len(s.found.NodeCA) > 0 && !d.isStranger(s) {
			d.leaving = append(d.leaving, s.Facts.NodeName)
		}
	}
	if len(d.leaving) > 0 && d.servesAsFound(ctx, d.control) != nil {
		engine.Notify(ctx, "no API answers, so the cluster keeps its Node objects; delete them later with `oc delete node`")
		d.leaving = nil
	}
	if len(d.leaving) > 0 {
		d.api.Client, err = d.control.client(d.control.stored, "127.0.0.1", cmp.Or(d.control.config.Running().APIPort, d.cluster.Master.APIPort), pki.CABundle, pki.Admin)
	}
	return err
}

func (d *destroyer) deletions(context.Context) (resources []engine.Resource, _ error) {
	for _, name := range d.leaving {
		resources = append(resources, resource.Deletion{API: d.api, Ref: kube.Ref{Kind: "Node", Name: name}})
	}
	return resources, nil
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
	case d.saved.needless || d.saved.to.skip:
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
		{s.wasMember(), "etcd's data, which is every project and secret, and all else in " + render.EtcdDataDir + " and " + pki.EtcdDir},
		{s.IsMaster, "the cluster's CAs, keys and configuration"},
		{s.wasNode(), "every pod, all in " + render.OriginDir + " and " + render.DataDir + ", and OpenShift's packages"},
		{s.Balancer != nil, "haproxy and its configuration"},
		{s.IsNFS, "the cluster's exports, but not the data in them"},
		{d.isStranger(s), "all this belongs to ANOTHER cluster than " + d.control.Name},
	} {
		if loss.applies {
			losses = append(losses, loss.what)
		}
	}
	return losses
}

func (d *destroyer) stopped(s *site) []engine.Resource {
	var items []resource.Item
	for _, unit := range s.found.NodeUnits {
		items = append(items, resource.Stopped(unit))
	}
	// On a host that never was a node, such containers are another Kubernetes's.
	if s.found.IsNode() {
		items = append(items, resource.NoPods(), teardown.NoContainers(), teardown.Unmounted(teardown.NodeFolders...))
	}
	if s.wasMember() {
		items = append(items, resource.Stopped(render.Etcd))
	}
	if s.Balancer != nil && s.found.IsBalancer {
		items = append(items, resource.Stopped(haproxy))
	}
	return s.on.Place(items...)
}

func (d *destroyer) data(s *site) []engine.Resource {
	if !s.wasMember() {
		return nil
	}
	items := []resource.Item{teardown.Emptied("etcd's data", render.EtcdDataDir)}
	for _, folder := range []string{d.members[s.Name].DataDir, d.members[s.Name].WALDir} {
		if path.IsAbs(folder) && !archive.Within(path.Clean(folder), render.EtcdDataDir) {
			items = append(items, teardown.OwnDataFolder(folder))
		}
	}
	return s.on.Place(items...)
}

func (d *destroyer) network(s *site) (resources []engine.Resource) {
	if s.wasNode() {
		resources = s.on.Place(teardown.DNS(s.Facts.Nameservers)...)
	}
	resources = append(resources, teardown.Rules{SSHPorts: s.Facts.SSHPorts, OfNode: s.found.IsNode()}.From(s.on)...)
	// Neither a port of firewalld's nor a mask says whose it is.
	if !s.found.Managed && !s.found.IsNode() && !s.found.IsBalancer && !s.found.HasExports && d.members[s.Name].On == nil || s.Firewall.Kind == cluster.NoFirewall {
		return resources
	}
	if s.found.Firewall == cluster.Firewalld {
		var ports []string
		for _, port := range d.cluster.OpenPorts(s.Host) {
			if !slices.ContainsFunc(s.Facts.SSHPorts, func(ssh int) bool { return port.From <= ssh && ssh <= port.To }) {
				ports = append(ports, port.String())
			}
		}
		resources = append(resources, s.on.Place(teardown.ClosedInFirewalld(ports))...)
	}
	return append(resources, s.on.Place(teardown.Unmasked(s.Facts.SSHPorts))...)
}

func (d *destroyer) files(s *site) []engine.Resource {
	var packages []string
	var items []resource.Item
	if s.wasMember() {
		packages = append(packages, "etcd")
		items = append(items, teardown.MemberFiles(), teardown.Emptied("etcd's keys and configuration", pki.EtcdDir))
	}
	if s.IsMaster && s.found.HasMasterConfig {
		// It may hold logins to other clusters too.
		for _, account := range s.Administrators() {
			items = append(items, resource.SetAside{Path: path.Join(account.Home, ".kube/config"), Beside: true})
		}
	}
	if s.Balancer != nil && s.found.IsBalancer {
		packages, items = append(packages, haproxy), append(items, teardown.BalancerFiles())
	}
	if s.IsNFS {
		items = append(items, teardown.Exports())
	}
	if s.wasNode() {
		packages = append(packages, backup.ProductPackages()...)
		for _, unit := range teardown.KubeletUnits {
			items = append(items, teardown.NoSystemContainer(unit))
		}
		items = append(append(items, teardown.Emptied("the node's keys, configuration and pods' data", teardown.NodeFolders...)), teardown.NodeFiles()...)
	}
	if s.found.Atomic {
		packages = nil // They are part of its image.
	}
	return append([]engine.Resource{teardown.NoPackages{On: s.on, Names: packages}}, s.on.Place(append(items, teardown.Records(s.on)...)...)...)
}

// verifyClear looks at everything once more, since a later step or a service may have
// brought something back, and then asks the host as the next install will.
func verifyClear(ctx context.Context, s *site, wanted []engine.Resource) error {
	var left []string
	for _, part := range wanted {
		change, err := part.Observe(ctx)
		if err != nil {
			return err
		}
		if change != nil {
			left = append(left, "it is still necessary to "+change.Summary)
		}
	}
	found, err := facts.Gather(ctx, s.on, s.Facts.Login.User)
	if err != nil {
		return err
	}
	for what, present := range map[string]bool{
		"a kubelet": found.IsNode(), "a master's configuration": found.HasMasterConfig, "etcd's data": found.HasEtcdData && s.wasMember(),
		"a cluster's CA": len(found.NodeCA) > 0, "a resolv.conf that points at dnsmasq": found.ResolverSwitched,
	} {
		if present {
			left = append(left, "it still has "+what)
		}
	}
	if slices.Sort(left); len(left) > 0 {
		return engine.Final(&engine.Problem{Cause: "something of the cluster is left", Details: left, Fix: "Look for what puts it back, and run the command again."})
	}
	out, err := s.on.Run(ctx, `[ ! -e /sys/class/net/tun0 ] || [ ! -e /sys/class/net/ovs-system ] || echo present`)
	if out != "" {
		engine.Notify(ctx, "the SDN's bridge and its routes stay in the kernel until the host is rebooted")
	}
	return err
}
