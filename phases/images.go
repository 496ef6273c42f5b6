package phases

import "slices"

// Image is a container image that the inventory needs.
type Image struct {
	Name string `json:"name"`
	// Phase is the first that needs it.
	Phase string `json:"phase"`
}

// Images lists every image that the inventory needs, those of phases that
// shiftctl does not have included. Each caveat says how the list may fall short.
func (p *Plan) Images() (images []Image, caveats []string) {
	for _, image := range p.spec.AllImages {
		images = append(images, Image(image))
	}
	return images, slices.Clone(p.spec.ImageCaveats)
}
