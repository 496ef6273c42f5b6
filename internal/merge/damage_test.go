package merge

import (
	"strings"
	"testing"
)

func TestDamageIsToldFromHandEdits(t *testing.T) {
	const yaml, shell = "a: 1\nb:\n  c: [1, 2]\nd: long\ne: 5\nf: 6\n", "# the package's\nA='x y'\nB=2\nC=3\nD=4\n"
	const users = "ann:$apr1$abc\nbob:$apr1$def\n"
	for _, c := range []struct {
		format              Format
		written, live, want string
	}{
		{YAML, yaml, "", "is empty"},
		{Text, shell, " \n", "is empty"},
		{Text, shell, "\x00\x00\x00", "binary data"},
		{YAML, yaml, yaml[:len(yaml)-13], "truncated"},
		{YAML, yaml, "a: 1\nb:\n", "truncated"},
		{Manifest, yaml, yaml + "\tg: [\n", "cannot be parsed: line"},
		{YAML, yaml, "garbage\n", "cannot be parsed"},
		{JSON, `{"a": 1}`, `{"b": `, "cannot be parsed"},
		{Assignments, shell, shell + "E='open\n", "never closed"},
		{Assignments, shell, "{{{ garbage\n", "lost all of its settings"},
		{Assignments, shell, "# edited\nA='x y'\nB=", "truncated"},
		{Htpasswd, users, users[:20], "truncated"},
		{Htpasswd, users, users + "garbage\n", "cannot be parsed"},

		{YAML, yaml, strings.TrimSuffix(yaml, "\n"), ""},
		{YAML, yaml, strings.TrimSuffix(yaml, "f: 6\n"), ""},
		{YAML, yaml, strings.ReplaceAll(yaml, "\n", "\r\n"), ""},
		{Assignments, shell, strings.TrimSuffix(shell, "\nD=4\n") + "\nE=5\n", ""},
		{Assignments, shell, shell + "# f\xfcr Anna\n", ""},
		{Text, shell, "something else\n", ""},
		{Htpasswd, users, "ann:$apr1$abc\n", ""},
		{Htpasswd, users, "", ""},
		{Assignments, "A='open\n", "A='open\nB=1\n", ""},
	} {
		if got := Damage(c.format, []byte(c.written), []byte(c.live)); !strings.Contains(got, c.want) || (got == "") != (c.want == "") {
			t.Errorf("%q in place of %q: %q, want %q", c.live, c.written, got, c.want)
		}
	}
}
