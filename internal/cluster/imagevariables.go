package cluster

import (
	"cmp"
	"regexp"
	"slices"
	"strings"

	"github.com/shiftctl/shiftctl/inventory"
)

// imageReading is an inventory, to be read again with other names for its images.
// Reading it again, unlike a second copy of the rules, cannot disagree with an install.
type imageReading struct {
	inv     *inventory.Inventory
	request Request
}

// uses gives an image for each use of one. Their number and order do not depend on the names.
func (c *Cluster) uses() []Image {
	uses := slices.Clone(c.imageUses)
	for _, h := range c.Hosts {
		if h.CRIO {
			uses = append(uses, Image{cmp.Or(h.PauseImage, c.Images.OfServers("pod")), "runtime"})
		}
	}
	return uses
}

func (r imageReading) suppose(values map[string]any) ([]Image, []Problem) {
	r.request.supposed = values
	c, problems := Load(r.inv, r.request)
	return c.uses(), problems
}

var imageVariableName = regexp.MustCompile(`_(image|image_name|repo|registryurl)$`)

// everyImageVariable gives a value to each variable that may name one image.
func everyImageVariable(value func(name string) any) map[string]any {
	values := map[string]any{}
	for name, declared := range declarations {
		if declared.kind == kindText && imageVariableName.MatchString(name) {
			values[name] = value(name)
		}
	}
	return values
}

// published are the uses as they are when the inventory names no image.
func (r imageReading) published() []Image {
	values := everyImageVariable(func(string) any { return nil })
	values["oreg_url"] = nil
	uses, _ := r.suppose(values)
	return uses
}

// imageVariable is the one that names the image of a use.
type imageVariable struct {
	name     string
	untagged bool
}

// variables finds each use's variable, by giving every one its own name for a
// value and seeing where that turns up. Some take a tag and others add their own.
func (r imageReading) variables() map[int]imageVariable {
	const marker = "variable.invalid/"
	found := map[int]imageVariable{}
	for _, tag := range []string{":tag", ""} {
		uses, _ := r.suppose(everyImageVariable(func(name string) any { return marker + name + tag }))
		for i, use := range uses {
			repository, version := splitVersion(use.Name)
			if name, marked := strings.CutPrefix(repository, marker); marked {
				found[i] = imageVariable{name, version != tag}
			}
		}
	}
	return found
}

func (v imageVariable) valueFor(image string) string {
	if v.untagged {
		image, _ = splitVersion(image)
	}
	return image
}
