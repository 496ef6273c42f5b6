package phases

import (
	"cmp"
	"context"
	"errors"
	"path"
	"slices"
	"strings"
	"time"

	"github.com/shiftctl/shiftctl/internal/backup"
	"github.com/shiftctl/shiftctl/internal/cluster"
	"github.com/shiftctl/shiftctl/internal/engine"
	"github.com/shiftctl/shiftctl/internal/facts"
	"github.com/shiftctl/shiftctl/internal/kube"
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
	request := options.forRoles(cluster.AllGrowth)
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
	// moved are the folders that a doomed node has in place of the usual ones, by its name.
	moved map[string][]teardown.Folder
	// hasData is true if any member has a database.
	hasData bool
	// leaving are the Nodes that a cluster which stays is to forget.
	leaving []string
}

func (d *destroyer) sitesDoomed() []*site {
	return d.sitesWhere(func(s *site) bool { return d.doomed(s.Host) })
}

// phases go strictly one after another. etcd's data goes before any key, so that a
// run which is repeated either saves a backup that is whole, or finds nothing to save.
func (d *destroyer) phases() []engine.Phase {
	first := d.saved.first()
	if !slices.ContainsFunc(d.sitesDoomed(), holdsKeys) {
		first.Skipped, first.Steps = "no master or member is within --limit", nil
	}
	phases := []engine.Phase{d.initialize(d.readMembers, d.readNodes, d.refuseDamage, d.refuseHalfAControlPlane, d.settleBackup, d.findLeavers, d.ask), first}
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
			if err := verifyClear(ctx, s, wanted); err != nil {
				return err
			}
			return d.tellWhatStays(ctx, s)
		}}}
	})
	return phases
}

// The roles go by what is on a host too, since an inventory may have lost track of one.

func (s *site) wasNode() bool { return s.IsNode || s.found.IsNode() }

func (s *site) wasMember() bool { return s.IsEtcd || s.found.HasEtcdPod }

func (s *site) wasMaster() bool { return s.IsMaster || s.found.HasMasterConfig }

// folders are all that are emptied on the host.
func (d *destroyer) folders(s *site) (folders []teardown.Folder) {
	if s.wasNode() {
		folders = d.nodeFolders(s)
	}
	if s.wasMember() {
		folders = slices.Concat(folders, d.dataFolders(s), []teardown.Folder{teardown.MemberKeys})
	} else if s.wasMaster() {
		folders = slices.Concat(folders, []teardown.Folder{teardown.EtcdSigner})
	}
	return folders
}

// nodeFolders has the moved ones first, since a run that is repeated finds them by a file in the others.
func (d *destroyer) nodeFolders(s *site) []teardown.Folder {
	return slices.Concat(d.moved[s.Name], teardown.NodeFolders)
}

func (d *destroyer) dataFolders(s *site) []teardown.Folder {
	if !s.wasMember() {
		return nil
	}
	member := d.members[s.Name]
	return teardown.MemberFolders(member.WALDir, member.DataDir)
}

// sshPorts has the inventory's too, since sshd does not always tell its own.
func (s *site) sshPorts() []int {
	return append([]int{cmp.Or(s.Connection.Port, 22)}, s.Facts.SSHPorts...)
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
		d.api.Client, err = d.clientAsFound(d.control)
	}
	return err
}

func (d *destroyer) deletions(context.Context) (resources []engine.Resource, _ error) {
	for _, name := range d.leaving {
		resources = append(resources, resource.Deletion{API: d.api, Ref: kube.Ref{Kind: "Node", Name: name}})
	}
	return resources, nil
}

