package vars

import (
	"path"
	"slices"
	"strings"
)

// Companion is a setting that others need in order to have an effect. Any one of its variables or groups will do.
type Companion struct {
	Variables []string
	// Values are those that count. Without any, all do but false and an empty one.
	Values []string
	// Groups count if they have a host.
	Groups []string
}

// Given is a companion that is any of some variables.
func Given(variables ...string) Companion { return Companion{Variables: variables} }

// Equal is a companion that has one of some values.
func Equal(variable string, values ...string) Companion {
	return Companion{Variables: []string{variable}, Values: values}
}

// HostIn is a companion that is a host in any of some groups.
func HostIn(groups ...string) Companion { return Companion{Groups: groups} }

// Dependency gives a companion to the variables that match any of some patterns, in which * stands for any text.
type Dependency struct {
	Companion
	Patterns []string
}

// NeededBy returns the dependency of some variables on the companion.
func (c Companion) NeededBy(patterns ...string) Dependency { return Dependency{c, patterns} }

// Concerns reports whether a variable needs the companion.
func (d Dependency) Concerns(name string) bool {
	return slices.ContainsFunc(d.Patterns, func(pattern string) bool {
		// Every command begins by trying each pattern on each variable, and path.Match is slow to refuse.
		if start, _, _ := strings.Cut(pattern, "*"); !strings.HasPrefix(name, start) {
			return false
		}
		matches, _ := path.Match(pattern, name)
		return matches
	}) && !slices.Contains(d.Variables, name)
}

// Spell says what to write, such as "kind=nfs or hostpath".
func (t Table) Spell(c Companion) string {
	var choices []string
	for _, name := range c.Variables {
		switch {
		case len(c.Values) > 0:
			name += "=" + strings.Join(c.Values, " or ")
		case t[name].Kind == KindBoolean:
			name += "=true"
		}
		choices = append(choices, name)
	}
	for _, group := range c.Groups {
		choices = append(choices, "a host in ["+group+"]")
	}
	return strings.Join(choices, " or ")
}

// Has reports whether the host has a companion. One that cannot be read counts, since that has been named already.
func (r *Reader) Has(c Companion) bool {
	return slices.ContainsFunc(c.Groups, func(group string) bool { return len(r.Hosts(group)) > 0 }) ||
		slices.ContainsFunc(c.Variables, func(name string) bool {
			value, set, err := r.Host.Lookup(name)
			if !set {
				value = r.Table.Declared(name).Default
			}
			return err != nil || !r.Reliable(name) || c.accepts(r.Table[name], value)
		})
}

func (c Companion) accepts(v Variable, value any) bool {
	text, _ := AsText(value)
	if truth, ok := AsBoolean(value); ok && v.Kind == KindBoolean {
		return truth != slices.Contains(c.Values, "false")
	}
	if len(c.Values) > 0 {
		return slices.Contains(c.Values, text)
	}
	return !IsEmpty(value)
}

// IsEmpty reports whether a value is null, or text, a list or a mapping with nothing in it.
func IsEmpty(value any) bool {
	list, isList := value.([]any)
	mapping, isMapping := value.(map[string]any)
	return value == nil || value == "" || isList && len(list) == 0 || isMapping && len(mapping) == 0
}
