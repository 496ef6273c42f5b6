package cluster

import (
	"cmp"
	"path"
	"regexp"
	"strings"

	"github.com/shiftctl/shiftctl/internal/vars"
)

// Images names the cluster's container images.
type Images struct {
	// Format still holds ${component} and ${version}: the servers expand it themselves.
	Format string
	Tag    string
	// ServerTag is what the servers put for ${version}: their own. It is empty
	// when the inventory leaves the choice of packages to yum.
	ServerTag string
	Etcd      string
	// Settings names the variables that decide the names, for messages.
	Settings string

	digests map[string]string
}

// Source is where an image is pulled from: by digest if the cluster runs one,
// since a tag such as v3.11 moves on to newer builds.
func (i Images) Source(image string) string {
	if digest := i.digests[image]; digest != "" && !strings.Contains(image, "@") {
		return image[:strings.LastIndex(image, ":")] + "@" + digest
	}
	return image
}

// Component is the image of "node", "pod", "control-plane" and the like.
func (i Images) Component(name string) string {
	return strings.NewReplacer("${component}", name, "${version}", i.Tag).Replace(i.Format)
}

// OfServers is a component whose name the servers make, as far as that is known.
func (i Images) OfServers(name string) string {
	i.Tag = cmp.Or(i.ServerTag, i.Tag)
	return i.Component(name)
}

// Registry is the host, with its port, that Format pulls from.
func (i Images) Registry() string { return RegistryOf(i.Format) }

// RegistryOf follows docker: a name without a registry is one on Docker Hub.
func RegistryOf(image string) string {
	if !NamesRegistry(image) {
		return "docker.io"
	}
	registry, _, _ := strings.Cut(image, "/")
	return registry
}

// NamesRegistry reports whether the first segment of an image's name looks like a host to docker.
func NamesRegistry(image string) bool {
	first, _, hasPath := strings.Cut(image, "/")
	return hasPath && (strings.ContainsAny(first, ".:") || first == "localhost")
}

const (
	RedHatRegistry   = "registry.redhat.io"
	originImages     = "quay.io/openshift/origin-${component}:${version}"
	enterpriseImages = RedHatRegistry + "/openshift3/ose-${component}:${version}"
)

// imagePrefix has a colon only before the registry's port, so it takes no https://.
const imagePrefix = `\w[-\w.]*(:\d+)?(/[-\w.]+)*/?`

var (
	releaseNumber  = regexp.MustCompile(`^v?3\.11(\.\d+)?$`)
	imageTag       = regexp.MustCompile(`^v?3\.11([-.][-\w.]*)?$`)
	enterpriseTag  = regexp.MustCompile(`^v\d+(\.\d+)+(-\d+(\.\d+)*)?$`)
	pinnedVersion  = regexp.MustCompile(`^-(3\.11\.\d+)`)
	packageVersion = regexp.MustCompile(`^-3\.11([-.*][-\w.*+~]*)?$`)
	imageFormat    = regexp.MustCompile(`^` + imagePrefix + `\$\{component\}[-\w./]*:(\$\{version\}|[-\w.])+$`)
	imageName      = regexp.MustCompile(`^` + imagePrefix + `(:[-\w.]+|@sha256:[0-9a-f]{64})?$`)
)

func readProduct(r *Reader) (Product, Images) {
	typeName := r.FirstSet("openshift_deployment_type", "deployment_type")
	if !r.IsSet(typeName) {
		r.Add(vars.Problem{Message: "openshift_deployment_type is not set", Fix: "set it to origin or openshift-enterprise in [OSEv3:vars]"})
	}
	product := Product{Enterprise: r.OneOf(typeName, "origin", "openshift-enterprise") == "openshift-enterprise"}

	release := strings.TrimPrefix(r.Matching("openshift_release", releaseNumber, "3.11 or 3.11.N"), "v")
	release = cmp.Or(release, "3.11")
	version := cmp.Or(strings.TrimPrefix(r.Matching("openshift_version", releaseNumber, "3.11 or 3.11.N"), "v"), release)
	product.PackageVersion = cmp.Or(r.Matching("openshift_pkg_version", packageVersion, "a dash and a 3.11 version, such as -3.11.0"),
		"-"+version+"*")
	images := Images{
		Tag:      cmp.Or(r.Matching("openshift_image_tag", imageTag, "a 3.11 tag such as v3.11.0"), "v"+version),
		Settings: r.Locate("oreg_url") + ", " + r.Locate("openshift_image_tag") + " and " + r.Locate("osm_etcd_image"),
	}
	for name, value := range map[string]string{"openshift_pkg_version": product.PackageVersion, "openshift_image_tag": images.Tag} {
		if !strings.Contains(value, release) {
			r.Refuse(name, "does not match release "+release, "make it match openshift_release")
		}
	}

	if pinned := pinnedVersion.FindStringSubmatch(product.PackageVersion); pinned != nil {
		images.ServerTag = "v" + pinned[1]
	} else if !product.Enterprise {
		// OKD published no other.
		images.ServerTag = "v3.11.0"
	}
	if product.Enterprise && !enterpriseTag.MatchString(images.Tag) {
		r.Refuse("openshift_image_tag", "is not a tag of OpenShift Container Platform", "write it like v3.11.117")
	}

	etcdRegistry := "quay.io"
	etcdPath := "coreos/etcd:v3.2.32"
	format := originImages
	if product.Enterprise {
		etcdRegistry = RedHatRegistry
		etcdPath = "rhel7/etcd:3.2.32"
		format = enterpriseImages
	}
	if mirror := r.Matching("oreg_url", imageFormat,
		"an image format such as registry.example.com/openshift/origin-${component}:${version}"); mirror != "" {
		format, etcdRegistry = mirror, cmp.Or(MirrorRoot(mirror), etcdRegistry)
	}
	images.Format = format
	images.Etcd = cmp.Or(r.taggedImage("osm_etcd_image"), etcdRegistry+"/"+etcdPath)
	return product, images
}

// taggedImage gives a name without a tag the one that docker would.
func (r *Reader) taggedImage(variable string) string {
	image := r.Matching(variable, imageName, "an image's name")
	if image != "" && !strings.Contains(path.Base(image), ":") {
		return image + ":latest"
	}
	return image
}

var publishersFormat = regexp.MustCompile(
	`^((quay\.io/|docker\.io/)?openshift/origin|registry\.redhat\.io/openshift3/ose)-\$\{component\}:`)

// Mirrored reports whether the format names a copy of the images. Their publishers' own repositories have only some of them.
func (i Images) Mirrored() bool { return !publishersFormat.MatchString(i.Format) }

// MirrorRoot is what precedes the format's namespace and name, or empty if the
// format names no registry. Unlike upstream it takes "mirror:5000" for a host.
func MirrorRoot(format string) string {
	segments := strings.Split(format, "/")
	if !NamesRegistry(format) || segments[0] == "docker.io" {
		return ""
	}
	return strings.Join(segments[:max(1, len(segments)-2)], "/")
}
