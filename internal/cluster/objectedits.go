package cluster

import (
	"regexp"
	"slices"
	"strconv"

	"github.com/shiftctl/shiftctl/internal/vars"
	"github.com/shiftctl/shiftctl/inventory"
)

// ObjectEdit is the operator's change to an API object that the install makes.
type ObjectEdit struct {
	// Action is put, update or append.
	Action string
	Path   []EditStep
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
	objectEditKey  = regexp.MustCompile(`^[-\w/]+(\.[-\w/]+|\.?\[-?\d{1,6}\])*$`)
	objectEditStep = regexp.MustCompile(`\[(-?\d+)\]|[-\w/]+`)
)

func readObjectEdits(entries []*vars.Entry) (edits []ObjectEdit) {
	for _, e := range entries {
		edit := ObjectEdit{
			Action: e.Text("action", "put"), Value: e.Fields["value"], Replaces: e.Fields["curr_value"],
			Position: e.Reader.Position(e.Variable), Name: e.Variable + " " + e.Label,
		}
		e.Accept("value", "curr_value")
		if e.Fields["index"] != nil {
			edit.Index = new(int)
			*edit.Index = e.Integer("index", 1<<20)
		}
		key := e.Required("key")
		for _, match := range objectEditStep.FindAllStringSubmatch(key, -1) {
			if index, err := strconv.Atoi(match[1]); err == nil {
				edit.Path = append(edit.Path, EditStep{Index: index})
			} else {
				edit.Path = append(edit.Path, EditStep{Key: match[0]})
			}
		}
		e.Finish()
		e.Reader.KeepSecretsIn(edit.Value)
		switch _, hasValue := e.Fields["value"]; {
		case key == "":
		case !objectEditKey.MatchString(key):
			e.Refuse("has a key that is not a path", "write it like spec.template.spec.containers[0].env")
		case !hasValue:
			e.Refuse("has no value", "add it")
		case !slices.Contains([]string{"put", "update", "append"}, edit.Action):
			e.Refuse("has an action that is not put, update or append", "correct it")
		default:
			edits = append(edits, edit)
		}
	}
	return edits
}
