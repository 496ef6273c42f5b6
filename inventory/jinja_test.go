package inventory

import (
	"errors"
	"fmt"
	"os"
	"strings"
	"sync"
	"testing"
)

func lookupError(t *testing.T, inv *Inventory, host, name string) error {
	t.Helper()
	value, found, err := inv.Host(host).Lookup(name)
	if value != nil || !found || err == nil {
		t.Fatalf("Lookup(%q) = %v, %t, %v; want an error", name, value, found, err)
	}
	return err
}

func TestJinjaIsRefusedByNameAtItsLine(t *testing.T) {
	for template, want := range map[string]string{
		"{{ absent }}":                                        "refers to absent, which is not defined",
		"{{ groups['lb'].0 }}":                                `refers to groups["lb"], which is not defined`,
		"{{ groups[password] }}":                              "refers to groups[...], which is not defined",
		"{{ password | shuffle }}":                            `uses the Jinja filter "shuffle"`,
		"{{ [password] | map('ipaddr') }}":                    `uses the Jinja filter "ipaddr"`,
		"{{ password is mount }}":                             `uses the Jinja test "mount"`,
		"{% set n = namespace() %}{% set n.a = 1 %}":          `uses the Jinja function "namespace"`,
		"{{ lookup('env', '{{ a' ~ ' }}') }}":                 "gives a lookup a computed name that holds Jinja's braces",
		"{{ lookup('pipe', password) }}":                      `uses the Jinja lookup "pipe"`,
		"{{ loookup('env', 'A') }}":                           `uses the Jinja function "loookup"`,
		"{% include 'a' %}":                                   `uses the Jinja statement "include"`,
		"{{ {} | combine({}, list_merge='append') }}":         `uses the Jinja argument of combine "list_merge"`,
		"{{ password.swapcase() }}":                           `calls the method "swapcase" of text`,
		"{{ groups.items }}":                                  "reads .items, which Jinja takes as a method",
		"{{ groups.all.append(1) }}":                          "calls append on a value that other names may share",
		"{% set a = [] %}{% set b = a %}{{ a.append(1) }}":    "calls append on a value that other names may share",
		"{{ password + 1 }}":                                  "applies + to text and a number",
		"{{ password | regex_replace('(?=hunter2)') }}":       "uses a regular expression that is invalid",
		"{{ lookup('file', password) }}":                      "looks up a file, which cannot be read",
		"{{ lookup('file', '/absent/key') }}":                 `looks up the file "/absent/key", which cannot be read`,
		"{{ lookup('file', '/') }}":                           `looks up the file "/", which cannot be read (it is not a plain file)`,
		"{{ playbook_dir | default('.') }}":                   "refers to playbook_dir, which exists only while a playbook runs",
		"{{ lookup('env', “HOME”) }}":                         "holds the typographic or invisible character U+201C",
		"a{{ omit }}":                                         "puts omit inside other text",
		"a{{hunter2":                                          "holds Jinja that is not valid (a {{",
		"a{#hunter2":                                          "holds Jinja that is not valid (a {#",
		"{{ x | default(1) }}":                                "refers to itself",
		"{{ hostvars[inventory_hostname].x }}":                "refers to itself",
		"{{ 2 ** 64 }}":                                       "computes with a whole number beyond 64 bits",
		"{{ range(10 ** 9) }}":                                "makes a range of more than",
		"{{ 'ab' * 9223372036854775807 }}":                    "makes more than 64 MiB",
		"{{ [1] * 10 ** 9 }}":                                 "makes more than 64 MiB",
		"{{ ('a' * 10 ** 5) | replace('a', 'b' * 10 ** 5) }}": "makes more than 64 MiB",
		"{{ 'a'.zfill(10 ** 12) }}":                           "makes more than 64 MiB",
		"{{ [[[0] * 9999] * 9999] * 9999 }}":                  "makes more than 64 MiB",
		"{{ ('a' * 10 ** 6) | regex_replace('a*b|a') }}":      "takes more than 10000000 steps",
		"{% set n = range(9999) %}{% for a in n %}{% for b in n if false %}{% endfor %}{% endfor %}": "takes more than 10000000 steps",
		"{{ " + strings.Repeat("(", 1000) + " }}" + strings.Repeat(")", 1000):                        "holds Jinja that is not valid",
		"{{ " + strings.Repeat("not ", 1000) + "1 }}":                                                "nests Jinja more than 100 deep",
		"{{ 1" + strings.Repeat("+1", 5000) + " }}":                                                  "nests expressions or values more than",
		"{{ 1 }}" + strings.Repeat("a", 1<<20):                                                       "holds a Jinja template of more than 1 MiB",
	} {
		t.Run(want, func(t *testing.T) {
			_, _, err := hostWithX("password: hunter2", template).Lookup("x")
			checkRefusal(t, err, "hosts:9: x "+want)
		})
	}
}

