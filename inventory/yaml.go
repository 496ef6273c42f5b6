package inventory

import (
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"
)

// parseYAML reads one YAML document as Ansible does. The library is used for
// syntax only, because its typing is YAML 1.2 and Ansible's is 1.1.
func parseYAML(path, text string) (any, error) {
	root, err := parseYAMLSyntax(path, text)
	if err != nil || root == nil {
		return nil, err
	}
	b := &yamlBuilder{path: path, anchored: map[*yaml.Node]*anchoredValue{}}
	return b.value(root, 0)
}

// yamlBuilder turns nodes into values. An anchored value is built once and
// shared, but counted at each use, since whoever walks the result pays each time.
type yamlBuilder struct {
	path     string
	anchored map[*yaml.Node]*anchoredValue
	used     extent
}

// extent is what values come to with their aliases written out.
type extent struct{ values, text, depth int }

type anchoredValue struct {
	value any
	size  extent // zero while it is being built
}

func (b *yamlBuilder) at(node *yaml.Node) Position { return Position{b.path, node.Line} }

func errTooDeep(at Position) error {
	return errorAt(at, "values are nested more than %d deep; flatten them", maxDepth)
}

func (b *yamlBuilder) count(node *yaml.Node, more extent) error {
	b.used = extent{b.used.values + more.values, b.used.text + more.text, max(b.used.depth, more.depth)}
	const tooLarge = "with its aliases written out the file has more than %d %s; use group variables in place of aliases"
	switch {
	case b.used.values > maxValues:
		return &causedError{errorAt(b.at(node), tooLarge, maxValues, "values"), errExpandsTooFar}
	case b.used.text > maxText:
		return &causedError{errorAt(b.at(node), tooLarge, maxText>>20, "MiB of text"), errExpandsTooFar}
	case b.used.depth > maxDepth:
		return errTooDeep(b.at(node))
	default:
		return nil
	}
}

func (b *yamlBuilder) value(node *yaml.Node, depth int) (any, error) {
	target := node
	if node.Kind == yaml.AliasNode {
		target = node.Alias
	}
	if target.Anchor == "" {
		return b.build(target, depth)
	}
	if known := b.anchored[target]; known != nil {
		if known.size.values == 0 {
			return nil, errorAt(b.at(node), "the alias is inside the value that it refers to; move it out")
		}
		return known.value, b.count(node, extent{known.size.values, known.size.text, depth + known.size.depth})
	}
	b.anchored[target] = &anchoredValue{}
	before := b.used
	b.used.depth = depth
	value, err := b.build(target, depth)
	b.anchored[target] = &anchoredValue{value, extent{b.used.values - before.values, b.used.text - before.text, b.used.depth - depth}}
	b.used.depth = max(b.used.depth, before.depth)
	return value, err
}

func (b *yamlBuilder) build(node *yaml.Node, depth int) (any, error) {
	if node.Kind != yaml.ScalarNode {
		depth++
	}
	if err := b.count(node, extent{1, len(node.Value), depth}); err != nil {
		return nil, err
	}
	tag := ""
	if node.Style&yaml.TaggedStyle != 0 {
		tag = node.Tag
	}
	if node.Kind == yaml.ScalarNode {
		if tag == "" && node.Style == 0 {
			return typePlainScalar(node.Value), nil
		}
		if value, ok := typeTaggedScalar(tag, node.Value); ok {
			return value, nil
		}
		return nil, b.errTag(node)
	}
	collect, ownTag := b.mapping, "!!map"
	if node.Kind == yaml.SequenceNode {
		collect, ownTag = b.sequence, "!!seq"
	}
	if tag != "" && tag != ownTag && tag != "!unsafe" {
		return nil, b.errTag(node)
	}
	before := b.used.values
	value, err := collect(node, depth)
	if err != nil || tag != "!unsafe" {
		return value, err
	}
	// The copy counts too, or tags within tags would multiply the work unseen.
	if err := b.count(node, extent{values: b.used.values - before}); err != nil {
		return nil, err
	}
	return markUnsafe(value), nil
}

// errTag does not name the tag, which may be a password that starts with "!".
func (b *yamlBuilder) errTag(node *yaml.Node) error {
	return errorAt(b.at(node), "the YAML tag is not supported or does not fit its value; put quotes around a value that starts with !")
}

func (b *yamlBuilder) sequence(node *yaml.Node, depth int) (any, error) {
	items := make([]any, len(node.Content))
	for i, child := range node.Content {
		var err error
		if items[i], err = b.value(child, depth); err != nil {
			return nil, err
		}
	}
	return items, nil
}

// mapping puts merged keys first, so that its own win wherever the << stands.
func (b *yamlBuilder) mapping(node *yaml.Node, depth int) (any, error) {
	var merged, own []entry
	for pair := range slices.Chunk(node.Content, 2) {
		keyNode := pair[0]
		key, err := b.value(keyNode, depth)
		if err != nil {
			return nil, err
		}
		value, err := b.value(pair[1], depth)
		if err != nil {
			return nil, err
		}
		if keyNode.Tag == "!!merge" {
			entries, ok := mergedEntries(value)
			if !ok {
				return nil, errorAt(b.at(keyNode), "<< can merge only mappings; give it an alias of a mapping, or a list of them")
			}
			merged = append(merged, entries...)
			continue
		}
		if keyNode.Style == 0 && (isUnclear(key) || strings.ContainsFunc(keyNode.Value, isInvisible)) {
			return nil, checkVisible(keyNode.Value, b.at(keyNode))
		}
		e, ok := newEntry(key, value, keyNode.Line)
		if !ok {
			return nil, errorAt(b.at(keyNode), "a key is a list or a mapping; put quotes around a value that starts with {{")
		}
		own = append(own, e)
	}
	m := &mapping{}
	for _, e := range append(merged, own...) {
		m.set(e)
	}
	return m, nil
}

// mergedEntries lists what a << brings in, weakest first: of several mappings
// the first wins.
func mergedEntries(value any) ([]entry, bool) {
	sources, isList := value.([]any)
	if !isList {
		sources = []any{value}
	}
	var entries []entry
	for _, source := range slices.Backward(sources) {
		m, ok := source.(*mapping)
		if !ok {
			return nil, false
		}
		entries = append(entries, m.entries...)
	}
	return entries, true
}

// markUnsafe copies a value with all its text tagged; an alias may share the original.
func markUnsafe(value any) any {
	switch value := value.(type) {
	case string:
		return unsafeText(value)
	case unclearText:
		return unsafeText(value.text)
	case []any:
		items := make([]any, len(value))
		for i, item := range value {
			items[i] = markUnsafe(item)
		}
		return items
	case *mapping:
		m := &mapping{}
		for _, e := range value.entries {
			e.value = markUnsafe(e.value)
			m.set(e)
		}
		return m
	default:
		return value
	}
}
