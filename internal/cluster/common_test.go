package cluster_test

import (
	"os"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/shiftctl/shiftctl/internal/addons"
)

// onlyNamed are the common variables whose value changes nothing in an install by 3.11 either.
var onlyNamed = map[string]string{
	"containerized":                       "it is a word in comments and in the names of tasks",
	"timeout":                             "it is a parameter of modules",
	"dns_domain":                          "it is a key of a fact",
	"openshift_logging_master_public_url": "it is copied to a variable that no template uses",
	"ansible_python_interpreter":          "it chooses the Python for Ansible's modules",
}

func commonVariables(t *testing.T) []string {
	t.Helper()
	list, err := os.ReadFile("testdata/common_variables.txt")
	if err != nil {
		t.Fatal(err)
	}
	_, names, _ := strings.Cut(string(list), "\n")
	return strings.Fields(names)
}

func TestEveryCommonVariableIsHonoured(t *testing.T) {
	// The switch of a part that is refused is no setting.
	settings, _ := honouredVariables()
	for _, name := range commonVariables(t) {
		e := addons.Schema.Explain(name, nil, "")
		switch honoured := slices.Contains(settings, name); {
		case honoured && onlyNamed[name] != "":
			t.Errorf("%s is honoured, though %s", name, onlyNamed[name])
		case !honoured && onlyNamed[name] == "":
			t.Errorf("%s is %s: %s", name, e.Status, e.Reason)
		}
	}
}

func TestTheCommonVariablesAreThoseOfTheCensus(t *testing.T) {
	table, err := os.ReadFile(publicDirectory + "/variables.tsv")
	if err != nil {
		t.Skipf("%s is absent", publicDirectory)
	}
	listed := commonVariables(t)
	for row := range strings.Lines(string(table)) {
		columns := strings.Split(row, "\t")
		count, _ := strconv.Atoi(columns[1])
		if common := count >= 3 && columns[2] != "no" && columns[2] != "check-only"; common != slices.Contains(listed, columns[0]) {
			t.Errorf("%s: common is %t, and the list disagrees", columns[0], common)
		}
	}
}
