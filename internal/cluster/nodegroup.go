package cluster

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/shiftctl/shiftctl/internal/lists"
	"github.com/shiftctl/shiftctl/internal/vars"
)

// NodeGroup is one node configuration, shared by the hosts that name it.
type NodeGroup struct {
	Name   string
	Labels []Label
	Edits  []Edit
	// MTU is the pod network's, or 0 while the facts of the group's hosts are unknown.
	MTU int
	// Atomic is true of a group of Atomic Hosts.
	Atomic bool
}

// LocalQuotaVariable names the setting behind Cluster.LocalQuota, for messages.
const LocalQuotaVariable = "openshift_node_local_quota_per_fsgroup"

// Label is a Node's label.
type Label struct{ Key, Value string }

func (l Label) String() string { return l.Key + "=" + l.Value }

// Group returns the group that a host names.
func (c *Settings) Group(h *HostSpec) NodeGroup {
	group, _ := c.findGroup(h.NodeGroup)
	return group
}

func (c *Settings) findGroup(name string) (NodeGroup, bool) {
	if i := slices.IndexFunc(c.NodeGroups, func(g NodeGroup) bool { return g.Name == name }); i >= 0 {
		return c.NodeGroups[i], true
	}
	return NodeGroup{Name: name}, false
}

// UsesRemoteRuntime reports whether the edits point the kubelet away from docker.
func (g NodeGroup) UsesRemoteRuntime() bool {
	var runtime any
	for _, edit := range g.Edits {
		flags, _ := edit.Value.(map[string]any)
		switch {
		case edit.Key == "kubeletArguments.container-runtime" && edit.Action != "update":
			runtime = edit.Value
		case edit.Key == "kubeletArguments" && (edit.Action == "put" || flags["container-runtime"] != nil):
			runtime = flags["container-runtime"]
		}
	}
	values, _ := vars.AsWords(runtime)
	return slices.Contains(values, "remote")
}

const (
	vxlanOverhead = 50
	ethernetMTU   = 1500
)

// PodMTU is what a host's pod network can carry, or 0 while its facts are unknown.
func (c *Cluster) PodMTU(h *Host) int {
	if c.Network.MTU != 0 || !h.Facts.Known {
		return c.Network.MTU
	}
	return h.Facts.MTU - vxlanOverhead
}

// settleGroupMTUs gives each group the smallest MTU of its own hosts. Upstream
// takes the first master's, which breaks nodes on a narrower network.
func (c *Cluster) settleGroupMTUs() {
	smallest := map[string]int{}
	gathered := slices.ContainsFunc(c.Hosts, func(h *Host) bool { return h.Facts.Known })
	for _, host := range c.Nodes() {
		if gathered && !host.Facts.Known {
			continue
		}
		if mtu, seen := smallest[host.NodeGroup]; !seen || c.PodMTU(host) < mtu {
			smallest[host.NodeGroup] = c.PodMTU(host)
		}
	}
	for i := range c.NodeGroups {
		mtu, used := smallest[c.NodeGroups[i].Name]
		if !used {
			mtu = c.PodMTU(&Host{Facts: Facts{Known: true, MTU: ethernetMTU}})
		}
		c.NodeGroups[i].MTU = mtu
	}
}

func groupNames(groups []NodeGroup) []string {
	var names []string
	for _, group := range groups {
		if !group.UsesRemoteRuntime() {
			names = append(names, group.Name)
		}
	}
	return names
}

func RoleLabel(role string) Label { return Label{"node-role.kubernetes.io/" + role, "true"} }

func crioEdits() []Edit {
	const socket = "/var/run/crio/crio.sock"
	flag := func(name, value string) Edit {
		return Edit{Action: "put", Key: "kubeletArguments." + name, Value: []any{value}}
	}
	return []Edit{
		flag("container-runtime", "remote"), flag("container-runtime-endpoint", socket),
		flag("image-service-endpoint", socket), flag("runtime-request-timeout", "10m"),
	}
}

// CRIOLabelsSetting names the labels of the built-in groups for CRI-O, by which docker's garbage collection finds its nodes.
const CRIOLabelsSetting = "openshift_crio_docker_gc_node_selector"

func defaultNodeGroups(crioLabels []Label) []NodeGroup {
	master, infra, compute := RoleLabel("master"), RoleLabel("infra"), RoleLabel("compute")
	var groups []NodeGroup
	for _, group := range []NodeGroup{
		{Name: "node-config-master", Labels: []Label{master}},
		{Name: "node-config-infra", Labels: []Label{infra}},
		{Name: "node-config-compute", Labels: []Label{compute}},
		{Name: "node-config-master-infra", Labels: []Label{master, infra}},
		{Name: "node-config-all-in-one", Labels: []Label{master, infra, compute}},
	} {
		labels := lists.Unique(slices.Concat(group.Labels, crioLabels))
		groups = append(groups, group, NodeGroup{Name: group.Name + "-crio", Labels: labels, Edits: crioEdits()})
	}
	return groups
}

var labelPattern = regexp.MustCompile(
	`^((?:[a-z0-9][-a-z0-9.]*/)?[A-Za-z0-9](?:[-\w.]{0,61}[A-Za-z0-9])?)=((?:[A-Za-z0-9](?:[-\w.]{0,61}[A-Za-z0-9])?)?)$`)

func readNodeGroups(r *Reader) []NodeGroup {
	const name = "openshift_node_groups"
	entries := r.Entries(name)
	if len(entries) == 0 {
		return defaultNodeGroups(r.Selector(CRIOLabelsSetting))
	}
	var groups []NodeGroup
	for _, e := range entries {
		group := NodeGroup{Name: e.Required("name"), Labels: readLabels(e), Edits: readNodeEdits(e)}
		if group.Name != "" && !vars.ObjectNamePattern.MatchString(group.Name) {
			e.Refuse("has a name that is not valid for a ConfigMap", "use lower-case letters, digits and dashes")
		}
		if slices.ContainsFunc(groups, func(other NodeGroup) bool { return other.Name == group.Name }) {
			e.Refuse("repeats the name "+group.Name, "give each group a unique name")
		}
		e.Finish()
		groups = append(groups, group)
	}
	for _, label := range []Label{RoleLabel("master"), RoleLabel("infra")} {
		if !slices.ContainsFunc(groups, func(g NodeGroup) bool { return slices.Contains(g.Labels, label) }) {
			r.Refuse(name, "has no group with the label "+label.Key+"=true", "add it to a group")
		}
	}
	return groups
}

func readLabels(e *vars.Entry) []Label {
	if e.Fields["labels"] == nil {
		e.Refuse("has no labels", "add a list such as ['node-role.kubernetes.io/compute=true']")
	}
	var labels []Label
	for _, item := range e.List("labels") {
		text, _ := vars.AsText(item)
		// Upstream joins the items with commas, so one item may hold several labels.
		for part := range strings.SplitSeq(text, ",") {
			if match := labelPattern.FindStringSubmatch(part); match != nil {
				labels = append(labels, Label{match[1], match[2]})
			} else {
				e.Refuse(fmt.Sprintf("has %q, which is not a label", part), "write key=value")
			}
		}
	}
	return labels
}
