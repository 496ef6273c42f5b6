package inventory

import (
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/shiftctl/shiftctl/inventory/internal/jinja"
)

// localNames are those by which Ansible knows the control host without any inventory line.
var localNames = []string{"localhost", "127.0.0.1", "::1"}

// runVariables have a value only while a playbook runs.
var runVariables = []string{
	"playbook_dir", "role_path", "role_name", "role_names", "play_hosts", "vars",
	"ansible_play_hosts", "ansible_play_hosts_all", "ansible_play_batch", "ansible_play_name", "ansible_version",
	"ansible_check_mode", "ansible_diff_mode", "ansible_forks", "ansible_limit", "ansible_verbosity", "ansible_run_tags",
	"ansible_skip_tags", "ansible_playbook_python", "ansible_config_file", "ansible_inventory_sources", "ansible_managed",
}

// hostNameVariables are what Ansible makes up for each host.
var hostNameVariables = []string{"inventory_hostname", "inventory_hostname_short", "group_names", "inventory_file", "inventory_dir"}

// Variable gives what a name means in the host's templates.
func (s *scope) Variable(name string) (any, error) {
	value, err := s.find(name)
	switch {
	case value != jinja.Absent:
		return value, err
	case name == "ansible_host" || name == "ansible_ssh_host":
		// A task has these even where the inventory does not; hostvars has not.
		for _, spelling := range []string{"ansible_host", "ansible_ssh_host"} {
			if v := s.definition(spelling); v != nil {
				return s.valueOf(v)
			}
		}
		return s.find("inventory_hostname")
	case s.inventory.defaults.OfRoles[name] != "":
		return s.byDefault(s.inventory.defaults.OfRoles, name)
	default:
		return jinja.Missing(name), nil
	}
}

func (s *scope) find(name string) (any, error) {
	switch name {
	case "groups":
		return groupsView{s.evaluation}, nil
	case "hostvars":
		return hostsView{s.evaluation}, nil
	case "omit":
		return omitMarker, nil
	}
	v := s.definition(name)
	if s.inventory.extraVars[name] == nil {
		if slices.Contains(hostNameVariables, name) {
			s.outcome.ofOneHost = true
			return s.host.madeUp(name), nil
		}
		if value := s.fact(name, v != nil); value != jinja.Absent {
			s.outcome.ofOneHost = true
			return value, nil
		}
	}
	switch {
	case v != nil:
		value, err := s.valueOf(v)
		if text, isText := value.(string); isText && s.inventory.extraVars[name] == nil {
			value = strings.TrimPrefix(text, s.inventory.defaults.Prefixes[name])
		}
		return value, err
	case slices.Contains(runVariables, name) && s.inventory.defaults.Facts[name] == "":
		return unknown(fmt.Errorf("refers to %s, which exists only while a playbook runs; use a literal value, or set that variable with -e",
			name)), nil
	default:
		return s.playbookFact(name)
	}
}

func unknown(cause error) *jinja.Undefined { return &jinja.Undefined{Cause: cause, Unknown: true} }

func (h *Host) madeUp(name string) any {
	switch name {
	case "inventory_hostname":
		return h.name
	case "inventory_hostname_short":
		short, _, _ := strings.Cut(h.name, ".")
		return short
	case "group_names":
		var names []string
		for _, g := range withAncestors(h.groups) {
			if g.name != allGroup {
				names = append(names, g.name)
			}
		}
		slices.Sort(names)
		return anyList(names)
	}
	if h.at == sourceFlag || h.at.File == "" {
		return jinja.Absent
	}
	path := filepath.Clean(h.at.File)
	if !filepath.IsAbs(path) {
		path = filepath.Join(h.inventory.workDirectory, path)
	}
	if name == "inventory_dir" {
		return filepath.Dir(path)
	}
	return path
}

func anyList(names []string) []any {
	list := make([]any, len(names))
	for i, name := range names {
		list[i] = name
	}
	return list
}

// groupsView is "groups". Each group's list is made once for the inventory.
type groupsView struct{ *evaluation }

func (g groupsView) Keys() []any {
	if g.groupNames == nil {
		g.groupNames = anyList(g.inventory.groupNames)
	}
	return g.groupNames
}

func (g groupsView) Get(key any) (any, error) {
	name, _ := key.(string)
	if g.inventory.groups[name] == nil {
		return jinja.Absent, nil
	}
	return g.hostsOf(name), nil
}

func (e *evaluation) hostsOf(group string) []any {
	if e.groupHosts[group] == nil {
		e.groupHosts[group] = anyList(e.inventory.Hosts(group))
	}
	return e.groupHosts[group]
}

// hostsView is "hostvars".
type hostsView struct{ *evaluation }

func (v hostsView) Keys() []any {
	if v.hostNames == nil {
		v.hostNames = anyList(v.inventory.hostNames)
	}
	return v.hostNames
}

func (v hostsView) Get(key any) (any, error) {
	name, _ := key.(string)
	host := v.inventory.hosts[name]
	if host == nil && slices.Contains(localNames, name) {
		host = v.inventory.localhost
	}
	if host == nil {
		return jinja.Absent, nil
	}
	return hostView{v.evaluation, host}, nil
}

// hostView is hostvars[name]. Its values are worked out only when they are read.
type hostView struct {
	*evaluation
	host *Host
}

func (v hostView) Keys() []any {
	names := slices.Concat(v.host.VariableNames(), hostNameVariables)
	if v.host.madeUp("inventory_file") == jinja.Absent {
		names = names[:len(names)-2]
	}
	slices.Sort(names)
	_ = v.budget.Charge(len(names) * 16 * valueBytes) // the next charge reports it
	return anyList(slices.Compact(names))
}

// Get uses a scope of its own: what another host's value rests on is the same for every reader.
func (v hostView) Get(key any) (any, error) {
	name, _ := key.(string)
	return (&scope{evaluation: v.evaluation, host: v.host}).find(name)
}

// WorkDirectory is the one in which the inventory was loaded.
func (s *scope) WorkDirectory() string { return s.inventory.workDirectory }

// Decode serves from_json and from_yaml.
func (s *scope) Decode(text string) (any, error) {
	document, err := parseDocument("", text)
	if errors.Is(err, errExpandsTooFar) {
		return nil, errExpandsTooFar
	} else if err != nil {
		return nil, errUndecodable
	}
	value, err := toJinja(document, func(written any) (any, error) {
		if err := s.budget.Charge(valueBytes); err != nil {
			return nil, err
		}
		return inertScalar(written)
	})
	if s.budget.Exhausted() {
		return nil, errExpandsTooFar
	} else if err != nil {
		return nil, errUndecodable
	}
	return value, nil
}

// These quote none of the text, which may be secret.
var (
	errUndecodable   = errors.New("cannot be read; check its syntax")
	errExpandsTooFar = errors.New("is too large with its aliases written out; use fewer of them")
)

// Convert types rendered text.
func (*scope) Convert(text string) any { return inert(convertRendered(text)) }

// Seed serves password_hash. It is the same for every host and in every run, so that a hash does not change by itself.
func (s *scope) Seed() string {
	s.seeds++
	return fmt.Sprint(s.inventory.hostNames[:min(1, len(s.inventory.hostNames))], s.variable.name, s.seeds)
}
