package inventory

import (
	"maps"
	"slices"
)

// Options says what [Load] reads.
type Options struct {
	// Sources are what Ansible takes with -i: files, directories, scripts, or
	// host names separated by commas. They are read in order; a later one wins.
	// With none, those of Config are read.
	Sources []string
	// ExtraVars are what Ansible takes with -e: key=value words, a JSON or
	// YAML mapping in braces, or @file. They beat every other variable, and a
	// later one wins.
	ExtraVars []string
	// VaultPasswordFiles are each PATH or ID@PATH. An executable file is run,
	// and what it prints is the password.
	VaultPasswordFiles []string
	// AskVaultPassword is called, at most once, if something must be decrypted
	// and no password file opens it. It may be nil.
	AskVaultPassword func() (string, error)
	// Config is what [LoadConfig] gives. Nil stands for Ansible's defaults.
	Config *Config
}

// Inventory is a set of hosts, the groups that they are in and their variables.
type Inventory struct {
	hosts  map[string]*Host
	groups map[string]*group
	// varsDirectories holds the group_vars and host_vars of each source, weakest first.
	varsDirectories []varsDirectory
	extraVars       variables
	// groupNames and hostNames are in the order of first appearance.
	groupNames, hostNames []string
	// localhost is what hostvars has under that name if no host bears it.
	localhost *Host

	config        Config
	workDirectory string
	warnings      []*Error
	definitions   []*variable
	referenced    func() map[string]bool
	merger        *merger
	keyring       *keyring

	facts    map[string]map[string]any // nil until they are given
	defaults Defaults
	// factKeys has the keys of each mapping among the defaults' facts.
	factKeys  map[string][]any
	evaluator *evaluator
}

// clone returns a copy that has evaluated nothing yet.
func (inv *Inventory) clone() *Inventory {
	clone := *inv
	clone.evaluator = newEvaluator()
	clone.hosts = make(map[string]*Host, len(inv.hosts))
	adopt := func(h *Host) *Host {
		return &Host{inventory: &clone, name: h.name, at: h.at, groups: h.groups, vars: h.vars}
	}
	for name, host := range inv.hosts {
		clone.hosts[name] = adopt(host)
	}
	clone.localhost = adopt(inv.localhost)
	return &clone
}

// Load reads an inventory. It contacts no host, and runs only the sources and
// password files that are programs. Those share standard input and error.
//
// The error joins all the problems found, as [errors.Join] does, and
// [errors.As] finds an [*Error] in each. That of a missing source or @file also
// matches [io/fs.ErrNotExist].
func Load(options Options) (*Inventory, error) {
	l := newLoader(options.Config)
	if len(options.Sources) == 0 {
		options.Sources = l.inventory.config.Inventory
	}
	if l.addVaultPasswords(options); len(l.list) > 0 {
		return nil, l.err()
	}
	if l.findSources(options.Sources) {
		for _, source := range l.sources {
			l.readSource(source)
		}
		if !l.overLimit {
			l.completeGroups()
			l.readVarsDirectories()
		}
	}
	for _, argument := range options.ExtraVars {
		l.readExtraVars(argument)
	}
	if err := l.err(); err != nil {
		return nil, err
	}
	l.warnOfUnclearText()
	l.inventory.warnings = l.warnings
	return l.inventory, nil
}

// ParseINI reads an inventory that is in no file. The name stands for it in messages.
func ParseINI(name, text string) (*Inventory, error) {
	l := newLoader(nil)
	l.readINI(name, text)
	l.completeGroups()
	l.inventory.warnings = l.warnings
	return l.inventory, l.err()
}

// Hosts returns the names of the hosts in a group and its descendants, each
// once, in the order of Ansible's groups[group]: the group's own hosts, then
// its children's, then its grandchildren's.
//
// It returns nil for an unknown group and an empty slice for an empty one. The
// groups "all" and "ungrouped" always exist.
func (inv *Inventory) Hosts(group string) []string {
	g := inv.groups[group]
	if g == nil {
		return nil
	}
	names := []string{}
	seen := map[*Host]bool{}
	for _, member := range g.withDescendants() {
		for _, host := range member.hosts {
			if !seen[host] {
				seen[host] = true
				names = append(names, host.name)
			}
		}
	}
	return names
}

// Groups returns the names of all groups, sorted, with "all" and "ungrouped".
func (inv *Inventory) Groups() []string {
	return slices.Sorted(maps.Keys(inv.groups))
}

// Host returns the host with that inventory name, or nil if there is none.
func (inv *Inventory) Host(name string) *Host { return inv.hosts[name] }

// OwnHosts returns the hosts that a group lists itself, without its descendants'.
func (inv *Inventory) OwnHosts(group string) []string {
	var names []string
	if g := inv.groups[group]; g != nil {
		for _, host := range g.hosts {
			names = append(names, host.name)
		}
	}
	return names
}

// Children returns a group's child groups, in the order in which they were added.
func (inv *Inventory) Children(group string) []string {
	var names []string
	if g := inv.groups[group]; g != nil {
		for _, child := range g.children {
			names = append(names, child.name)
		}
	}
	return names
}

// Warnings returns what was passed over or is unclear in the inventory and its [Config].
func (inv *Inventory) Warnings() []*Error { return slices.Concat(inv.config.warnings, inv.warnings) }
