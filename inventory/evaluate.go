package inventory

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"sync"

	"github.com/shiftctl/shiftctl/inventory/internal/jinja"
)

// evaluator keeps what one Lookup can save the next. One runs at a time.
type evaluator struct {
	mutex     sync.Mutex
	templates map[string]parsedTemplate
	// shared holds outcomes that hold for any host with the same definitions, so
	// a value that walks over all hosts is worked out once and not once a host.
	shared      map[*variable][]*outcome
	sharedBytes int
	// counted has the values that are part of evaluatedBytes.
	counted          map[hostVariable]bool
	evaluatedBytes   int
	groupHosts       map[string][]any
	defaultVariables variables
	// groupNames and hostNames are the keys of "groups" and "hostvars".
	groupNames, hostNames []any
}

type parsedTemplate struct {
	template *jinja.Template
	err      error
}

func newEvaluator() *evaluator {
	return &evaluator{
		templates: map[string]parsedTemplate{}, shared: map[*variable][]*outcome{}, counted: map[hostVariable]bool{},
		groupHosts: map[string][]any{}, defaultVariables: variables{},
	}
}

// outcome is a variable's value within Jinja, which may be undefined, or its error.
type outcome struct {
	value any
	err   error
	// uses holds the definition that each name stood for, or nil.
	uses variables
	// ofOneHost is set once the host's name, groups or facts have been read.
	ofOneHost bool

	exported   any
	isExported bool
}

func (o *outcome) holdsFor(h *Host) bool {
	for name, v := range o.uses {
		if h.variable(name) != v {
			return false
		}
	}
	return true
}

// evaluation is one Lookup.
type evaluation struct {
	*evaluator
	inventory *Inventory
	budget    jinja.Budget
	// begun holds nil while a variable is being worked out, and then its outcome.
	begun map[hostVariable]*outcome
	depth int
}

type hostVariable struct {
	host     *Host
	variable *variable
}

// valueError places a problem at the innermost variable, where it can be repaired.
type valueError struct {
	variable *variable
	cause    error
}

func (e *valueError) Error() string { return e.variable.name + " " + e.cause.Error() }
func (e *valueError) Unwrap() error { return e.cause }

var (
	errLoop      = errors.New("refers to itself, directly or through other variables; give one of them another name")
	errLongChain = fmt.Errorf("is reached through more than %d variables; shorten the chain", maxDepth)
	errTotal     = fmt.Errorf("makes the evaluated values of all hosts exceed %d MiB; make it smaller, or the same for all hosts",
		maxEvaluatedBytes>>20)
	errEncryptedBad = errors.New("contains Jinja that cannot be evaluated (the reason is hidden, " +
		"because it would quote the encrypted file); check it with ansible-vault view, and tag it !unsafe if the braces are plain text")
)

func locate(v *variable, err error) error {
	if _, located := errors.AsType[*valueError](err); located {
		return err
	}
	return &valueError{v, err}
}

func (inv *Inventory) lookUp(h *Host, v *variable) (any, error) {
	inv.evaluator.mutex.Lock()
	defer inv.evaluator.mutex.Unlock()
	e := &evaluation{evaluator: inv.evaluator, inventory: inv}
	o := e.resolve(h, v)
	err := o.err
	if undefined, ok := o.value.(*jinja.Undefined); ok {
		err = undefined.Cause
	}
	if err == nil && !o.isExported {
		before := e.budget.Bytes()
		o.exported, err = e.exportVariable(v, o.value)
		if slices.Contains(e.shared[v], o) {
			e.sharedBytes += e.budget.Bytes()
		} else if err == nil {
			err = e.count(hostVariable{h, v}, e.budget.Bytes()-before)
		}
		o.isExported = err == nil
	}
	if err == nil {
		return o.exported, nil
	}
	err = locate(v, err)
	if e.budget.Exhausted() || errors.Is(err, errTotal) {
		// Running into a limit again for each host would be no quick refusal.
		e.shared[v] = []*outcome{{err: err}}
	}
	inner, _ := errors.AsType[*valueError](err)
	subject := inner.variable.name
	if inner.variable != v {
		subject += ", which " + v.name + " uses,"
	}
	return nil, &causedError{errorAt(cmp.Or(inner.variable.at, v.at), "%s %v", subject, inner.cause), inner.cause}
}

// count is for a value that one host has to itself, and that its caller may keep.
func (e *evaluator) count(value hostVariable, bytes int) error {
	if bytes <= smallValue || e.counted[value] {
		return nil
	}
	if e.evaluatedBytes += bytes; e.evaluatedBytes > maxEvaluatedBytes {
		return errTotal
	}
	e.counted[value] = true
	return nil
}

