package phases

import "github.com/shiftctl/shiftctl/internal/cluster"

// Images lists every image that the inventory needs, those of phases that
// shiftctl does not have included. Each caveat says how the list may fall short.
func (p *Plan) Images() (images []cluster.Image, caveats []string) {
	return p.spec.AllImages, p.spec.ImageCaveats
}