func TestAProblemIsPlacedWhereItCanBeFixed(t *testing.T) {
	inv := files{"hosts": "h\n[all:vars]\nouter={{ middle }}\nmiddle=a{{ inner }}\ninner={{ absent }}"}.load(t, Options{})
	checkRefusal(t, lookupError(t, inv, "h", "outer"), "hosts:5: inner, which outer uses, refers to absent")
	checkRefusal(t, lookupError(t, inv, "h", "inner"), "hosts:5: inner refers to absent")
}

func TestVariablesThatMultiplyEachOtherAreRefused(t *testing.T) {
	for shape, want := range map[string]string{
		`"{{ @ }}{{ @ }}"`:       "makes more than 64 MiB",
		`["{{ @ }}", "{{ @ }}"]`: "makes more than 64 MiB",
		`"{{ @ }}"`:              "is reached through more than 200 variables",
	} {
		variables, last := "v0: a\n", 60
		if !strings.Contains(want, "MiB") {
			last = maxDepth
		}
		for i := range last {
			variables += fmt.Sprintf("v%d: %s\n", i+1, strings.ReplaceAll(shape, "@", fmt.Sprint("v", i)))
		}
		_, _, err := hostWithX(variables, fmt.Sprintf("{{ v%d }}", last)).Lookup("x")
		if !strings.Contains(fmt.Sprint(err), want) {
			t.Errorf("%s: got %v, want %q", shape, err, want)
		}
	}
}

func TestOmitLeavesAValueOut(t *testing.T) {
	inv := files{"hosts": "h", "host_vars/h": `
whole: "{{ absent | default(omit) }}"
parts: {a: "{{ omit }}", b: [1, "{{ omit }}"]}`}.load(t, Options{})
	_, found, err := inv.Host("h").Lookup("whole")
	equal(t, "found", found || err != nil, false)
	equal(t, "parts", lookup(t, inv, "h", "parts"), any(object{"b": list{1}}))
}

func TestAnsibleHostFallsBackToTheName(t *testing.T) {
	inv := files{
		"hosts": "a\nb ansible_ssh_host=c\n[all:vars]\nx={{ ansible_host }} {{ hostvars.a.ansible_host | default('none') }}",
	}.load(t, Options{})
	equal(t, "a", lookup(t, inv, "a", "x"), "a none")
	equal(t, "b", lookup(t, inv, "b", "x"), "c none")
}

func TestHostsShareOnlyWhatIsTheSameForThem(t *testing.T) {
	inv := files{"hosts": `a
b zone=west
c domain=other
d
[all:vars]
name={{ zone | default('east') }}.{{ domain }}
domain=example
url=https://{{ name }}
own={{ hostvars[inventory_hostname].url }}/{{ short }}
short={{ inventory_hostname }}
first={{ hostvars[groups.all[0]].own }}
all={{ groups.all }}
`}.load(t, Options{})
	var running sync.WaitGroup
	for host, want := range map[string]string{"a": "east.example", "b": "west.example", "c": "east.other", "d": "east.example"} {
		running.Go(func() {
			for name, want := range map[string]string{
				"url": "https://" + want, "own": "https://" + want + "/" + host, "first": "https://east.example/a",
			} {
				value, _, _ := inv.Host(host).Lookup(name)
				equal(t, host+": "+name, value, any(want))
			}
		})
	}
	running.Wait()
	if &lookup(t, inv, "a", "all").(list)[0] != &lookup(t, inv, "b", "all").(list)[0] {
		t.Error("a list of all hosts was made again for the second host")
	}
}

