package cluster_test

import (
	"encoding/json"
	"fmt"
	"maps"
	"os"
	"os/exec"
	"path"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"sigs.k8s.io/yaml"

	"github.com/shiftctl/shiftctl/internal/addons"
	"github.com/shiftctl/shiftctl/internal/cluster/clustertest"
	"github.com/shiftctl/shiftctl/internal/render"
	"github.com/shiftctl/shiftctl/inventory"
	"github.com/shiftctl/shiftctl/phases"
)

// harmless and each of hostile begin and end alike, so that they sort alike.
const harmless = "zq9x9qz"

// The kinds are apart, or the refusal of one would hide what another does.
var hostile = []string{
	"zq9$(>planted)`>planted`$HOME9qz", `zq9"9qz`, `zq9'9qz`, `zq9\9qz`, "zq9 #: {[*&!;|%i 9qz", "zq9\n[x]\r\nk: v\nK=9qz",
	"zq9\x00\x1b\u20289qz",
}

// Each text in each variable's case is either refused with hostile text added,
// or gives files that mean just what they do with a harmless word in its place.
func TestInventoryTextStaysText(t *testing.T) {
	cases := readCases(t, "effects*.txt")
	amongCaseFiles(t)
	compared := 0
	for _, test := range cases {
		name, value := test.setUp(t)
		for place, plain := range variants(value, harmless) {
			usual := renderedWith(t, name, plain)
			if usual == nil {
				continue
			}
			for _, text := range hostile {
				variant := variants(value, text)[place]
				got := renderedWith(t, name, variant)
				for file := range got {
					if got[file] == usual[file] {
						continue
					}
					compared++
					if diff := cmp.Diff(meaning(t, file, usual[file], harmless), meaning(t, file, got[file], text)); diff != "" {
						t.Errorf("%s=%q changes the meaning of %s:\n%s", name, variant, file, diff)
					}
				}
			}
		}
	}
	if _, err := os.Stat("planted"); err == nil || compared < 100 {
		t.Errorf("a command was run (%t), or too few files were compared (%d)", err == nil, compared)
	}
}

// variants gives a copy of the value for each text and key in it, with the suffix added there.
func variants(value any, suffix string) (all []any) {
	switch value := value.(type) {
	case string:
		all = append(all, value+suffix)
	case []any:
		for i := range value {
			for _, variant := range variants(value[i], suffix) {
				all = append(all, slices.Replace(slices.Clone(value), i, i+1, variant))
			}
		}
	case map[string]any:
		for _, key := range slices.Sorted(maps.Keys(value)) {
			renamed := maps.Clone(value)
			delete(renamed, key)
			renamed[key+suffix] = value[key]
			all = append(all, renamed)
			for _, variant := range variants(value[key], suffix) {
				changed := maps.Clone(value)
				changed[key] = variant
				all = append(all, changed)
			}
		}
	}
	return all
}

// setUp writes the case's inventory for inventoryWith, and gives its first variable.
func (c testCase) setUp(t *testing.T) (name string, value any) {
	t.Helper()
	name, _, _ = strings.Cut(c.lines[0], "=")
	value, _, err := addons.Schema.WithUpstreamDefaults(clustertest.Inventory(t, c.lines...)).Host("m1.example.com").Lookup(name)
	if err == nil {
		err = os.WriteFile("hosts", []byte(clustertest.Minimal+strings.Join(c.lines, "\n")), 0o600)
	}
	if err != nil {
		t.Fatal(err)
	}
	return name, value
}

func inventoryWith(t *testing.T, name string, value any) *inventory.Inventory {
	t.Helper()
	extra, _ := json.Marshal(map[string]any{name: value})
	inv, err := inventory.Load(inventory.Options{Sources: []string{"hosts"}, ExtraVars: []string{string(extra)}})
	if err != nil {
		t.Fatal(err)
	}
	return inv
}

// renderedWith is nil for a value that is refused.
func renderedWith(t *testing.T, name string, value any) map[string]string {
	t.Helper()
	plan, err := phases.Install(inventoryWith(t, name, value), phases.Options{})
	if err != nil {
		return nil
	}
	return clustertest.Rendered(t, plan)
}

// meaning reads a file as its reader would, and then puts the harmless word in place of the text.
func meaning(t *testing.T, file, content, text string) any {
	switch {
	case slices.Contains([]string{".yaml", ".json"}, path.Ext(file)), path.Base(file) == "azure.conf":
		var tree any
		if err := yaml.Unmarshal([]byte(content), &tree); err != nil {
			return err.Error()
		}
		return treeMeaning(t, tree, text)
	case strings.Contains(file, "/sysconfig/"), path.Ext(file) == ".env", path.Base(file) == "etcd.conf":
		loginShell := exec.Command("bash", "-c", `set -a; eval "$1"; env`, "bash", content)
		loginShell.Env = []string{"HOME=/expanded", "PATH=" + os.Getenv("PATH")}
		out, err := loginShell.CombinedOutput()
		return fmt.Sprint(strings.ReplaceAll(string(out), text, harmless), err)
	case path.Base(file) == "registries.conf":
		// Its lists are spelled as JSON's.
		quoted, _ := json.Marshal(text)
		return strings.ReplaceAll(content, strings.Trim(string(quoted), `"`), harmless)
	case strings.Contains(file, "/cloudprovider/") && path.Ext(file) == ".conf":
		// Its values are in quotes, with these two escapes.
		return strings.ReplaceAll(content, strings.NewReplacer(`\`, `\\`, `"`, `\"`).Replace(text), harmless)
	case strings.Contains(file, "/logrotate.d/"):
		// A script there may have several lines.
		return strings.ReplaceAll(content, text, harmless)
	case strings.HasPrefix(content, "#!"), strings.Contains(file, "/systemd/system/"):
		// No quoting is relied on here: scripts and units must not hold inventory text at all.
		return content
	default:
		lines := strings.Split(content, "\n")
		for i := range lines {
			lines[i] = strings.ReplaceAll(lines[i], text, harmless)
		}
		return lines
	}
}

func treeMeaning(t *testing.T, tree any, text string) any {
	switch tree := tree.(type) {
	case string:
		// The allowed origins are regular expressions.
		return strings.NewReplacer(text, harmless, regexp.QuoteMeta(text), harmless).Replace(tree)
	case []any:
		for i := range tree {
			tree[i] = treeMeaning(t, tree[i], text)
		}
	case map[string]any:
		plain := map[string]any{}
		for key, value := range tree {
			if key == render.TemplateSumAnnotation {
				continue
			}
			if document, isText := value.(string); isText && (path.Ext(key) == ".yaml" || key == "broker-config") {
				plain[key] = meaning(t, key+".yaml", document, text)
			} else {
				plain[strings.ReplaceAll(key, text, harmless)] = treeMeaning(t, value, text)
			}
		}
		return plain
	}
	return tree
}
