package inventory

import (
	"encoding/binary"
	"fmt"
	"os"
	"strings"
	"sync"
	"testing"
	"unicode/utf16"
)

func TestHostPatterns(t *testing.T) {
	for _, c := range []struct {
		pattern, want string
		port          int
	}{
		{"a[8:10]", "a8 a9 a10", 0},
		{"a[08:12:2].x:22", "a08.x a10.x a12.x", 22},
		{"a[:1]", "a0 a1", 0},
		{"a[2:1]", "", 0},
		{"r[z:A]-[1:2]", "rz-1 rz-2 rA-1 rA-2", 0},
		{"192.0.2.[1:2]:22", "192.0.2.1 192.0.2.2", 22},
		{"2001:db8::1:22", "2001:db8::1:22", 0},
		{"[2001:db8::[1:2]]:22", "2001:db8::1 2001:db8::2", 22},
		{"odd_:22", "odd_:22", 0},
	} {
		t.Run(c.pattern, func(t *testing.T) {
			inv := files{"hosts": "[g]\n" + c.pattern}.load(t, Options{})
			equal(t, "hosts", strings.Join(inv.Hosts("g"), " "), c.want)
			for _, name := range inv.Hosts("g") {
				value, _, _ := inv.Host(name).Lookup("ansible_port")
				port, _ := value.(int)
				equal(t, "port", port, c.port)
			}
		})
	}
}

func TestGroups(t *testing.T) {
	inv := files{"hosts": `loose
b1
[top:children]
a
b
empty
[b]
b2
b1
[b:children]
deep
[deep]
d1
[a]
a1
b1
[top]
t1
[empty]
[all]
direct
`}.load(t, Options{})

	equal(t, "groups", inv.Groups(), []string{"a", "all", "b", "deep", "empty", "top", "ungrouped"})
	for group, want := range map[string][]string{
		"top":       {"t1", "b2", "b1", "a1", "d1"}, // b's section comes before a's
		"ungrouped": {"loose", "direct"},
		"all":       {"direct", "loose", "t1", "b2", "b1", "a1", "d1"},
		"empty":     {},
		"unknown":   nil,
	} {
		equal(t, group, inv.Hosts(group), want)
	}
	equal(t, "name", inv.Host("b1").Name(), "b1")
	equal(t, "position", inv.Host("b1").Position(), Position{"hosts", 2})
	if inv.Host("top") != nil {
		t.Error("a group is taken for a host")
	}
	if value, found, err := inv.Host("b1").Lookup("unset"); value != nil || found || err != nil {
		t.Errorf("an unset variable gives %v, %t, %v", value, found, err)
	}
	if _, found := inv.Host("b1").Origin("unset"); found {
		t.Error("an unset variable has an origin")
	}
}

func TestEachLayerBeatsThoseBeforeIt(t *testing.T) {
	layers := []struct{ file, text string }{
		{"one/hosts", "[all:vars]\nx=%d\n"},
		{"one/hosts", "[parent:vars]\nansible_group_priority=99\nx=%d\n"},
		{"one/hosts", "[Z:vars]\nx=%d\n"},
		{"one/hosts", "[b:vars]\nx=%d\n"},
		{"one/hosts", "[a:vars]\nansible_group_priority=2\nx=%d\n"},
		{"two/hosts", "a:\n  vars:\n    x: %d\n"},
		{"one/group_vars/all.yml", "x: %d"},
		{"two/group_vars/all.json", `{"x": %d}`},
		{"one/group_vars/parent", "x: %d"},
		{"one/group_vars/b/10.yml", "x: %d"},
		{"one/group_vars/b/9/deep", "x: %d"},
		{"two/group_vars/parent.yaml", "x: %d"},
		{"one/hosts", "[b]\nh x=%d\n"},
		{"one/host_vars/h.yml", "x: %d"},
		{"two/host_vars/h/any.yml", "x: %d"},
	}
	tree := files{"one/hosts": "[parent:children]\na\nb\nZ\n[a]\nh\n[b]\nh\n[Z]\nh\n", "two/hosts": ""}
	for i, layer := range layers {
		tree[layer.file] += fmt.Sprintf(layer.text, i)
		t.Run(fmt.Sprint(i), func(t *testing.T) {
			inv := tree.load(t, Options{Sources: []string{"one/hosts", "two"}})
			equal(t, "x", lookup(t, inv, "h", "x"), any(i))
			origin, _ := inv.Host("h").Origin("x")
			equal(t, "origin", origin.File, layer.file)
			equal(t, "names", inv.Host("h").VariableNames(), []string{"x"})
		})
	}
}

func TestOnlyTheFilesThatAnsibleReadsAreRead(t *testing.T) {
	const bad = "[not: valid"
	inv := files{
		"hosts/1":                      "[g]\nh\n../../escape\n[empty]\n",
		"hosts/2.ini":                  bad,
		"hosts/3~":                     bad,
		"hosts/.4":                     bad,
		"hosts/5.d/more.yml":           "[g]\nlater\n",
		"hosts/group_vars/all.yml":     "---\n# nothing\n",
		"hosts/group_vars/all.yaml":    bad,
		"hosts/group_vars/empty":       bad,
		"hosts/group_vars/g/a":         "a: 1",
		"hosts/group_vars/g/b.txt":     bad,
		"hosts/group_vars/g/.c":        bad,
		"hosts/group_vars/g/d.d/e.yml": bad,
		"hosts/group_vars/g.yml":       bad,
		"hosts/host_vars/other":        bad,
		"group_vars/g":                 bad,
		"escape":                       bad,
	}.load(t, Options{})
	equal(t, "hosts", inv.Hosts("g"), []string{"h", "../../escape", "later"})
	equal(t, "names", inv.Host("h").VariableNames(), []string{"a"})
}

