package jinja

import (
	"maps"
	"slices"
	"strings"
)

// call is one use of a filter, test, method or function. That takes its
// arguments in order, and any that it leaves are refused, so that an
// unsupported option is never ignored.
type call struct {
	*run
	name       string
	positional []any
	named      *Dict
	taken      []any // the names used
}

// callSteps is what setting up a call costs, beside one step.
const callSteps = 4

func (c *call) option(name string, otherwise any) any {
	if value, found := c.named.values[name]; found {
		c.taken = append(c.taken, name)
		return value
	}
	return otherwise
}

func (c *call) optional(name string, otherwise any) any {
	if len(c.positional) == 0 {
		return c.option(name, otherwise)
	}
	value := c.positional[0]
	c.positional = c.positional[1:]
	return value
}

func (c *call) required(name string) any {
	value := c.optional(name, Absent)
	if value == Absent {
		fail("calls %s without its argument %s; give it", c.name, name)
	}
	return value
}

func (c *call) flag(name string) bool { return truth(c.optional(name, false)) }

func (c *call) string(value any) string {
	text, ok := plain(value).(string)
	if !ok {
		failType(c.name, value)
	}
	return text
}

func (c *call) whole(value any) int {
	n, ok := asWhole(value)
	if !ok {
		failType(c.name, value)
	}
	return n
}

func (c *call) mapping(value any) Mapping {
	m, ok := value.(Mapping)
	if !ok {
		failType(c.name, value)
	}
	return m
}

// rest takes all the arguments that are left.
func (c *call) rest() ([]any, *Dict) {
	positional, named := c.positional, c.named
	c.positional, c.named = nil, &Dict{}
	return positional, named
}

func (c *call) restPositional() []any {
	positional := c.positional
	c.positional = nil
	return positional
}

func (c *call) finish() {
	c.spend(callSteps)
	if len(c.positional) > 0 {
		fail("gives %s more arguments than are supported; remove the last", c.name)
	}
	for _, name := range c.named.keys {
		if !slices.Contains(c.taken, name) {
			failUnsupported("argument of "+c.name, c.text(name))
		}
	}
}

type filter func(c *call, value any) any

// filters is filled in init, because map and select look into it.
var filters = map[string]filter{}

func init() {
	for _, table := range []map[string]filter{choiceFilters, dataFilters, listFilters, mappingFilters, passwordFilters, regexFilters} {
		maps.Copy(filters, table)
	}
	for name, f := range textFilters {
		filters[name] = func(c *call, value any) any { return c.onText(f, c.text(value)) }
	}
	for name, f := range pathFilters {
		filters[name] = func(c *call, value any) any { return c.onText(f, c.string(value)) }
	}
}

// textFunction's result is counted afterwards. One that can multiply its input reserves first.
type textFunction func(c *call, text string) any

func (c *call) onText(f textFunction, text string) any {
	c.scan(text)
	result := f(c, text)
	if made, ok := result.(string); ok {
		c.reserve(len(made), 1)
	}
	return result
}

func builtinName(name string) string { return strings.TrimPrefix(name, "ansible.builtin.") }

func (c *call) filter(value any) any {
	f := filters[builtinName(c.name)]
	if f == nil {
		failUnsupported("filter", c.name)
	}
	result := f(c, value)
	c.finish()
	return result
}

func (c *call) function() any {
	var result any
	switch c.name {
	case "lookup":
		result = c.lookup(false)
	case "query", "q":
		result = c.lookup(true)
	case "range":
		result = c.numberRange()
	case "dict":
		result = c.fill(&Dict{})
	default:
		failUnsupported("function", c.name)
	}
	c.finish()
	return result
}

func (c *call) numberRange() []any {
	first, end := 0, c.whole(c.required("stop"))
	if len(c.positional) > 0 {
		first, end = end, c.whole(c.required("stop"))
	}
	step := c.whole(c.optional("step", 1))
	count := wholeArithmetic(0, "-", wholeArithmetic(wholeArithmetic(first, "-", end), "//", step))
	if count > maxRange {
		fail("makes a range of more than %d numbers; check its ends", maxRange)
	}
	numbers := []any{}
	for i := range count {
		numbers = c.push(numbers, first+i*step)
	}
	return numbers
}

// fill takes the arguments of Python's dict and dict.update.
func (c *call) fill(d *Dict) *Dict {
	source := c.optional("", []any{})
	if m, ok := source.(Mapping); ok {
		source = c.pairs(m)
	}
	for _, item := range append(c.items(source), c.pairs(c.named)...) {
		pair := c.items(item)
		if len(pair) != 2 {
			failType(c.name, item)
		}
		c.put(d, pair[0], pair[1])
	}
	c.named = &Dict{}
	return d
}

func (r *run) pairs(m Mapping) []any {
	r.reserve(len(m.Keys()), entryBytes)
	return r.transform(m.Keys(), func(key any) any { return Tuple{key, r.entry(m, key)} })
}
