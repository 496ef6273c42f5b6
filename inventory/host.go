package inventory

import (
	"maps"
	"slices"
	"sync"
)

// Host is one host of an [Inventory].
type Host struct {
	inventory *Inventory
	name      string
	at        Position
	groups    []*group // those that list the host themselves
	vars      variables

	stackOnce sync.Once
	stack     []variables
}

// Name returns the host's name in the inventory, without any port.
func (h *Host) Name() string { return h.name }

// Position returns where the host first appears.
func (h *Host) Position() Position { return h.at }

// VariableNames returns, sorted, the name of every variable that applies to the
// host: its own, its groups' and the extra variables. Those that Ansible makes
// up at run time, such as inventory_hostname, are not among them.
func (h *Host) VariableNames() []string {
	merged := variables{}
	for _, layer := range h.layers() {
		maps.Copy(merged, layer)
	}
	return slices.Sorted(maps.Keys(merged))
}

// Origin returns where the value that wins for this host is set, and whether
// the variable is set at all. It never evaluates the value.
func (h *Host) Origin(name string) (Position, bool) {
	v := h.variable(name)
	if v == nil {
		return Position{}, false
	}
	return v.at, true
}

// SetsItself reports whether a variable is set for this host alone, and not through a group or for all.
func (h *Host) SetsItself(name string) bool {
	winner := h.variable(name)
	return winner != nil && (winner == h.vars[name] ||
		slices.ContainsFunc(h.inventory.varsDirectories, func(d varsDirectory) bool { return winner == d.hosts[h.name][name] }))
}

// Lookup returns what "{{ name }}" gives in an Ansible task for this host: nil,
// or a bool, int, float64, string, []any or map[string]any. The caller may keep
// the value but must not change it, because other hosts share it.
//
// Jinja is evaluated and inline vaults are decrypted. As in a task, a whole
// value that is text and spells a list, a mapping, True or False is converted,
// and a number that Jinja yields is text. Dates, integers too large for an int
// and the keys of mappings are text too. Text tagged !unsafe is given as it is.
// A variable whose value is omit is not found.
//
// A value that cannot be had gives an error with found true. [errors.As] finds
// an [*Error] in it, placed at the variable that needs mending, and it may match
// [ErrNeedsFacts].
func (h *Host) Lookup(name string) (value any, found bool, err error) {
	v := h.variable(name)
	if v == nil {
		return nil, false, nil
	}
	if value, err = h.inventory.lookUp(h, v); value == (omitted{}) {
		return nil, false, nil
	}
	return value, true, err
}

// Written returns a variable's value as ansible-inventory prints it, and whether
// it is set. Nothing is evaluated or converted. Tagged text is a mapping with
// the key __ansible_vault or __ansible_unsafe, and an integer too large for an
// int is an [encoding/json.Number].
func (h *Host) Written(name string) (any, bool) {
	v := h.variable(name)
	if v == nil {
		return nil, false
	}
	return listed(v.written), true
}

// variable returns the definition that wins, or nil.
func (h *Host) variable(name string) *variable {
	var winner *variable
	for _, layer := range h.layers() {
		if v := layer[name]; v != nil {
			winner = h.inventory.merger.over(winner, v)
		}
	}
	return winner
}

// layers returns the sets of variables that apply to the host, weakest first.
// They are shared and never merged, so a host costs the same however many
// variables its groups have.
func (h *Host) layers() []variables {
	h.stackOnce.Do(func() {
		h.stack = slices.DeleteFunc(h.precedence(), func(layer variables) bool { return len(layer) == 0 })
	})
	return h.stack
}

func (h *Host) precedence() []variables {
	directories := h.inventory.varsDirectories
	// The implicit localhost is in no group, and still has the variables of "all".
	groups := withAncestors(append([]*group{h.inventory.groups[allGroup]}, h.groups...))
	slices.SortFunc(groups, weakerGroup)

	var layers []variables
	for _, g := range groups {
		layers = append(layers, g.vars)
	}
	for _, directory := range directories {
		layers = append(layers, directory.groups[allGroup])
	}
	// The directory counts before the group: a later source's file for a parent
	// beats an earlier source's file for its child.
	for _, directory := range directories {
		for _, g := range groups {
			if g.name != allGroup {
				layers = append(layers, directory.groups[g.name])
			}
		}
	}
	layers = append(layers, h.vars)
	for _, directory := range directories {
		layers = append(layers, directory.hosts[h.name])
	}
	return append(layers, h.inventory.extraVars)
}