func (e *evaluation) resolve(h *Host, v *variable) *outcome {
	for _, o := range e.shared[v] {
		if o.holdsFor(h) {
			return o
		}
	}
	key := hostVariable{h, v}
	switch o, begun := e.begun[key]; {
	case o != nil:
		return o
	case begun:
		return &outcome{err: locate(v, errLoop)}
	case e.depth == maxDepth:
		return &outcome{err: locate(v, errLongChain)}
	case e.begun == nil:
		e.begun = map[hostVariable]*outcome{}
	}
	e.begun[key] = nil
	e.depth++
	before := e.budget.Bytes()
	o := (&scope{evaluation: e, host: h, variable: v}).evaluate()
	e.depth--
	e.begun[key] = o
	// Further down, an error may come of the way there and not of the variable.
	if !o.ofOneHost && (o.err == nil || e.depth == 0) && len(e.shared[v]) < maxSharedOutcomes && e.sharedBytes < maxSharedBytes {
		e.shared[v] = append(e.shared[v], o)
		e.sharedBytes += e.budget.Bytes() - before
	}
	return o
}

// scope is one variable being worked out for one host.
type scope struct {
	*evaluation
	host     *Host
	variable *variable
	outcome  outcome
	seeds    int
}

func (s *scope) evaluate() *outcome {
	if s.variable.secret != nil {
		s.inventory.keyring.note(s.variable.secret)
	}
	value, err := toJinja(s.variable.written, s.scalar)
	o := s.outcome                                   // a copy, so that keeping it does not keep the evaluation
	if undefined, ok := err.(*jinja.Undefined); ok { //nolint:errorlint // one that is wrapped has become a true error
		o.value = &jinja.Undefined{Cause: locate(s.variable, undefined.Cause), Unknown: undefined.Unknown}
	} else if err != nil {
		o.err = locate(s.variable, err)
	} else {
		o.value = value
	}
	return &o
}

func (s *scope) scalar(written any) (any, error) {
	if err := s.budget.Charge(valueBytes); err != nil {
		return nil, err
	}
	switch written := written.(type) {
	case string:
		if jinja.IsTemplate(written) {
			return s.renderDiscreetly(written)
		}
	case unclearText:
		return nil, written.problem()
	case vaultText:
		text, err := s.inventory.keyring.open(string(written))
		s.inventory.keyring.note(text)
		return text, err
	}
	return inertScalar(written)
}

// renderDiscreetly keeps the words of a template in an encrypted file out of
// messages: it may be a password that happens to hold braces.
func (s *scope) renderDiscreetly(source string) (any, error) {
	value, err := s.render(source)
	if s.variable.secret == nil {
		return value, err
	}
	if text, ok := value.(string); ok {
		s.inventory.keyring.note(text)
	}
	if _, located := errors.AsType[*valueError](err); err == nil || located || errors.Is(err, ErrNeedsFacts) {
		return value, err
	}
	if undefined, ok := errors.AsType[*jinja.Undefined](err); ok {
		return nil, &jinja.Undefined{Cause: errEncryptedBad, Unknown: undefined.Unknown}
	}
	return nil, errEncryptedBad
}

func (s *scope) render(source string) (any, error) {
	if err := s.inventory.config.refuseJinja; err != nil {
		return nil, err
	}
	// Ansible lets "{{ name }}" alone pass on a number, a boolean or null that is written as such.
	if name, ok := jinja.SoleVariable(source); ok {
		if v := s.host.variable(name); v == nil || keepsItsType(v.written) {
			if value, err := s.Variable(name); err != nil || keepsItsType(value) {
				return value, err
			}
		}
	}
	parsed, known := s.templates[source]
	if !known {
		parsed.template, parsed.err = jinja.Parse(source)
		s.templates[source] = parsed
	}
	if parsed.err != nil {
		return nil, parsed.err
	}
	return parsed.template.Render(s, &s.budget)
}

func keepsItsType(value any) bool {
	switch value.(type) {
	case nil, bool, int, float64:
		return true
	default:
		return false
	}
}

// definition finds a name's definition, and notes that the outcome rests on it.
func (s *scope) definition(name string) *variable {
	if s.outcome.uses == nil {
		s.outcome.uses = variables{}
	}
	v := s.host.variable(name)
	s.outcome.uses[name] = v
	return v
}

func (s *scope) valueOf(v *variable) (any, error) {
	o := s.resolve(s.host, v)
	maps.Copy(s.outcome.uses, o.uses)
	s.outcome.ofOneHost = s.outcome.ofOneHost || o.ofOneHost
	if err := s.budget.Charge(len(o.uses) * valueBytes); err != nil {
		return nil, err
	}
	return o.value, o.err
}
