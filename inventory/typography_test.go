package inventory

import "testing"

func TestDisguisedCharactersInSyntaxAreNamed(t *testing.T) {
	for _, c := range []struct{ text, want string }{
		{"h x=“a hunter2”", "1: word 3 of the host line is not key=value, and the line holds the typographic quote “ (U+201C)"},
		{"h x=\"hunter2”", "1: a quote is never closed, and the line holds the typographic quote ” (U+201D)"},
		{"[a\u00a0]", "1: the section header is not valid, and the line holds the invisible character U+00A0"},
		{"[a\u200b]", "1: a name holds the invisible character U+200B"},
		{"[all:vars]\nx\u200b=hunter2", "2: a name holds the invisible character U+200B"},
		{"a:\n\u00a0\u00a0hosts:", "2: a name holds the invisible character U+00A0"},
		{"a:\n  vars:\n    “x”: hunter2", "3: a name holds the typographic quote"},
		{
			"a:\n  vars:\n    x:\u00a0hunter2\n    y: 1",
			"3: the YAML is not valid (mapping values are not allowed in this context), and the line holds the invisible",
		},
	} {
		t.Run(c.want, func(t *testing.T) {
			_, err := files{"hosts": c.text}.try(t, Options{})
			checkRefusal(t, err, "hosts:"+c.want)
		})
	}
}

func TestAnUnclearValueIsWarnedOfAndRefusedOnUse(t *testing.T) {
	for text, want := range map[string]string{
		"h\n[all:vars]\nx=“hunter2”":                "3: x holds the typographic quote “ (U+201C)",
		"h\n[all:vars]\nx=[{'a': ‘hunter2’}]":       "3: x holds the typographic quote ‘ (U+2018)",
		"h\n[all:vars]\nx=['a',\u00a0'hunter2']":    "3: x holds the invisible character U+00A0",
		"h x=1\u00a0password=hunter2":               "1: x holds the invisible character U+00A0",
		"all:\n  hosts:\n    h: {x: [“hunter2”]}\n": "3: x holds the typographic quote",
	} {
		t.Run(want, func(t *testing.T) {
			inv := files{"hosts": text}.load(t, Options{})
			checkRefusal(t, warningsOf(inv), "hosts:"+want)
			checkRefusal(t, lookupError(t, inv, "h", "x"), "hosts:"+want)
		})
	}
}

func TestTypographyInProseOrInQuotesIsLeftAlone(t *testing.T) {
	checkTyping(t, "h\n[all:vars]\nx=@\n", []typingCase{
		{"Ann’s “lab”", "Ann’s “lab”"}, {`"“a”"`, "“a”"}, {`["‘a’", true]`, list{"‘a’", true}}, {"10\u00a0GB", "10\u00a0GB"},
	})
}

func TestWhatAnsibleSkipsIsWarnedOf(t *testing.T) {
	inv := files{"hosts": "password: hunter2\ng:\n  host:\n    a:\n  hosts:\n    g:\n"}.load(t, Options{})
	checkRefusal(t, warningsOf(inv), `hosts:1: "password" is not a group`, `hosts:3: "host" in the group "g" is ignored`,
		`hosts:6: "g" is both a host and a group`)
}
