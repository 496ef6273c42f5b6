package cluster

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strconv"

	"github.com/shiftctl/shiftctl/internal/vars"
)

// Gluster is the GlusterFS of one group of hosts, with the heketi that manages it.
type Gluster struct {
	Group, Name, Namespace string
	// InPods is false for servers that have GlusterFS installed, and InPodsSetting names its variable.
	InPods        bool
	InPodsSetting string
	Image         string
	// DeviceDir is where the servers' pods see the host's /dev.
	DeviceDir string
	// Labels are given to the servers' nodes, and select them.
	Labels               []Label
	KeepsDefaultSelector bool
	Servers              []GlusterServer
	// Wipe allows erasing a device that holds data, and WipeSetting names its variable.
	Wipe        bool
	WipeSetting string
	Heketi      Heketi

	// BlockImage is empty where there is no provisioner of block volumes.
	BlockImage string
	// BlockProvisioner is the name by which the block class asks for it.
	BlockProvisioner string
	// OpenBlockHosts is how many of the volumes that hold block volumes a server keeps open.
	OpenBlockHosts int

	// S3 is nil where there is no gateway.
	S3 *GlusterS3

	// A class is nil if it is not made.
	FileClass, BlockClass *GlusterClass
}

// Heketi makes a GlusterFS's volumes.
type Heketi struct {
	InPod, LoadsTopology bool
	// Host and Port are how the masters reach it.
	Host string
	Port int
	// A key is empty unless the inventory gives it. KeySetting names the administrator's variable.
	AdminKey, UserKey, KeySetting string

	// The rest is for a pod.
	Image, Route, Executor, Fstab, LVMWrapper string
	SSHUser                                   string
	SSHPort                                   int
	SSHSudo                                   bool
	SSHKey                                    []byte
	MakesBlockHosts                           bool
	BlockHostGiB                              int
}

// GlusterClass is a storage class.
type GlusterClass struct {
	Name                                    string
	Default, Expands                        bool
	VolumeType, VolumeOptions, VolumePrefix string
}

// HeketiPort is the port of its pod and service.
const HeketiPort = 8080

var (
	glusterGroups = []string{"glusterfs", "glusterfs_registry"}
	// shortName leaves room for what is put round it in the names of services and pods.
	shortName         = regexp.MustCompile(`^[a-z0-9]([-a-z0-9]{0,22}[a-z0-9])?$`)
	glusterVolume     = regexp.MustCompile(`^[-\w]+$`)
	glusterNamePrefix = regexp.MustCompile(`^[-A-Za-z0-9]+$`)
	glusterType       = regexp.MustCompile(`^(none|replicate:\d|disperse:\d:\d)$`)
	glusterImageTag   = regexp.MustCompile(`:v?(\d+)\.(\d+)(?:\.(\d+))?[^/:]*$`)
	glusterImageOf    = glusterImage("gluster/gluster-centos", "rhgs-server")
	heketiImageOf     = glusterImage("heketi/heketi", "rhgs-volmanager")
	blockProvisioner  = glusterImage("gluster/glusterblock-provisioner", "rhgs-gluster-block-prov")
)

// glusterReader reads the settings of one group.
type glusterReader struct {
	*Reader
	group string
}

// named is the variable that decides a setting for the group.
func (r glusterReader) named(suffix string) string {
	switch {
	case r.group == glusterGroups[0]:
		return glusterPrefix + suffix
	case slices.ContainsFunc(glusterShared, func(v vars.Variable) bool { return v.Name == suffix }):
		return r.FirstSet(glusterRegistryPrefix+suffix, glusterPrefix+suffix)
	default:
		return glusterRegistryPrefix + suffix
	}
}

func (r glusterReader) on(suffix string) bool { return r.Boolean(r.named(suffix)) }

func (r glusterReader) image(suffix string, rule ImageRule) string {
	rule.Variable = r.named(suffix)
	return rule.name(r.Reader)
}

func glusterImage(origin, enterprise string) ImageRule {
	return ImageRule{
		Origin:     MovableImage("docker.io/" + origin + ":latest"),
		Enterprise: MovableImage(RedHatRegistry + "/rhgs3/" + enterprise + "-rhel7:latest"),
	}
}

// glusterReaders has a reader for each group with hosts. The same hosts in both groups are one GlusterFS.
func glusterReaders(master *Reader) (readers []glusterReader) {
	var before []string
	for _, group := range glusterGroups {
		hosts := slices.Sorted(slices.Values(master.Hosts(group)))
		if len(hosts) > 0 && !slices.Equal(hosts, before) {
			readers = append(readers, glusterReader{master, group})
		}
		before = hosts
	}
	return readers
}

