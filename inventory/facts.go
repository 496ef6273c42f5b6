package inventory

import (
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/shiftctl/shiftctl/inventory/internal/jinja"
)

// ErrNeedsFacts is matched by the error of [Host.Lookup] for a value that refers
// to a fact, such as ansible_fqdn, when no facts have been given. Neither
// "default" nor "is defined" hides it, or the value would differ once they are.
var ErrNeedsFacts = errors.New("is known only after connecting to the host")

// WithFacts returns a copy of the inventory whose Jinja can read facts. They are
// by host, and then by Ansible's top-level name, such as ansible_default_ipv4;
// values are taken as encoding/json sees them. In the copy, a fact or a part of
// one that is not given is refused by name.
func (inv *Inventory) WithFacts(facts map[string]map[string]any) *Inventory {
	clone := inv.clone()
	clone.facts = make(map[string]map[string]any, len(facts))
	for host, given := range facts {
		clone.facts[host] = make(map[string]any, len(given))
		for name, value := range given {
			clone.facts[host][name] = factValue(name, value)
		}
	}
	return clone
}

func notGathered(what string) *jinja.Undefined {
	return unknown(fmt.Errorf("refers to %s, which is not among the facts that shiftctl gathers; use a literal value", what))
}

func factValue(name string, given any) any {
	text, err := json.Marshal(given)
	if err != nil {
		return notGathered(name)
	}
	written, err := parseDocument(name, string(text))
	if err != nil {
		return notGathered(name)
	}
	value := inert(written)
	closeMappings(value, notGathered("a part of "+name))
	return value
}

func closeMappings(value any, beyond *jinja.Undefined) {
	if d, ok := value.(*jinja.Dict); ok {
		d.Beyond = beyond
		for _, key := range d.Keys() {
			inner, _ := d.Get(key) // a Dict never fails
			closeMappings(inner, beyond)
		}
	}
}

const factPrefix = "ansible_"

var (
	// Facts cannot be listed, since each network interface is one. So any other
	// name with their prefix is taken for a fact, unless the inventory sets it.
	connectionVariable = regexp.MustCompile(`^ansible_(?:host|port|user|password|connection|timeout|pipelining|private_key_file|` +
		`host_key_checking|group_priority|remote_tmp|\w+_interpreter|(?:ssh|become|sudo|su|shell|paramiko|winrm|scp|sftp)(?:_\w+)?)$`)
	// commonFacts beat a variable of the same name in Ansible, so that gives no answer without them.
	commonFacts = []string{"ansible_hostname", "ansible_fqdn", "ansible_domain", "ansible_nodename", "ansible_default_ipv4"}
)

// fact gives jinja.Absent for a name that is not a fact's.
func (s *scope) fact(name string, inInventory bool) any {
	if !strings.HasPrefix(name, factPrefix) {
		return jinja.Absent
	}
	facts := s.inventory.facts
	if value, given := facts[s.host.name][name]; given {
		return value
	}
	isHostKey := strings.HasPrefix(name, "ansible_ssh_host_key_")
	switch {
	case connectionVariable.MatchString(name) && !isHostKey, slices.Contains(runVariables, name):
		return jinja.Absent
	case inInventory && (facts != nil || !slices.Contains(commonFacts, name)):
		return jinja.Absent
	case facts == nil:
		return unknown(fmt.Errorf("refers to the fact %.100s, which %w; use a literal value to work offline", name, ErrNeedsFacts))
	case name == "ansible_facts":
		return factsView(facts[s.host.name])
	default:
		return notGathered(fmt.Sprintf("%.100s of %s", name, s.host.name))
	}
}

// factsView is "ansible_facts", whose keys lack the prefix.
type factsView map[string]any

func (f factsView) Keys() []any {
	var keys []any
	for _, name := range slices.Sorted(maps.Keys(f)) {
		keys = append(keys, strings.TrimPrefix(name, factPrefix))
	}
	return keys
}

func (f factsView) Get(key any) (any, error) {
	name, _ := key.(string)
	for _, spelling := range []string{factPrefix + name, name} {
		if value, given := f[spelling]; given {
			return value, nil
		}
	}
	return notGathered(fmt.Sprintf("ansible_facts[%.60q]", name)), nil
}
