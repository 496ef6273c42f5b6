package cluster

import (
	"path"
	"regexp"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/api/resource"

	"github.com/shiftctl/shiftctl/internal/vars"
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
	// Prefix begins the names of those variables.
	Prefix string
	Kind   StorageKind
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

// storageVariables declares the variables with one prefix, with the defaults that differ between components.
func storageVariables(prefix, of, volumeName, size, accessMode, createClaim string) []vars.Variable {
	return []vars.Variable{
		vars.Text(prefix+"kind", "", "the storage of "+of+
			": nfs, hostpath, glusterfs, openstack, vsphere, dynamic, or emptydir for no persistent storage"),
		vars.Text(prefix+"volume_name", volumeName, "the base name of the PV and the PVC"),
		vars.Text(prefix+"volume_size", size, "the size of the PV and the PVC"),
		vars.List(prefix+"access_modes", accessMode, "the access modes of the PV and the PVC; a host path is ReadWriteOnce"),
		vars.Mapping(prefix+"labels", "", "the volume's labels"),
		vars.List(prefix+"annotations", "", "the claim's annotations, each as key: value"),
		vars.Text(prefix+"storageclass", "", "the claim's storage class"),
		vars.Boolean(prefix+"create_pv", "true", "if false, you create the PV and the PVC yourself"),
		vars.Boolean(prefix+"create_pvc", createClaim, "create the PVC"),
		vars.Text(prefix+"host", "", "an external NFS server, instead of the host in [nfs]"),
		vars.Text(prefix+"nfs_directory", "/exports", "the directory that holds the export"),
		vars.Text(prefix+"nfs_options", "", "the export's clients and options, on the host in [nfs]; by default each node, with rw,root_squash"),
		vars.Text(prefix+"hostpath_path", "/var/lib/openshift_volumes", "the directory of a host path"),
		vars.Text(prefix+"glusterfs_endpoints", "glusterfs-registry-endpoints", "the endpoints of a GlusterFS volume"),
		vars.Text(prefix+"glusterfs_path", "glusterfs-registry-volume", "the name of the GlusterFS volume"),
		vars.Boolean(prefix+"glusterfs_readOnly", "false", "mount the GlusterFS volume read-only"),
		vars.Text(prefix+"openstack_volumeID", "", "a Cinder volume's id"),
		vars.Text(prefix+"openstack_filesystem", "xfs", "the file system of the Cinder volume"),
	}
}

var (
	exportRule  = regexp.MustCompile(`^([-\w.*?/@:\[\]]+(\([-\w,=:./@]*\))? ?)+$`)
	accessModes = []string{"ReadWriteOnce", "ReadOnlyMany", "ReadWriteMany"}
)

func readStorage(r *Reader, prefix string, more ...StorageKind) Storage {
	kinds := []string{"nfs", "hostpath", "glusterfs", "openstack", "vsphere", "dynamic", "emptydir"}
	for _, kind := range more {
		kinds = append(kinds, string(kind))
	}
	s := Storage{
		Prefix:     prefix,
		VolumeName: r.Matching(prefix+"volume_name", vars.ObjectNamePattern, "a name of lower-case letters, digits and dashes"),
		Size:       r.Matching(prefix+"volume_size", vars.VolumeSize, "a size such as 10Gi"),
		AccessModes: r.WordsMatching(prefix+"access_modes", func(mode string) bool { return slices.Contains(accessModes, mode) },
			strings.Join(accessModes, ", ")),
		Labels: r.Selector(prefix + "labels"), CreateVolume: r.Boolean(prefix + "create_pv"), CreateClaim: r.Boolean(prefix + "create_pvc"),
		NFSHost: r.Hostname(prefix + "host"), NFSDirectory: r.Matching(prefix+"nfs_directory", vars.ParentDirectory, "an absolute path"),
		NFSOptions:       r.Matching(prefix+"nfs_options", exportRule, "clients with options, such as 192.0.2.0/24(rw,root_squash)"),
		HostPath:         r.Matching(prefix+"hostpath_path", vars.AbsolutePath, "an absolute path"),
		GlusterEndpoints: r.Matching(prefix+"glusterfs_endpoints", vars.ObjectNamePattern, "a name of lower-case letters, digits and dashes"),
		GlusterPath:      r.Text(prefix + "glusterfs_path"), GlusterReadOnly: r.Boolean(prefix + "glusterfs_readOnly"),
		CinderVolume: r.Text(prefix + "openstack_volumeID"), CinderFileSystem: r.Text(prefix + "openstack_filesystem"),
	}
	if s.Named = r.Text(prefix+"kind") != ""; s.Named && !strings.EqualFold(r.Text(prefix+"kind"), "emptydir") {
		s.Kind = StorageKind(r.OneOf(prefix+"kind", kinds...))
	}
	for _, line := range vars.Read(r.Reader, prefix+"annotations", vars.AsTexts, "a list of lines like key: value") {
		key, value, _ := strings.Cut(line, ":")
		s.Annotations = append(s.Annotations, Label{strings.TrimSpace(key), strings.Trim(value, ` "'`)})
	}
	if class := r.Text(prefix + "storageclass"); class != "" {
		s.Class = &class
	}
	if servers := r.Hosts("nfs"); len(servers) > 0 && (s.NFSHost == "" || strings.EqualFold(s.NFSHost, servers[0])) {
		s.NFSHost, s.NFSIsOurs = servers[0], true
	}
	switch modes := prefix + "access_modes"; {
	case s.Kind == HostPathStorage && !r.IsSet(modes):
		s.AccessModes = accessModes[:1]
	case s.Kind == HostPathStorage && !slices.Equal(s.AccessModes, accessModes[:1]):
		r.Refuse(modes, "has a mode that a host path does not support", "use ReadWriteOnce")
	case s.Kind == OpenStackStorage && s.CreateVolume && s.CinderVolume == "":
		r.Refuse(prefix+"kind", "is openstack, but no volume is set", "set "+prefix+"openstack_volumeID")
	}
	return s
}

// MakesVolume is true if the install makes a persistent volume for it.
func (s Storage) MakesVolume() bool {
	return s.CreateVolume && slices.Contains([]StorageKind{NFSStorage, HostPathStorage, GlusterFSStorage, OpenStackStorage, NodeStorage},
		s.Kind)
}

// GiB is its size, rounded up.
func (s Storage) GiB() int {
	size, _ := resource.ParseQuantity(s.Size) // It has been validated.
	return int((size.Value() + 1<<30 - 1) >> 30)
}
