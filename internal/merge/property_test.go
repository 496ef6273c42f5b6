package merge

import (
	"bytes"
	"encoding/json"
	"maps"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"go.yaml.in/yaml/v3"
	"pgregory.net/rapid"
)

type tree = map[string]any

// Few keys and values, so that the three sides often meet.
var (
	someKey      = rapid.SampledFrom([]string{"A", "B", "C", "D"})
	simpleValue  = rapid.SampledFrom([]any{"1", "2", "x y"})
	awkwardValue = rapid.SampledFrom([]any{"", "1", "on", "true", "it's", "a #b", "$x \\", "\"", "one\nB=two\n", " lead\nx", "\nx"})
)

func nestedValue(depth int) *rapid.Generator[any] {
	leaf := rapid.OneOf(awkwardValue, rapid.SampledFrom([]any{nil, true, 1, 2.5, []any{}, []any{1, "on", tree{"A": " x\ny"}}}))
	if depth == 0 {
		return leaf
	}
	return rapid.OneOf(leaf, rapid.MapOf(someKey, nestedValue(depth-1)).AsAny())
}

// edited returns the tree with some keys changed, at any depth.
func edited(t *rapid.T, original tree, value *rapid.Generator[any]) tree {
	result := maps.Clone(original)
	for _, key := range rapid.SliceOfN(someKey, 0, 3).Draw(t, "keys") {
		inner, isMap := result[key].(tree)
		switch action := rapid.IntRange(0, 3).Draw(t, "action"); {
		case action == 0:
			delete(result, key)
		case action > 1 && isMap:
			result[key] = edited(t, inner, value)
		default:
			result[key] = value.Draw(t, "value")
		}
	}
	return result
}

func lines(header string, line func(key, value string) string) func(tree) []byte {
	return func(values tree) []byte {
		out := append([]byte{}, header...)
		for _, key := range slices.Sorted(maps.Keys(values)) {
			out = append(out, line(key, values[key].(string))+"\n"...)
		}
		return out
	}
}

func asJSON(values tree) []byte {
	out, _ := json.MarshalIndent(values, "", " ")
	return out
}

// asYAML writes block mappings with a comment on every key. The leaves are JSON.
func asYAML(values tree) []byte {
	out := []byte{}
	for _, key := range slices.Sorted(maps.Keys(values)) {
		if inner, _ := values[key].(tree); len(inner) > 0 {
			out = append(out, "# above\n"+key+": # beside\n"...)
			for line := range bytes.Lines(asYAML(inner)) {
				out = append(append(out, "  "...), line...)
			}
			continue
		}
		leaf, _ := json.Marshal(values[key])
		out = append(out, "# above\n"+key+": "+string(leaf)+" # beside\n"...)
	}
	return out
}

var keyedFormats = []struct {
	name   string
	format Format
	value  *rapid.Generator[any]
	encode func(tree) []byte
}{
	{"YAML", YAML, nestedValue(2), asYAML},
	{"JSON", JSON, nestedValue(2), asJSON},
	{"Assignments", Assignments, awkwardValue, lines("", func(k, v string) string {
		return k + "='" + strings.ReplaceAll(v, "'", `'\''`) + "'"
	})},
	{"Section", Section("S"), simpleValue, lines("[S]\n", func(k, v string) string { return k + "=" + v })},
	{"Htpasswd", Htpasswd, simpleValue, lines("", func(k, v string) string { return k + ":" + v })},
}

func TestFilesMergeLikeTheirValuesAndOnlyOnce(t *testing.T) {
	for _, f := range keyedFormats {
		t.Run(f.name, rapid.MakeCheck(func(t *rapid.T) {
			base := rapid.MapOf(someKey, f.value).Draw(t, "base")
			live, want := edited(t, base, f.value), edited(t, base, f.value)
			baseFile, wantFile := f.encode(base), f.encode(want)
			if rapid.Bool().Draw(t, "never applied") {
				base, baseFile = nil, nil
			}
			overwrite := rapid.Bool().Draw(t, "overwrite")

			merged, conflicts, err := Merge(f.format, baseFile, f.encode(live), wantFile, overwrite)
			if err != nil {
				t.Fatal(err)
			}
			expected, expectedConflicts := Values(base, live, want, overwrite)
			if got, err := f.format.(keyed).decode(merged); err != nil || !equal(got, expected) || !slices.Equal(conflicts, expectedConflicts) {
				t.Fatalf("got %q, %v, %v; expected %v, %v", merged, conflicts, err, expected, expectedConflicts)
			}
			// The old base is what a run finds after a crash between file and baseline.
			for _, baseline := range [][]byte{baseFile, wantFile} {
				if again, _, err := Merge(f.format, baseline, merged, wantFile, overwrite); err != nil || !bytes.Equal(again, merged) {
					t.Fatalf("a second merge turned %q into %q, %v", merged, again, err)
				}
			}
		}))
	}
}

