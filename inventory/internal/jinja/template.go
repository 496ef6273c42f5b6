// Package jinja evaluates the Jinja that inventories use, as ansible-core 2.14
// does, in bounded time and memory. What it lacks it refuses by name.
//
// gonja 2.9.1, the Go library for Jinja, would not do: it fails on a chained inline if and on % formatting, takes None as
// undefined, and lacks Ansible's filters, typing and lazy hostvars. inventory/testdata/jinja-answers.txt has the answers of
// ansible-core 2.14.18, which the tests compare.
//
// A value is nil, a bool, int, float64, string, [Verbatim], []any, [Tuple],
// [*Dict], [Mapping] or [*Undefined]. Values are shared and never changed.
//
// A message continues a sentence that starts with a variable's name. It names
// what the template's own text names, and never a computed value.
package jinja

import (
	"regexp"
	"strings"
)

// Scope is the world outside a template.
type Scope interface {
	// Variable gives an *Undefined for a name that has no value.
	Variable(name string) (any, error)
	ReadFile(path string) (string, error)
	// WorkDirectory is what a relative path starts from.
	WorkDirectory() string
	// Decode reads JSON or YAML.
	Decode(text string) (any, error)
	// Convert gives the list, mapping or boolean that rendered text spells, or else the text.
	Convert(text string) any
	// Seed gives other text at each call, and the same sequence whenever a variable is evaluated.
	Seed() string
}

// Template is a parsed template. It is safe for concurrent use.
type Template struct {
	body     statement
	newlines int // at the end of the source
}

// IsTemplate reports whether Ansible would render the text.
func IsTemplate(text string) bool { return opening(text) >= 0 }

var soleVariable = regexp.MustCompile(`^\{\{\s*(\w+)\s*\}\}\n?$`)

// SoleVariable returns the name in a template that is just "{{ name }}".
func SoleVariable(source string) (string, bool) {
	match := soleVariable.FindStringSubmatch(source)
	if match == nil {
		return "", false
	}
	return match[1], true
}

// Parse parses a template.
func Parse(source string) (t *Template, err error) {
	defer catch(&err)
	l := &lexer{}
	l.scan(source)
	p := &parser{tokens: l.tokens}
	body, _ := p.statements()
	return &Template{body: body, newlines: trailingNewlines(source)}, nil
}

// Names lists the variables that a template mentions, even a broken one.
func Names(source string) []string {
	l := &lexer{}
	_ = attempt(func() { l.scan(source) }) // the tokens before a mistake still count
	var names, keys []string
	indirect := false
	previous := token{}
	for _, t := range l.tokens {
		switch {
		case t.kind == stringToken && IsTemplate(t.text):
			names = append(names, Names(t.text)...)
		case t.kind == stringToken, t.kind == nameToken && previous.is("."):
			keys = append(keys, t.text)
		case t.kind == nameToken && !previous.is("|") && !previous.is("is"):
			names = append(names, t.text)
		}
		indirect = indirect || t.text == "hostvars" || t.text == "vars"
		previous = t
	}
	if indirect {
		return append(names, keys...)
	}
	return names
}

// Render evaluates the template and types the result as Ansible does. If that
// fails for want of a value, the error is an [*Undefined].
func (t *Template) Render(scope Scope, budget *Budget) (value any, err error) {
	defer catch(&err)
	defer func(depth int) { budget.depth = depth }(budget.depth)
	r := &run{Budget: budget, scope: scope, locals: []map[string]*binding{{}}}
	t.body(r)
	value = r.result()
	switch text := value.(type) {
	case string:
		return t.restoreNewlines(text), nil
	case Verbatim:
		if restored := t.restoreNewlines(string(text)); restored != string(text) {
			return restored, nil
		}
	}
	return value, nil
}

func (t *Template) restoreNewlines(text string) string {
	return text + strings.Repeat("\n", max(0, t.newlines-trailingNewlines(text)))
}

func trailingNewlines(text string) int { return len(text) - len(strings.TrimRight(text, "\n")) }

// run is one rendering of one template.
type run struct {
	*Budget
	scope  Scope
	output []any
	locals []map[string]*binding
	// storing is set while a value that is read may be kept under another name.
	storing  bool
	patterns map[string]*pattern
}

// result spares a lone list or mapping the trip through text that Ansible gives it.
func (r *run) result() any {
	if len(r.output) == 1 {
		switch value := r.output[0].(type) {
		case Verbatim:
			return value
		case []any, *Dict, Mapping:
			return r.settle(value)
		}
	}
	return r.convert(r.join(r.output, ""))
}

func (r *run) convert(text string) any {
	if strings.HasPrefix(text, "[") || strings.HasPrefix(text, "{") {
		r.spend(len(text))
	}
	return r.scope.Convert(text)
}

// settle copies a value without anything lazy or undefined in it.
func (r *run) settle(value any) any {
	defer r.leave(r.enter())
	switch value := defined(value).(type) {
	case []any:
		return r.transform(value, r.settle)
	case Tuple:
		return Tuple(r.transform(value, r.settle))
	case Mapping:
		settled := &Dict{}
		for _, key := range value.Keys() {
			r.put(settled, key, r.settle(r.entry(value, key)))
		}
		return settled
	default:
		return value
	}
}
