package cluster

import (
	"cmp"
	"slices"
	"strings"

	"github.com/shiftctl/shiftctl/internal/vars"
)

// Host is one machine: what the inventory says of it, and its facts.
type Host struct {
	HostSpec
	Facts Facts
	// RunningVersion is the cluster's VERSION-RELEASE, for a host that has yet to get the packages.
	RunningVersion     string
	runningEtcdVersion string
}

// HostSpec holds the settings that may differ between machines.
type HostSpec struct {
	// Name is the inventory's.
	Name                            string
	IsMaster, IsNode, IsEtcd, IsNFS bool
	// Balancer is nil on a host that is none.
	Balancer   *Balancer
	Gluster    GlusterRole
	NewRoles   ScaleupRoles
	Connection Connection

	NodeGroup   string
	Schedulable bool
	DebugLevel  int

	Firewall    Firewall
	ManageClock bool
	// ProductExcluder and DockerExcluder keep a stray `yum update` away.
	ProductExcluder, DockerExcluder bool
	Docker                          Docker
	// CRIO runs the pods, where it is on. PauseImage is its, or empty for the pod image.
	CRIO, WithoutDocker bool
	PauseImage          string
	Logins              []RegistryLogin
	// Journal is nil for the defaults.
	Journal []JournalSetting
	Checks  CheckSettings
	// SiteCAs are PEM certificates that the host is to trust.
	SiteCAs      []byte
	AtomicHost   AtomicSettings
	Mounts       []Mount
	LogRotations []LogRotation
	// Environment is added to the kubelet's, and DnsmasqSettings to that server's.
	Environment     []Label
	DnsmasqSettings string
	EtcdOptions     EtcdOptions
	// Hooks are files of Ansible tasks on the bastion.
	Hooks map[Hook]string

	proxy                            Proxy
	subscription                     *Subscription
	repositories                     []Repository
	storagePlugins, cockpitPackages  []string
	publicHostname, publicIP, etcdIP string
}

// RunsEtcdService tells a member that is a systemd unit from one that is a master's pod.
func (h *HostSpec) RunsEtcdService() bool { return h.IsEtcd && !h.IsMaster }

// InControlPlane is true of the hosts that make up the control plane.
func (h *HostSpec) InControlPlane() bool { return h.IsMaster || h.IsEtcd }

// PublicHostname is the name under which users reach the host.
func (h *Host) PublicHostname() string { return cmp.Or(h.publicHostname, h.Facts.Hostname) }

// PublicIP is the address under which users reach the host.
func (h *Host) PublicIP() string { return cmp.Or(h.publicIP, h.Facts.IP) }

// EtcdIPFix names the setting behind EtcdIP, for messages.
const EtcdIPFix = "Correct etcd_ip."

// EtcdIP is where an etcd member listens.
func (h *Host) EtcdIP() string { return cmp.Or(h.etcdIP, h.Facts.IP) }

// Administrators are the accounts that get the cluster administrator's kubeconfig.
func (h *Host) Administrators() []Account {
	accounts := []Account{{User: "root", Group: "root", Home: "/root"}}
	if login := h.Facts.Login; login.User != "root" && login.Home != "" && login.Home != "/" && login.Home != "/root" {
		accounts = append(accounts, login)
	}
	return accounts
}

func readHost(r *Reader, c *Cluster, defaults ConnectionDefaults) *Host {
	return &Host{Facts: placeholderFacts(r.Host.Name()), HostSpec: HostSpec{
		Name:         r.Host.Name(),
		Connection:   readConnection(r, defaults),
		ManageClock:  r.Boolean("openshift_clock_enabled"),
		repositories: readRepositories(r, c.Product),
		Firewall:     readFirewall(r),
		proxy:        r.Proxy(),
		Checks:       readCheckSettings(r),
		SiteCAs:      readSiteCAs(r),
		subscription: readSubscription(r, c.Product),
	}}
}

