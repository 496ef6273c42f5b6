package cluster

import (
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/shiftctl/shiftctl/internal/vars"
	"github.com/shiftctl/shiftctl/inventory"
)

// Edit is the operator's change to an API object or a node's configuration.
type Edit struct {
	// Action is put, update or append.
	Action string
	// Key spells the path, as the inventory does.
	Key string
	// Value and Replaces are YAML data of any shape. An update of a list
	// replaces the item at Index, or else the one that equals Replaces.
	Value, Replaces any
	Index           *int

	// Position and Name say where it comes from, for messages.
	Position inventory.Position
	Name     string
}

// EditStep is a key of a mapping or, without one, a place in a list. A negative one counts from the end.
type EditStep struct {
	Key   string
	Index int
}

var (
	editKey     = regexp.MustCompile(`^[-\w/#|:]+(\.[-\w/#|:]+|\.?\[-?\d{1,6}\])*$`)
	editStep    = regexp.MustCompile(`\[(-?\d+)\]|[-\w/#|:]+`)
	editActions = []string{"put", "update", "append"}
)

// Path is where the edit applies.
func (e Edit) Path() (path []EditStep) {
	for _, match := range editStep.FindAllStringSubmatch(e.Key, -1) {
		if index, err := strconv.Atoi(match[1]); err == nil {
			path = append(path, EditStep{Index: index})
		} else {
			path = append(path, EditStep{Key: match[0]})
		}
	}
	return path
}

// Entry is the edit as an inventory would give it to a node group.
func (e Edit) Entry() map[string]any {
	entry := map[string]any{"key": e.Key, "value": e.Value}
	if text, isText := e.Value.(string); isText && text != "" {
		if parsed, err := inventory.ParseYAML(text); err != nil || parsed != e.Value {
			entry["value_type"] = "str"
		}
	}
	if e.Action != "put" {
		entry["action"] = e.Action
	}
	if e.Replaces != nil {
		entry["curr_value"] = e.Replaces
	}
	if e.Index != nil {
		entry["index"] = *e.Index
	}
	return entry
}

// readEdits is for those of routers and the registry, whose values count as they are.
func readEdits(entries []*vars.Entry) (edits []Edit) {
	for _, e := range entries {
		edit, ok := readEdit(e)
		if e.Finish(); ok && !slices.Contains(editActions, edit.Action) {
			e.Refuse("has an action that is not put, update or append", "correct it")
		} else if ok {
			edits = append(edits, edit)
		}
	}
	return edits
}

func readEdit(e *vars.Entry) (_ Edit, ok bool) {
	edit := Edit{
		Action: e.Text("action", "put"), Key: e.Required("key"), Value: e.Fields["value"], Replaces: e.Fields["curr_value"],
		Position: e.Reader.Position(e.Variable), Name: e.Variable + " " + e.Label,
	}
	e.Accept("value", "curr_value")
	if e.Fields["index"] != nil {
		edit.Index = new(vars.Field(e, "index", 0, vars.AsInteger, "a whole number"))
	}
	e.Reader.KeepSecretsIn(edit.Value)
	switch _, hasValue := e.Fields["value"]; {
	case edit.Key == "":
	case !editKey.MatchString(edit.Key):
		e.Refuse("has a key that is not a path", "write it like kubeletArguments.max-pods or spec.containers[0].env")
	case !hasValue:
		e.Refuse("has no value", "add it")
	default:
		return edit, true
	}
	return edit, false
}

// readFileEdit is for an edit that openshift-ansible hands to its module yedit, which reads text as YAML.
func readFileEdit(e *vars.Entry) (_ Edit, ok bool) {
	edit, ok := readEdit(e)
	valueType := e.Text("value_type", "")
	e.Accept("curr_value_format") // With any of them, text has been read as YAML by then.
	if e.Finish(); !slices.Contains(editActions, edit.Action) {
		e.Warn("has an action other than put, update or append, which is treated as put", "correct it")
		edit.Action = "put"
	}
	parse := func(value any) any {
		text, isText := value.(string)
		if !isText || text == "" {
			return value
		}
		parsed, err := inventory.ParseYAML(text)
		if err != nil {
			e.Refuse("has text that cannot be read as YAML", "add 'value_type': 'str' to keep it as text")
			ok = false
		}
		return parsed
	}
	edit.Replaces = parse(edit.Replaces)
	_, isText := edit.Value.(string)
	_, isSwitch := edit.Value.(bool)
	switch {
	case !strings.Contains(valueType, "str"):
		edit.Value = parse(edit.Value)
		if _, is := edit.Value.(bool); isText && !is && strings.Contains(valueType, "bool") {
			e.Refuse("has the value_type bool, but a value that is not true or false", "correct it")
			ok = false
		}
	case isSwitch:
		edit.Value, _ = vars.AsText(edit.Value)
	}
	return edit, ok
}

func readFileEdits(entries []*vars.Entry) (edits []Edit) {
	for _, e := range entries {
		if edit, ok := readFileEdit(e); ok {
			edits = append(edits, edit)
		}
	}
	return edits
}
