package merge

import (
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
)

// none stands for a nil side in the tables.
const none = "\x00"

func content(s string) []byte {
	if s == none {
		return nil
	}
	return []byte(s)
}

type mergeCase struct {
	name, base, live, want string
	overwrite              bool
	merged                 string
	conflicts              []Conflict
}

func runCases(t *testing.T, f Format, cases []mergeCase) {
	t.Helper()
	for _, c := range cases {
		t.Run(c.name, func(t *testing.T) {
			merged, conflicts, err := Merge(f, content(c.base), content(c.live), content(c.want), c.overwrite)
			if err != nil {
				t.Fatal(err)
			}
			if diff := cmp.Diff(c.merged, string(merged)); diff != "" || merged == nil {
				t.Errorf("merged is %q (-expected +got):\n%s", merged, diff)
			}
			if diff := cmp.Diff(c.conflicts, conflicts); diff != "" {
				t.Errorf("conflicts (-expected +got):\n%s", diff)
			}
		})
	}
}

func TestText(t *testing.T) {
	runCases(t, Text, []mergeCase{
		{name: "absent", base: "a", live: none, want: "a", merged: "a"},
		{name: "never applied", base: none, live: "packaged", want: "b", merged: "b"},
		{name: "never applied and wanted empty", base: none, live: "packaged", want: "", merged: ""},
		{name: "hand edit", base: "a", live: "hand", want: "a", merged: "hand"},
		{name: "hand edit outlasts overwrite", base: "a", live: "hand", want: "a", overwrite: true, merged: "hand"},
		{name: "emptied by hand", base: "a", live: "", want: "a", merged: ""},
		{name: "inventory change", base: "a", live: "a", want: "b", merged: "b"},
		{name: "same change", base: "a", live: "b", want: "b", merged: "b"},
		{name: "conflict", base: "x\na\n", live: "x\nhand\n", want: "x\nb\n", merged: "x\nhand\n", conflicts: []Conflict{{"", "hand", "b"}}},
		{name: "conflict at the end", base: "a\n", live: "x\n", want: "x\nb\n", merged: "x\n", conflicts: []Conflict{{"", Absent, "b"}}},
		{name: "overwrite", base: "a", live: "hand", want: "b", overwrite: true, merged: "b"},
	})
}