func TestFormatIsFoundFromContent(t *testing.T) {
	for name, text := range map[string]string{
		"ini.yml":       "# note: this\n[g]\nh:22\n",
		"loose":         "other note='a: b'\n[g]\nh:22\n",
		"yaml.ini":      "# note\n\ng:\n  hosts:\n    h:22:\n",
		"marker":        "---\nkept: &port 22\ng: {hosts: {h: {ansible_port: *port}}}\n",
		"json":          `{"all": {"children": {"g": {"hosts": "h:22"}}}}`,
		"with,comma":    "[g]\nh:22\n",
		"latin1-remark": "# caf\xe9\n[g]\nh:22\n",
	} {
		t.Run(name, func(t *testing.T) {
			inv := files{name: text}.load(t, Options{Sources: []string{name}})
			equal(t, "hosts", inv.Hosts("g"), []string{"h"})
			equal(t, "port", lookup(t, inv, "h", "ansible_port"), any(22))
		})
	}
}

func TestHostListAsSource(t *testing.T) {
	inv := files{"hosts": "[g]\na\n"}.load(t, Options{Sources: []string{"hosts", "a:1, b:2,"}})
	equal(t, "ungrouped", inv.Hosts("ungrouped"), []string{"b"})
	equal(t, "port", lookup(t, inv, "b", "ansible_port"), any(2))
	equal(t, "a's variables", len(inv.Host("a").VariableNames()), 0)
}

func TestGroupOfAHostsNameReceivesItsVariables(t *testing.T) {
	inv := files{"hosts": "[lb]\nlb x=1\nother\n"}.load(t, Options{})
	equal(t, "x", lookup(t, inv, "other", "x"), any(1))
}

func TestExecutableBitDoesNotMakeAScript(t *testing.T) {
	files{"hosts": "h\n"}.enter(t)
	if err := os.Chmod("hosts", 0o755); err != nil {
		t.Fatal(err)
	}
	if _, err := Load(Options{Sources: []string{"hosts"}}); err != nil {
		t.Error(err)
	}
}

func inUTF16(order binary.AppendByteOrder, text string) string {
	var data []byte
	for _, unit := range utf16.Encode([]rune(text)) {
		data = order.AppendUint16(data, unit)
	}
	return string(data)
}

func TestFilesReadTheSameHoweverTheyWereSaved(t *testing.T) {
	crlf := strings.NewReplacer("\n", "\r\n").Replace
	for name, save := range map[string]func(string) string{
		"byte order mark":  func(s string) string { return "\ufeff" + s },
		"CRLF":             crlf,
		"CR":               strings.NewReplacer("\n", "\r").Replace,
		"UTF-16LE":         func(s string) string { return inUTF16(binary.LittleEndian, "\ufeff"+crlf(s)) },
		"UTF-16BE":         func(s string) string { return inUTF16(binary.BigEndian, "\ufeff"+s) },
		"no last line end": strings.TrimSpace,
	} {
		t.Run(name, func(t *testing.T) {
			inv := files{
				"hosts":        save("[g]\nh\n[g:vars]\na=é😀\n"),
				"group_vars/g": save("b: |\n  one\n  two\nc: 1\n"),
			}.load(t, Options{})
			equal(t, "a", lookup(t, inv, "h", "a"), any("é😀"))
			equal(t, "b", lookup(t, inv, "h", "b"), any("one\ntwo\n"))
			for _, name := range []string{"a", "c"} {
				origin, _ := inv.Host("h").Origin(name)
				equal(t, "line", origin.Line, 4)
			}
		})
	}
}

func TestConcurrentLookups(t *testing.T) {
	inv := files{"hosts": "h[1:4]\n[all:vars]\nx='[1]'\n"}.load(t, Options{})
	var wg sync.WaitGroup
	for range 4 {
		wg.Go(func() {
			for _, name := range inv.Hosts("all") {
				value, _, _ := inv.Host(name).Lookup("x")
				equal(t, "x", value, any(list{1}))
			}
		})
	}
	wg.Wait()
}

// largeInventory gives each host a line, a variable and a group of its own.
func largeInventory(hosts int) string {
	var text strings.Builder
	for i := range hosts {
		fmt.Fprintf(&text, "[nodes:children]\ng%d\n[g%d]\nnode%d.example.com labels=\"{'rack': %d}\"\n", i, i, i, i)
	}
	return text.String()
}

func BenchmarkLoadAndLookUp(b *testing.B) {
	for _, hosts := range []int{1000, 10_000, maxHosts} {
		b.Run(fmt.Sprint(hosts), func(b *testing.B) {
			path := b.TempDir() + "/hosts"
			if err := os.WriteFile(path, []byte(largeInventory(hosts)), 0o600); err != nil {
				b.Fatal(err)
			}
			for b.Loop() {
				inv, err := Load(Options{Sources: []string{path}})
				if err != nil {
					b.Fatal(err)
				}
				for _, name := range inv.Hosts("nodes") {
					if _, found, err := inv.Host(name).Lookup("labels"); !found || err != nil {
						b.Fatal(found, err)
					}
				}
			}
		})
	}
}
