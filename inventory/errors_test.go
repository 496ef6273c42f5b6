package inventory

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"strings"
	"testing"
)

// checkRefusal requires one problem for each start given, in order, each with
// advice, and none that gives away the password hunter2.
func checkRefusal(t *testing.T, err error, starts ...string) {
	t.Helper()
	if _, ok := errors.AsType[*Error](err); !ok {
		t.Fatalf("got %v, want an *Error", err)
	}
	lines := strings.Split(err.Error(), "\n")
	if len(lines) != len(starts) {
		t.Fatalf("got:\n%v\nwant %q", err, starts)
	}
	for i, line := range lines {
		if !strings.HasPrefix(line, starts[i]) || !strings.Contains(line, "; ") || strings.Contains(line, "hunter2") {
			t.Errorf("got %q, want %q with advice and no value", line, starts[i])
		}
	}
}

func TestBadInventoriesAreRefusedAtTheirLine(t *testing.T) {
	for _, c := range []struct{ text, want string }{
		{"[a b]\nx y", "1: the section header is not valid"},
		{"[a:var]\nx y", "1: the section is of an unknown kind"},
		{"[a]\n[a:vars]\nx=[1,\n 'hunter2']", "4: the line is not key=value"},
		{"[a]\n[A:vars]", `2: these variables are for the group "A"`},
		{"[a:children]\nb\n[b:vars]", `2: the child group "b" has no section`},
		{"[a:children]\npassword=hunter2", `2: the child group "password=..."`},
		{"[a:children]\nh password=hunter2", "2: a :children section takes one group name"},
		{"[a:children]\na", `2: making "a" a child of "a"`},
		{"[leaf]\n[a:children]\nb\n[b:children]\nleaf\na", `3: making "b" a child of "a"`},
		{"[a:children]\nall", `2: making "all" a child of "a"`},
		{"[a]\n[a:vars]\nansible_group_priority=hunter2", "3: ansible_group_priority is not a number"},
		{"h password=a hunter2", "1: word 3 of the host line"},
		{"h password='hunter2", "1: a quote is never closed"},
		{"h password=hunter2 \\", "1: the line ends in a backslash"},
		{"h\u00a0password=hunter2", "1: a name holds the invisible character U+00A0"},
		{"a:\n  vars:\n    password:\u00a0hunter2", "2: a name holds the invisible character U+00A0"},
		{"h password=hunter2\xe9", "1: the line is not valid UTF-8"},
		{"[a]\nh:", "2: this looks like YAML"},
		{"''", "1: the host name is empty"},
		{"passwords=['hunter2']", "1: the brackets in the host name are not a range"},
		{"h[1:a]", "1: the brackets"},
		{"h][1:2]", "1: the brackets"},
		{"h[1:2:0]", "1: the step"},
		{"h[01:100]", "1: the host range has a leading zero"},
		{"h[b:a]", "1: the letters"},
		{"h\nx\x00y", "2: the file holds a NUL byte"},
		{"\xff\xfeh", " the file ends in half a character"},

		{"#!/bin/sh\necho", "1: this is an inventory script"},
		{"\x7fELF\x02\x00", "1: the file holds a NUL byte"},
		{"$ANSIBLE_VAULT;1.1;AES256\n00", "1: the file is not a complete vault"},
		{"# cloud\nplugin: openstack", "2: this configures an inventory plugin"},

		{"---\n[a]\n", "1: the file is not a mapping of groups"},
		{"a:\n  hosts:\n    - h", `2: "hosts" of the group "a" is not a mapping`},
		{"a:\n  hosts:\n    h: password=hunter2", "3: the host's variables are not a mapping"},
		{"a:\n  hosts:\n    1.10:", "3: the host's name is not text"},
		{"a:\n  children:\n    b: h", `3: the group "b" is not a mapping`},
		{"a:\nno:", "2: the group's name is not text"},
		{"a:\n---\nb:", "2: a second YAML document"},
		{"a:\n  vars:\n    x: 1\n    y: 2\n   z: hunter2\nb:\n", "5: the YAML is not valid"},
		{"a:\n\thosts:", "2: the YAML is not valid, because the line is indented with a tab"},
		{"\n```yaml\na:\n```", "2: the line is a Markdown fence"},
		{"#! \t/bin/sh\necho", "1: this is an inventory script"},
		{"a: 'hunter2\nb:\nc:\n", "1: the YAML is not valid"},
		{"a:\nb: hunter2\xe9\nc:\n", "2: the line is not valid UTF-8"},
		{"a:\n  vars:\n    x: *hunter2\nb:", "3: the alias has no anchor"},
		{"a:\n  vars:\n    x: !hunter2", "3: the YAML tag"},
		{"a:\n  vars:\n    x: !!int hunter2", "3: the YAML tag"},
		{"a:\n  vars:\n    x: {{ hunter2 }}", "3: a key is a list or a mapping"},
		{"a:\n  <<: hunter2", "2: << can merge only mappings"},
		{"a: &a\n  children:\n    b: *a", "3: the alias is inside"},
	} {
		t.Run(c.want, func(t *testing.T) {
			_, err := files{"hosts": c.text}.try(t, Options{})
			checkRefusal(t, err, "hosts:"+c.want)
		})
	}
}

