package discovery

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"io"
	"net"
	"net/http"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/shiftctl/shiftctl/internal/draft"
	"github.com/shiftctl/shiftctl/internal/etcd"
	"github.com/shiftctl/shiftctl/internal/kube"
	"github.com/shiftctl/shiftctl/internal/layout"
	"github.com/shiftctl/shiftctl/internal/parallel"
	"github.com/shiftctl/shiftctl/internal/pki"
	"github.com/shiftctl/shiftctl/internal/recovery"
)

// host is a node or an etcd member.
type host struct {
	name, address string
	// aliases are its other names and addresses.
	aliases             []string
	labels, annotations map[string]string
	usesCRIO            bool

	isNode, isMember bool
	// etcdAddress is set where that is not address.
	etcdAddress string
}

func (h *host) answersTo(name string) bool {
	return name != "" && (strings.EqualFold(name, h.name) || name == h.address || slices.Contains(h.aliases, name))
}

func hasRole(labels map[string]string, role string) bool {
	return labels["node-role.kubernetes.io/"+role] == "true"
}

// A kubelet reports its own addresses, so they are not trusted to be fit for an inventory's line.
var hostWord = regexp.MustCompile(`^\w[-\w.:]*$`)

func hostOfNode(node kube.Node) *host {
	h := &host{name: node.Metadata.Name, labels: node.Metadata.Labels, annotations: node.Metadata.Annotations, isNode: true}
	h.usesCRIO = strings.HasPrefix(node.Status.NodeInfo.ContainerRuntimeVersion, "cri-o:")
	for _, address := range node.Status.Addresses {
		if h.aliases = append(h.aliases, address.Address); address.Type == "InternalIP" && hostWord.MatchString(address.Address) {
			h.address = cmp.Or(h.address, address.Address)
		}
	}
	return h
}

func (d *discoverer) ownMember(ctx context.Context) (recovery.Member, error) {
	paths := []string{layout.EtcdConfigPath, pki.MemberEtcdCA, pki.EtcdPeer.Cert(), pki.EtcdPeer.Key(), layout.EtcdPodPath}
	contents, err := d.On.ReadFiles(ctx, paths...)
	if err != nil {
		return recovery.Member{}, err
	}
	return recovery.MemberOf(d.Facts.Hostname, d.On, func(path string) []byte { return contents[slices.Index(paths, path)] })
}

func (d *discoverer) nodes(ctx context.Context) ([]kube.Node, error) {
	if d.API != nil {
		var list kube.List[kube.Node]
		_, err := d.get(ctx, kube.Ref{Kind: "Node"}, &list)
		return list.Items, err
	}
	if !d.Facts.HasEtcdData {
		d.missing = append(d.missing,
			"the other masters and the nodes, because this master has no etcd data; add them, "+
				"or run this command again after `shiftctl certs renew`")
		return nil, nil
	}
	member, err := d.ownMember(ctx)
	var nodes []kube.Node
	if err == nil {
		nodes, err = nodesInDatabase(member.Database(ctx))
	}
	if err != nil {
		d.missing = append(d.missing, fmt.Sprintf("the nodes, since etcd's database cannot be read (%v); try another master", err))
	}
	return nodes, ctx.Err()
}

// etcdMembers are those that the API is configured with, and those that etcd itself lists if it answers.
func (d *discoverer) etcdMembers(ctx context.Context) (members []etcd.Member) {
	brief, cancel := context.WithTimeout(ctx, 10*time.Second)
	defer cancel()
	if own, err := d.ownMember(brief); err == nil {
		if client, err := own.Client(); err == nil {
			if survey, err := etcd.Status(brief, []etcd.Client{client}); err == nil {
				return slices.DeleteFunc(survey.Members, func(m etcd.Member) bool { return !m.Started() })
			}
		}
	}
	for _, name := range d.Config.EtcdHosts() {
		members = append(members, etcd.Member{Name: name})
	}
	return members
}

