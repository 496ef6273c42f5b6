// Package manifest renders API objects from YAML templates.
//
// The templates are text/template's, with one difference: an action never becomes YAML text. It stands for a value,
// which takes its place after the YAML has been parsed. So nothing needs quoting, and no setting can add a field.
// An action that is a whole value keeps its type, be that a number, a list or a mapping. Within other text it is text.
//
// The functions are:
//
//	optional VALUE       leaves the key out if the value is empty
//	include FILE DATA    is another template's document
//	file FILE            is a file's text
//	toYAML VALUE         is the value as YAML text
//	checksum TEXT        is a short sum
//	podChecksum READ...  is a sum of the pod template that it annotates, and of what those pods read when they start
package manifest

import (
	"crypto/sha256"
	"fmt"
	"io/fs"
	"path"
	"strings"
	"sync"
	"text/template"
	"text/template/parse"

	"sigs.k8s.io/yaml"

	"github.com/shiftctl/shiftctl/internal/render"
)

// Set is the templates in a directory named manifests. Its methods panic at a mistake in one, which no inventory can cause.
type Set struct {
	files     fs.FS
	templates func() *template.Template
}

const directory = "manifests"

// In returns the set in an embedded file system. It is parsed when it is first used.
func In(files fs.FS) *Set {
	s := &Set{files: files}
	s.templates = sync.OnceValue(func() *template.Template {
		all := template.Must(template.New("").Option("missingkey=error").Funcs(template.FuncMap{
			"placeholder": placeholder, "optional": optional, "podChecksum": podChecksum, "include": s.Document, "file": s.file,
			"toYAML":   func(value any) string { return string(render.YAML(value)) },
			"checksum": func(text string) string { return fmt.Sprintf("%.8x", sha256.Sum256([]byte(text))) },
		}).ParseFS(files, directory+"/*"))
		for _, one := range all.Templates() {
			usePlaceholders(one.Root)
		}
		return all
	})
	return s
}

// usePlaceholders pipes each action that prints into the function placeholder.
func usePlaceholders(list *parse.ListNode) {
	if list == nil {
		return
	}
	for _, node := range list.Nodes {
		var branch parse.BranchNode
		switch node := node.(type) {
		case *parse.ActionNode:
			if len(node.Pipe.Decl) == 0 {
				call := &parse.CommandNode{NodeType: parse.NodeCommand, Args: []parse.Node{parse.NewIdentifier("placeholder")}}
				node.Pipe.Cmds = append(node.Pipe.Cmds, call)
			}
		case *parse.IfNode:
			branch = node.BranchNode
		case *parse.RangeNode:
			branch = node.BranchNode
		case *parse.WithNode:
			branch = node.BranchNode
		}
		usePlaceholders(branch.List)
		usePlaceholders(branch.ElseList)
	}
}

// Objects renders all documents of a file, in order.
func (s *Set) Objects(name string, data any) (objects []render.Object) {
	var text strings.Builder
	must(name, s.templates().ExecuteTemplate(&text, name, data))
	for document := range strings.SplitSeq(text.String(), "\n---\n") {
		var parsed render.Object
		if must(name, yaml.UnmarshalStrict([]byte(document+"\n"), &parsed)); parsed != nil {
			objects = append(objects, fillMapping(parsed))
		}
	}
	return objects
}

// Document renders a file that has one document.
func (s *Set) Document(name string, data any) render.Object { return s.Objects(name, data)[0] }

func (s *Set) file(name string) (string, error) {
	content, err := fs.ReadFile(s.files, path.Join(directory, name))
	return string(content), err
}

func must(name string, err error) {
	if err != nil {
		panic(fmt.Errorf("manifest %s: %w", name, err))
	}
}
