package cluster

import (
	"fmt"
	"maps"
	"slices"
	"strings"
)

// entry reads one mapping inside a list variable, and remembers which keys it
// was asked for, so that none is silently ignored.
type entry struct {
	reader   *reader
	variable string
	// label is such as "entry 2", or empty for a mapping that is the whole value.
	label  string
	fields map[string]any
	asked  map[string]bool
}

func (r *reader) entryOf(variable, label string, fields map[string]any) *entry {
	return &entry{reader: r, variable: variable, label: label, fields: fields, asked: map[string]bool{}}
}

func (r *reader) entriesOf(variable, noun string, list []any) []*entry {
	var entries []*entry
	for i, item := range list {
		label := fmt.Sprintf("%s %d", noun, i+1)
		fields, ok := item.(map[string]any)
		if !ok {
			r.refuse(variable, label+" is not a mapping", "write it as {'key': 'value'}")
			continue
		}
		entries = append(entries, r.entryOf(variable, label, fields))
	}
	return entries
}

func (e *entry) refuse(what, fix string) { e.reader.refuse(e.variable, e.says(what), fix) }

func (e *entry) says(what string) string { return strings.TrimSpace(e.label + " " + what) }

func field[T any](e *entry, key string, fallback T, convert func(any) (T, bool), wanted string) T {
	e.asked[key] = true
	value := e.fields[key]
	if value == nil {
		return fallback
	}
	converted, ok := convert(value)
	if !ok {
		e.refuse(fmt.Sprintf("has a %s that is not %s", key, wanted), "correct it")
		return fallback
	}
	return converted
}

func (e *entry) text(key, fallback string) string {
	return field(e, key, fallback, asLine, "one line of text")
}

func (e *entry) required(key string) string {
	if e.fields[key] == nil || e.fields[key] == "" {
		e.refuse("has no "+key, "add it")
	}
	return e.text(key, "")
}

func (e *entry) boolean(key string, fallback bool) bool {
	return field(e, key, fallback, asBoolean, "true or false")
}

func (e *entry) integer(key string, highest int) int {
	return field(e, key, 0, func(value any) (int, bool) {
		n, ok := asInteger(value)
		return n, ok && n >= 0 && n <= highest
	}, "a whole number")
}

func (e *entry) list(key string) []any { return field(e, key, nil, asList, "a list") }

// finish reports the keys that nothing asked for.
func (e *entry) finish() {
	for _, key := range slices.Sorted(maps.Keys(e.fields)) {
		if !e.asked[key] {
			e.reader.warn(e.variable, e.says(fmt.Sprintf("has the key %q, which has no effect", key)), didYouMean(key, slices.Sorted(maps.Keys(e.asked)), ""))
		}
	}
}
