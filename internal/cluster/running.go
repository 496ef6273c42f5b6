package cluster

import (
	"fmt"
	"net/netip"
	"regexp"
	"slices"
	"strings"
)

// Running is what a live cluster says of itself. A field that it does not tell is zero.
type Running struct {
	// Master is the inventory name of the host that has told it.
	Master string
	// Version and EtcdVersion are VERSION-RELEASE of the packages.
	Version, EtcdVersion string

	Services, Pods    netip.Prefix
	HostSubnetLength  int
	Plugin, NodePorts string

	APIHost, PublicHost string
	APIPort             int

	ImageFormat, ImageTag, EtcdImage string
}

var minorRelease = regexp.MustCompile(`:v?(\d+\.\d+\.)[^:/]*$`)

// etcdPackage keeps to the pods' minor release where there is no package to follow: a cluster
// that has moved on to a later one takes no pod of the earlier.
func (r Running) etcdPackage() string {
	if minor := minorRelease.FindStringSubmatch(r.EtcdImage); r.EtcdVersion == "" && minor != nil {
		return minor[1] + "*"
	}
	return r.EtcdVersion
}

// WithVersions returns a copy in which the hosts that are about to become nodes
// or members get the builds that run, however the repositories have moved on.
func (c *Cluster) WithVersions(running Running, newNode, newMember func(*Host) bool) *Cluster {
	pinned := *c
	pinned.Hosts = slices.Clone(c.Hosts)
	for i, host := range c.Hosts {
		copied := *host
		if newNode(host) {
			copied.RunningVersion = running.Version
		}
		if newMember(host) {
			copied.runningEtcdVersion = running.etcdPackage()
		}
		pinned.Hosts[i] = &copied
	}
	if version, _, _ := strings.Cut(running.Version, "-"); version != "" && c.Product.Enterprise {
		pinned.Images.ServerTag = "v" + version
	}
	return &pinned
}

// WithDigests returns a copy whose images are pulled by those, where it has one under their name.
func (c *Cluster) WithDigests(digests map[string]string) *Cluster {
	pinned := *c
	pinned.Images.digests = digests
	return &pinned
}

// APINameFix is for an inventory whose name for the API is not the cluster's.
func APINameFix(running string) string {
	return "Set openshift_master_cluster_hostname=" + running + "."
}

// Following returns a copy that has the running cluster's settings wherever a
// new host depends on them, and says where the inventory has others.
func (c *Cluster) Following(running Running) (*Cluster, []string) {
	f := *c
	var differences []string
	follow(&differences, "the service network", &f.Network.Services, running.Services)
	follow(&differences, "the pod network", &f.Network.Pods, running.Pods)
	follow(&differences, "the host subnet length", &f.Network.HostSubnetLength, running.HostSubnetLength)
	follow(&differences, "the network plugin", &f.Network.Plugin, running.Plugin)
	follow(&differences, "the range of node ports", &f.Network.NodePorts, running.NodePorts)
	follow(&differences, "the API's port", &f.Master.APIPort, running.APIPort)
	follow(&differences, "the format of image names", &f.Images.Format, running.ImageFormat)
	follow(&differences, "the images' tag", &f.Images.Tag, running.ImageTag)
	follow(&differences, "etcd's image", &f.Images.Etcd, running.EtcdImage)
	if running.APIHost != c.APIHost() {
		follow(&differences, "the API's name", &f.Master.ClusterHostname, running.APIHost)
	}
	if peer := c.Host(running.Master); running.PublicHost == peer.PublicHostname() && running.PublicHost != c.Master.PublicHostname {
		// Each master goes by a public name of its own.
		f.Master.PublicHostname = ""
	} else {
		follow(&differences, "the API's public name", &f.Master.PublicHostname, running.PublicHost)
	}
	return &f, differences
}

func follow[T comparable](differences *[]string, what string, setting *T, running T) {
	var untold T
	if running == untold || running == *setting {
		return
	}
	said := fmt.Sprint(*setting)
	if *setting == untold {
		said = "none"
	}
	*differences = append(*differences, fmt.Sprintf("%s is %v in the cluster and %s in the inventory", what, running, said))
	*setting = running
}