func TestYAML(t *testing.T) {
	runCases(t, YAML, []mergeCase{
		{
			name: "same meaning keeps live's bytes", base: "a: 1\n", live: "{a:   2.0, 'b': yes}", want: "b: true\na: 2\n",
			merged: "{a:   2.0, 'b': yes}",
		},
		{name: "respelled want changes nothing", base: "a: 1\n", live: "a: 1\n", want: "# new\na:  1\n", merged: "a: 1\n"},
		{
			name: "untouched live gives want's bytes", base: "a: 1\n", live: "a: 1\n", want: "---\nl:\n- x\n\na:  2\n",
			merged: "---\nl:\n- x\n\na:  2\n",
		},
		{
			name: "comments, order and unknown keys stay",
			base: "m: {a: 1, b: 1}\nz: 1\n", want: "m: {a: 2, b: 1, c: 3}\nz: 1\n",
			live:   "# top\n\nz: 1\nm: # map\n  # about b\n  b: 9\n  a: 1 # why\n  mine: x\n# end\n",
			merged: "# top\n\nz: 1\nm: # map\n  # about b\n  b: 9\n  a: 2 # why\n  mine: x\n  c: 3\n# end\n",
		},
		{
			name: "compact lists stay compact", base: "a: 1\n", live: "a: 1\nm:\n  l:\n  - x\n", want: "a: 2\n",
			merged: "a: 2\nm:\n  l:\n  - x\n",
		},
		{
			name: "indented lists stay indented", base: "a: 1\n", live: "a: 1\nm:\n  l:\n    - x\n", want: "a: 2\n",
			merged: "a: 2\nm:\n  l:\n    - x\n",
		},
		{
			name: "a new list follows live's indentation", base: "a: 1\n", live: "a: 1\nl:\n  - x\n", want: "a: 1\nk:\n- z\n",
			merged: "a: 1\nl:\n  - x\nk:\n  - z\n",
		},
		{name: "deletion by hand stays", base: "a: 1\nb: 1\n", live: "b: 1\n", want: "a: 1\nb: 2\n", merged: "b: 2\n"},
		{
			name: "a dropped key leaves the file's heading", base: "a: 1\n", live: "# heading\na: 1\nmine: 1\n", want: "{}",
			merged: "# heading\nmine: 1\n",
		},
		{
			name: "want's quoting", base: none, live: "a: on\nb: true\nc: on\n", want: "a: 'on'\nb: \"true\"\nd: '0644'\n",
			merged: "a: 'on'\nb: \"true\"\nc: on\nd: '0644'\n",
		},
		{name: "null is not absence", base: "a: 1\n", live: "a: 1 # why\n", want: "a: 1\nb: null\n", merged: "a: 1 # why\nb: null\n"},
		{
			name: "lists are atomic", base: "m: {l: [a]}\nx: 1\n", live: "m: {l: [a, b]}\nx: 1\n", want: "m: {l: [a, c]}\nx: 2\n",
			merged: "m: {l: [a, b]}\nx: 2\n", conflicts: []Conflict{{"m.l", `["a","b"]`, `["a","c"]`}},
		},
		{name: "deleted against changed", base: "a: 1\n", live: "", want: "a: 2\n", merged: "", conflicts: []Conflict{{"a", Absent, "2"}}},
		{
			name: "edited map against dropped", base: "m: {a: 1}\n", live: "m: {a: 1, b: 2}\n", want: "", merged: "m: {a: 1, b: 2}\n",
			conflicts: []Conflict{{"m", `{"a":1,"b":2}`, Absent}},
		},
		{
			name: "overwrite takes only the conflict", base: "a: 1\nb: 1\n", live: "a: 5\nb: 5\n", want: "a: 2\nb: 1\n", overwrite: true,
			merged: "a: 2\nb: 5\n",
		},
		{name: "empty file", base: none, live: "", want: "a:  1\n", merged: "a:  1\n"},
		{name: "only comments", base: none, live: "# mine\n", want: "a: 1\n", merged: "# mine\n\na: 1\n"},
		{name: "an empty map grows as a block", base: none, live: "m: {} # why\n", want: "m:\n  a: 1\n", merged: "m: # why\n  a: 1\n"},
		{name: "a block shrinks to nothing", base: "m: {a: 1}", live: "m: # why\n  a: 1\nz: 1\n", want: "m: {}", merged: "m: {} # why\nz: 1\n"},
		{
			name: "an alias keeps its value", base: none, live: "a: &x {k: 1}\nb: *x\nc: {<<: *x, j: 1}\n", want: "a: {k: 2}\n",
			merged: "a: {k: 2}\nb: {k: 1}\nc: {j: 1, k: 1}\n",
		},
		{name: "the last of a repeated key counts", base: "a: 2\n", live: "a: 1\na: 2\n", want: "a: 3\n", merged: "a: 3\n"},
		{
			name: "folded text", base: none, live: "t: >\n  one\n  two\n    deep\n  end\n", want: "a: 1\n",
			merged: "t: |\n  one two\n    deep\n  end\na: 1\n",
		},
		{name: "null in a flow map", base: none, live: "m: {a: }\n", want: "b: 1\n", merged: "m: {a: null}\nb: 1\n"},
		{name: "overwrite mends a broken baseline", base: "{", live: "a: 1\nb: 1\n", want: "a: 2\n", overwrite: true, merged: "a: 2\nb: 1\n"},
	})
}

func TestJSON(t *testing.T) {
	runCases(t, JSON, []mergeCase{
		{
			name: "another registry's login stays", base: none,
			live: "{\n\t\"z\": 12345678901234567890,\n\t\"auths\": {\n\t\t\"other\": {\n\t\t\t\"auth\": \"<b3>\"\n\t\t}\n\t}\n}",
			want: `{"auths":{"ours":{"auth":"eA=="}}}`,
			merged: "{\n\t\"z\": 12345678901234567890,\n\t\"auths\": {\n\t\t\"other\": {\n\t\t\t\"auth\": \"<b3>\"\n\t\t},\n\t\t\"ours\": {\n" +
				"\t\t\t\"auth\": \"eA==\"\n\t\t}\n\t}\n}",
		},
		{name: "same meaning", base: none, live: `{ "a": 1.0, "b": "\u0078" }`, want: `{"b":"x","a":1}`, merged: `{ "a": 1.0, "b": "\u0078" }`},
		{
			name: "large integers differ", base: none, live: `{"a":9007199254740992}`, want: `{"a":9007199254740993}`,
			merged: `{"a":9007199254740993}`,
		},
		{name: "dropped key", base: `{"a":1}`, live: `{"a":1,"b":2}` + "\n", want: `{}`, merged: `{"b":2}` + "\n"},
		{name: "an empty object takes want's layout", base: none, live: "{}", want: "{\n  \"a\": 1\n}\n", merged: "{\n  \"a\": 1\n}\n"},
		{name: "blank file", base: none, live: "\n", want: `{"a":1}`, merged: `{"a":1}`},
		{
			name: "conflict", base: `{"a":"x"}`, live: `{"a":""}`, want: `{"a":["<"]}`, merged: `{"a":""}`,
			conflicts: []Conflict{{"a", `""`, `["<"]`}},
		},
	})
}

