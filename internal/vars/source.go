package vars

import (
	"cmp"
	"errors"
	"maps"
	"slices"
	"sync"

	"github.com/shiftctl/shiftctl/inventory"
)

// Options say how an inventory is read.
type Options struct {
	Table Table
	// PlaceholderFacts stand in for a host's, in the values that need facts before there are any.
	PlaceholderFacts func(host string) map[string]any
	// Overrides replace the inventory's values. A nil value unsets its variable.
	Overrides map[string]any
	// MayBeLive lets KeptFileAt do without a file.
	MayBeLive bool
}

// Source is an inventory being read, with all that has been found in it so far.
type Source struct {
	*inventory.Inventory
	Options

	withPlaceholders func() *inventory.Inventory
	// guessed holds the settings that needed placeholders. They are not validated until the facts are known.
	guessed map[Setting]bool
	// unreadable holds the settings whose value has been refused. They read as
	// their default, and what follows from that is not the operator's mistake.
	unreadable map[Setting]bool
	// files caches the bastion's files, which every host of a group may name.
	files   map[string]fileResult
	secrets map[string]bool
	// A group's variable is read once for each of its hosts, so seen keeps repeats out of problems.
	problems []finding
	seen     map[finding]bool
}

// Setting is one place where a variable is set.
type Setting struct {
	name     string
	position inventory.Position
}

// NewSource begins to read an inventory.
func NewSource(inv *inventory.Inventory, options Options) *Source {
	return &Source{
		Inventory: inv, Options: options,
		guessed: map[Setting]bool{}, unreadable: map[Setting]bool{}, files: map[string]fileResult{},
		secrets: map[string]bool{}, seen: map[finding]bool{},
		withPlaceholders: sync.OnceValue(func() *inventory.Inventory {
			facts := map[string]map[string]any{}
			for _, name := range inv.Hosts("all") {
				facts[name] = options.PlaceholderFacts(name)
			}
			return inv.WithFacts(facts)
		}),
	}
}

// NeedsFacts reports whether any value that was read depends on a host's facts.
func (s *Source) NeedsFacts() bool { return len(s.guessed) > 0 }

// AddSecret keeps a text out of all output.
func (s *Source) AddSecret(text string) {
	if text != "" {
		s.secrets[text] = true
	}
}

// FoundSecrets lists, sorted, the secrets among all that was read.
func (s *Source) FoundSecrets() []string { return slices.Sorted(maps.Keys(s.secrets)) }

// Add records a problem that is about no one variable. Its severity is Error by default.
func (s *Source) Add(p Problem) { s.record(finding{Problem: p}) }

func (s *Source) record(found finding) {
	found.Severity = cmp.Or(found.Severity, Error)
	if !s.seen[found] {
		s.seen[found] = true
		s.problems = append(s.problems, found)
	}
}

// KeepOnlyErrorsOf forgets all problems so far but the errors in some variables.
func (s *Source) KeepOnlyErrorsOf(matters func(Variable) bool) {
	s.problems = slices.DeleteFunc(s.problems, func(f finding) bool { return f.Severity != Error || !matters(s.Table[f.variable]) })
}

// Tolerate makes mere warnings of the problems so far in some variables.
func (s *Source) Tolerate(in func(variable string) bool) {
	for i, found := range s.problems {
		if found.variable != "" && found.Severity != Note && in(found.variable) {
			s.problems[i].Severity = Warning
		}
	}
}

// Problems lists what was found in the order of the files, and last what has no position.
// The inventory's own warnings are among them, but for those whose line has led to an error.
func (s *Source) Problems() (problems []Problem) {
	listed, refused := map[Problem]bool{}, map[inventory.Position]bool{}
	list := func(p Problem) {
		if !listed[p] {
			listed[p] = true
			problems = append(problems, p)
		}
	}
	for _, found := range s.problems {
		if found.Severity == Error && found.Position.Line > 0 {
			refused[found.Position] = true
		}
	}
	for _, cause := range s.causes() {
		list(cause.problem())
	}
	for _, warning := range s.Warnings() {
		if !refused[warning.Position] {
			list(Problem{Position: warning.Position, Severity: Warning, Message: warning.Message})
		}
	}
	slices.SortStableFunc(problems, inFileOrder)
	return problems
}

// SettingOf returns the place that gives the host a variable.
func (r *Reader) SettingOf(name string) Setting { return Setting{name, r.Position(name)} }

// Value evaluates a variable. It is nil when the variable is unset, null or unreadable.
func (r *Reader) Value(name string) any {
	declared := r.Table.Declared(name)
	if value, is := r.Overrides[name]; is {
		return value
	}
	value := r.evaluate(name, func(h *inventory.Host) (any, error) {
		value, _, err := h.Lookup(name)
		return value, err
	})
	if text, ok := AsText(value); ok && declared.IsSecret {
		r.AddSecret(text)
	}
	return value
}

// evaluate gives nil, and blames the variable, for a value that cannot be had.
func (r *Reader) evaluate(name string, lookUp func(*inventory.Host) (any, error)) any {
	value, err := lookUp(r.Host)
	if errors.Is(err, inventory.ErrNeedsFacts) {
		if r.Table.Declared(name).IsBeforeFacts {
			r.Refuse(name, "depends on host facts, but is needed before facts are gathered", "set it to a literal value")
			r.unreadable[r.SettingOf(name)] = true
			return nil
		}
		r.Warn(name, "depends on host facts, so it is validated only after connecting to the hosts", "")
		r.guessed[r.SettingOf(name)] = true
		value, _ = lookUp(r.withPlaceholders().Host(r.Host.Name()))
	} else if err != nil {
		problem := Problem{Position: r.Position(name), Message: err.Error()}
		if located := new(inventory.Error); errors.As(err, &located) {
			problem.Position = located.Position
			problem.Message = located.Message
		}
		r.record(finding{Problem: problem, variable: name, place: r.placeOf(name, problem.Position)})
		r.unreadable[r.SettingOf(name)] = true
		return nil
	}
	return value
}

// Reliable reports whether the variables read as the operator meant them, so that conclusions may be drawn from them.
func (r *Reader) Reliable(names ...string) bool {
	return !slices.ContainsFunc(names, func(name string) bool {
		at := r.SettingOf(name)
		return r.unreadable[at] || r.guessed[at]
	})
}