func readGlusters(master *Reader, c *Cluster) (all []*Gluster) {
	for _, r := range glusterReaders(master) {
		g := &Gluster{
			Group: r.group, InPods: r.on("is_native"), InPodsSetting: r.named("is_native"), KeepsDefaultSelector: r.on("use_default_selector"),
			Name: cmp.Or(r.Matching(r.named("name"), shortName, "a name of at most 24 lower-case letters, digits and dashes"),
				r.Table[r.named("name")].Default),
			Wipe: r.on("wipe"), WipeSetting: r.named("wipe"), OpenBlockHosts: r.Integer(r.named("block_host_vol_max"), 1, 512),
		}
		g.Heketi.InPod = g.InPods
		if r.IsSet(r.named("heketi_is_native")) {
			g.Heketi.InPod = r.on("heketi_is_native")
		}
		g.Namespace = "default"
		if r.group == glusterGroups[0] && (g.InPods || g.Heketi.InPod) {
			g.Namespace = "glusterfs"
		}
		g.Namespace = cmp.Or(r.Matching(r.named("namespace"), vars.DNSLabel, "a project's name"), g.Namespace)
		if g.InPods {
			g.Image = r.image("image", glusterImageOf)
			g.DeviceDir = glusterDeviceDir(c.Product, g.Image)
			if g.Labels = r.Selector(r.named("nodeselector")); len(g.Labels) == 0 {
				g.Labels = []Label{{"glusterfs", g.Name + "-host"}}
			}
		}
		if r.on("block_deploy") {
			g.BlockImage = r.image("block_image", blockProvisioner)
		}
		g.readHeketi(r)
		g.readClasses(r)
		g.S3 = g.readS3(r)
		g.readServers(r, c)
		all = append(all, g)
	}
	return all
}

// glusterDeviceDir allows for Red Hat's images before 3.11.1, which know no other than /dev.
func glusterDeviceDir(product Product, image string) string {
	if tag := glusterImageTag.FindStringSubmatch(image); product.Enterprise && tag != nil {
		version := make([]int, 3)
		for i := range version {
			version[i], _ = strconv.Atoi(tag[i+1])
		}
		if slices.Compare(version, []int{3, 11, 1}) < 0 {
			return "/dev"
		}
	}
	return "/mnt/host-dev"
}

func (g *Gluster) readHeketi(r glusterReader) {
	h, url := &g.Heketi, r.Hostname(r.named("heketi_url"))
	h.LoadsTopology, h.KeySetting = r.on("heketi_topology_load"), r.Locate(r.named("heketi_admin_key"))
	h.AdminKey, h.UserKey = r.Text(r.named("heketi_admin_key")), r.Text(r.named("heketi_user_key"))
	if !h.InPod {
		if h.Host, h.Port = url, r.Port(r.named("heketi_port")); url == "" && r.Reliable(r.named("heketi_url")) {
			r.RefuseOr(r.Inventory.Host(r.Hosts(r.group)[0]).Position(), r.named("heketi_url"), "is needed, since heketi does not run as a pod",
				"set it to heketi's host, or set "+r.named("heketi_is_native")+"=true")
		}
		return
	}
	h.Host = "heketi-" + g.Name + "." + g.Namespace + ".svc"
	h.Port = HeketiPort
	h.Route = cmp.Or(url, "heketi-"+g.Name)
	h.Image = r.image("heketi_image", heketiImageOf)
	h.Executor = r.OneOf(r.named("heketi_executor"), "kubernetes", "ssh")
	h.Fstab = cmp.Or(r.Matching(r.named("heketi_fstab"), vars.AbsolutePath, "an absolute path"),
		map[string]string{"kubernetes": "/var/lib/heketi/fstab", "ssh": "/etc/fstab"}[h.Executor])
	if g.InPods {
		h.LVMWrapper = r.Matching(r.named("heketi_lvm_wrapper"), vars.AbsolutePath, "an absolute path")
	}
	h.SSHUser = r.Text(r.named("heketi_ssh_user"))
	h.SSHPort = r.Port(r.named("heketi_ssh_port"))
	h.SSHSudo = r.on("heketi_ssh_sudo")
	h.SSHKey = r.File(r.named("heketi_ssh_keyfile"))
	h.MakesBlockHosts = r.on("block_host_vol_create")
	h.BlockHostGiB = r.Integer(r.named("block_host_vol_size"), 1, 1<<20)
	switch executor := r.named("heketi_executor"); {
	case h.Executor == "ssh" && r.Text(r.named("heketi_ssh_keyfile")) == "":
		r.Refuse(executor, "is ssh, but heketi has no SSH key", "set "+r.named("heketi_ssh_keyfile"))
	case h.Executor == "kubernetes" && !g.InPods && r.Reliable(executor):
		r.RefuseOr(r.Position(r.named("heketi_is_native")), executor, "is kubernetes, but the GlusterFS servers do not run as pods",
			"set it to ssh")
	}
	if h.AdminKey != "" && h.AdminKey == h.UserKey {
		r.Refuse(r.named("heketi_user_key"), "is the same as the admin key", "choose a different key")
	}
}

