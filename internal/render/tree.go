package render

import (
	"encoding/json"
	"maps"
	"reflect"
)

// Tree is a YAML or JSON mapping.
type Tree = map[string]any

// WithValue copies what it descends into, which may be the inventory's own data.
func WithValue(node Tree, keys []string, value any) Tree {
	if len(keys) > 1 {
		child, _ := node[keys[0]].(Tree)
		value = WithValue(child, keys[1:], value)
	}
	edited := Tree{keys[0]: value}
	for key, kept := range node {
		if key != keys[0] {
			edited[key] = kept
		}
	}
	return edited
}

// withoutUnset drops the keys whose values are empty, so that the server's defaults hold.
func withoutUnset(config Tree, keys ...string) Tree {
	for _, key := range keys {
		if value := reflect.ValueOf(config[key]); !value.IsValid() || value.IsZero() {
			delete(config, key)
		}
	}
	return config
}

func joined(trees ...Tree) Tree {
	all := Tree{}
	for _, one := range trees {
		maps.Copy(all, one)
	}
	return all
}

// plain has only the types that JSON decodes to.
func plain(o Object) (decoded Tree) {
	_ = json.Unmarshal(JSON(o), &decoded) // It has just been encoded.
	return decoded
}
