package cluster

import (
	"github.com/shiftctl/shiftctl/internal/lists"
)

// Hosted is what the phases master-additional and hosted put in the API. A part that is off is nil.
type Hosted struct {
	// Administrators are the users who get the role cluster-admin.
	Administrators  []string
	ManageIQ        bool
	ProjectTemplate *ProjectTemplate
	Examples        *Examples
	Projects        []Project
	Routers         []Router
	Registry        *Registry
}

func readHosted(r *Reader, c *Cluster) Hosted {
	return Hosted{
		ManageIQ: r.Boolean("openshift_use_manageiq"), ProjectTemplate: readProjectTemplate(r), Examples: readExamples(r, c),
		Projects: readProjects(r), Routers: readRouters(r, c), Registry: readRegistry(r, c),
		Administrators: readAdministrators(r),
	}
}

func (h Hosted) images() (images []Image) {
	for _, router := range h.Routers {
		images = append(images, Image{router.Image, "hosted"})
	}
	if h.Registry != nil {
		images = append(images, Image{h.Registry.Image, "hosted"})
	}
	return images
}

// hostedImages are those that a node may be asked to run.
func (c *Cluster) hostedImages(h *Host) (images []string) {
	for _, router := range c.Hosted.Routers {
		if c.Matches(&h.HostSpec, router.Selector) {
			images = append(images, router.Image)
		}
	}
	if registry := c.Hosted.Registry; registry != nil && c.Matches(&h.HostSpec, registry.Selector) {
		images = append(images, registry.Image)
	}
	return lists.Unique(images)
}