func TestBadExtraVarsAreRefused(t *testing.T) {
	for argument, want := range map[string]string{
		"x=a hunter2":  "-e: word 2 is not key=value",
		"x='hunter2":   "-e: a quote or a Jinja brace is never closed",
		"x={{ hunter2": "-e: a quote or a Jinja brace is never closed",
		"{x: hunter2":  "-e: the YAML is not valid",
		"[hunter2]":    "-e: the argument is not a mapping",
		"./hunter2":    "-e: the argument looks like a file's name",
		"@":            "-e: no file follows",
		"@absent":      "absent: no such file or directory",
	} {
		t.Run(argument, func(t *testing.T) {
			_, err := files{"hosts": "h"}.try(t, Options{ExtraVars: []string{argument}})
			checkRefusal(t, err, want)
		})
	}
}

func TestAllProblemsAreReportedAtOnce(t *testing.T) {
	_, err := files{
		"hosts":              "[g]\nh\nbad word\n[g:vars]\nbad\n",
		"group_vars/g/vault": "$ANSIBLE_VAULT;1.1;AES256\n00",
		"host_vars/h":        "password=hunter2",
	}.try(t, Options{ExtraVars: []string{"bad"}})
	checkRefusal(t, err, "hosts:3: ", "hosts:5: ", "group_vars/g/vault:1: the file is not a complete vault",
		"host_vars/h:1: the file is not a mapping", "-e: ")
}

func TestAFloodOfProblemsIsCutShort(t *testing.T) {
	_, err := files{"hosts": strings.Repeat("bad word\n", maxProblems+7)}.try(t, Options{})
	lines := strings.Split(fmt.Sprint(err), "\n")
	equal(t, "the end", lines[maxProblems:], []string{"hosts:50: 7 more problems follow; fix the ones above first"})
}

func TestMissingSourceIsTheOnlyMessage(t *testing.T) {
	_, err := files{"hosts": "[g:vars]"}.try(t, Options{Sources: []string{"prod/groups", "hosts"}})
	checkRefusal(t, err, "prod/groups: no such file or directory; check the path")
	if !errors.Is(err, fs.ErrNotExist) {
		t.Errorf("%v is not fs.ErrNotExist", err)
	}
}

