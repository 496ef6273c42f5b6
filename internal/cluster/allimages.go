package cluster

import (
	"cmp"
	"path"
	"slices"
	"strings"
)

// Image is a container image that the inventory needs, with the phase that first does.
type Image struct {
	Name  string `json:"name"`
	Phase string `json:"phase"`
}

// ImageRule names an image of a feature.
type ImageRule struct {
	// Variable, if the inventory sets it, gives the name, or with Untagged all of it but the tag.
	Variable string
	Untagged bool
	// BuiltInTag, if set, is the tag of an Untagged image that the inventory gives another name than the default's, on OKD.
	BuiltInTag string
	// Switch, if there is one, must be true as well for the image to be needed.
	Switch string
	// PlacedBy is the strongest variable of the Placement of its pods. Without one, they run on the masters.
	PlacedBy string
	// Origin is the name under OKD, and also under OpenShift Container Platform unless Enterprise is set.
	Origin, Enterprise DefaultImage
}

// DefaultImage names an image that no variable does.
type DefaultImage func(Images) string

// OAuthProxyImage stands in for OKD 3.11's own, which went when Docker Hub's repositories under openshift/ were withdrawn.
const OAuthProxyImage = "quay.io/openshift/origin-oauth-proxy:4.2"

// ComponentImage follows the image format.
func ComponentImage(component string) DefaultImage {
	return func(images Images) string { return images.Component(component) }
}

// UnprefixedImage follows the image format without its "ose-" or "origin-". An empty tag stands for the cluster's.
func UnprefixedImage(component, tag string) DefaultImage {
	return func(images Images) string {
		images.Format = strings.NewReplacer("ose-${component}", "${component}", "origin-${component}", "${component}").Replace(images.Format)
		images.Tag = cmp.Or(tag, images.Tag)
		return images.Component(component)
	}
}

// FixedImage has one name, whatever the format is.
func FixedImage(name string) DefaultImage { return func(Images) string { return name } }

// PublishedAs is for an image that a mirror has among the others, and that was published apart from them.
func PublishedAs(format string, inMirror DefaultImage) DefaultImage {
	return func(images Images) string {
		if images.Mirrored() {
			return inMirror(images)
		}
		return strings.ReplaceAll(format, "${version}", images.Tag)
	}
}

// MovableImage keeps its path, and moves to the mirror if there is one.
func MovableImage(name string) DefaultImage {
	return func(images Images) string {
		registry, path, _ := strings.Cut(name, "/")
		if images.Mirrored() {
			registry = cmp.Or(MirrorRoot(images.Format), registry)
		}
		return registry + "/" + path
	}
}

func (i ImageRule) name(r *Reader) string {
	byDefault := i.Origin
	if r.Cluster.Product.Enterprise && i.Enterprise != nil {
		byDefault = i.Enterprise
	}
	name := byDefault(r.Cluster.Images)
	given := r.Text(i.Variable)
	if given != "" && i.Untagged {
		repository, tag, _ := strings.Cut(path.Base(name), ":")
		if i.BuiltInTag != "" && !r.Cluster.Product.Enterprise && path.Base(given) != repository {
			tag = i.BuiltInTag
		}
		return given + ":" + tag
	}
	return cmp.Or(given, name)
}

// Image names the image that a variable may replace, by the rule that a feature has for it.
func (r *Reader) Image(variable string) string {
	for _, f := range r.schema.features {
		if at := slices.IndexFunc(f.Images, func(i ImageRule) bool { return i.Variable == variable }); at >= 0 {
			return f.Images[at].name(r)
		}
	}
	panic("no feature has an image named by " + variable)
}

func imageUses(c *Cluster) []Image {
	images := []Image{{c.Images.Component("node"), "runtime"}, {c.Images.Component("pod"), "runtime"}, {c.Images.OfServers("pod"), "runtime"}}
	if slices.ContainsFunc(c.Hosts, func(h *Host) bool { return h.IsEtcd && h.IsMaster }) {
		images = append(images, Image{c.Images.Etcd, "etcd"})
	}
	images = append(images,
		Image{c.Images.Component("control-plane"), "master"}, Image{c.Images.Component("recycler"), "master"},
		Image{c.Images.OfServers("deployer"), "master"}, Image{c.Images.OfServers("docker-builder"), "master"})
	images = append(images, c.Hosted.images()...)
	for _, image := range c.addOnImages {
		images = append(images, image.Image)
	}
	return images
}

// placedImage is an add-on's image, with the first node that may run it. The name is empty if no node may.
type placedImage struct {
	Image
	firstNode string
}

func (c *Cluster) placeImage(image Image, selector []Label) placedImage {
	for _, h := range c.Hosts {
		if h.IsNode && c.Matches(&h.HostSpec, selector) {
			return placedImage{image, h.Name}
		}
	}
	return placedImage{Image: image}
}

func readAddOnImages(r *Reader, c *Cluster) (images []placedImage) {
	for _, g := range c.Glusters {
		for _, name := range g.images() {
			images = append(images, c.placeImage(Image{name, "glusterfs"}, nil))
		}
	}
	for _, f := range r.schema.features {
		for _, i := range f.Images {
			if r.AsksFor(f.Name) && (i.Switch == "" || r.Boolean(i.Switch)) {
				selector, _ := asSelector(onMasters)
				if i.PlacedBy != "" {
					selector = r.Placement(i.PlacedBy)
				}
				images = append(images, c.placeImage(Image{i.name(r), f.Name}, selector))
			}
		}
	}
	return images
}

// AddOnImagesCheckedOn gives each image of an add-on to the first node that may run it.
// If every node asked for each, a large cluster would meet the registries' rate limits.
func (c *Cluster) AddOnImagesCheckedOn(h *Host) (images []Image) {
	for _, image := range c.addOnImages {
		if image.firstNode == h.Name {
			images = append(images, image.Image)
		}
	}
	return images
}

func firstUses(uses []Image) []Image {
	seen := map[string]bool{}
	return slices.DeleteFunc(slices.Clone(uses), func(image Image) bool {
		repeated := seen[image.Name]
		seen[image.Name] = true
		return repeated
	})
}

// ImageUses has an image for each use of one. Their number and order do not depend on the names.
func (c *Cluster) ImageUses() []Image {
	uses := slices.Clone(c.imageUses)
	for _, h := range c.Hosts {
		if h.CRIO {
			uses = append(uses, Image{cmp.Or(h.PauseImage, c.Images.OfServers("pod")), "runtime"})
		}
	}
	return uses
}

func imageCaveats(r *Reader, c *Cluster) []string {
	var caveats []string
	if c.Images.ServerTag == "" {
		caveats = append(caveats, "the pod, deployer and docker-builder images are pulled with the servers' exact version as the tag, "+
			"such as v3.11.117; set openshift_pkg_version to list those tags")
	}
	for _, f := range r.schema.features {
		if r.AsksFor(f.Name) && f.IsMissing {
			caveats = append(caveats, "the images of "+f.Name+" are not listed")
		}
	}
	if r.Boolean("openshift_install_examples") {
		caveats = append(caveats, "the images of the example image streams are not listed, because an install does not pull them")
	}
	return caveats
}
