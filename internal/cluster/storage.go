package cluster

import (
	"path"
	"regexp"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/api/resource"
)

// StorageKind is where a component keeps its data.
type StorageKind string

const (
	// EmptyStorage lasts as long as the pod.
	EmptyStorage     StorageKind = ""
	NFSStorage       StorageKind = "nfs"
	HostPathStorage  StorageKind = "hostpath"
	GlusterFSStorage StorageKind = "glusterfs"
	OpenStackStorage StorageKind = "openstack"
	VSphereStorage   StorageKind = "vsphere"
	DynamicStorage   StorageKind = "dynamic"
	ObjectStorage    StorageKind = "object"
	// NodeStorage is a NodeVolume. It is the registry's default, and no inventory names it.
	NodeStorage StorageKind = "node"
)

// Storage is what the variables with one prefix say of a component's volume.
type Storage struct {
	Kind StorageKind
	// Named is false where the inventory leaves the kind to the default.
	Named                     bool
	VolumeName, Size          string
	AccessModes               []string
	Labels, Annotations       []Label
	CreateVolume, CreateClaim bool
	// Class is nil for the default one.
	Class *string

	NFSHost, NFSDirectory, NFSOptions string
	// NFSIsOurs is true if the host is the one in [nfs].
	NFSIsOurs bool

	HostPath                       string
	GlusterEndpoints, GlusterPath  string
	GlusterReadOnly                bool
	CinderVolume, CinderFileSystem string
}

// UsesClaim is false where the pods mount no persistent volume.
func (s Storage) UsesClaim() bool { return s.Kind != EmptyStorage && s.Kind != ObjectStorage }

// OnOneNodeAtATime is true of a disk that the old pod must let go of before a new one can start.
func (s Storage) OnOneNodeAtATime() bool {
	return s.Kind == OpenStackStorage || s.Kind == VSphereStorage || !slices.Contains(s.AccessModes, "ReadWriteMany")
}

// ClaimName is the one that the component's pods ask for.
func (s Storage) ClaimName() string { return s.VolumeName + "-claim" }

// NFSPath is the export.
func (s Storage) NFSPath() string { return path.Join(s.NFSDirectory, s.VolumeName) }

// storageVariables declares those with one prefix, with the defaults that differ between components.
func storageVariables(prefix, of, volumeName, size, accessMode, createClaim string) []variable {
	declare := func(suffix string, k kind, fallback, help string) variable {
		return variable{prefix + suffix, k, clusterWide, fallback, public, help}
	}
	return []variable{
		declare("kind", kindText, "", "the storage of "+of+": nfs, hostpath, glusterfs, openstack, vsphere, dynamic, or emptydir for none that lasts"),
		declare("volume_name", kindText, volumeName, "what its volume and claim are named after"),
		declare("volume_size", kindText, size, "their size"),
		declare("access_modes", kindList, accessMode, "their access modes; a host path is ReadWriteOnce"),
		declare("labels", kindMapping, "", "the volume's labels"),
		declare("annotations", kindList, "", "the claim's annotations, each as key: value"),
		declare("storageclass", kindText, "", "the claim's storage class"),
		declare("create_pv", kindSwitch, "true", "false leaves the volume and the claim to you"),
		declare("create_pvc", kindSwitch, createClaim, "make the claim"),
		declare("host", kindText, "", "an NFS server, in place of the host in [nfs]"),
		declare("nfs_directory", kindText, "/exports", "the folder that holds the export"),
		declare("nfs_options", kindText, "", "the export's clients and options, on the host in [nfs]; by default each node, with rw,root_squash"),
		declare("hostpath_path", kindText, "/var/lib/openshift_volumes", "the folder of a host path"),
		declare("glusterfs_endpoints", kindText, "glusterfs-registry-endpoints", "the endpoints of a GlusterFS volume"),
		declare("glusterfs_path", kindText, "glusterfs-registry-volume", "that volume's name"),
		declare("glusterfs_readOnly", kindSwitch, "false", "mount it read-only"),
		declare("openstack_volumeID", kindText, "", "a Cinder volume's id"),
		declare("openstack_filesystem", kindText, "xfs", "its file system"),
	}
}

