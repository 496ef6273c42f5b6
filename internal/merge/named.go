package merge

import (
	"slices"

	"go.yaml.in/yaml/v3"
)

// NamedYAML is YAML, but for a list at the top whose entries each have a name of their own. That is merged
// entry by entry and key by key, in live's order. Within an entry, a key that is null or empty counts as absent.
var NamedYAML Format = keyed{namedSyntax{}}

type namedSyntax struct{}

// folding is the lists that stand as mappings for now, from each entry's name to the entry.
type folding []*yaml.Node

func (f *folding) parse(content []byte) (*yaml.Node, error) {
	document, err := parseYAML(content)
	if err != nil {
		return nil, err
	}
	for pair := range slices.Chunk(document.Content[0].Content, 2) {
		if list, pairs := pair[1], byName(pair[1]); pairs != nil {
			list.Kind, list.Tag, list.Content, *f = yaml.MappingNode, "!!map", pairs, append(*f, list)
		}
	}
	return document, nil
}

func (f *folding) undo() {
	for _, list := range *f {
		var entries []*yaml.Node
		for pair := range slices.Chunk(list.Content, 2) {
			entries = append(entries, pair[1])
		}
		list.Kind, list.Tag, list.Content = yaml.SequenceNode, "!!seq", entries
	}
}

// byName is nil for anything but a list of named entries.
func byName(list *yaml.Node) []*yaml.Node {
	if list.Kind != yaml.SequenceNode {
		return nil
	}
	var mapping yaml.Node
	for _, entry := range list.Content {
		if entry.Kind != yaml.MappingNode {
			return nil
		}
		at := indexOfKey(entry, "name")
		if at < 0 || entry.Content[at+1].Value == "" || indexOfKey(&mapping, entry.Content[at+1].Value) >= 0 {
			return nil
		}
		mapping.Content = append(mapping.Content, &yaml.Node{Kind: yaml.ScalarNode, Value: entry.Content[at+1].Value}, entry)
	}
	return mapping.Content
}

func (namedSyntax) decode(content []byte) (map[string]any, error) {
	var folded folding
	document, err := folded.parse(content)
	if err != nil {
		return nil, err
	}
	for _, list := range folded {
		for pair := range slices.Chunk(list.Content, 2) {
			dropBlanks(pair[1])
		}
	}
	return meaning(document.Content[0]).(map[string]any), nil
}

func dropBlanks(entry *yaml.Node) {
	for at := len(entry.Content) - 2; at >= 0; at -= 2 {
		if value := meaning(entry.Content[at+1]); value == nil || value == "" {
			entry.Content = slices.Delete(entry.Content, at, at+2)
		}
	}
}

func (namedSyntax) edit(live, want []byte, changes edits) ([]byte, error) {
	var folded folding
	document, err := folded.parse(live)
	if err != nil {
		return nil, err
	}
	wanted, err := folded.parse(want)
	if err != nil {
		return nil, err
	}
	compact := hasCompactList(document)
	editMapping(document.Content[0], wanted.Content[0], changes)
	folded.undo()
	return encodeYAML(document, compact)
}
