package manifest

import (
	"encoding/hex"
	"encoding/json"
	"reflect"
	"regexp"
	"strconv"

	"github.com/shiftctl/shiftctl/internal/cluster"
	"github.com/shiftctl/shiftctl/internal/render"
)

// action is what a placeholder stands for. The placeholder is its JSON in hexadecimal, which is a plain word to YAML.
type action struct {
	Value any `json:"v"`
	// Omit leaves the key out. SumsPod makes the value what a pod template's sum covers beside its spec.
	Omit    bool `json:"o,omitempty"`
	SumsPod bool `json:"s,omitempty"`
}

var placeholders = regexp.MustCompile(`__[0-9a-f]+__`)

func placeholder(value any) (string, error) {
	a, isAction := value.(action)
	if !isAction {
		a.Value = plain(value)
	}
	encoded, err := json.Marshal(a)
	return "__" + hex.EncodeToString(encoded) + "__", err
}

func plain(value any) any {
	if labels, are := value.([]cluster.Label); are {
		return render.LabelsOf(labels)
	}
	if v := reflect.ValueOf(value); v.Kind() == reflect.Slice && v.IsNil() {
		return reflect.MakeSlice(v.Type(), 0, 0).Interface()
	}
	return value
}

func optional(value any) action {
	v := reflect.ValueOf(value)
	isEmpty := !v.IsValid() || v.IsZero() || (v.Kind() == reflect.Slice || v.Kind() == reflect.Map) && v.Len() == 0
	return action{Value: plain(value), Omit: isEmpty}
}

func podChecksum(read ...any) action {
	if len(read) == 0 {
		return action{SumsPod: true}
	}
	return action{Value: read, SumsPod: true}
}

// actionOf returns false for anything but one whole placeholder.
func actionOf(node any) (a action, is bool) {
	text, _ := node.(string)
	if text == "" || placeholders.FindString(text) != text {
		return a, false
	}
	encoded, err := hex.DecodeString(text[2 : len(text)-2])
	return a, err == nil && json.Unmarshal(encoded, &a) == nil
}

func fill(node any) any {
	if a, is := actionOf(node); is {
		return a.Value
	}
	switch node := node.(type) {
	case string:
		return fillText(node)
	case map[string]any:
		return fillMapping(node)
	case []any:
		for i, item := range node {
			node[i] = fill(item)
		}
	}
	return node
}

func fillText(text string) string {
	return placeholders.ReplaceAllStringFunc(text, func(found string) string {
		a, _ := actionOf(found)
		switch value := a.Value.(type) {
		case string:
			return value
		case float64:
			return strconv.FormatFloat(value, 'f', -1, 64)
		default:
			panic("manifest: only text and numbers can stand within text: " + text)
		}
	})
}

func fillMapping(mapping map[string]any) map[string]any {
	sum, isPodTemplate := actionOf(annotationsOf(mapping)[render.TemplateSumAnnotation])
	filled := make(map[string]any, len(mapping))
	for key, value := range mapping {
		if a, _ := actionOf(value); !a.Omit {
			filled[fillText(key)] = fill(value)
		}
	}
	if isPodTemplate && sum.SumsPod {
		annotationsOf(filled)[render.TemplateSumAnnotation] = render.TemplateSum(filled["spec"], sum.Value)
	}
	return filled
}

func annotationsOf(object map[string]any) map[string]any {
	metadata, _ := object["metadata"].(map[string]any)
	annotations, _ := metadata["annotations"].(map[string]any)
	return annotations
}
