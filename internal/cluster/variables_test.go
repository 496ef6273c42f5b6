package cluster_test

import (
	"flag"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/shiftctl/shiftctl/internal/addons"
	"github.com/shiftctl/shiftctl/internal/cluster"
	"github.com/shiftctl/shiftctl/internal/vars"
)

var update = flag.Bool("update", false, "rewrite docs/reference/variables.md")

const manualHead = `# Variables

<!-- Made from internal/cluster and internal/addon by: go test ./internal/cluster -update -->

Each variable of an inventory is honoured, reported as without effect, or refused. ` + "`shiftctl explain NAME`" + ` tells which,
for any name, and what other setting it needs. [validate](checks.md#validation) tells it for a whole inventory.

A *cluster* variable is read from the masters; a *host* variable may differ between hosts. A boolean is true, yes, on or 1,
or their opposites. A list of words may also be text with commas.
`

func manual() string {
	var out strings.Builder
	out.WriteString(manualHead)
	checked := vars.Section{Title: "Checked, and not installed"}
	for _, section := range addons.Schema.Sections {
		honoured := vars.Section{Title: section.Title}
		for _, v := range section.Variables {
			if v.IsOnlyChecked {
				checked.Variables = append(checked.Variables, v)
			} else {
				honoured.Variables = append(honoured.Variables, v)
			}
		}
		writeSection(&out, honoured)
	}
	writeSection(&out, checked)
	out.WriteString("\n## Without effect\n\nThese draw a warning, as do the settings of a feature that is off. " +
		"A name that ends in `_` stands for all that begin so.\n\n| Variable | Why |\n|---|---|\n")
	for _, row := range cluster.WithoutEffect() {
		fmt.Fprintf(&out, "| `%s` | %s |\n", row[0], row[1])
	}
	out.WriteString("\n## Refused by 3.11\n\n| Variable | What to do |\n|---|---|\n")
	for _, row := range cluster.RetiredVariables() {
		fmt.Fprintf(&out, "| `%s` | %s |\n", row[0], row[1])
	}
	return out.String()
}

func TestTheManualListsEveryVariable(t *testing.T) {
	path := filepath.Join("..", "..", "docs", "reference", "variables.md")
	if *update {
		if err := os.WriteFile(path, []byte(manual()), 0o644); err != nil {
			t.Fatal(err)
		}
	}
	written, _ := os.ReadFile(path)
	if diff := cmp.Diff(string(written), manual()); diff != "" {
		t.Errorf("run go test ./internal/cluster -update:\n%s", diff)
	}
}

func writeSection(out io.Writer, section vars.Section) {
	fmt.Fprintf(out, "\n## %s\n\n| Variable | Type | Scope | Default | Meaning |\n|---|---|---|---|---|\n", section.Title)
	for _, v := range section.Variables {
		kind, byDefault := string(v.Kind), v.Default
		if v.IsSecret {
			kind += ", secret"
		}
		if byDefault != "" {
			byDefault = "`" + byDefault + "`"
		}
		fmt.Fprintf(out, "| `%s` | %s | %s | %s | %s |\n", v.Name, kind, v.Scope, byDefault, v.Help)
	}
}

// honouredVariables lists the variables that an install acts on, and apart from them the switches of what it refuses.
func honouredVariables() (settings, switches []string) {
	sections := addons.Schema.Sections
	for _, v := range sections[len(sections)-1].Variables {
		switches = append(switches, v.Name)
	}
	return slices.DeleteFunc(addons.Schema.DeclaredNames(), func(name string) bool {
		return addons.Schema.Table[name].IsOnlyChecked || slices.Contains(switches, name)
	}), switches
}