func TestAssignments(t *testing.T) {
	const block = "if [ -z \"${DOCKER_CERT_PATH}\" ]; then\n    DOCKER_CERT_PATH=/etc/docker\nfi\n"
	runCases(t, Assignments, []mergeCase{
		{
			name: "packaged sysconfig", base: none,
			live:   "# Don't forget\nOPTIONS='--selinux-enabled'\n" + block + "#DOCKER_TMPDIR=/var/tmp",
			want:   "OPTIONS='--a --b'\nNO_PROXY=.svc\n",
			merged: "# Don't forget\nOPTIONS='--a --b'\n" + block + "#DOCKER_TMPDIR=/var/tmp\nNO_PROXY=.svc\n",
		},
		{
			name: "blanks between flags are no edit", base: "OPTIONS='--a --b'\n", live: "OPTIONS='   --a  --b'\n", want: "OPTIONS=--c\n",
			merged: "OPTIONS=--c\n",
		},
		{name: "a block is not edited", base: none, live: block, want: "DOCKER_CERT_PATH=/x\n", merged: block + "DOCKER_CERT_PATH=/x\n"},
		{
			name: "blocks on one line", base: none, live: "if x; then A=0; fi\nf() { y; }\necho 'if so' ${A}\nA=1\n", want: "A=2\n",
			merged: "if x; then A=0; fi\nf() { y; }\necho 'if so' ${A}\nA=2\n",
		},
		{
			name: "nested blocks", base: none, live: "for x in y; do\nif z\nthen\nA=0\nfi\nA=0\ndone\n", want: "A=2\n",
			merged: "for x in y; do\nif z\nthen\nA=0\nfi\nA=0\ndone\nA=2\n",
		},
		{
			name: "compared after unquoting", base: none, live: "A=\"it's \\$x\"\r\nB=x y  \nC=a\\\nb\nD=#\n",
			want: "A='it'\\''s $x'\nB='x y'\nC=ab\nD='#'\n", merged: "A=\"it's \\$x\"\r\nB=x y  \nC=a\\\nb\nD=#\n",
		},
		{
			name: "a value over several lines", base: none, live: "A='one\nB=inside\n'\nC=\"x \\\n y\"\nD=1\n", want: "A=1\nB=2\nC=3\n",
			merged: "A=1\nC=3\nD=1\nB=2\n",
		},
		{name: "export and indent stay", base: none, live: "  export A=1\n", want: "A=2\n", merged: "  export A=2\n"},
		{name: "a trailing comment moves up", base: none, live: "A=1 # why\n", want: "A=2\n", merged: "# why\nA=2\n"},
		{name: "the last assignment counts", base: "A=2\n", live: "A=1\nA=2\n", want: "A=3\n", merged: "A=1\nA=3\n"},
		{name: "a dropped key goes everywhere", base: "A=2\n", live: "A=1\nA=2\n", want: "", merged: ""},
		{name: "empty is not absent", base: none, live: "B=1\n", want: "A=\n", merged: "B=1\nA=\n"},
		{name: "conflict", base: "A=1\n", live: "A='x y'\n", want: "A=2\n", merged: "A='x y'\n", conflicts: []Conflict{{"A", "x y", "2"}}},
	})
}

func TestSection(t *testing.T) {
	const want = "[Journal]\nStorage=persistent\n"
	runCases(t, Section("Journal"), []mergeCase{
		{
			name: "packaged file", base: none, live: "# top\n[Journal]\n#Storage=auto\n", want: want,
			merged: "# top\n[Journal]\n#Storage=auto\nStorage=persistent\n",
		},
		{
			name: "spaces mean nothing", base: none, live: "[Journal]\n Storage = persistent\n", want: want,
			merged: "[Journal]\n Storage = persistent\n",
		},
		{
			name: "other sections stay", base: none, want: want,
			live:   "[Journal]\nSeal=no\n\n# next\n[Other]\nStorage=auto\n",
			merged: "[Journal]\nSeal=no\nStorage=persistent\n\n# next\n[Other]\nStorage=auto\n",
		},
		{name: "missing section", base: none, live: "[Other]\nA=1", want: want, merged: "[Other]\nA=1\n\n" + want},
		{
			name: "repeated section", base: none, live: "[Journal]\nStorage=a\n[Journal]\nStorage=b \\\n c\n", want: want,
			merged: "[Journal]\nStorage=a\n" + want,
		},
		{name: "dropped key", base: want, live: want + "[Other]\nStorage=x\n", want: "[Journal]\n", merged: "[Journal]\n[Other]\nStorage=x\n"},
		{
			name: "conflict", base: "[Journal]\nStorage=auto\n", live: "[Journal]\nStorage=none\n", want: want, merged: "[Journal]\nStorage=none\n",
			conflicts: []Conflict{{"Storage", "none", "persistent"}},
		},
	})
}