var (
	absolutePath = regexp.MustCompile(`^(/[-\w.+@]+)+/?$`)
	volumeSize   = regexp.MustCompile(`^\d+(\.\d+)?([KMGTP]i|[kMGTP])?$`)
	exportRule   = regexp.MustCompile(`^([-\w.*?/@:\[\]]+(\([-\w,=:./@]*\))? ?)+$`)
	accessModes  = []string{"ReadWriteOnce", "ReadOnlyMany", "ReadWriteMany"}
)

func readStorage(r *reader, prefix string, more ...StorageKind) Storage {
	kinds := []string{"nfs", "hostpath", "glusterfs", "openstack", "vsphere", "dynamic", "emptydir"}
	for _, kind := range more {
		kinds = append(kinds, string(kind))
	}
	s := Storage{
		VolumeName: r.matching(prefix+"volume_name", objectName, "a name of lower-case letters, digits and dashes"),
		Size:       r.matching(prefix+"volume_size", volumeSize, "a size such as 10Gi"),
		AccessModes: r.wordsMatching(prefix+"access_modes", func(mode string) bool { return slices.Contains(accessModes, mode) },
			strings.Join(accessModes, ", ")),
		Labels: r.selector(prefix + "labels"), CreateVolume: r.boolean(prefix + "create_pv"), CreateClaim: r.boolean(prefix + "create_pvc"),
		NFSHost: r.hostname(prefix + "host"), NFSDirectory: r.matching(prefix+"nfs_directory", absolutePath, "an absolute path"),
		NFSOptions:       r.matching(prefix+"nfs_options", exportRule, "clients with options, such as 192.0.2.0/24(rw,root_squash)"),
		HostPath:         r.matching(prefix+"hostpath_path", absolutePath, "an absolute path"),
		GlusterEndpoints: r.matching(prefix+"glusterfs_endpoints", objectName, "a name of lower-case letters, digits and dashes"), GlusterPath: r.text(prefix + "glusterfs_path"), GlusterReadOnly: r.boolean(prefix + "glusterfs_readOnly"),
		CinderVolume: r.text(prefix + "openstack_volumeID"), CinderFileSystem: r.text(prefix + "openstack_filesystem"),
	}
	if s.Named = r.text(prefix+"kind") != ""; s.Named && !strings.EqualFold(r.text(prefix+"kind"), "emptydir") {
		s.Kind = StorageKind(r.oneOf(prefix+"kind", kinds...))
	}
	for _, line := range read(r, prefix+"annotations", asTexts, "a list of lines like key: value") {
		key, value, _ := strings.Cut(line, ":")
		s.Annotations = append(s.Annotations, Label{strings.TrimSpace(key), strings.Trim(value, ` "'`)})
	}
	if class := r.text(prefix + "storageclass"); class != "" {
		s.Class = &class
	}
	if servers := r.Hosts("nfs"); len(servers) > 0 && (s.NFSHost == "" || strings.EqualFold(s.NFSHost, servers[0])) {
		s.NFSHost, s.NFSIsOurs = servers[0], true
	}
	switch modes := prefix + "access_modes"; {
	case s.Kind == HostPathStorage && !r.isSet(modes):
		s.AccessModes = accessModes[:1]
	case s.Kind == HostPathStorage && !slices.Equal(s.AccessModes, accessModes[:1]):
		r.refuse(modes, "is more than a host path can be", "use ReadWriteOnce")
	case s.Kind == OpenStackStorage && s.CreateVolume && s.CinderVolume == "":
		r.refuse(prefix+"kind", "is openstack, and no volume is named", "set "+prefix+"openstack_volumeID")
	}
	return s
}

// MakesVolume is true if the install makes a persistent volume for it.
func (s Storage) MakesVolume() bool {
	return s.CreateVolume && slices.Contains([]StorageKind{NFSStorage, HostPathStorage, GlusterFSStorage, OpenStackStorage, NodeStorage}, s.Kind)
}

// GiB is its size, rounded up.
func (s Storage) GiB() int {
	size, _ := resource.ParseQuantity(s.Size) // It has been validated.
	return int((size.Value() + 1<<30 - 1) >> 30)
}
