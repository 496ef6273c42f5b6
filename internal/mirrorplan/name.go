package mirrorplan

import (
	"errors"
	"regexp"
	"strings"

	"github.com/shiftctl/shiftctl/internal/cluster"
)

// Mirror is a registry's host, perhaps with a port and a path.
type Mirror string

var mirrorForm = regexp.MustCompile(`^[A-Za-z0-9]([-A-Za-z0-9.]*[A-Za-z0-9])?(:\d{1,5})?(/[a-z0-9]+(([._]|__|-+)[a-z0-9]+)*)*$`)

// Parse never quotes the text, which may hold a password by mistake.
func Parse(text string) (Mirror, error) {
	text = strings.TrimSuffix(text, "/")
	if !mirrorForm.MatchString(text) {
		return "", errors.New("is not HOST[:PORT][/PATH]; omit https:// and any credentials, and write the path in lower case")
	}
	if !cluster.NamesRegistry(text + "/") {
		return "", errors.New("has a host that docker would treat as a Docker Hub user name; add a dot or a port to it")
	}
	return Mirror(text), nil
}

// Place is the name in the mirror of an image that the inventory calls name.
// One that is there already stays where the inventory has it.
func (m Mirror) Place(name, path string) string {
	if m.holds(name) {
		return name
	}
	return string(m) + "/" + path
}

func (m Mirror) holds(name string) bool { return m != "" && strings.HasPrefix(name, string(m)+"/") }

// pathOf is a name without its registry, and without the path of the mirror that it is in now.
func pathOf(i cluster.Images, name string) string {
	if now := Mirror(cluster.MirrorRoot(i.Format)); now.holds(name) {
		return name[len(now)+1:]
	}
	return strings.TrimPrefix(name, cluster.RegistryOf(name)+"/")
}

// splitVersion cuts before the tag's colon or the digest's @.
func splitVersion(image string) (repository, version string) {
	start := strings.LastIndex(image, "/") + 1
	if i := strings.IndexAny(image[start:], ":@"); i >= 0 {
		return image[:start+i], image[start+i:]
	}
	return image, ""
}