func (d *discoverer) allHosts(ctx context.Context) (all []*host, self *host, _ error) {
	nodes, err := d.nodes(ctx)
	for _, node := range nodes {
		all = append(all, hostOfNode(node))
	}
	find := func(names ...string) *host {
		if i := slices.IndexFunc(all, func(h *host) bool { return slices.ContainsFunc(names, h.answersTo) }); i >= 0 {
			return all[i]
		}
		all = append(all, &host{name: names[0], address: names[len(names)-1]})
		return all[len(all)-1]
	}
	self = find(d.Facts.NodeName, d.Facts.Hostname, d.Facts.IP)
	self.isNode, self.aliases = true, append(self.aliases, d.Facts.Hostname)
	if self.labels == nil {
		self.labels = map[string]string{"node-role.kubernetes.io/master": "true"}
	}
	for _, member := range d.etcdMembers(ctx) {
		h := find(member.String(), member.Address())
		if h.isMember = true; member.Address() != h.address && net.ParseIP(member.Address()) != nil {
			h.etcdAddress = member.Address()
		}
	}
	all = slices.DeleteFunc(all, func(h *host) bool { return !hostWord.MatchString(h.name) })
	// The master that was asked goes first: it is known to be alive.
	slices.SortStableFunc(all, func(a, b *host) int {
		return cmp.Or(compareFlags(a == self, b == self), compareFlags(hasRole(a.labels, "master"), hasRole(b.labels, "master")),
			cmp.Compare(a.name, b.name))
	})
	return all, self, err
}

// compareFlags puts true first.
func compareFlags(a, b bool) int {
	return slices.Index([]bool{true, false}, a) - slices.Index([]bool{true, false}, b)
}

func (d *discoverer) hosts(ctx context.Context) error {
	all, self, err := d.allHosts(ctx)
	if err != nil {
		return err
	}
	connection := make([]string, len(all))
	parallel.Each(20, all, func(i int, h *host) error {
		address := h.address
		if h == self {
			address = d.Connection.Address
		} else if d.Resolves(ctx, h.name) {
			return nil
		}
		if address != "" && address != h.name {
			connection[i] = " ansible_host=" + address
		}
		return nil
	})
	masters := draft.Group{Name: "masters"}
	members := draft.Group{Name: "etcd"}
	nodes := draft.Group{Name: "nodes"}
	for i, h := range all {
		if h == self || hasRole(h.labels, "master") {
			masters.Hosts = append(masters.Hosts, h.name)
		}
		line := h.name
		if h.etcdAddress != "" {
			line += " etcd_ip=" + h.etcdAddress
		}
		if h.isNode {
			nodes.Hosts = append(nodes.Hosts, h.name+connection[i]+" openshift_node_group_name="+d.groupOf(h, h == self)+d.runtimeOf(h))
		} else {
			line += connection[i]
		}
		if h.isMember {
			members.Hosts = append(members.Hosts, line)
		}
	}
	d.draft.Groups = []draft.Group{masters, members, nodes, d.balancer(ctx, all)}
	d.connection()
	return nil
}

func (d *discoverer) runtimeOf(h *host) string {
	switch {
	case !h.usesCRIO:
		return ""
	case d.Facts.KubeletUsesCRIO && d.files[dockerSysconfig] == nil:
		return " openshift_use_crio=true openshift_use_crio_only=true"
	default:
		return " openshift_use_crio=true"
	}
}

// balancer knows the haproxy of openshift-ansible by its page of statistics. Any other is the site's own.
func (d *discoverer) balancer(ctx context.Context, all []*host) draft.Group {
	group, name := draft.Group{Name: "lb"}, d.Config.Running().APIHost
	if !hostWord.MatchString(name) || slices.ContainsFunc(all, func(h *host) bool { return h.answersTo(name) }) {
		return group
	}
	client := http.Client{Timeout: 5 * time.Second, Transport: &http.Transport{
		DialContext:       func(ctx context.Context, _, address string) (net.Conn, error) { return d.On.Dial(ctx, address) },
		DisableKeepAlives: true,
	}}
	var page []byte
	if request, err := http.NewRequestWithContext(ctx, http.MethodGet, "http://"+net.JoinHostPort(name, "9000")+"/;csv", nil); err == nil {
		if answer, err := client.Do(request); err == nil {
			page, _ = io.ReadAll(io.LimitReader(answer.Body, 1<<20)) // What has come is enough to tell.
			_ = answer.Body.Close()
		}
	}
	if bytes.Contains(page, []byte("atomic-openshift-api,")) {
		group.Hosts = []string{name}
	} else {
		group.Comment = "The API's name, " + name + ", is not a node's. If the installer set up haproxy there, list that host in a group [lb]."
	}
	return group
}

func (d *discoverer) connection() {
	section, c := d.draft.Section("How the master was reached."), d.Connection
	section.Verbatim = true
	section.Set("ansible_user", d.Facts.Login.User)
	section.Set("ansible_ssh_private_key_file", c.KeyFile)
	section.Set("ansible_ssh_common_args", c.SSHCommonArgs)
	if c.Become {
		section.Set("ansible_become", true)
	}
	if c.Port != 0 {
		section.Set("ansible_port", c.Port)
	}
}