// checkRule states the rule for one level, and descends.
func checkRule(t *rapid.T, prefix string, base, live, want, merged tree, conflicts []Conflict) {
	same := func(key string, a, b tree) bool {
		x, inA := a[key]
		y, inB := b[key]
		return inA == inB && cmp.Equal(x, y)
	}
	for _, key := range []string{"A", "B", "C", "D"} {
		liveMap, liveIsMap := live[key].(tree)
		wantMap, wantIsMap := want[key].(tree)
		reported := slices.ContainsFunc(conflicts, func(c Conflict) bool { return c.Key == prefix+key })
		var ok bool
		switch {
		case same(key, want, base):
			ok = same(key, merged, live) && !reported
		case same(key, live, base), same(key, live, want):
			ok = same(key, merged, want) && !reported
		case liveIsMap && wantIsMap:
			baseMap, _ := base[key].(tree)
			checkRule(t, prefix+key+".", baseMap, liveMap, wantMap, merged[key].(tree), conflicts)
			ok = !reported
		default:
			ok = same(key, merged, live) && reported
		}
		if !ok {
			t.Fatalf("%s%s: base %v, live %v, want %v gave %v, %v", prefix, key, base, live, want, merged, conflicts)
		}
	}
}

func TestHandEditsSurviveAndInputsStayAsTheyWere(t *testing.T) {
	value := nestedValue(2)
	rapid.Check(t, func(t *rapid.T) {
		base := rapid.MapOf(someKey, value).Draw(t, "base")
		live, want := edited(t, base, value), edited(t, base, value)
		inputs := tree{"base": base, "live": live, "want": want}
		before := asJSON(inputs)
		merged, conflicts := Values(base, live, want, false)
		checkRule(t, "", base, live, want, merged, conflicts)
		scribble(merged)
		if !bytes.Equal(before, asJSON(inputs)) {
			t.Fatal("an input changed, or shares memory with the result")
		}
	})
}

func scribble(value any) {
	switch v := value.(type) {
	case tree:
		for _, inner := range v {
			scribble(inner)
		}
		v["scribbled"] = true
	case []any:
		clear(v)
	}
}

func TestYAMLStringsSurviveAnEditInAnyStyle(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		header := rapid.SampledFrom([]string{"|", "|-", "|+", ">", ">-", "|2", ">2+", ""}).Draw(t, "header")
		body := rapid.SliceOfN(rapid.SampledFrom([]string{"", "x", " y", "# z", "w ", "\tv"}), 1, 4).Draw(t, "lines")
		live := []byte("text: " + header + "\n  " + strings.Join(body, "\n  ") + "\nother: 1\n")
		var before, after tree
		if yaml.Unmarshal(live, &before) != nil {
			t.Skip("not YAML")
		}
		merged, _, err := Merge(YAML, nil, live, []byte("other: 2\n"), false)
		if err != nil || yaml.Unmarshal(merged, &after) != nil || after["text"] != before["text"] {
			t.Fatalf("%q became %q, %v", live, merged, err)
		}
	})
}

func FuzzMergeNeverPanics(f *testing.F) {
	f.Add("a: 1\n", "a: &x {b: 1}\nc: *x\n", "a: {b: 2}\n")
	f.Add("A=1\n", "if x; then\nA='1\n'\nfi\nB=\"\\\"\"", "[S]\nA=2\n")
	f.Add("{}", `{"a":{"b":1},"a":2}`, `{"a":{"c":1}}`)
	f.Fuzz(func(t *testing.T, base, live, want string) {
		for _, k := range keyedFormats {
			if _, conflicts, _ := Merge(k.format, []byte(base), []byte(live), []byte(want), true); conflicts != nil {
				t.Errorf("%s: conflicts despite overwrite: %v", k.name, conflicts)
			}
		}
	})
}