func (h *Host) readNodeSettings(r *Reader, c *Cluster) {
	h.NodeGroup, h.Schedulable = r.Text(groupVariable), r.Boolean("openshift_schedulable")
	h.DebugLevel = r.Integer(r.FirstSet("openshift_node_debug_level", "debug_level"), 0, 10)
	h.Docker, h.Logins, h.Journal = readDocker(r, c), readLogins(r, c.Images), readJournal(r)
	h.AtomicHost = readAtomicSettings(r)
	h.WithoutDocker = r.Boolean("openshift_use_crio_only")
	// The group chooses the runtime. Beside one for docker, CRI-O would run nothing.
	if h.CRIO = r.Boolean("openshift_use_crio") && (h.WithoutDocker || c.Group(&h.HostSpec).UsesRemoteRuntime()); h.CRIO {
		h.PauseImage = r.taggedImage("openshift_crio_pause_image")
	}
	h.Mounts, h.Environment = readMounts(r), readNodeEnvironment(r)
	h.LogRotations = readLogRotations(r)
	h.DnsmasqSettings = r.TemplateFile("openshift_node_dnsmasq_additional_config_file")
	h.storagePlugins = r.WordsMatching("osn_storage_plugin_deps", func(word string) bool {
		return slices.Contains(storagePlugins, word)
	}, "ceph, glusterfs or iscsi")
	h.publicHostname = r.Hostname("openshift_public_hostname")
	h.publicIP = r.Address("openshift_public_ip")
	h.ProductExcluder = r.Boolean(r.FirstSet("openshift_enable_openshift_excluder", "enable_openshift_excluder", "openshift_enable_excluders",
		"enable_excluders"))
	h.DockerExcluder = r.Boolean(r.FirstSet("openshift_enable_docker_excluder", "enable_docker_excluder", "openshift_enable_excluders",
		"enable_excluders"))

	switch _, defined := c.findGroup(h.NodeGroup); {
	case defined, !r.Reliable(groupVariable), !r.Reliable("openshift_node_groups"):
	case h.NodeGroup == "":
		r.RefuseHost("has no "+groupVariable, "set it to one of "+strings.Join(groupNames(c.NodeGroups), ", "))
	default:
		names := groupNames(c.NodeGroups)
		r.Refuse(groupVariable, "names the undefined group "+h.NodeGroup,
			vars.DidYouMean(h.NodeGroup, names, "use one of "+strings.Join(names, ", ")))
	}
	if len(h.publicHostname) > vars.LongestHostname {
		r.Refuse("openshift_public_hostname", "is longer than 63 characters", "shorten it")
	}
}

const groupVariable = "openshift_node_group_name"

// JournalSetting is one line of journald.conf.
type JournalSetting struct{ Key, Value string }

// readJournal returns nil for the defaults.
func readJournal(r *Reader) []JournalSetting {
	const name = "journald_vars_to_replace"
	if !r.IsSet(name) {
		return nil
	}
	settings := []JournalSetting{}
	for _, e := range r.Entries(name) {
		setting := JournalSetting{e.Required("var"), e.Text("val", "")}
		if truth, isSwitch := e.Fields["val"].(bool); isSwitch {
			setting.Value = map[bool]string{true: "yes", false: "no"}[truth]
		}
		if setting.Key != "" && !plainWord.MatchString(setting.Key) {
			e.Refuse("has a var that is not a key of journald.conf", "correct it")
		}
		e.Finish()
		settings = append(settings, setting)
	}
	return settings
}

// storagePlugins are the volume plugins whose clients can be left out.
var storagePlugins = []string{"ceph", "glusterfs", "iscsi"}

// UsesISCSI reports whether the host gets the iSCSI and multipath services.
func (h *Host) UsesISCSI() bool { return !h.Facts.Atomic && slices.Contains(h.storagePlugins, "iscsi") }

// NamesOf gives the inventory's names.
func NamesOf(hosts []*Host) []string {
	names := make([]string, len(hosts))
	for i, host := range hosts {
		names[i] = host.Name
	}
	return names
}