func TestFacts(t *testing.T) {
	offline := files{"hosts": `a
b ansible_hostname=written ansible_own=1
[all:vars]
cpu={{ ansible_processor_vcpus * 50 }}m
address={{ ansible_default_ipv4.address | default('none') }}
guarded={{ cpu if cpu is defined else 'none' }}
prefixless={{ ansible_facts['fqdn'] }}
others={{ ['a'] | map('extract', hostvars, 'ansible_fqdn') | select('defined') | join }}
shadowed={{ hostvars.b.ansible_hostname }}
unneeded={{ ansible_user | default('root') }} {{ 'a' | default(ansible_fqdn) }} {{ hostvars.b.ansible_own }}
gateway={{ ansible_default_ipv4.gateway | default('none') }}
interface={{ ansible_eth0 | default('none') }}
`}.load(t, Options{})
	online := offline.WithFacts(map[string]map[string]any{
		"a": {"ansible_processor_vcpus": 4, "ansible_fqdn": "{{ a }}", "ansible_default_ipv4": map[string]string{"address": "192.0.2.1"}},
		"b": {"ansible_processor_vcpus": int64(2), "ansible_hostname": "gathered"},
	})
	for name, want := range map[string]string{
		"cpu": "200m", "address": "192.0.2.1", "guarded": "200m", "prefixless": "{{ a }}", "others": "{{ a }}", "shadowed": "gathered",
	} {
		equal(t, name, lookup(t, online, "a", name), any(want))
		if err := lookupError(t, offline, "a", name); !errors.Is(err, ErrNeedsFacts) {
			t.Errorf("%s: %v is not ErrNeedsFacts", name, err)
		}
	}
	equal(t, "cpu of b", lookup(t, online, "b", "cpu"), "100m")
	equal(t, "unneeded", lookup(t, offline, "a", "unneeded"), "root a 1")
	for name, want := range map[string]string{
		"gateway":   "hosts:11: gateway refers to a part of ansible_default_ipv4, which is not among the facts",
		"interface": "hosts:12: interface refers to ansible_eth0 of a, which is not among the facts",
	} {
		err := lookupError(t, online, "a", name)
		checkRefusal(t, err, want)
		equal(t, "needs facts", errors.Is(err, ErrNeedsFacts), false)
	}
}

func TestReferenced(t *testing.T) {
	inv := files{"hosts": `h a="{{ one.part | lower }}" b="['{{ two']" c="{{ groups.all | map('extract', hostvars, 'three') }}" d=four`}.
		load(t, Options{ExtraVars: []string{"e={{ hostvars.h.five }}", "f={{ lookup('env', '{{ six }}') }}"}})
	for name, want := range map[string]bool{
		"one": true, "two": true, "three": true, "five": true, "six": true, "part": false, "lower": false, "four": false, "a": false,
	} {
		equal(t, name, inv.Referenced(name), want)
	}
}

func TestFileLookupStartsFromTheDirectoryOfLoading(t *testing.T) {
	inv := files{
		"prod/hosts": `h x="{{ lookup('file', 'a') }}{{ lookup('file', 'b') }}{{ lookup('file', inventory_dir ~ '/a') }}"`,
		"files/a":    "1\n", "a": "hidden", "b": "2", "prod/a": "3",
	}.load(t, Options{Sources: []string{"prod/hosts"}})
	t.Chdir(t.TempDir())
	equal(t, "x", lookup(t, inv, "h", "x"), "123")
}

