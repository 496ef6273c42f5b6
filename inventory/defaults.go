package inventory

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/shiftctl/shiftctl/inventory/internal/jinja"
)

// Defaults are what a playbook defines where the inventory does not. Each value is YAML, and may hold Jinja.
// Only Jinja sees them: [Host.Lookup] and [Host.Origin] still tell what the inventory sets.
type Defaults struct {
	// OfRoles are not in hostvars.
	OfRoles map[string]string
	// Facts are. A name with dots is a place in a mapping, whose parts are evaluated only when they are read.
	Facts map[string]string
	// Prefixes are taken off the text of these variables where the inventory sets them, as the playbook does first.
	Prefixes map[string]string
}

// WithDefaults returns a copy of the inventory whose Jinja can read defaults.
func (inv *Inventory) WithDefaults(defaults Defaults) *Inventory {
	clone := inv.clone()
	clone.defaults, clone.factKeys = defaults, map[string][]any{}
	for _, name := range slices.Sorted(maps.Keys(defaults.Facts)) {
		for at := strings.LastIndex(name, "."); at > 0; at = strings.LastIndex(name, ".") {
			key := any(name[at+1:])
			if name = name[:at]; !slices.Contains(clone.factKeys[name], key) {
				clone.factKeys[name] = append(clone.factKeys[name], key)
			}
		}
	}
	return clone
}

// byDefault gives jinja.Absent for a name that the table lacks.
func (s *scope) byDefault(table map[string]string, name string) (any, error) {
	text, found := table[name]
	if !found {
		return jinja.Absent, nil
	}
	if s.defaultVariables[name] == nil {
		written, err := parseDocument(name, text)
		if err != nil {
			return nil, err
		}
		s.defaultVariables[name] = &variable{name: name, written: written}
	}
	return s.valueOf(s.defaultVariables[name])
}

func (s *scope) playbookFact(name string) (any, error) {
	if s.inventory.factKeys[name] == nil {
		return s.byDefault(s.inventory.defaults.Facts, name)
	}
	// What is read through the view later is not noted among this outcome's uses.
	s.outcome.ofOneHost = true
	return playbookFactView{s, name}, nil
}

// playbookFactView is a mapping among Defaults.Facts.
type playbookFactView struct {
	scope *scope
	name  string
}

func (v playbookFactView) Keys() []any { return slices.Clip(v.scope.inventory.factKeys[v.name]) }

func (v playbookFactView) Get(key any) (any, error) {
	name := fmt.Sprint(v.name, ".", key)
	value, err := v.scope.playbookFact(name)
	if value == jinja.Absent {
		return notGathered(fmt.Sprintf("%.100s", name)), nil
	}
	return value, err
}

// Evaluate returns what a variable with that text would be for this host. The name and the position are for messages.
func (h *Host) Evaluate(name, text string, at Position) (any, error) {
	return h.inventory.lookUp(h, &variable{name: name, written: text, at: at})
}

// ParseYAML reads one value as PyYAML does, and evaluates nothing in it. The types are those of [Host.Written].
func ParseYAML(text string) (any, error) {
	written, err := parseDocument("", text)
	return listed(written), err
}
