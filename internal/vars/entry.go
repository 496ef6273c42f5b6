package vars

import (
	"fmt"
	"maps"
	"slices"
	"strings"
)

// Entry reads one mapping inside a list variable, and remembers which keys it
// was asked for, so that none is silently ignored.
type Entry struct {
	Reader   *Reader
	Variable string
	// Label is such as "entry 2", or empty for a mapping that is the whole value.
	Label  string
	Fields map[string]any
	asked  map[string]bool
}

func (r *Reader) EntryOf(variable, label string, fields map[string]any) *Entry {
	return &Entry{Reader: r, Variable: variable, Label: label, Fields: fields, asked: map[string]bool{}}
}

func (r *Reader) EntriesOf(variable, noun string, list []any) []*Entry {
	var entries []*Entry
	for i, item := range list {
		label := fmt.Sprintf("%s %d", noun, i+1)
		fields, ok := item.(map[string]any)
		if !ok {
			r.Refuse(variable, label+" is not a mapping", "write it as {'key': 'value'}")
			continue
		}
		entries = append(entries, r.EntryOf(variable, label, fields))
	}
	return entries
}

func (e *Entry) Refuse(what, fix string) { e.Reader.Refuse(e.Variable, e.Says(what), fix) }

func (e *Entry) Says(what string) string { return strings.TrimSpace(e.Label + " " + what) }

func Field[T any](e *Entry, key string, fallback T, convert func(any) (T, bool), wanted string) T {
	e.asked[key] = true
	value := e.Fields[key]
	if value == nil {
		return fallback
	}
	converted, ok := convert(value)
	if !ok {
		e.Refuse(fmt.Sprintf("has a %s that is not %s", key, wanted), "correct it")
		return fallback
	}
	return converted
}

func (e *Entry) Text(key, fallback string) string {
	return Field(e, key, fallback, AsLine, "one line of text")
}

func (e *Entry) Required(key string) string {
	if e.Fields[key] == nil || e.Fields[key] == "" {
		e.Refuse("has no "+key, "add it")
	}
	return e.Text(key, "")
}

func (e *Entry) Boolean(key string, fallback bool) bool {
	return Field(e, key, fallback, AsBoolean, "true or false")
}

func (e *Entry) Integer(key string, highest int) int {
	return Field(e, key, 0, func(value any) (int, bool) {
		n, ok := AsInteger(value)
		return n, ok && n >= 0 && n <= highest
	}, "a whole number")
}

func (e *Entry) List(key string) []any { return Field(e, key, nil, AsList, "a list") }

// Accept keeps Finish from reporting keys that are read straight from Fields.
func (e *Entry) Accept(keys ...string) {
	for _, key := range keys {
		e.asked[key] = true
	}
}

// Accepted reports whether a key has been read.
func (e *Entry) Accepted(key string) bool { return e.asked[key] }

// Warn reports something about the entry that stops nothing.
func (e *Entry) Warn(what, fix string) { e.Reader.Warn(e.Variable, e.Says(what), fix) }

// Finish reports the keys that nothing asked for.
func (e *Entry) Finish() {
	for _, key := range slices.Sorted(maps.Keys(e.Fields)) {
		if !e.asked[key] {
			e.Warn(fmt.Sprintf("has the key %q, which has no effect", key), DidYouMean(key, slices.Sorted(maps.Keys(e.asked)), ""))
		}
	}
}