func (d *destroyer) stopped(s *site) []engine.Resource {
	var items []resource.Item
	for _, unit := range s.found.NodeUnits {
		items = append(items, resource.Stopped(unit))
	}
	// On a host that never was a node, such containers are another Kubernetes's.
	if s.found.IsNode() {
		items = append(items, teardown.NoContainers(), teardown.Unmounted(d.nodeFolders(s)))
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
	var items []resource.Item
	for _, folder := range d.dataFolders(s) {
		items = append(items, folder.Emptied("etcd's data"))
	}
	return s.on.Place(items...)
}

// cockpitPort is within the nodes' range, and openshift-ansible opens it by itself too.
var cockpitPort = cluster.Port{From: 9090, To: 9090, Protocol: "tcp"}

func (d *destroyer) rules(s *site) teardown.Rules {
	was := *s.Host
	was.IsNode, was.IsMaster, was.IsEtcd, was.CRIO = s.wasNode(), s.wasMaster(), s.wasMember(), s.CRIO || s.found.CRIORunning
	ports := d.cluster.OpenPorts(&was)
	if was.IsMaster {
		ports = append(ports, cockpitPort)
	}
	return teardown.Rules{Ports: ports, Pods: d.cluster.Network.Pods, SSHPorts: s.sshPorts(), OfNode: s.found.IsNode()}
}

func (d *destroyer) network(s *site) (resources []engine.Resource) {
	if s.wasNode() {
		resources = s.on.Place(teardown.DNS(s.Facts.Nameservers)...)
	}
	resources = append(resources, d.rules(s).From(s.on)...)
	// Neither a port of firewalld's nor a mask says whose it is.
	if !s.found.Managed && !s.found.IsNode() && !s.found.IsBalancer && !s.found.HasExports && d.members[s.Name].On == nil || s.Firewall.Kind == cluster.NoFirewall {
		return resources
	}
	if s.found.Firewall == cluster.Firewalld {
		var ports []string
		for _, port := range d.cluster.OpenPorts(s.Host) {
			if !slices.ContainsFunc(s.sshPorts(), func(ssh int) bool { return port.From <= ssh && ssh <= port.To }) {
				ports = append(ports, port.String())
			}
		}
		resources = append(resources, s.on.Place(teardown.ClosedInFirewalld(ports))...)
	}
	return append(resources, s.on.Place(teardown.Unmasked())...)
}

func (s *site) packagesToRemove() teardown.NoPackages {
	packages := teardown.NoPackages{On: s.on}
	if s.found.Atomic {
		return packages // They are part of its image.
	}
	if s.wasMember() {
		packages.Names = append(packages.Names, "etcd")
	}
	if s.Balancer != nil && s.found.IsBalancer {
		packages.Names = append(packages.Names, haproxy)
	}
	if s.wasNode() {
		packages.Names = slices.Concat(packages.Names, backup.ProductPackages(), teardown.AddedPackages)
	}
	return packages
}

func (d *destroyer) files(s *site) []engine.Resource {
	var items []resource.Item
	if s.wasMember() {
		items = append(items, teardown.MemberFiles(), teardown.MemberKeys.Emptied("the keys and configuration"))
	} else if s.wasMaster() {
		items = append(items, teardown.EtcdSigner.Emptied("etcd's CA"))
	}
	if s.IsMaster && s.found.HasMasterConfig {
		// It may hold logins to other clusters too.
		for _, account := range s.Administrators() {
			items = append(items, resource.SetAside{Path: path.Join(account.Home, ".kube/config"), Beside: true})
		}
	}
	if s.Balancer != nil && s.found.IsBalancer {
		items = append(items, teardown.BalancerFiles())
	}
	if s.IsNFS {
		items = append(items, teardown.Exports())
	}
	if s.wasNode() {
		for _, unit := range teardown.KubeletUnits {
			items = append(items, teardown.NoSystemContainer(unit))
		}
		for _, folder := range d.nodeFolders(s) {
			items = append(items, folder.Emptied("the node's files"))
		}
		items = append(items, teardown.NodeFiles()...)
	}
	return append([]engine.Resource{s.packagesToRemove()}, s.on.Place(append(items, teardown.Records(s.on)...)...)...)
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
	return nil
}

func (d *destroyer) tellWhatStays(ctx context.Context, s *site) error {
	for _, folder := range d.folders(s) {
		others, err := folder.Others(ctx, s.on)
		if err != nil {
			return err
		}
		if len(others) > 0 {
			engine.Notify(ctx, "kept, as no installer's; it may hold the cluster's secrets: "+strings.Join(others, ", "))
		}
	}
	rules, err := d.rules(s).Others(ctx, s.on)
	if err != nil {
		return err
	}
	if len(rules) > 0 {
		engine.Notify(ctx, "kept in the firewall, as not known to be the cluster's: "+strings.Join(rules, "; "))
	}
	_, needed, err := s.packagesToRemove().Installed(ctx)
	if err != nil {
		return err
	}
	if len(needed) > 0 {
		engine.Notify(ctx, "kept, as other packages need them: "+strings.Join(needed, ", "))
	}
	out, err := s.on.Run(ctx, `[ ! -e /sys/class/net/tun0 ] || [ ! -e /sys/class/net/ovs-system ] || echo present`)
	if out != "" {
		engine.Notify(ctx, "the SDN's bridge and its routes stay in the kernel until the host is rebooted")
	}
	return err
}