func TestHtpasswd(t *testing.T) {
	runCases(t, Htpasswd, []mergeCase{
		{
			name: "users added by hand stay", base: "ann:1\nbob:1\n", live: "# ours\neve:9\nann:1\nbob:1", want: "ann:2\ncat:a:b\n",
			merged: "# ours\neve:9\nann:2\ncat:a:b\n",
		},
		{name: "a password changed by hand stays", base: "ann:1\n", live: "ann:9\n", want: "ann:1\n", merged: "ann:9\n"},
		{name: "conflict", base: "ann:1\n", live: "ann:9\n", want: "", merged: "ann:9\n", conflicts: []Conflict{{"ann", "9", Absent}}},
	})
}

func TestUnparsableLiveFile(t *testing.T) {
	for _, c := range []struct {
		format              Format
		live, want, message string
	}{
		{YAML, "a: 1\nb: hunter2: x\n", "a: 1\n", "line 2: not valid YAML"},
		{YAML, "a: *hunter2\n", "a: 1\n", "not valid YAML"},
		{YAML, "hunter2\n", "a: 1\n", "not a YAML mapping"},
		{YAML, "a: 1\n---\nb: hunter2\n", "a: 1\n", "line 2: a second YAML document"},
		{YAML, "a: &hunter2 [*hunter2]\n", "a: 1\n", "aliases"},
		{YAML, "[hunter2]: 1\n", "a: 1\n", "not a scalar"},
		{YAML, "<<: hunter2\n", "a: 1\n", "only a mapping"},
		{JSON, "{\n\"a\": hunter2}", "{}", "line 2: not valid JSON"},
		{JSON, "{} hunter2", "{}", "line 1: not valid JSON"},
		{JSON, `["hunter2"]`, "{}", "not a JSON object"},
		{Assignments, "A=1\nB='hunter2\n", "A=1\n", "line 2: a quote"},
		{Assignments, "A=hunter2\\", "A=1\n", "line 1: a quote or a continued line"},
		{Assignments, "\nif hunter2; then\nA=1\n", "A=1\n", "line 2: a shell block"},
		{Section("S"), "[hunter2\n", "[S]\n", "line 1: a section header"},
		{Section("S"), "[S]\nA=hunter2\\\n", "[S]\n", "line 2: continued"},
		{Htpasswd, "a:b\nhunter2\n", "a:b\n", "line 2: not of the form"},
	} {
		_, _, err := Merge(c.format, nil, []byte(c.live), []byte(c.want), false)
		if err == nil || !strings.Contains(err.Error(), c.message) || strings.Contains(err.Error(), "hunter2") {
			t.Errorf("%q: got error %v, expected %q and no content", c.live, err, c.message)
		}
		merged, _, err := Merge(c.format, nil, []byte(c.live), []byte(c.want), true)
		if err != nil || string(merged) != c.want {
			t.Errorf("%q with overwrite: got %q, %v", c.live, merged, err)
		}
	}
}

func TestUnparsableWantOrBaseIsNotBlamedOnTheHost(t *testing.T) {
	good, bad := []byte("{}"), []byte("{")
	if _, _, err := Merge(JSON, good, good, bad, true); err == nil || !strings.Contains(err.Error(), "new content") {
		t.Errorf("bad want: %v", err)
	}
	if _, _, err := Merge(JSON, bad, good, good, false); err == nil || !strings.Contains(err.Error(), "last applied") {
		t.Errorf("bad base: %v", err)
	}
}

func TestValues(t *testing.T) {
	base := map[string]any{"replicas": 1, "port": 80, "args": []string{"a"}, "labels": map[string]string{"old": "x"}}
	live := map[string]any{"replicas": int64(3), "port": 80.0, "args": []any{"a"}, "labels": map[string]any{"old": "x", "mine": "y"}}
	want := map[string]any{"replicas": 1.0, "port": 443, "args": []string{"b"}, "labels": map[string]string{"new": "x"}}
	expected := map[string]any{"replicas": int64(3), "port": 443, "args": []any{"b"}, "labels": map[string]any{"new": "x", "mine": "y"}}
	merged, conflicts := Values(base, live, want, false)
	if diff := cmp.Diff(expected, merged); diff != "" || conflicts != nil {
		t.Errorf("conflicts %v, merged (-expected +got):\n%s", conflicts, diff)
	}
	if merged, _ := Values(base, nil, live, false); !cmp.Equal(merged, live) {
		t.Errorf("without a live tree: got %v", merged)
	}
}
