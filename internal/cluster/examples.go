package cluster

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"sigs.k8s.io/yaml"

	"github.com/shiftctl/shiftctl/internal/vars"
)

// Examples are the image streams and templates of the project openshift.
type Examples struct {
	// CentOS and RHEL say whose images the streams name. With both, RHEL's win.
	CentOS, RHEL           bool
	Databases, Quickstarts bool
	// Mirror, if set, takes the place of "registry.redhat.io/". FlatMirror joins a repository's parts with "_", as Satellite does.
	Mirror     string
	FlatMirror bool
	// Own are the operator's image streams and templates, as they were written.
	Own []map[string]any
}

const examplesDir = "shiftctl_examples_dir"

var exampleVariables = vars.Section{Title: "Image streams and templates", Variables: []vars.Variable{
	vars.Boolean("openshift_install_examples", "true", "load image streams and templates"),
	vars.Boolean("openshift_examples_load_centos", "", "load the CentOS image streams; by default on origin"),
	vars.Boolean("openshift_examples_load_rhel", "", "load the RHEL image streams; by default on openshift-enterprise"),
	vars.Boolean("openshift_examples_load_db_templates", "true", "load the database templates"),
	vars.Boolean("openshift_examples_load_quickstarts", "true", "load the quickstart application templates"),
	vars.Boolean("openshift_examples_modify_imagestreams", "false", "rewrite registry.redhat.io images to use the registry in oreg_url"),
	vars.Text(examplesDir, "",
		"a directory on the bastion with more image streams and templates, as JSON or YAML; they replace built-in ones of the same name"),
}}

func readExamples(r *Reader, c *Cluster) *Examples {
	if !r.Boolean("openshift_install_examples") {
		return nil
	}
	loads := func(name string, byDefault bool) bool { return r.Boolean(name) || !r.IsSet(name) && byDefault }
	e := &Examples{
		CentOS: loads("openshift_examples_load_centos", !c.Product.Enterprise), RHEL: loads("openshift_examples_load_rhel", c.Product.Enterprise),
		Databases: r.Boolean("openshift_examples_load_db_templates"), Quickstarts: r.Boolean("openshift_examples_load_quickstarts"),
		Own: readOwnExamples(r),
	}
	if format := c.Images.Format; r.Boolean("openshift_examples_modify_imagestreams") && strings.HasPrefix(format, c.Images.Registry()+"/") {
		e.Mirror = c.Images.Registry() + "/"
		if e.FlatMirror = strings.Count(format, "/") == 1; e.FlatMirror {
			prefix, _, _ := strings.Cut(format, "$")
			e.Mirror = productInMirror.ReplaceAllString(prefix, "")
		}
	}
	return e
}

var (
	productInMirror = regexp.MustCompile(`openshift3[-_]ose-$`)
	documentStart   = regexp.MustCompile(`(?m)^---[ \t]*\r?$`)
)

func readOwnExamples(r *Reader) (all []map[string]any) {
	if r.Text(examplesDir) == "" || !r.Reliable(examplesDir) {
		return nil
	}
	dir := r.BastionPath(examplesDir, r.Text(examplesDir))
	firstIn := map[string]string{}
	err := fs.WalkDir(os.DirFS(dir), ".", func(name string, _ fs.DirEntry, err error) error {
		if err != nil || !slices.Contains([]string{".json", ".yaml", ".yml"}, filepath.Ext(name)) {
			return err
		}
		content, unread := r.ReadFile(filepath.Join(dir, name))
		objects, err := examplesIn(content)
		if err = cmp.Or(unread, err); err != nil {
			r.Refuse(examplesDir, fmt.Sprintf("has %s, which cannot be loaded: %v", name, err), "correct it, or move it out")
		}
		for _, object := range objects {
			id := fmt.Sprint(object["kind"], " ", nameOf(object))
			if first, repeated := firstIn[id]; repeated {
				r.Warn(examplesDir, "has "+id+" in "+name+" too; the one in "+first+" is loaded", "")
				continue
			}
			firstIn[id], all = name, append(all, object)
		}
		return nil
	})
	if err != nil {
		r.Refuse(examplesDir, fmt.Sprintf("names %s, which cannot be read: %v", dir, cmp.Or(errors.Unwrap(err), err)),
			"name a directory on this machine")
	}
	return all
}

func nameOf(object map[string]any) string {
	metadata, _ := object["metadata"].(map[string]any)
	name, _ := metadata["name"].(string)
	return name
}

func examplesIn(content []byte) (objects []map[string]any, err error) {
	for _, text := range documentStart.Split(string(content), -1) {
		var document map[string]any
		if err := yaml.Unmarshal([]byte(text), &document); err != nil {
			return nil, errors.New("the file is not a JSON or YAML object")
		}
		items, isList := document["items"].([]any)
		if !isList && document != nil {
			items = []any{document}
		}
		for _, item := range items {
			switch object, _ := item.(map[string]any); {
			case object["kind"] != "Template" && object["kind"] != "ImageStream":
				return nil, errors.New("the file contains an object that is not a Template or an ImageStream")
			case !vars.ObjectNamePattern.MatchString(nameOf(object)):
				return nil, errors.New("the file contains an object without a valid name")
			default:
				objects = append(objects, object)
			}
		}
	}
	return objects, nil
}