func (g *Gluster) readClasses(r glusterReader) {
	// Both groups' classes follow these.
	const common = glusterPrefix + "storageclass_"
	if r.on("storageclass") {
		g.FileClass = &GlusterClass{
			Name: "glusterfs-" + g.Name, Default: r.on("storageclass_default"), Expands: r.Boolean(common + "allow_volume_expansion"),
			VolumeType:    r.Matching(common+"volume_type", glusterType, "none, or like replicate:3 or disperse:4:2"),
			VolumeOptions: r.Text(common + "volume_options"),
			VolumePrefix:  r.Matching(common+"volume_name_prefix", glusterNamePrefix, "a name of letters, digits and dashes"),
		}
	}
	// The community's program, unlike Red Hat's, either ignores another name or then wants its secret to have that type.
	if g.BlockProvisioner = "gluster.org/glusterblock"; r.Cluster.Product.Enterprise {
		g.BlockProvisioner += "-" + g.Namespace
	}
	if r.on("block_storageclass") {
		g.BlockClass = &GlusterClass{Name: "glusterfs-" + g.Name + "-block", Default: r.on("block_storageclass_default")}
		if g.BlockImage == "" {
			r.Warn(r.named("block_storageclass"), "creates a storage class whose provisioner is not installed", "set "+
				r.named("block_deploy")+"=true")
		}
	}
}

// Classes are those that are made.
func (g *Gluster) Classes() []*GlusterClass {
	return slices.DeleteFunc([]*GlusterClass{g.FileClass, g.BlockClass}, func(class *GlusterClass) bool { return class == nil })
}

// Provides reports whether a claim of a class, or with nil of the default one, is served by it.
func (g *Gluster) Provides(class *string) bool {
	return slices.ContainsFunc(g.Classes(), func(own *GlusterClass) bool {
		return class == nil && own.Default || class != nil && *class == own.Name
	})
}

func (g *Gluster) images() []string {
	names := []string{g.Image, g.Heketi.Image, g.BlockImage}
	if g.S3 != nil {
		names = append(names, g.S3.Image)
	}
	return slices.DeleteFunc(names, func(name string) bool { return name == "" })
}

// RegistryGluster is the one in which the install makes the registry's volume, or nil.
func (c *Settings) RegistryGluster() *Gluster {
	registry := c.Hosted.Registry
	if registry == nil || registry.Storage.Kind != GlusterFSStorage || len(registry.GlusterAddresses) > 0 || len(c.Glusters) == 0 {
		return nil
	}
	return c.Glusters[len(c.Glusters)-1]
}

// checkGlusterFS checks the groups together.
func checkGlusterFS(master *Reader, c *Cluster) {
	var defaults []string
	for _, g := range c.Glusters {
		for _, class := range g.Classes() {
			if class.Default {
				defaults = append(defaults, class.Name)
			}
		}
	}
	if len(defaults) > 1 {
		master.Add(vars.Problem{
			Severity: vars.Warning,
			Message: fmt.Sprintf("%s and %s are both default storage classes, so the API rejects every PVC that names no class", defaults[0],
				defaults[1]),
			Fix: "set only one of the ..._storageclass_default variables to true",
		})
	}
	if c.RegistryGluster() != nil && !glusterVolume.MatchString(c.Hosted.Registry.Storage.GlusterPath) {
		master.Refuse(registryStorage+"glusterfs_path", "is not a volume's name", "use letters, digits and dashes")
	}
	if len(c.Glusters) < 2 {
		return
	}
	first, second := c.Glusters[0], c.Glusters[1]
	if first.Name == second.Name {
		master.Refuse(master.FirstSet(glusterRegistryPrefix+"name", glusterPrefix+"name"), "gives both GlusterFS groups the same name",
			"give each group a unique name")
	} else if first.InPods && second.InPods && (isSubset(first.Labels, second.Labels) || isSubset(second.Labels, first.Labels)) {
		master.Refuse(master.FirstSet(glusterRegistryPrefix+"nodeselector", glusterPrefix+"nodeselector"),
			"would run both GlusterFS groups' servers on one node", "give each group its own labels")
	}
	for _, server := range second.Servers {
		if slices.Contains(master.Hosts(first.Group), server.Host) {
			master.For(server.Host).RefuseHost("is in [glusterfs] and in [glusterfs_registry], and a server can be in only one pool",
				"keep it in one of them; the registry can use [glusterfs] too")
		}
	}
}

func isSubset(some, all []Label) bool {
	return !slices.ContainsFunc(some, func(label Label) bool { return !slices.Contains(all, label) })
}
