package inventory

import (
	"bytes"
	"encoding/json"
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
)

// recordedDirectory holds inventories with what ansible-core 2.14 made of them.
// They are other people's files, so they stay outside the repository.
const recordedDirectory = "../../shared/inventories"

// refusedAt gives the line at which each inventory that Ansible refuses goes wrong.
var refusedAt = map[string]int{
	"cases/children-cycle":           5,
	"cases/children-undefined-group": 3,
	"cases/host-line-unquoted-space": 2,
	"cases/multi-line-value-refused": 6,
	"cases/range-unequal-padding":    2,
	"cases/vars-undefined-group":     4,
	"cases/vault-wrong-password":     1,
}

func TestRecordedAnswers(t *testing.T) {
	sources, err := filepath.Glob(recordedDirectory + "/*/*/hosts*")
	if err != nil || len(sources) == 0 {
		t.Skipf("%s is absent", recordedDirectory)
	}
	for _, source := range sources {
		directory := filepath.Dir(source)
		name := filepath.Base(filepath.Dir(directory)) + "/" + filepath.Base(directory)
		t.Run(name, func(t *testing.T) {
			inv, err := Load(recordedOptions(t, source))
			cause, causeErr := os.ReadFile(filepath.Join(directory, "expected-error.txt"))
			switch {
			case name == "cases/bom-before-section": // Ansible trips over the mark; reading it is deliberate
				if err != nil || len(inv.Hosts("OSEv3")) != 1 {
					t.Errorf("the byte order mark was not passed over: %v", err)
				}
			case causeErr == nil:
				problem, ok := errors.AsType[*Error](err)
				if line, known := refusedAt[name]; !ok || problem.Position.Line == 0 || known && problem.Position.Line != line {
					t.Errorf("got %v, want a refusal at the right line because: %s", err, cause)
				}
			case err != nil:
				t.Fatal(err)
			default:
				compareListing(t, inv, filepath.Join(directory, "expected.json"))
				compareResolved(t, inv, filepath.Join(directory, "resolved.json"))
			}
		})
	}
}

func recordedOptions(t *testing.T, source string) Options {
	options := Options{Sources: []string{source}}
	if path := filepath.Join(filepath.Dir(source), "vault-pass"); exists(path) {
		options.VaultPasswordFiles = []string{path}
	}
	environment, _ := os.ReadFile(filepath.Join(filepath.Dir(source), "env")) // most directories have none
	for line := range strings.SplitSeq(string(environment), "\n") {
		if name, value, found := strings.Cut(line, "="); found {
			t.Setenv(name, value)
		}
	}
	return options
}

// compareListing compares with the output of "ansible-inventory --list".
func compareListing(t *testing.T, inv *Inventory, path string) {
	t.Helper()
	hostVars := map[string]any{}
	got := map[string]any{"_meta": map[string]any{"hostvars": hostVars}}
	for name, host := range inv.hosts {
		vars := map[string]any{}
		for _, key := range host.VariableNames() {
			vars[key], _ = host.Written(key)
		}
		if len(vars) > 0 {
			hostVars[name] = markFloats(vars)
		}
	}
	for _, name := range inv.Groups() {
		listed := map[string][]string{}
		if hosts := inv.OwnHosts(name); hosts != nil && name != allGroup {
			listed["hosts"] = hosts
		}
		if children := inv.Children(name); children != nil {
			listed["children"] = children
		}
		if len(listed) > 0 {
			got[name] = listed
		}
	}
	want, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	if diff := cmp.Diff(decodeJSON(t, want), asJSON(t, got), cmpopts.EquateEmpty()); diff != "" {
		t.Errorf("-Ansible +got:\n%s", diff)
	}
}

// compareResolved compares with what a task saw.
func compareResolved(t *testing.T, inv *Inventory, path string) {
	t.Helper()
	data, err := os.ReadFile(path)
	if err != nil {
		return // most directories record no resolved values
	}
	for host, vars := range decodeJSON(t, data).(map[string]any) {
		for name, want := range vars.(map[string]any) {
			value, found, err := inv.Host(host).Lookup(name)
			switch {
			case !found:
				t.Errorf("%s: %s is not found", host, name)
			case err != nil:
				t.Errorf("%s: %v", host, err)
			case !cmp.Equal(want, asJSON(t, markFloats(value))):
				t.Errorf("%s: %s = %#v, want %#v", host, name, value, want)
			}
		}
	}
}

func markFloats(written any) any {
	switch written := written.(type) {
	case float64:
		text, _ := json.Marshal(written)
		if !bytes.ContainsAny(text, ".e") {
			text = append(text, ".0"...) // as Python prints it, so that 3.0 differs from 3
		}
		return json.Number(text)
	case []any:
		items := []any{}
		for _, item := range written {
			items = append(items, markFloats(item))
		}
		return items
	case map[string]any:
		values := map[string]any{}
		for key, value := range written {
			values[key] = markFloats(value)
		}
		return values
	default:
		return written
	}
}

func asJSON(t *testing.T, value any) any {
	t.Helper()
	data, err := json.Marshal(value)
	if err != nil {
		t.Fatal(err)
	}
	return decodeJSON(t, data)
}

func decodeJSON(t *testing.T, data []byte) any {
	t.Helper()
	decoder := json.NewDecoder(bytes.NewReader(data))
	decoder.UseNumber()
	var value any
	if err := decoder.Decode(&value); err != nil {
		t.Fatal(err)
	}
	return value
}
