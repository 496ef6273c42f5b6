package cluster

import (
	"fmt"
	"slices"
	"strings"

	"github.com/shiftctl/shiftctl/internal/lists"
	"github.com/shiftctl/shiftctl/internal/vars"
)

// roleGroups are the groups that give a host something to do.
var roleGroups = []string{
	"masters", "nodes", "etcd", "lb", "nfs", "glusterfs", "glusterfs_registry", "new_masters", "new_nodes", "new_etcd",
}

// checkGroupNames catches a role's group under a name that nothing reads.
func checkGroupNames(s *Reader) {
	withRole := s.withRole
	for _, group := range s.Groups() {
		near := vars.Nearest(group, roleGroups, 1)
		if hosts := s.Hosts(group); len(near) > 0 && len(group) > 3 && len(hosts) > 0 && len(s.Hosts(near[0])) == 0 &&
			!slices.Contains(roleGroups, group) {
			s.Add(vars.Problem{
				Position: s.Inventory.Host(hosts[0]).Position(), Severity: vars.Warning,
				Message: "[" + group + "] is not a recognized role group", Fix: "did you mean [" + near[0] + "]?",
			})
		}
	}
	inParent := lists.Set(s.Hosts("OSEv3"))
	for _, name := range s.Hosts("all") {
		switch r := s.For(name); {
		case withRole[name] && (strings.Contains(name, "/") || strings.Trim(name, ".") == ""):
			r.RefuseHost("is a path, not a hostname", "correct it")
		case withRole[name] || len(withRole) == 0:
		case inParent[name]:
			r.ReportHost(vars.Warning, "is in [OSEv3], but in no group that gives it a role", "add it to [nodes], or remove it")
		case r.IsSet(groupVariable):
			r.ReportHost(vars.Warning, "has a node group but is not in [nodes], so it is ignored", "add it there, or check the name of its section")
		}
	}
}

func checkRoles(master *Reader, c *Cluster) {
	s := master
	masters, etcd, nodes := s.masters, s.etcd, lists.Set(s.nodes)
	for _, name := range masters {
		if !nodes[name] {
			s.For(name).RefuseHost("is a master but not in [nodes]", "add it there: the control plane runs as pods")
		}
	}
	if len(masters) > 1 && c.Master.ClusterHostname == "" && master.Reliable("openshift_master_cluster_hostname") {
		s.For(masters[1]).RefuseHost("is a second master, but openshift_master_cluster_hostname is not set",
			"set that variable to the hostname of the masters' load balancer")
	}
	switch {
	case len(s.Hosts("etcd")) == 0:
		s.Add(vars.Problem{Message: "the inventory has no host in [etcd]", Fix: "list " + masters[0] + " there: 3.11 has no embedded etcd"})
	case len(etcd) == 1 && len(masters) > 1:
		s.For(etcd[0]).ReportHost(vars.Warning, fmt.Sprintf("is the only etcd member, so all %d masters fail if it does", len(masters)),
			"list three hosts in [etcd]")
	case len(etcd)%2 == 0:
		s.For(etcd[len(etcd)-1]).ReportHost(vars.Warning,
			fmt.Sprintf("makes %d etcd members, which tolerate no more failures than %d", len(etcd), len(etcd)-1), "use an odd number")
	}
	for _, name := range s.Hosts("lb") {
		if slices.Contains(masters, name) {
			s.For(name).RefuseHost("is in [lb] and in [masters], which both listen on the API's port", "put the load balancer on a separate host")
		}
	}
	if nfs := s.Hosts("nfs"); len(nfs) > 1 {
		s.For(nfs[1]).RefuseHost("is a second host in [nfs]", "keep one")
	}
	checkScaleupGroups(s)
	checkHosts(s, c)
}

// checkHosts compares each host with the others, and each node with its group.
func checkHosts(s *Reader, c *Cluster) {
	inParent, reachedAs := lists.Set(s.Hosts("OSEv3")), map[string]string{}
	for _, host := range c.Hosts {
		r := s.For(host.Name)
		if len(inParent) > 0 && !inParent[host.Name] {
			r.ReportHost(vars.Warning, "is not in [OSEv3], so [OSEv3:vars] does not apply to it", "list its group under [OSEv3:children]")
		}
		if host.IsMaster && !host.Schedulable {
			r.Refuse("openshift_schedulable", "is false for a master", "remove it: 3.11 runs pods of its own on masters")
		}
		way := fmt.Sprint(strings.ToLower(host.Connection.Address), host.Connection.Port, host.Connection.SSHArgs)
		if host.Connection.Local {
			way = "local"
		}
		if other, taken := reachedAs[way]; taken && r.Reliable("ansible_host", "ansible_ssh_host") {
			r.RefuseHost("has the same connection address as "+other+", so they are the same machine", "correct ansible_host or ansible_connection")
		}
		reachedAs[way] = host.Name

		group, defined := c.findGroup(host.NodeGroup)
		if !defined || !host.IsNode {
			continue
		}
		switch labelled := slices.Contains(group.Labels, RoleLabel("master")); {
		case host.IsMaster && !labelled:
			r.Warn(groupVariable, "puts a master in "+group.Name+", which lacks the master role's label",
				"use a master group: the consoles run on nodes with that label")
		case !host.IsMaster && labelled:
			r.Warn(groupVariable, "puts a host that is not a master in "+group.Name, "use a group without the master role's label")
		}
		checkRuntime(r, group)
	}
}

// checkRuntime catches a host that installs one runtime and tells its kubelet of another.
func checkRuntime(r *Reader, group NodeGroup) {
	crio, only := r.Boolean("openshift_use_crio"), r.Boolean("openshift_use_crio_only")
	other := func(remote bool) string {
		// The advice must not name a group that the inventory lacks.
		for _, name := range []string{group.Name + "-crio", strings.TrimSuffix(group.Name, "-crio")} {
			if twin, defined := r.Cluster.findGroup(name); defined && twin.UsesRemoteRuntime() == remote {
				return "use " + name
			}
		}
		return map[bool]string{true: "add the CRI-O edits to the group", false: "remove the CRI-O edits from the group"}[remote]
	}
	if only && !crio {
		r.Refuse("openshift_use_crio_only", "is true but openshift_use_crio is not, which leaves no container runtime", "set both")
	}
	switch remote := group.UsesRemoteRuntime(); {
	case only && !remote:
		r.Refuse(groupVariable, "names "+group.Name+", which is set up for docker, on a host with only CRI-O", other(true))
	case crio && !remote:
		r.Warn(groupVariable, "names "+group.Name+", so the node runs docker and gets no CRI-O, though openshift_use_crio is true", other(true))
	case !crio && !only && remote:
		r.Refuse(groupVariable, "names "+group.Name+", which is set up for CRI-O, though openshift_use_crio is false",
			other(false)+", or set openshift_use_crio=true")
	}
}