func TestUnusableSourcesAreRefused(t *testing.T) {
	for want, sources := range map[string][]string{
		"-i: no inventory is given":                   {},
		"-i: the inventory's path is empty":           {""},
		"-i: a list of hosts cannot hold a range":     {"h[1:2],"},
		"only: the directory holds no inventory file": {"only"},
		"hosts.toml:1: TOML":                          {"hosts.toml"},
	} {
		t.Run(want, func(t *testing.T) {
			_, err := files{"only/hosts.ini": "h", "hosts.toml": "[g.hosts]"}.try(t, Options{Sources: sources})
			checkRefusal(t, err, want)
		})
	}
}

func TestLoopOfLinksIsRefused(t *testing.T) {
	files{"hosts/a": "h"}.enter(t)
	if err := os.Symlink(".", "hosts/again"); err != nil {
		t.Skipf("no symbolic links here: %v", err)
	}
	_, err := Load(Options{Sources: []string{"hosts"}})
	checkRefusal(t, err, "hosts/again: this link leads back")
}

func TestLimits(t *testing.T) {
	var aliases, groups, vars strings.Builder
	aliases.WriteString("a0: &a0 [x]\n")
	for i := range maxDepth + 1 {
		fmt.Fprintf(&aliases, "a%d: &a%d [*a%d, *a%d]\n", i+1, i+1, i, i)
		fmt.Fprintf(&groups, "[g%d:children]\ng%d\n[g%d]\n", i, i+1, i+1)
		fmt.Fprintf(&vars, " v%d=1 w%[1]d=1", i)
	}
	var manyGroups strings.Builder
	for i := range maxGroups {
		fmt.Fprintf(&manyGroups, "[g%d]\n", i)
	}
	half := func(inside string) string {
		return strings.Repeat("[", maxDepth/2) + inside + strings.Repeat("]", maxDepth/2)
	}
	nested := strings.Repeat("[", maxDepth) + strings.Repeat("]", maxDepth)
	for name, c := range map[string]struct{ text, want string }{
		"file size":       {strings.Repeat("#", maxFileSize+1), " the file is larger than 16 MiB"},
		"one range":       {"h[0:9223372036854775807]", "1: the host range expands to more than"},
		"several ranges":  {"h[1:999][1:999][1:999]", "1: the host range expands to more than"},
		"range's length":  {strings.Repeat("h", maxRangeLength) + "[1:2]", "1: a host name with a range is longer"},
		"hosts":           {"a[1:20000]\nb\nc", "2: the inventory has more than 20000 hosts"},
		"assignments":     {"a[1:20000]" + vars.String(), "1: hosts and their variables are listed more than"},
		"aliases":         {aliases.String(), "21: with its aliases written out"},
		"nesting in YAML": {"a: " + nested, "1: values are nested more than"},
		"nesting in JSON": {`{"a": ` + nested + "}", "1: values are nested more than"},
		"aliased text": {
			"a: &a " + strings.Repeat("x", 1<<20) + "\nb: [" + strings.Repeat("*a,", 256) + "]",
			"2: with its aliases written out the file has more than 256 MiB",
		},
		"nesting by alias": {"a: &a " + half("") + "\nb: " + half("*a"), "2: values are nested more than"},
		"YAML's items":     {"a: [" + strings.Repeat("1,", maxYAMLMarks) + "]", " the YAML has more than"},
		"an INI line":      {"h\nh x=" + strings.Repeat("1", maxINILine), "2: the line is longer than"},
		"groups":           {manyGroups.String() + "[a:children]\nb", "199999: the inventory has more than 200000 groups"},
		"nested groups":    {groups.String(), "600: groups are nested more than"},
	} {
		t.Run(name, func(t *testing.T) {
			_, err := files{"hosts": c.text}.try(t, Options{})
			checkRefusal(t, err, "hosts:"+c.want)
		})
	}
}

func TestLiteralNestedTooDeepStaysText(t *testing.T) {
	text := strings.Repeat("[", 100_000) + strings.Repeat("]", 100_000)
	inv := files{"hosts": "h x=" + text}.load(t, Options{})
	equal(t, "x", lookup(t, inv, "h", "x"), any(text))
}
