// Package mirrorplan names an inventory's images in a mirror, and finds the inventory lines that point at them.
package mirrorplan

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/shiftctl/shiftctl/internal/cluster"
	"github.com/shiftctl/shiftctl/internal/lists"
	"github.com/shiftctl/shiftctl/internal/vars"
	"github.com/shiftctl/shiftctl/inventory"
)

// Request says where images come from and go to. With neither From nor
// FromPublishers they come from where the inventory has them.
type Request struct {
	// To is empty while the mirror is not known, as when an archive is made.
	To, From       Mirror
	FromPublishers bool
}

// Image is an image with its way into a mirror.
type Image struct {
	cluster.Image
	Source string `json:"source"`
	// Path is its name below any mirror, and Mirror its whole name in the one asked for.
	Path   string `json:"-"`
	Mirror string `json:"mirror"`
	// Elsewhere is what an install asks for instead, where no line can move the image.
	Elsewhere string `json:"elsewhere,omitempty"`
}

// Setting is a line for the inventory.
type Setting struct {
	Variable string `json:"variable"`
	Value    string `json:"value"`
	// Replaces is the place where the variable is set now.
	Replaces string `json:"replaces,omitempty"`
}

// Plan is what it takes to install from a mirror.
type Plan struct {
	Images   []Image
	Settings []Setting
	Caveats  []string
	// Logins has at most one for a registry.
	Logins  []cluster.RegistryLogin
	Secrets []string
}

// New names an inventory's images in a mirror. It connects to nothing.
func New(schema *cluster.Schema, inv *inventory.Inventory, request Request) (*Plan, error) {
	reading := imageReading{schema, inv}
	c, problems := reading.load(nil)
	if c == nil {
		return nil, errors.Join(vars.Errors(problems)...)
	}
	m := &Plan{Settings: []Setting{}, Caveats: slices.Clone(c.ImageCaveats), Logins: allLogins(c), Secrets: c.Secrets}
	uses := placeImages(c, reading, request)
	if request.To != "" {
		m.pointAt(request.To, c, reading, uses)
	}
	sources := map[string]string{}
	for _, use := range uses {
		i := slices.IndexFunc(m.Images, func(image Image) bool { return image.Name == use.Name })
		switch {
		case i < 0:
			m.Images = append(m.Images, use)
		case use.Elsewhere != "":
			m.Images[i].Elsewhere = use.Elsewhere
		}
		if other, taken := sources[use.Mirror]; taken && other != use.Name && use.Mirror != "" {
			return nil, fmt.Errorf("%s and %s would both be %s; choose another path in the mirror", other, use.Name, use.Mirror)
		}
		sources[use.Mirror] = use.Name
	}
	m.addCaveats()
	return m, nil
}

// placeImages gives one entry for each use.
func placeImages(c *cluster.Cluster, reading imageReading, request Request) []Image {
	uses := c.ImageUses()
	var published []cluster.Image
	if request.FromPublishers {
		published = reading.published()
	}
	// Two registries may have an image of one path. It stays with that of oreg_url, whose images move together.
	owners := map[string]string{}
	for _, use := range uses {
		if path := pathOf(c.Images, use.Name); owners[path] == "" || cluster.RegistryOf(use.Name) == c.Images.Registry() {
			owners[path] = use.Name
		}
	}
	placed := make([]Image, len(uses))
	for i, use := range uses {
		image := Image{Image: use, Source: use.Name, Path: pathOf(c.Images, use.Name)}
		if owners[image.Path] != use.Name {
			image.Path = strings.ToLower(strings.ReplaceAll(cluster.RegistryOf(use.Name), ":", "-")) + "/" + image.Path
		}
		switch {
		case request.FromPublishers:
			// The version is the inventory's, or one build would be stored under another's tag.
			repository, _ := splitVersion(published[i].Name)
			_, version := splitVersion(use.Name)
			image.Source = repository + version
		case request.From != "":
			image.Source = request.From.Place(use.Name, image.Path)
		}
		if request.To != "" {
			image.Mirror = request.To.Place(use.Name, image.Path)
		}
		placed[i] = image
	}
	return placed
}

