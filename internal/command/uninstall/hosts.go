package uninstall

import (
	"cmp"
	"context"
	"path"
	"slices"

	"github.com/shiftctl/shiftctl/internal/cluster"
	"github.com/shiftctl/shiftctl/internal/engine"
	"github.com/shiftctl/shiftctl/internal/kube"
	"github.com/shiftctl/shiftctl/internal/layout"
	"github.com/shiftctl/shiftctl/internal/recovery"
	"github.com/shiftctl/shiftctl/internal/resource"
	"github.com/shiftctl/shiftctl/internal/resource/api"
	"github.com/shiftctl/shiftctl/internal/session"
	"github.com/shiftctl/shiftctl/internal/step"
	"github.com/shiftctl/shiftctl/internal/teardown"
)

// The roles go by what is on a host too, since an inventory may have lost track of one.

func wasBalancer(h *session.Host) bool { return h.Balancer != nil && h.Found.IsBalancer }

func wasNode(h *session.Host) bool { return h.IsNode || h.Found.IsNode() }

func wasMember(h *session.Host) bool { return h.IsEtcd || h.Found.HasEtcdPod }

func wasMaster(h *session.Host) bool { return h.IsMaster || h.Found.HasMasterConfig }

// directories are all that are emptied on the host.
func (u *Cluster) directories(h *session.Host) (directories []teardown.Directory) {
	if wasNode(h) {
		directories = u.nodeDirectories(h)
	}
	if wasMember(h) {
		directories = slices.Concat(directories, u.dataDirectories(h), []teardown.Directory{teardown.MemberKeys})
	} else if wasMaster(h) {
		directories = slices.Concat(directories, []teardown.Directory{teardown.EtcdSigner})
	}
	return directories
}

// nodeDirectories has the moved ones first, since a run that is repeated finds them by a file in the others.
func (u *Cluster) nodeDirectories(h *session.Host) []teardown.Directory {
	return slices.Concat(u.moved[h.Name], teardown.NodeDirectories)
}

func (u *Cluster) dataDirectories(h *session.Host) []teardown.Directory {
	if !wasMember(h) {
		return nil
	}
	member := u.members[h.Name]
	return teardown.MemberDirectories(member.WALDir, member.DataDir)
}

// sshPorts has the inventory's too, since sshd does not always tell its own.
func sshPorts(h *session.Host) []int {
	return append([]int{cmp.Or(h.Connection.Port, 22)}, h.Facts.SSHPorts...)
}

func (u *Cluster) findLeavingNodes(ctx context.Context, l *session.Live) (err error) {
	if u.takesPrimary(l) {
		return nil
	}
	for _, h := range u.hosts(l) {
		if h.Found.IsNode() && len(h.Found.NodeCA) > 0 && !isOfAnotherCluster(h) {
			u.leaving = append(u.leaving, h.Facts.NodeName)
		}
	}
	if len(u.leaving) > 0 && l.Primary.ServesAsFound(ctx) != nil {
		l.Notify("the API is unreachable, so the Node objects were not deleted; delete them later with `oc delete node`")
		u.leaving = nil
	}
	if len(u.leaving) > 0 {
		l.API.Client, err = l.Primary.ClientAsFound()
	}
	return err
}

func (u *Cluster) deleteNodes(l *session.Live) engine.Work {
	var resources []engine.Resource
	for _, name := range u.leaving {
		resources = append(resources, api.Deletion{API: l.API, Ref: kube.Ref{Kind: "Node", Name: name}})
	}
	return step.Apply(resources...)
}

func (u *Cluster) stopped(h *session.Host) []engine.Resource {
	var items []resource.Item
	for _, unit := range h.Found.NodeUnits {
		items = append(items, resource.Stopped(unit))
	}
	// On a host that never was a node, such containers are another Kubernetes's.
	if h.Found.IsNode() {
		items = append(items, teardown.NoContainers(), teardown.Unmounted(u.nodeDirectories(h)))
	}
	if wasMember(h) {
		items = append(items, resource.Stopped(layout.Etcd))
	}
	if wasBalancer(h) {
		items = append(items, resource.Stopped("haproxy"))
	}
	return h.Exec.Place(items...)
}

