// Package draft goes the other way from package cluster: from a live cluster's settings to the inventory that asks for them.
package draft

import (
	"bytes"
	"encoding/json"
	"fmt"
	"maps"
	"reflect"
	"regexp"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/shiftctl/shiftctl/internal/cluster"
	"github.com/shiftctl/shiftctl/internal/vars"
	"github.com/shiftctl/shiftctl/inventory"
)

// Draft is an INI inventory that is being written.
type Draft struct {
	Schema   *cluster.Schema
	Header   []string
	Groups   []Group
	Sections []*Section
}

// Group is a child of OSEv3. One without hosts leaves only its comment.
type Group struct {
	Name, Comment string
	// Hosts are lines.
	Hosts []string
}

// Section is a paragraph of [OSEv3:vars].
type Section struct {
	Comments []string
	Settings vars.Assignments
	// Verbatim settings are written as they are, whatever they are worth.
	Verbatim bool
}

// Section begins a section.
func (d *Draft) Section(comment string) *Section {
	d.Sections = append(d.Sections, &Section{Comments: []string{comment}})
	return d.Sections[len(d.Sections)-1]
}

// Set takes any value that JSON can hold. It skips one that is nil or empty text, and replaces an earlier one.
func (s *Section) Set(name string, value any) {
	if _, isJinja := value.(vars.Jinja); !isJinja {
		encoded, _ := json.Marshal(value) // It has been decoded, or is a literal.
		value = nil
		_ = json.Unmarshal(encoded, &value)
	}
	if value == nil || value == "" {
		return
	}
	if i := slices.IndexFunc(s.Settings, func(a vars.Assignment) bool { return a.Name == name }); i >= 0 {
		s.Settings[i].Value = value
		return
	}
	s.Settings = append(s.Settings, vars.Assignment{Name: name, Value: value})
}

// Add is Set for each.
func (s *Section) Add(all vars.Assignments) {
	for _, a := range all {
		s.Set(a.Name, a.Value)
	}
}

// Note adds a comment.
func (s *Section) Note(format string, values ...any) {
	s.Comments = append(s.Comments, fmt.Sprintf(format, values...))
}

func (d *Draft) lines(spell func(*Section, vars.Assignment) string) []string {
	comment := func(text string) string { return strings.TrimSpace("# " + strings.Join(strings.Fields(text), " ")) }
	var lines, groups []string
	for _, text := range d.Header {
		lines = append(lines, comment(text))
	}
	lines = append(lines, "", "[OSEv3:children]")
	for _, group := range d.Groups {
		if group.Comment != "" || len(group.Hosts) > 0 {
			groups = append(groups, "")
		}
		if group.Comment != "" {
			groups = append(groups, comment(group.Comment))
		}
		if len(group.Hosts) > 0 {
			lines = append(lines, group.Name)
			groups = slices.Concat(groups, []string{"[" + group.Name + "]"}, group.Hosts)
		}
	}
	lines = slices.Concat(lines, groups, []string{"", "[OSEv3:vars]"})
	for _, section := range d.Sections {
		if len(section.Settings) == 0 && len(section.Comments) < 2 {
			continue
		}
		for _, text := range section.Comments {
			lines = append(lines, comment(text))
		}
		for _, a := range section.Settings {
			lines = append(lines, spell(section, a))
		}
		lines = append(lines, "")
	}
	return lines
}

// load leaves out one variable, if any is named. Its line stays, so that all positions do.
func (d *Draft) load(without string) (_ *cluster.Cluster, _ []vars.Problem, lines []string) {
	lines = d.lines(func(_ *Section, a vars.Assignment) string {
		if _, isJinja := a.Value.(vars.Jinja); isJinja || a.Name == without {
			return ""
		}
		return a.String()
	})
	inv, err := inventory.ParseINI("the inventory", strings.Join(lines, "\n"))
	if err != nil {
		return nil, []vars.Problem{{Severity: vars.Error, Message: err.Error()}}, lines
	}
	c, problems := d.Schema.Load(inv, cluster.Request{MayBeLive: true, Overrides: map[string]any{}})
	if c != nil {
		// The reason tells a switch that is off by default from one that is turned off.
		for name, phase := range c.OptionalPhases {
			c.OptionalPhases[name] = cluster.OptionalPhase{AskedFor: phase.AskedFor}
		}
	}
	return c, vars.Blocking(problems), lines
}

