package cluster

import (
	"errors"
	"sync"

	"github.com/shiftctl/shiftctl/inventory"
)

// source is an inventory being read, with all that has been found in it so far.
type source struct {
	*inventory.Inventory
	*findings
	// guessing is the inventory with placeholder facts, for values that need facts before there are any.
	guessing func() *inventory.Inventory
	// guessed holds those values. They are not judged until the facts are known.
	guessed map[placed]bool
	// files caches the bastion's files, which every host of a group may name.
	files map[string]fileResult
	// withRole has the hosts of all the role groups.
	withRole func() map[string]bool
	roster
	mayBeLive bool
	supposed  map[string]any
}

func newSource(inv *inventory.Inventory, request Request) *source {
	s := &source{
		mayBeLive: request.MayBeLive, supposed: request.supposed,
		Inventory: inv, findings: newFindings(), guessed: map[placed]bool{}, files: map[string]fileResult{},
		withRole: sync.OnceValue(func() map[string]bool { return setOf(hostsOf(inv, roleGroups...)) }),
		guessing: sync.OnceValue(func() *inventory.Inventory {
			facts := map[string]map[string]any{}
			for _, name := range inv.Hosts("all") {
				facts[name] = placeholderFacts(name).forAnsible()
			}
			return inv.WithFacts(facts)
		}),
	}
	s.roster = newRoster(s, request.Growth)
	return s
}

func (s *source) reader(host string) *reader { return &reader{s.Host(host), s} }

func (r *reader) placed(name string) placed { return placed{name, r.position(name)} }

// value is nil when the variable is unset, null or unreadable.
func (r *reader) value(name string) any {
	declared := declaration(name)
	if value, is := r.supposed[name]; is {
		return value
	}
	value, _, err := r.host.Lookup(name)
	if errors.Is(err, inventory.ErrNeedsFacts) {
		if declared.beforeFacts {
			r.refuse(name, "depends on a host's facts, and is needed before there are any", "give it a plain value")
			r.unreadable[r.placed(name)] = true
			return nil
		}
		r.warn(name, "depends on a host's facts, so it is judged only once the hosts have been reached", "")
		r.guessed[r.placed(name)] = true
		value, _, _ = r.guessing().Host(r.host.Name()).Lookup(name)
	} else if err != nil {
		problem := Problem{Position: r.position(name), Message: err.Error()}
		if located := new(inventory.Error); errors.As(err, &located) {
			problem.Position, problem.Message = located.Position, located.Message
		}
		r.add(problem)
		r.unreadable[r.placed(name)] = true
		return nil
	}
	if text, ok := asText(value); ok && declared.secret {
		r.secrets[text] = true
	}
	return value
}

// reliable reports whether the variables read as the operator meant them, so
// that conclusions may be drawn from them.
func (r *reader) reliable(names ...string) bool {
	for _, name := range names {
		if at := r.placed(name); r.unreadable[at] || r.guessed[at] {
			return false
		}
	}
	return true
}