func (u *Cluster) data(h *session.Host) []engine.Resource {
	var items []resource.Item
	for _, directory := range u.dataDirectories(h) {
		items = append(items, directory.Emptied("etcd's data"))
	}
	return h.Exec.Place(items...)
}

// openshift-ansible opens these too, by rules of their own.
var (
	cockpitPort       = cluster.Port{From: 9090, To: 9090, Protocol: "tcp"}
	balancerStatsPort = cluster.Port{From: cluster.BalancerStatsPort, To: cluster.BalancerStatsPort, Protocol: "tcp"}
)

func (u *Cluster) rules(h *session.Host) teardown.Rules {
	was := *h.Host
	was.IsNode = wasNode(h)
	was.IsMaster = wasMaster(h)
	was.IsEtcd = wasMember(h)
	was.CRIO = h.CRIO || h.Found.CRIORunning
	ports := h.Live.Cluster.OpenPorts(&was)
	if was.IsMaster {
		ports = append(ports, cockpitPort)
	}
	if h.Balancer != nil {
		ports = append(ports, balancerStatsPort)
	}
	return teardown.Rules{Ports: ports, Pods: h.Live.Cluster.Network.Pods, SSHPorts: sshPorts(h), OfNode: h.Found.IsNode()}
}

func (u *Cluster) network(h *session.Host) (resources []engine.Resource) {
	if wasNode(h) {
		resources = h.Exec.Place(append(teardown.DNS(h.Facts.Nameservers), teardown.NoSDNGateway())...)
	}
	resources = append(resources, u.rules(h).From(h.Exec)...)
	// Neither a port of firewalld's nor a mask says whose it is.
	if !h.Found.Managed && !h.Found.IsNode() && !h.Found.IsBalancer && !h.Found.HasExports && u.members[h.Name].On == nil ||
		h.Firewall.Kind == cluster.NoFirewall {
		return resources
	}
	if h.Found.Firewall == cluster.Firewalld {
		var ports []string
		for _, port := range u.rules(h).Ports {
			if !slices.ContainsFunc(sshPorts(h), func(ssh int) bool { return port.From <= ssh && ssh <= port.To }) {
				ports = append(ports, port.String())
			}
		}
		resources = append(resources, h.Exec.Place(teardown.ClosedInFirewalld(ports))...)
	}
	return append(resources, h.Exec.Place(teardown.Unmasked())...)
}

func packagesToRemove(h *session.Host) teardown.NoPackages {
	packages := teardown.NoPackages{On: h.Exec}
	if h.Found.Atomic {
		return packages // They are part of its image.
	}
	if wasMember(h) {
		packages.Names = append(packages.Names, "etcd")
	}
	if wasBalancer(h) {
		packages.Names = append(packages.Names, "haproxy")
	}
	if wasNode(h) {
		packages.Names = slices.Concat(packages.Names, recovery.ProductPackages(), teardown.AddedPackages)
	}
	return packages
}

func (u *Cluster) files(h *session.Host) []engine.Resource {
	var items []resource.Item
	if wasMember(h) {
		items = append(items, teardown.MemberFiles(), teardown.MemberKeys.Emptied("the keys and configuration"))
	} else if wasMaster(h) {
		items = append(items, teardown.EtcdSigner.Emptied("etcd's CA"))
	}
	if h.IsMaster && h.Found.HasMasterConfig {
		// It may hold logins to other clusters too.
		for _, account := range h.Administrators() {
			items = append(items, resource.SetAside{Path: path.Join(account.Home, ".kube/config"), Beside: true})
		}
	}
	if wasBalancer(h) || wasNode(h) {
		items = append(items, teardown.TunedProfiles()...)
	}
	if wasBalancer(h) {
		items = append(items, teardown.BalancerFiles())
	}
	if h.IsNFS {
		items = append(items, teardown.Exports())
	}
	if wasNode(h) {
		for _, unit := range teardown.KubeletUnits {
			items = append(items, teardown.NoSystemContainer(unit))
		}
		for _, directory := range u.nodeDirectories(h) {
			items = append(items, directory.Emptied("the node's files"))
		}
		items = append(items, teardown.NodeFiles()...)
	}
	return append([]engine.Resource{packagesToRemove(h)}, h.Exec.Place(append(items, teardown.Records(h.Exec)...)...)...)
}
