package mirrorplan

import (
	"regexp"
	"strings"

	"github.com/shiftctl/shiftctl/internal/cluster"
	"github.com/shiftctl/shiftctl/internal/vars"
	"github.com/shiftctl/shiftctl/inventory"
)

// imageReading is an inventory, to be read again with other names for its images.
// Reading it again, unlike a second copy of the rules, cannot disagree with an install.
type imageReading struct {
	schema *cluster.Schema
	inv    *inventory.Inventory
}

// load does without the cluster's certificates, which the machine that reaches the registries need not have.
func (r imageReading) load(overrides map[string]any) (*cluster.Cluster, []vars.Problem) {
	return r.schema.Load(r.inv, cluster.Request{MayBeLive: true, Overrides: overrides})
}

func (r imageReading) suppose(values map[string]any) ([]cluster.Image, []vars.Problem) {
	c, problems := r.load(values)
	return c.ImageUses(), problems
}

var imageVariableName = regexp.MustCompile(`_(image|image_name|repo|registryurl)$`)

// everyImageVariable gives a value to each variable that may name one image.
func (r imageReading) everyImageVariable(value func(name string) any) map[string]any {
	values := map[string]any{}
	for name, declared := range r.schema.Table {
		if declared.Kind == vars.KindText && imageVariableName.MatchString(name) {
			values[name] = value(name)
		}
	}
	return values
}

// published are the uses as they are when the inventory names no image.
func (r imageReading) published() []cluster.Image {
	values := r.everyImageVariable(func(string) any { return nil })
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
		uses, _ := r.suppose(r.everyImageVariable(func(name string) any { return marker + name + tag }))
		for i, use := range uses {
			repository, version := splitVersion(use.Name)
			if name, marked := strings.CutPrefix(repository, marker); marked && found[i].name == "" {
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