func TestPathsAreThoseOfTheDirectoryOfLoading(t *testing.T) {
	inv := files{"real/key": "1", "hosts": `h
[all:vars]
nested={{ lookup('file', '{{ inventory_dir }}/real/key') }}
kinds={{ ['real' is directory, 'real' is file, 'link/key' is file, 'absent' is exists, '' is exists] }}
resolved={{ 'link/absent/../new' | realpath == (inventory_dir | realpath) ~ '/real/new' }}
`}.load(t, Options{})
	if err := os.Symlink("real", "link"); err != nil {
		t.Fatal(err)
	}
	t.Chdir(t.TempDir())
	for name, want := range (object{"nested": "1", "kinds": list{true, false, true, false, false}, "resolved": true}) {
		equal(t, name, lookup(t, inv, "h", name), want)
	}
}

// BenchmarkLookUp200 is the load of a validation: a quarter of the names are unset, and a tenth are Jinja.
func BenchmarkLookUp200(b *testing.B) {
	var names []string
	var vars strings.Builder
	for i := range 200 {
		names = append(names, fmt.Sprint("variable_", i))
		switch {
		case i < 20:
			fmt.Fprintf(&vars, "%s={{ inventory_hostname }}.{{ variable_%d }}\n", names[i], i+20)
		case i < 150:
			fmt.Fprintf(&vars, "%s=value\n", names[i])
		}
	}
	for _, hosts := range []int{2000, 10_000} {
		b.Run(fmt.Sprint(hosts), func(b *testing.B) {
			path := b.TempDir() + "/hosts"
			if err := os.WriteFile(path, []byte(largeInventory(hosts)+"\n[all:vars]\n"+vars.String()), 0o600); err != nil {
				b.Fatal(err)
			}
			for b.Loop() {
				inv, err := Load(Options{Sources: []string{path}})
				if err != nil {
					b.Fatal(err)
				}
				for _, host := range inv.hosts {
					for _, name := range names {
						if _, _, err := host.Lookup(name); err != nil {
							b.Fatal(err)
						}
					}
				}
			}
		})
	}
}

func BenchmarkJinjaOfEveryHost(b *testing.B) {
	for _, hosts := range []int{2000, 20_000} {
		b.Run(fmt.Sprint(hosts), func(b *testing.B) {
			path := b.TempDir() + "/hosts"
			text := fmt.Sprintf(`[nodes]
node[1:%d].example.com
[nodes:vars]
url=https://{{ inventory_hostname_short }}.{{ groups.nodes | length }}.{{ hostvars[groups.nodes[0]].inventory_hostname }}
urls={{ groups.nodes | map('extract', hostvars, 'url') | list }}
`, hosts)
			if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
				b.Fatal(err)
			}
			for b.Loop() {
				inv, err := Load(Options{Sources: []string{path}})
				if err != nil {
					b.Fatal(err)
				}
				for _, host := range inv.hosts {
					for _, name := range host.VariableNames() {
						if _, _, err := host.Lookup(name); err != nil {
							b.Fatal(err)
						}
					}
				}
			}
		})
	}
}

func TestTheHostsValuesHaveABudgetTogether(t *testing.T) {
	inv := files{"hosts": "[a]\nh[1:40]\n[a:vars]\nown={{ inventory_hostname * 10 ** 6 * 3 }}\n"}.load(t, Options{})
	for range 40 {
		if _, _, err := inv.Host("h1").Lookup("own"); err != nil {
			t.Fatalf("one host's value counts more than once: %v", err)
		}
	}
	for _, name := range inv.Hosts("a") {
		if _, _, err := inv.Host(name).Lookup("own"); err != nil {
			checkRefusal(t, err, "hosts:4: own makes the evaluated values of all hosts exceed 256 MiB")
			return
		}
	}
	t.Error("all were evaluated")
}

func TestAnAliasBombInFromYAMLIsCalledSo(t *testing.T) {
	bomb := "a0: &a0 [x, x]"
	for i := range 40 {
		bomb += fmt.Sprintf(", a%d: &a%[1]d [*a%d, *a%[2]d]", i+1, i)
	}
	inv := files{"hosts": "h", "host_vars/h.yml": "bomb: !unsafe '{" + bomb + "}'\nx: '{{ bomb | from_yaml }}'"}.load(t, Options{})
	if err := lookupError(t, inv, "h", "x"); !strings.Contains(err.Error(), "aliases") {
		t.Error(err)
	}
}
