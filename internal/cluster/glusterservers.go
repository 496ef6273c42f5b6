package cluster

import (
	"cmp"
	"fmt"
	"math"
	"regexp"
	"slices"

	"github.com/shiftctl/shiftctl/internal/lists"
)

// GlusterServer is one host of a GlusterFS.
type GlusterServer struct {
	// Host is the inventory's name.
	Host string
	// Pool tells apart the servers of one group that are not each other's peers.
	Pool    string
	Zone    int
	Tags    []Label
	Devices []string
	// DevicesSetting names their variable.
	DevicesSetting string

	managedAs, address string
}

// GlusterRole is what a host does for GlusterFS.
type GlusterRole int

const (
	NoGluster GlusterRole = iota
	GlusterInPod
	GlusterInstalled
)

// glusterPorts are those of the pod's sshd, glusterd, RDMA, the bricks, gluster-block, iSCSI and rpcbind.
var glusterPorts = []Port{tcp(2222), tcp(24007), tcp(24008), {49152, 60999, "tcp"}, tcp(24010), tcp(3260), tcp(111)}

// heketi takes no other names, and puts them in shell commands unquoted.
var (
	devicePath = regexp.MustCompile(`^(/[-\w.:]+)+$`)
	heketiTag  = regexp.MustCompile(`^[-\w.]{1,32}$`)
)

// readGlusterHosts adds the servers that have no other role. They are someone's storage
// appliances: their firewall, clock and repositories are left alone.
func readGlusterHosts(master *Reader, c *Cluster, defaults ConnectionDefaults) {
	for _, r := range glusterReaders(master) {
		role := GlusterInstalled
		if r.on("is_native") {
			role = GlusterInPod
		}
		for _, name := range r.Hosts(r.group) {
			if c.Host(name) == nil && role == GlusterInstalled {
				host := readHost(r.For(name), c, defaults)
				host.Firewall, host.ManageClock, host.repositories = Firewall{Kind: NoFirewall}, false, nil
				c.Hosts = append(c.Hosts, host)
			}
			if host := c.Host(name); host != nil {
				host.Gluster = role
			}
		}
	}
}

// OnlyServesGluster is true of a host with no other role.
func (h *HostSpec) OnlyServesGluster() bool {
	return h.Gluster == GlusterInstalled && !h.IsNode && !h.IsEtcd && !h.IsNFS && h.Balancer == nil
}

// readServers leaves out a node that a scaleup has yet to add.
func (g *Gluster) readServers(group glusterReader, c *Cluster) {
	nodes, pools := lists.Set(hostsOf(group.Inventory, "nodes", "new_nodes")), map[string][]*Reader{}
	takers := map[[2]string]string{}
	for _, name := range group.Hosts(g.Group) {
		r := group.For(name)
		server := readGlusterServer(r, g.Group)
		pools[server.Pool] = append(pools[server.Pool], r)
		// heketi would take two hosts for one server, and write to the disks of the one for the other.
		for _, given := range [][2]string{{"glusterfs_hostname", server.managedAs}, {"glusterfs_ip", server.address}} {
			if other := takers[given]; other != "" && given[1] != "" {
				r.Refuse(given[0], "is the same for "+other+" and "+name, "give each server a unique value")
			}
			takers[given] = name
		}
		if g.InPods && !nodes[name] {
			r.RefuseHost("is in ["+g.Group+"] but not in [nodes], where GlusterFS would run as a pod",
				"add it there, or set "+group.named("is_native")+"=false")
		}
		if host := c.Host(name); host != nil {
			g.Servers = append(g.Servers, server)
			if storage := host.Docker.Storage; storage != nil && slices.Contains(server.Devices, storage.Device) {
				r.Refuse("glusterfs_devices", "has "+storage.Device+", which is also the docker storage disk", "use separate disks")
			}
		}
	}
	if len(g.Servers) == 0 && len(group.Hosts("new_nodes")) > 0 {
		group.For(group.Hosts(g.Group)[0]).RefuseHost("and the rest of ["+g.Group+"] are not yet nodes",
			"add hosts to the group after the scaleup")
	}
	// heketi's database, like every volume by default, has three copies.
	for _, pool := range pools {
		if len(pool) < 3 && (g.InPods || g.Heketi.InPod) {
			pool[0].RefuseHost(fmt.Sprintf("is one of %d hosts in its pool of [%s], but GlusterFS needs at least three",
				len(pool), g.Group), "add hosts")
		}
	}
}

func readGlusterServer(r *Reader, group string) GlusterServer {
	const devices = "glusterfs_devices"
	server := GlusterServer{
		Host: r.Host.Name(), Pool: r.Text("glusterfs_cluster"), Zone: r.Integer("glusterfs_zone", 1, math.MaxInt32),
		Tags:    r.Pairs("glusterfs_nodetags"),
		Devices: lists.Unique(r.WordsMatching(devices, devicePath.MatchString, "a device's path")), DevicesSetting: r.Locate(devices),
		managedAs: r.Hostname("glusterfs_hostname"), address: r.Address("glusterfs_ip"),
	}
	if len(server.Devices) == 0 && r.Reliable(devices) {
		r.RefuseHost("is in ["+group+"] and has no "+devices, `set it to a list such as '["/dev/sdb"]'`)
	}
	if slices.ContainsFunc(server.Tags, func(tag Label) bool { return !heketiTag.MatchString(tag.Key) }) {
		r.Refuse("glusterfs_nodetags", "has a tag name that heketi does not accept", "use at most 32 letters, digits, dots and dashes")
	}
	return server
}

// ManagedAs is the name under which heketi finds a server's pod, or logs in to it.
func (c *Cluster) ManagedAs(s GlusterServer) string {
	if host := c.Host(s.Host); host.IsNode {
		return cmp.Or(s.managedAs, host.Facts.NodeName)
	}
	return cmp.Or(s.managedAs, s.Host)
}

// StorageAddress is the one that a server's peers and clients use.
func (c *Cluster) StorageAddress(s GlusterServer) string {
	return cmp.Or(s.address, c.Host(s.Host).Facts.IP)
}

// PoolOf lists a server's peers, and itself.
func (g *Gluster) PoolOf(server GlusterServer) []GlusterServer {
	return slices.DeleteFunc(slices.Clone(g.Servers), func(other GlusterServer) bool { return other.Pool != server.Pool })
}

// FirstPool gives the addresses of the pool that has heketi's database and the registry's volume.
func (c *Cluster) FirstPool(g *Gluster) (addresses []string) {
	for _, server := range g.PoolOf(g.Servers[0]) {
		addresses = append(addresses, c.StorageAddress(server))
	}
	return addresses
}
