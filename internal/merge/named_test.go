package merge

import (
	"strings"
	"testing"
)

func TestNamedEntriesAreMergedOneByOne(t *testing.T) {
	const base = "[{name: a, v: 1}, {name: b, v: 1}]"
	for _, test := range []struct{ live, want, merged, conflict string }{
		{"[{name: b, v: 5}, {name: a, v: 1}]", "[{name: a, v: 2}, {name: b, v: 1}]", "[{name: b, v: 5}, {name: a, v: 2}]", ""},
		{"[{name: a, v: 1}, {name: b, v: 5}]", "[{name: b, v: 1}, {name: c, v: 1}]", "[{name: b, v: 5}, {name: c, v: 1}]", ""},
		{"[{name: a, v: 1, w: ''}]", "[{name: a, v: 1, w: x}, {name: b, v: 1}]", "[{name: a, v: 1, w: x}]", ""},
		{"[{name: a, v: 5}, {name: b, v: 1}]", "[{name: a, v: 2}, {name: b, v: 1}]", "", "list.a.v"},
		{"[{name: a, v: 5}, {name: b, v: 1}]", "[{name: b, v: 1}]", "", "list.a"},
		{"[{name: a, v: 1}, {name: a, v: 1}]", "[{name: a, v: 2}, {name: b, v: 1}]", "", "list"},
		{"[{name: a, v: 1}, plain]", "[{name: a, v: 2}, {name: b, v: 1}]", "", "list"},
	} {
		file := func(list string) []byte { return []byte("list: " + list + "\n") }
		if test.conflict != "" {
			test.merged = test.live
		}
		merged, conflicts, err := Merge(NamedYAML, file(base), file(test.live), file(test.want), false)
		var keys []string
		for _, conflict := range conflicts {
			keys = append(keys, conflict.Key)
		}
		if err != nil || string(merged) != string(file(test.merged)) || strings.Join(keys, " ") != test.conflict {
			t.Errorf("%+v: %s, %v, %v", test, merged, conflicts, err)
		}
	}
}
