// Package vars reads an inventory's variables as typed values, and collects the problems that it finds in them.
// It knows nothing of OpenShift: package cluster and the add-ons declare the variables.
package vars

// Kind is the type of a variable's value.
type Kind string

const (
	KindText    Kind = "text"
	KindBoolean Kind = "boolean"
	KindNumber  Kind = "number"
	KindList    Kind = "list"
	KindMapping Kind = "mapping"
)

// Scope says whose value of a variable counts.
type Scope string

const (
	// ClusterWide variables are read from the masters.
	ClusterWide Scope = "cluster"
	PerHost     Scope = "host"
)

// Variable declares an inventory variable.
type Variable struct {
	Name  string
	Kind  Kind
	Scope Scope
	// Default is spelled as in an inventory.
	Default, Help string
	IsSecret      bool
	// IsBeforeFacts is true of a variable that decides how a host is reached or what the plan is.
	IsBeforeFacts bool
	// IsOnlyChecked is true of a variable that is validated, and belongs to something that is not installed.
	IsOnlyChecked bool
	// Companions are the other settings without which it has no effect.
	Companions []Companion
}

// Text declares a cluster-wide variable, as do Boolean, Number, List and Mapping.
func Text(name, byDefault, help string) Variable { return declare(KindText, name, byDefault, help) }

func Boolean(name, byDefault, help string) Variable {
	return declare(KindBoolean, name, byDefault, help)
}

func Number(name, byDefault, help string) Variable { return declare(KindNumber, name, byDefault, help) }

func List(name, byDefault, help string) Variable { return declare(KindList, name, byDefault, help) }

func Mapping(name, byDefault, help string) Variable {
	return declare(KindMapping, name, byDefault, help)
}

func declare(kind Kind, name, byDefault, help string) Variable {
	return Variable{Name: name, Kind: kind, Scope: ClusterWide, Default: byDefault, Help: help}
}

// PerHost lets the variable differ between hosts.
func (v Variable) PerHost() Variable {
	v.Scope = PerHost
	return v
}

// Secret keeps the variable's value out of all output.
func (v Variable) Secret() Variable {
	v.IsSecret = true
	return v
}

// BeforeFacts refuses a value that depends on a host's facts.
func (v Variable) BeforeFacts() Variable {
	v.IsBeforeFacts = true
	return v
}

// OnlyChecked sets IsOnlyChecked.
func (v Variable) OnlyChecked() Variable {
	v.IsOnlyChecked = true
	return v
}

// Section is one table of docs/reference/variables.md.
type Section struct {
	Title     string
	Variables []Variable
}

// Table has the declared variables by name.
type Table map[string]Variable

// Declared returns a variable's declaration. It panics on a name that has none: any test of the code that reads it meets that bug.
func (t Table) Declared(name string) Variable {
	v, ok := t[name]
	if !ok {
		panic("undeclared variable " + name)
	}
	return v
}
