package cluster

import (
	"maps"
	"slices"
)

type kind string

const (
	kindText    kind = "text"
	kindSwitch  kind = "boolean"
	kindNumber  kind = "number"
	kindList    kind = "list"
	kindMapping kind = "mapping"
)

type scope string

const (
	// clusterWide variables are read from the masters.
	clusterWide scope = "cluster"
	perHost     scope = "host"
)

const (
	secret = true
	public = false
)

// variable declares one inventory variable that shiftctl honours.
type variable struct {
	name  string
	kind  kind
	scope scope
	// fallback is the default, spelled as in an inventory.
	fallback string
	secret   bool
	help     string
}

type variableSection struct {
	title     string
	variables []variable
}

// declared is a variable with what its section says of it.
type declared struct {
	variable
	// beforeFacts variables decide how a host is reached or what the plan is.
	beforeFacts bool
	// onlyChecked variables are validated, and belong to something that is not installed.
	onlyChecked bool
}

const (
	connectionSection = "Connection"
	partsSection      = "Parts that an install needs to be off"
	checkedSection    = "Checked, and not installed"
)

// declarations indexes the table.
var declarations = func() map[string]declared {
	byName := map[string]declared{}
	for _, section := range allVariables() {
		for _, v := range section.variables {
			byName[v.name] = declared{
				variable:    v,
				beforeFacts: section.title == connectionSection || v.name == "openshift_disable_check",
				onlyChecked: section.title == checkedSection,
			}
		}
	}
	return byName
}()

// allVariables adds to the table the selectors and image names that the parts' own tables list.
func allVariables() []variableSection {
	sections := slices.Clone(variableTable)
	checked := &sections[len(sections)-1]
	more := slices.Clone(checked.variables)
	isDeclared := func(name string) bool {
		return slices.ContainsFunc(variableTable, func(section variableSection) bool {
			return slices.ContainsFunc(section.variables, func(v variable) bool { return v.name == name })
		})
	}
	for _, p := range placements {
		for _, name := range p.variables {
			if !isDeclared(name) {
				more = append(more, variable{name, kindText, clusterWide, "", public, "the node selector of " + p.component})
			}
		}
	}
	for _, image := range partImages {
		if image.variable != "" && !isDeclared(image.variable) {
			more = append(more, variable{image.variable, kindText, clusterWide, "", public, "replaces the name of one image of " + image.part})
		}
	}
	checked.variables = more
	return sections
}

// declaration panics on a name that is read but not declared: that is a bug
// which any test of the reading code meets.
func declaration(name string) declared {
	v, ok := declarations[name]
	if !ok {
		panic("undeclared variable " + name)
	}
	return v
}

// DeclaredNames are those of docs/variables.md's tables, sorted.
func DeclaredNames() []string { return slices.Sorted(maps.Keys(declarations)) }

// tuning declares a variable of an add-on.
func tuning(name string, k kind, fallback, help string) variable {
	return variable{name, k, clusterWide, fallback, public, help}
}
