package cluster

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/shiftctl/shiftctl/inventory"
)

// MirrorRequest says where images come from and go to. With neither From nor
// FromPublishers they come from where the inventory has them.
type MirrorRequest struct {
	// To is empty while the mirror is not known, as when an archive is made.
	To, From       Mirror
	FromPublishers bool
}

// MirroredImage is an image with its way into a mirror.
type MirroredImage struct {
	Image
	Source string `json:"source"`
	// Path is its name below any mirror, and Mirror its whole name in the one asked for.
	Path   string `json:"-"`
	Mirror string `json:"mirror"`
	// Elsewhere is what an install asks for instead, where no line can move the image.
	Elsewhere string `json:"elsewhere,omitempty"`
}

// MirrorSetting is a line for the inventory.
type MirrorSetting struct {
	Variable string `json:"variable"`
	Value    string `json:"value"`
	// Replaces is the place where the variable is set now.
	Replaces string `json:"replaces,omitempty"`
}

// Mirroring is what it takes to install from a mirror.
type Mirroring struct {
	Images   []MirroredImage
	Settings []MirrorSetting
	Caveats  []string
	// Logins has at most one for a registry.
	Logins  []RegistryLogin
	Secrets []string
}

// PlanMirror names an inventory's images in a mirror. It connects to nothing.
func PlanMirror(inv *inventory.Inventory, request MirrorRequest) (*Mirroring, error) {
	// The machine that reaches the registries need not have the cluster's certificates.
	reading := imageReading{inv, Request{MayBeLive: true}}
	c, problems := Load(inv, reading.request)
	if c == nil {
		return nil, errors.Join(errorsAmong(problems)...)
	}
	m := &Mirroring{Settings: []MirrorSetting{}, Caveats: slices.Clone(c.ImageCaveats), Logins: c.allLogins(), Secrets: c.Secrets}
	uses := placeImages(c, reading, request)
	if request.To != "" {
		m.pointAt(request.To, c, reading, uses)
	}
	sources := map[string]string{}
	for _, use := range uses {
		i := slices.IndexFunc(m.Images, func(image MirroredImage) bool { return image.Name == use.Name })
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

func errorsAmong(problems []Problem) (found []error) {
	for _, problem := range problems {
		if problem.Severity == Error {
			found = append(found, problem)
		}
	}
	return found
}

// placeImages gives one entry for each use.
func placeImages(c *Cluster, reading imageReading, request MirrorRequest) []MirroredImage {
	uses := c.uses()
	var published []Image
	if request.FromPublishers {
		published = reading.published()
	}
	// Two registries may have an image of one path. It stays with that of oreg_url, whose images move together.
	owners := map[string]string{}
	for _, use := range uses {
		if path := c.Images.pathOf(use.Name); owners[path] == "" || RegistryOf(use.Name) == c.Images.Registry() {
			owners[path] = use.Name
		}
	}
	placed := make([]MirroredImage, len(uses))
	for i, use := range uses {
		image := MirroredImage{Image: use, Source: use.Name, Path: c.Images.pathOf(use.Name)}
		if owners[image.Path] != use.Name {
			image.Path = strings.ToLower(strings.ReplaceAll(RegistryOf(use.Name), ":", "-")) + "/" + image.Path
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
func (m *Mirroring) pointAt(to Mirror, c *Cluster, reading imageReading, uses []MirroredImage) {
	values := map[string]any{}
	if !to.holds(c.Images.Format) {
		values["oreg_url"] = to.Place(c.Images.Format, c.Images.pathOf(c.Images.Format))
		if len(reading.places(c, "oreg_auth_user")) > 0 && RegistryOf(string(to)+"/") != c.Images.Registry() {
			m.Caveats = append(m.Caveats, "oreg_auth_user and oreg_auth_password go to the registry of oreg_url; when you change that, give them the mirror's login or remove them")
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
		if agreed := unique(wanted[variable.name]); len(agreed) == 1 && (spelledOut || after[i].Name != uses[i].Mirror) {
			values[variable.name] = agreed[0]
		}
	}

	after, problems := reading.suppose(values)
	for i := range uses {
		if after[i].Name != uses[i].Mirror {
			uses[i].Elsewhere = after[i].Name
		}
	}
	for _, refusal := range errorsAmong(problems) {
		m.Caveats = append(m.Caveats, "with these lines the inventory is refused: "+refusal.Error())
	}
	names := slices.Sorted(maps.Keys(values))
	// The two that every mirror needs come first.
	for _, name := range unique(append([]string{"oreg_url", "osm_etcd_image"}, names...)) {
		if value, needed := values[name].(string); needed {
			m.Settings = append(m.Settings, MirrorSetting{name, value, strings.Join(reading.places(c, name), ", ")})
		}
	}
}

// places lists where a variable is set, for any host.
func (r imageReading) places(c *Cluster, name string) (places []string) {
	for _, h := range c.Hosts {
		if position, set := r.inv.Host(h.Name).Origin(name); set {
			places = append(places, position.String())
		}
	}
	return unique(places)
}

func (m *Mirroring) addCaveats() {
	inPlace := 0
	for _, image := range m.Images {
		if image.Elsewhere != "" {
			m.Caveats = append(m.Caveats, fmt.Sprintf("an install would still pull %s; write %s where the inventory names it, such as in %s or for one host", image.Elsewhere, image.Mirror, routersVariable))
		}
		if !NamesRegistry(image.Source) {
			m.Caveats = append(m.Caveats, image.Source+" names no registry, and is taken from Docker Hub; name another with --from")
		}
		if image.Source == image.Mirror {
			inPlace++
		}
	}
	if inPlace > 0 {
		m.Caveats = append(m.Caveats, fmt.Sprintf("the inventory already has %d of the %d images in this mirror; say where they come from with --from", inPlace, len(m.Images)))
	}
}

// allLogins takes the first host's login for a registry, and like docker's file the last of that host's.
func (c *Cluster) allLogins() (logins []RegistryLogin) {
	for _, h := range c.Hosts {
		for _, login := range slices.Backward(h.Logins) {
			if !slices.ContainsFunc(logins, func(other RegistryLogin) bool { return other.Registry == login.Registry }) {
				logins = append(logins, login)
			}
		}
	}
	return logins
}
