package vars

import (
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// Assignment is one line of an INI inventory's variables.
type Assignment struct {
	Name string
	// Value is decoded JSON, or nil where the variable is to be left out.
	Value any
}

// Assignments are those that it takes to ask for one setting.
type Assignments []Assignment

// Assign returns a single assignment.
func Assign(name string, value any) Assignments { return Assignments{{name, value}} }

func (all Assignments) String() string {
	var lines []string
	for _, a := range all {
		lines = append(lines, a.String())
	}
	return strings.Join(lines, " and ")
}

// Jinja is a value that is to be evaluated, where a string is plain text.
type Jinja string

var (
	plainValue   = regexp.MustCompile(`^[a-zA-Z/]([-\w./:=,]|\$\{\w+\})*$|^\d+(\.\d+){3}(/\d+)?$|^[1-9]\d{0,8}$`)
	withoutJinja = strings.NewReplacer("{{", `{{ "{{" }}`, "{%", `{{ "{%" }}`, "{#", `{{ "{#" }}`)
	// The control characters are those at which Ansible begins a new line.
	pythonText = strings.NewReplacer(
		`\`, `\\`, `'`, `\'`, "\n", `\n`, "\r", `\r`, "\v", `\v`, "\f", `\f`, "\x1c", `\x1c`, "\x1d", `\x1d`, "\x1e", `\x1e`,
		"\u0085", `\x85`, "\u2028", `\u2028`, "\u2029", `\u2029`,
	)
)

func (a Assignment) String() string {
	switch value := a.Value.(type) {
	case nil:
		return "leave out " + a.Name
	case bool:
		return a.Name + "=" + strconv.FormatBool(value)
	case Jinja:
		return a.Name + `="{{ ` + string(value) + ` }}"`
	case string:
		if plainValue.MatchString(value) && !slices.Contains([]string{"True", "False", "None"}, value) {
			return a.Name + "=" + value
		}
	}
	return a.Name + "=" + asPython(a.Value)
}

func asPython(value any) string {
	var items []string
	switch value := value.(type) {
	case nil:
		return "None"
	case bool:
		return map[bool]string{true: "True", false: "False"}[value]
	case float64:
		return strconv.FormatFloat(value, 'f', -1, 64)
	case string:
		return "'" + pythonText.Replace(withoutJinja.Replace(value)) + "'"
	case []any:
		for _, item := range value {
			items = append(items, asPython(item))
		}
		return "[" + strings.Join(items, ", ") + "]"
	case map[string]any:
		for _, key := range slices.Sorted(maps.Keys(value)) {
			items = append(items, asPython(key)+": "+asPython(value[key]))
		}
		return "{" + strings.Join(items, ", ") + "}"
	default:
		return fmt.Sprint(value)
	}
}
