package inventory

import (
	"strings"
	"testing"
)

func TestSelect(t *testing.T) {
	inv := files{
		"hosts": "[masters]\nm2.x\nm1.x\n[nodes]\nn[1:3].x\nm1.x\n2001:db8::1\n[none]\n",
		"retry": "n2.x\r\n\r\nm1.x\r\n",
	}.load(t, Options{})
	for pattern, want := range map[string]string{
		"masters": "m2.x m1.x", "n1.x,m1.x": "m1.x n1.x", "n1.x:masters": "m2.x m1.x n1.x", "n1.x n2.x": "n1.x n2.x",
		"masters:&nodes": "m1.x", "!nodes": "m2.x", "!m1.x, masters": "m2.x", "&masters": "m2.x m1.x",
		"n?.x": "n1.x n2.x n3.x", "n[!12].*": "n3.x", "mast*": "m2.x m1.x", `~[mn]1\.`: "m1.x n1.x", "~(n2|n3)": "n2.x n3.x",
		"masters[0]": "m2.x", "masters[-1]": "m1.x", "nodes[1:2]": "n2.x n3.x", "nodes[3:]": "m1.x 2001:db8::1", "masters[1:9]:n1.x": "m1.x n1.x",
		"2001:db8::1": "2001:db8::1", "@retry": "m1.x n2.x", "@retry,!masters": "n2.x", "localhost,none,none[0],n1.x": "n1.x",
	} {
		got, err := inv.Select(pattern)
		if err != nil {
			t.Errorf("%s: %v", pattern, err)
		}
		equal(t, pattern, strings.Join(got, " "), want)
	}
	for pattern, want := range map[string]string{
		"nodes:!m1":  `--limit: "m1" matches no host or group`,
		"nodes,!":    `--limit: "" matches no host or group`,
		"~1":         `--limit: "~1" matches no host or group`,
		"none":       "--limit: the pattern matches no host",
		",":          "--limit: the pattern matches no host",
		"masters[2]": `--limit: "masters[2]" is past the end`,
		"~(":         `--limit: "~(" is not valid`,
		"@absent":    "absent: no such file",
	} {
		_, err := inv.Select(pattern)
		checkRefusal(t, err, want)
	}
}

func FuzzSelect(f *testing.F) {
	for _, seed := range []string{"nodes[0:1]:&a*", "!~a,[!]x]", "all[-99999999999999999999]", "[]", "[!]"} {
		f.Add(seed)
	}
	inv := hostWithX("{}", "").inventory
	f.Fuzz(func(t *testing.T, pattern string) {
		if hosts, err := inv.Select(strings.ReplaceAll(pattern, "@", "")); (err == nil) != (len(hosts) > 0) {
			t.Fatalf("got %q and %v", hosts, err)
		}
	})
}
