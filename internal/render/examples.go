package render

import (
	"crypto/md5"
	"encoding/json"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/shiftctl/shiftctl/internal/cluster"
	"github.com/shiftctl/shiftctl/internal/layout"
)

// collection is a family of Software Collections images. Its last version is the latest.
type collection struct {
	name, title string
	// database is false of a builder.
	database bool
	versions []string
}

var collections = []collection{
	{name: "httpd", title: "Apache HTTP Server", versions: []string{"2.4"}},
	{name: "nginx", title: "Nginx", versions: []string{"1.10", "1.12"}},
	{name: "nodejs", title: "Node.js", versions: []string{"6", "8"}},
	{name: "perl", title: "Perl", versions: []string{"5.24", "5.26"}},
	{name: "php", title: "PHP", versions: []string{"7.1", "7.2"}},
	{name: "python", title: "Python", versions: []string{"2.7", "3.6"}},
	{name: "ruby", title: "Ruby", versions: []string{"2.4", "2.5"}},
	{"mariadb", "MariaDB", true, []string{"10.1", "10.2"}},
	{"mongodb", "MongoDB", true, []string{"3.4", "3.6"}},
	{"mysql", "MySQL", true, []string{"5.7"}},
	{"postgresql", "PostgreSQL", true, []string{"9.6", "10"}},
	{"redis", "Redis", true, []string{"3.2"}},
}

func collectionNamed(name string) collection {
	return collections[slices.IndexFunc(collections, func(c collection) bool { return c.name == name })]
}

func (c collection) latest() string { return c.versions[len(c.versions)-1] }

func (c collection) stream(rhel bool) Object {
	tag := func(name, title string, from Tree) Tree {
		// The consoles offer a tag as a builder by these words.
		annotations := Tree{
			"openshift.io/display-name": c.title + " " + title, "iconClass": "icon-" + c.name, "tags": "builder," + c.name, "supports": c.name,
		}
		if c.database {
			annotations["tags"] = "database," + c.name
			delete(annotations, "supports")
		}
		// Pods then pull through the integrated registry, which has the login.
		return Tree{"name": name, "annotations": annotations, "from": from, "referencePolicy": Tree{"type": "Local"}}
	}
	format := "docker.io/centos/%s-%s-centos7:latest"
	if rhel {
		format = "registry.redhat.io/rhscl/%s-%s-rhel7:latest"
	}
	tags := []Tree{tag("latest", "(latest)", Tree{"kind": "ImageStreamTag", "name": c.latest()})}
	for _, version := range c.versions {
		tags = append(tags,
			tag(version, version, Tree{"kind": "DockerImage", "name": fmt.Sprintf(format, c.name, strings.ReplaceAll(version, ".", ""))}))
	}
	return object("image.openshift.io/v1", "ImageStream", layout.ExamplesNamespace, c.name, Tree{
		"metadata": Tree{"annotations": Tree{"openshift.io/display-name": c.title}}, "spec": Tree{"tags": tags},
	})
}

var exampleVersions = map[any]string{"Template": "template.openshift.io/v1", "ImageStream": "image.openshift.io/v1"}

// Examples are the image streams and the templates, the operator's among them.
func Examples(e *cluster.Examples) (objects []Object) {
	if e.CentOS || e.RHEL {
		for _, c := range collections {
			objects = append(objects, c.stream(e.RHEL))
		}
	}
	if e.Databases {
		objects = append(objects, databaseTemplates()...)
	}
	if e.Quickstarts {
		objects = append(objects, applicationTemplates()...)
	}
	for _, written := range e.Own {
		// An exported object has more than may be created.
		own := plain(written)
		exported, _ := own["metadata"].(Tree)
		delete(own, "status")
		own["metadata"] = withoutUnset(Tree{"labels": exported["labels"], "annotations": exported["annotations"]}, "labels", "annotations")
		own = object(exampleVersions[own["kind"]], fmt.Sprint(own["kind"]), layout.ExamplesNamespace, fmt.Sprint(exported["name"]), own)
		objects = append(slices.DeleteFunc(objects, func(o Object) bool {
			metadata, _ := o["metadata"].(Tree)
			return o["kind"] == own["kind"] && metadata["name"] == exported["name"]
		}), own)
	}
	for i := range objects {
		objects[i] = withSortedTags(mirrored(objects[i], e))
	}
	return objects
}

// withSortedTags has a stream's as the API returns them, or they would look edited by hand.
func withSortedTags(o Object) Object {
	o = plain(o)
	spec, _ := o["spec"].(Tree)
	tags, _ := spec["tags"].([]any)
	name := func(item any) string {
		tag, _ := item.(Tree)
		return fmt.Sprint(tag["name"])
	}
	slices.SortFunc(tags, func(a, b any) int { return strings.Compare(name(a), name(b)) })
	return o
}

var redHatRepository = regexp.MustCompile(`registry\.redhat\.io/([-\w.]+)/`)

func mirrored(o Object, e *cluster.Examples) (moved Object) {
	if e.Mirror == "" {
		return o
	}
	joint := "/"
	if e.FlatMirror {
		joint = "_"
	}
	_ = json.Unmarshal(redHatRepository.ReplaceAll(JSON(o), []byte(e.Mirror+"${1}"+joint)), &moved) // Only the inside of strings has changed.
	return moved
}

// ImportSecret gives the name and the content of the secret with which streams import from one registry.
func ImportSecret(c *cluster.Cluster, login cluster.RegistryLogin) (name string, data map[string][]byte) {
	name = "imagestreamsecret"
	if login.Registry != c.Images.Registry() {
		name = fmt.Sprintf("o-a-%x", md5.Sum([]byte(login.Registry)))
	}
	return name, map[string][]byte{".dockerconfigjson": DockerConfig(login)}
}