// Cluster is what the draft asks for so far, with defaults for the values that are refused.
func (d *Draft) Cluster() (*cluster.Cluster, error) {
	c, problems, _ := d.load("")
	if c == nil {
		return nil, problems[0]
	}
	return c, nil
}

// Finish gives the text, without what is refused or is the default. A variable with a secret in it
// refers to one in secrets, a YAML file of variables, which is nil if there is none.
func (d *Draft) Finish() (text, secrets []byte, err error) {
	c, err := d.Cluster()
	if err != nil {
		return nil, nil, err
	}
	d.dropRefused(c.Secrets)
	d.dropDefaults()
	hidden := map[string]any{}
	lines := d.lines(func(section *Section, a vars.Assignment) string {
		if !section.Verbatim && d.isSecret(a, c.Secrets) {
			hidden["secret_"+a.Name] = a.Value
			a.Value = vars.Jinja("secret_" + a.Name)
		}
		return a.String()
	})
	if len(hidden) > 0 {
		secrets, err = plainYAML(hidden)
	}
	return []byte(strings.TrimSpace(strings.Join(lines, "\n")) + "\n"), secrets, err
}

// dropRefused leaves a comment in the place of each setting that shiftctl would not take. An adoption keeps it as a hand edit.
func (d *Draft) dropRefused(secrets []string) {
	for dropped := true; dropped; {
		dropped = false
		_, problems, lines := d.load("")
		for _, problem := range problems {
			if problem.Position.Line == 0 {
				continue
			}
			for _, section := range d.Sections {
				i := slices.IndexFunc(section.Settings, func(a vars.Assignment) bool { return lines[problem.Position.Line-1] == a.String() })
				if i < 0 || section.Verbatim {
					continue
				}
				if d.isSecret(section.Settings[i], secrets) {
					problem.Message = section.Settings[i].Name + " would be refused"
				}
				section.Note("Left out: %s.", problem.Message)
				section.Settings, dropped = slices.Delete(section.Settings, i, i+1), true
			}
		}
	}
}

func (d *Draft) dropDefaults() {
	with, before, _ := d.load("")
	for _, section := range d.Sections {
		for i := len(section.Settings) - 1; i >= 0 && !section.Verbatim; i-- {
			without, after, _ := d.load(section.Settings[i].Name)
			if len(after) <= len(before) && reflect.DeepEqual(with, without) {
				section.Settings = slices.Delete(section.Settings, i, i+1)
				// The lines below have moved up, and an edit knows its own.
				with, before, _ = d.load("")
			}
		}
	}
}

// isSecret checks the name as well as the value, since a numeric password may have been decoded as a number.
func (d *Draft) isSecret(a vars.Assignment, secrets []string) bool {
	return d.Schema.LooksSecret(a.Name) || hasSecret(a.Value, secrets)
}

var loginInURL = regexp.MustCompile(`://[^/\s]*@`)

func hasSecret(value any, secrets []string) bool {
	within := func(item any) bool { return hasSecret(item, secrets) }
	switch value := value.(type) {
	case string:
		// A short one would be found inside any word.
		return loginInURL.MatchString(value) || slices.ContainsFunc(secrets, func(secret string) bool {
			return value == secret || strings.HasSuffix(value, "="+secret) || len(secret) >= 8 && strings.Contains(value, secret)
		})
	case []any:
		return slices.ContainsFunc(value, within)
	case map[string]any:
		return slices.ContainsFunc(slices.Collect(maps.Values(value)), within)
	default:
		return false
	}
}

// plainYAML tags the texts that would otherwise be evaluated.
func plainYAML(variables map[string]any) ([]byte, error) {
	var document yaml.Node
	if err := document.Encode(variables); err != nil {
		return nil, err
	}
	var tag func(*yaml.Node)
	tag = func(node *yaml.Node) {
		if node.Kind == yaml.ScalarNode && strings.ContainsAny(node.Value, "{[") {
			node.Tag, node.Style = "!unsafe", yaml.DoubleQuotedStyle
		}
		for _, child := range node.Content {
			tag(child)
		}
	}
	tag(&document)
	var out bytes.Buffer
	err := yaml.NewEncoder(&out).Encode(&document)
	return out.Bytes(), err
}
