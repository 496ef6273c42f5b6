package render

import (
	"encoding/json"
	"maps"
	"reflect"
)

// tree is a YAML or JSON mapping.
type tree = map[string]any

// withValue copies what it descends into, which may be the inventory's own data.
func withValue(node tree, keys []string, value any) tree {
	if len(keys) > 1 {
		child, _ := node[keys[0]].(tree)
		value = withValue(child, keys[1:], value)
	}
	edited := tree{keys[0]: value}
	for key, kept := range node {
		if key != keys[0] {
			edited[key] = kept
		}
	}
	return edited
}

// withoutUnset drops those of the keys whose values are empty, so that the server's defaults hold.
func withoutUnset(config tree, keys ...string) tree {
	for _, key := range keys {
		if value := reflect.ValueOf(config[key]); !value.IsValid() || value.IsZero() {
			delete(config, key)
		}
	}
	return config
}

func joined(trees ...tree) tree {
	all := tree{}
	for _, one := range trees {
		maps.Copy(all, one)
	}
	return all
}

// plain has only the types that JSON decodes to.
func plain(o Object) (decoded tree) {
	_ = json.Unmarshal(toJSON(o), &decoded) // It has just been encoded.
	return decoded
}