// pointAt finds the settings, and marks the uses that they leave behind.
func (m *Plan) pointAt(to Mirror, c *cluster.Cluster, reading imageReading, uses []Image) {
	values := map[string]any{}
	if !to.holds(c.Images.Format) {
		values["oreg_url"] = to.Place(c.Images.Format, pathOf(c.Images, c.Images.Format))
		if len(reading.places(c, "oreg_auth_user")) > 0 && cluster.RegistryOf(string(to)+"/") != c.Images.Registry() {
			m.Caveats = append(m.Caveats,
				"oreg_auth_user and oreg_auth_password are sent to the registry in oreg_url; when you change oreg_url, "+
					"set them to the mirror's credentials or remove them")
		}
	}
	after, _ := reading.suppose(values)
	variables := reading.variables()
	wanted := map[string][]string{}
	for i, variable := range variables {
		wanted[variable.name] = append(wanted[variable.name], variable.valueFor(uses[i].Mirror))
	}
	for i, variable := range variables {
		// openshift-ansible does not find etcd's image in every mirror where shiftctl does.
		spelledOut := variable.name == "osm_etcd_image" && uses[i].Name != uses[i].Mirror
		if agreed := lists.Unique(wanted[variable.name]); len(agreed) == 1 && (spelledOut || after[i].Name != uses[i].Mirror) {
			values[variable.name] = agreed[0]
		}
	}

	after, problems := reading.suppose(values)
	for i := range uses {
		if after[i].Name != uses[i].Mirror {
			uses[i].Elsewhere = after[i].Name
		}
	}
	for _, refusal := range vars.Errors(problems) {
		m.Caveats = append(m.Caveats, "with these lines the inventory would be invalid: "+refusal.Error())
	}
	names := slices.Sorted(maps.Keys(values))
	// The two that every mirror needs come first.
	for _, name := range lists.Unique(append([]string{"oreg_url", "osm_etcd_image"}, names...)) {
		if value, needed := values[name].(string); needed {
			m.Settings = append(m.Settings, Setting{name, value, strings.Join(reading.places(c, name), ", ")})
		}
	}
}

// places lists where a variable is set, for any host.
func (r imageReading) places(c *cluster.Cluster, name string) (places []string) {
	for _, h := range c.Hosts {
		if position, set := r.inv.Host(h.Name).Origin(name); set {
			places = append(places, position.String())
		}
	}
	return lists.Unique(places)
}

func (m *Plan) addCaveats() {
	inPlace := 0
	for _, image := range m.Images {
		if image.Elsewhere != "" {
			m.Caveats = append(m.Caveats,
				fmt.Sprintf("an install would still pull %s; write %s where the inventory names it, such as in %s or for one host", image.Elsewhere,
					image.Mirror, "openshift_hosted_routers"))
		}
		if !cluster.NamesRegistry(image.Source) {
			m.Caveats = append(m.Caveats, image.Source+" names no registry, so it is pulled from Docker Hub; choose another registry with --from")
		}
		if image.Source == image.Mirror {
			inPlace++
		}
	}
	if inPlace > 0 {
		m.Caveats = append(m.Caveats,
			fmt.Sprintf("the inventory already points %d of the %d images at this mirror; give their source with --from", inPlace,
				len(m.Images)))
	}
}

// allLogins takes the first host's login for a registry, and like docker's file the last of that host's.
func allLogins(c *cluster.Cluster) (logins []cluster.RegistryLogin) {
	for _, h := range c.Hosts {
		for _, login := range slices.Backward(h.Logins) {
			if !slices.ContainsFunc(logins, func(other cluster.RegistryLogin) bool { return other.Registry == login.Registry }) {
				logins = append(logins, login)
			}
		}
	}
	return logins
}
