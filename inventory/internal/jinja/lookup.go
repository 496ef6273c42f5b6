package jinja

import (
	"errors"
	"io/fs"
	"os"
	"slices"
	"strings"
	"unicode"
)

var lookups = map[string]func(c *call, term string) (any, error){
	"env": func(c *call, name string) (any, error) {
		otherwise := c.option("default", "")
		name, _, _ = strings.Cut(strings.TrimSpace(name), " ")
		if value, set := os.LookupEnv(name); set {
			return value, nil
		}
		return defined(otherwise), nil
	},
	"file": func(c *call, path string) (any, error) {
		c.spend(fileSteps)
		text, err := c.scope.ReadFile(path)
		c.reserve(len(text), 1)
		if truth(c.option("lstrip", false)) {
			text = strings.TrimLeftFunc(text, unicode.IsSpace)
		}
		if truth(c.option("rstrip", true)) {
			text = strings.TrimRightFunc(text, unicode.IsSpace)
		}
		return text, err
	},
	"password": func(c *call, term string) (any, error) {
		c.spend(fileSteps)
		// The options say how a new password is to be made.
		path, options, _ := strings.Cut(strings.TrimSpace(term), " ")
		if strings.Contains(options, "encrypt=") {
			fail("asks lookup('password') to encrypt, which is not supported; add | password_hash(...) instead")
		}
		text, err := c.scope.ReadFile(path)
		c.reserve(len(text), 1)
		password, _, _ := strings.Cut(strings.TrimRightFunc(text, unicode.IsSpace), " salt=")
		if errors.Is(err, fs.ErrNotExist) || err == nil && password == "" {
			fail("looks up a password that has not been saved, and shiftctl does not generate passwords; write one to that file")
		}
		return password, err
	},
	"vars": func(c *call, name string) (any, error) {
		otherwise := c.option("default", Missing("a variable through lookup('vars')"))
		value, err := c.scope.Variable(name)
		check(err)
		if isMissing(value) {
			return defined(otherwise), nil
		}
		return value, nil
	},
}

var lookupFunctions = []string{"lookup", "query", "q"}

// renderTerms serves lookup('file', '{{ inventory_dir }}/key'), the one place
// where Ansible renders braces within braces. Only text written there is
// rendered: what is computed may come from a file or a host.
func renderTerms(terms []expression) {
	for i, term := range terms {
		source, _ := term.literal.(string)
		if i == 0 || !IsTemplate(source) {
			continue
		}
		template, problem := Parse(source)
		terms[i] = computed(func(r *run) any {
			check(problem)
			value, err := template.Render(r.scope, r.Budget)
			check(err)
			return value
		})
	}
}

// fileSteps is about what opening a file costs.
const fileSteps = 200

func (c *call) lookup(wantList bool) any {
	plugin := builtinName(c.string(c.required("name")))
	find := lookups[plugin]
	if find == nil {
		failUnsupported("lookup", plugin)
	}
	wantList = truth(c.option("wantlist", wantList))
	tolerant := slices.Contains([]string{"ignore", "warn"}, c.text(c.option("errors", "strict")))
	found := []any{}
	for _, term := range c.restPositional() {
		if IsTemplate(c.string(term)) {
			fail("gives a lookup a computed name that holds Jinja's braces, which is not supported; join its parts with ~, without inner braces")
		}
		value, err := find(c, c.string(term))
		if tolerant && errors.Is(err, fs.ErrNotExist) {
			if wantList {
				return []any{}
			}
			return nil
		}
		check(err)
		found = c.push(found, value)
	}
	switch {
	case wantList || len(found) == 0:
		return found
	case !slices.ContainsFunc(found, func(value any) bool { return kindOf(value) != kindOf("") }):
		return c.join(found, ",")
	case len(found) == 1:
		return found[0]
	default:
		return found
	}
}
