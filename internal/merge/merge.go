// Package merge makes three-way merges that let hand edits survive.
//
// Throughout, base is what shiftctl last applied (nil: never), live is what is
// on the host (nil: absent) and want is what the inventory now gives. A key that
// only one side changed since base takes that side's value. A key that both
// changed, differently, is a conflict.
package merge

import (
	"bytes"
	"errors"
	"fmt"
)

// Format says how a file divides into keys.
type Format interface {
	merge(base, live, want []byte, overwrite bool) ([]byte, []Conflict, error)
}

var (
	// Text is a file without keys, which changes as a whole.
	Text Format = text{}
	// YAML is one document that holds a mapping, as YAML 1.1 reads it.
	YAML Format = keyed{yamlSyntax{}}
	// JSON is one object.
	JSON Format = keyed{jsonSyntax{}}
	// Assignments is a shell or systemd file of KEY=VALUE.
	Assignments Format = keyed{lineSyntax{assignments{}}}
	// Htpasswd is lines of user:hash.
	Htpasswd Format = keyed{lineSyntax{htpasswd{}}}
)

// Section is the KEY=VALUE lines inside one [section] of an ini file. Base and
// want hold that header and its keys; live may hold other sections too.
func Section(name string) Format { return keyed{lineSyntax{section{name}}} }

// Conflict is a key that a hand edit and the inventory both changed. The values
// are not masked: one typed on the host may be a secret that no redactor knows.
type Conflict struct {
	// Key is dotted. It is empty for a Text file.
	Key string
	// Live and Want are "(absent)" for a side without the key. For a Text file
	// they are the first line on which the two differ.
	Live, Want string
}

// Absent stands for the value of a key that one side lacks.
const Absent = "(absent)"

// Merge gives the content that the file should have. If nothing changes in
// meaning, that is live byte for byte. A key in conflict keeps its live value,
// unless overwrite is set: then want wins and no conflict is returned.
//
// With a nil base, want's keys win and live's other keys stay.
func Merge(f Format, base, live, want []byte, overwrite bool) (merged []byte, conflicts []Conflict, err error) {
	if live == nil {
		return want, nil, nil
	}
	return f.merge(base, live, want, overwrite)
}

// syntax reads and edits a file of keys. Its errors quote none of the content,
// which may be secret.
type syntax interface {
	decode(content []byte) (map[string]any, error)
	// edit makes the changes to live, copying new values as want spells them.
	edit(live, want []byte, changes edits) ([]byte, error)
}

type keyed struct{ syntax }

func (k keyed) merge(base, live, want []byte, overwrite bool) ([]byte, []Conflict, error) {
	wantTree, err := k.decode(want)
	if err != nil {
		return nil, nil, fmt.Errorf("cannot parse the new content: %w", err)
	}
	liveTree, err := k.decode(live)
	if err != nil && overwrite {
		return want, nil, nil
	} else if err != nil {
		return nil, nil, fmt.Errorf("cannot parse the file on the host: %w", err)
	}
	baseTree, err := k.decode(base)
	if err != nil && !overwrite {
		return nil, nil, fmt.Errorf("cannot parse the record of what was last applied: %w", err)
	}

	c := comparison{wantWins: overwrite, neverApplied: base == nil || err != nil}
	changes := c.compare(nil, baseTree, liveTree, wantTree)
	if len(changes) == 0 {
		return live, c.conflicts, nil
	}
	if bytes.Equal(live, base) {
		return want, nil, nil
	}
	merged, err := k.edit(live, want, changes)
	if err != nil {
		return nil, nil, err
	}
	// What is about to replace a cluster's configuration is read back first.
	changes.apply(liveTree, wantTree)
	if got, err := k.decode(merged); err != nil || !equal(got, liveTree) {
		if overwrite {
			return want, nil, nil
		}
		return nil, nil, errors.New("cannot edit the file on the host without changing the meaning of its other keys")
	}
	return merged, c.conflicts, nil
}

type text struct{}

func (text) merge(base, live, want []byte, overwrite bool) ([]byte, []Conflict, error) {
	switch {
	case bytes.Equal(live, want), base != nil && bytes.Equal(want, base):
		return live, nil, nil
	case base == nil, bytes.Equal(live, base), overwrite:
		return want, nil, nil
	default:
		return live, []Conflict{firstDifference(live, want)}, nil
	}
}

func firstDifference(live, want []byte) Conflict {
	liveLines, wantLines := bytes.Split(live, []byte("\n")), bytes.Split(want, []byte("\n"))
	at := 0
	for at < len(liveLines) && at < len(wantLines) && bytes.Equal(liveLines[at], wantLines[at]) {
		at++
	}
	show := func(lines [][]byte) string {
		if at >= len(lines) || at == len(lines)-1 && len(lines[at]) == 0 {
			return Absent
		}
		return string(lines[at])
	}
	return Conflict{Live: show(liveLines), Want: show(wantLines)}
}
