package merge

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"regexp"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"
)

type yamlSyntax struct{}

func (yamlSyntax) decode(content []byte) (map[string]any, error) {
	document, err := parseYAML(content)
	if err != nil {
		return nil, err
	}
	return meaning(document.Content[0]).(map[string]any), nil
}

func (yamlSyntax) edit(live, want []byte, changes edits) ([]byte, error) {
	document, err := parseYAML(live)
	if err != nil {
		return nil, err
	}
	wanted, err := parseYAML(want)
	if err != nil {
		return nil, err
	}
	compact := hasCompactList(document)
	editMapping(document.Content[0], wanted.Content[0], changes)
	return encodeYAML(document, compact)
}

func encodeYAML(document *yaml.Node, compactLists bool) ([]byte, error) {
	avoidLossyStyles(document, false)
	var out bytes.Buffer
	encoder := yaml.NewEncoder(&out)
	encoder.SetIndent(2)
	if compactLists {
		encoder.CompactSeqIndent()
	}
	if errors.Join(encoder.Encode(document), encoder.Close()) != nil {
		return nil, errors.New("cannot write the file back as YAML")
	}
	return out.Bytes(), nil
}

// hasCompactList reports whether a value begins in its key's column, which only a list can. An edit that changed this would fill the diff.
func hasCompactList(node *yaml.Node) bool {
	for i, child := range node.Content {
		isCollection := node.Kind == yaml.MappingNode && i%2 == 1 && len(child.Content) > 0
		if isCollection && child.Column == node.Content[i-1].Column || hasCompactList(child) {
			return true
		}
	}
	return false
}

// parseYAML returns a document that holds one mapping, free of aliases, merge
// keys and repeated keys, so that editing one key cannot change another.
func parseYAML(content []byte) (*yaml.Node, error) {
	decoder := yaml.NewDecoder(bytes.NewReader(content))
	var document *yaml.Node
	for {
		next := new(yaml.Node)
		switch err := decoder.Decode(next); {
		case errors.Is(err, io.EOF) && document == nil:
			return emptyDocument(content), nil
		case errors.Is(err, io.EOF):
			return (&expansion{nodesLeft: maxNodes}).expand(document, 0)
		case err != nil:
			return nil, fmt.Errorf("%snot valid YAML", lineInError.FindString(strings.TrimPrefix(err.Error(), "yaml: ")))
		case next.Content[0].ShortTag() == "!!null":
		case document != nil:
			return nil, fmt.Errorf("line %d: a second YAML document", next.Line)
		case next.Content[0].Kind != yaml.MappingNode:
			return nil, errors.New("not a YAML mapping")
		default:
			document = next
		}
	}
}

var (
	lineInError = regexp.MustCompile(`^line \d+: `)
	commentLine = regexp.MustCompile(`(?m)^#[^\r\n]*`)
)

// emptyDocument keeps the comments, which the parser drops from a file that has nothing else.
func emptyDocument(content []byte) *yaml.Node {
	return &yaml.Node{
		Kind:        yaml.DocumentNode,
		HeadComment: strings.Join(commentLine.FindAllString(string(content), -1), "\n"),
		Content:     []*yaml.Node{{Kind: yaml.MappingNode}},
	}
}

// These end aliases that hold themselves or multiply without bound.
const (
	maxNodes     = 1_000_000
	deepestLevel = 200
)

type expansion struct{ nodesLeft int }

func (e *expansion) expand(node *yaml.Node, level int) (*yaml.Node, error) {
	if e.nodesLeft--; e.nodesLeft < 0 || level > deepestLevel {
		return nil, errors.New("too large or too deeply nested once its aliases are expanded")
	}
	if node.Kind == yaml.AliasNode {
		return e.expand(node.Alias, level+1)
	}
	expanded := *node
	expanded.Anchor, expanded.Content = "", make([]*yaml.Node, len(node.Content))
	for i, child := range node.Content {
		var err error
		if expanded.Content[i], err = e.expand(child, level+1); err != nil {
			return nil, err
		}
	}
	if node.Kind == yaml.MappingNode {
		return &expanded, flatten(&expanded)
	}
	return &expanded, nil
}

// flatten resolves << and repeated keys as the servers' parser does: of a
// repeated key the last counts.
func flatten(mapping *yaml.Node) error {
	pairs := mapping.Content
	mapping.Content = nil
	var inherited []*yaml.Node
	for pair := range slices.Chunk(pairs, 2) {
		key, value := pair[0], pair[1]
		switch at := indexOfKey(mapping, key.Value); {
		case key.Kind != yaml.ScalarNode:
			return fmt.Errorf("line %d: a key that is not a scalar", key.Line)
		case key.ShortTag() == "!!merge" && value.Kind == yaml.SequenceNode:
			inherited = append(inherited, value.Content...)
		case key.ShortTag() == "!!merge":
			inherited = append(inherited, value)
		case at >= 0:
			mapping.Content[at+1] = value
		default:
			mapping.Content = append(mapping.Content, key, value)
		}
	}
	for _, source := range inherited {
		if source.Kind != yaml.MappingNode {
			return fmt.Errorf("line %d: only a mapping can be merged with <<", source.Line)
		}
		for pair := range slices.Chunk(source.Content, 2) {
			if indexOfKey(mapping, pair[0].Value) < 0 {
				mapping.Content = append(mapping.Content, pair...)
			}
		}
	}
	return nil
}

func indexOfKey(mapping *yaml.Node, key string) int {
	for i := 0; i < len(mapping.Content); i += 2 {
		if mapping.Content[i].Value == key {
			return i
		}
	}
	return -1
}

// oldBooleans are strings to yaml.v3, but not to the programs that read the files.
var oldBooleans = map[string]bool{
	"y": true, "Y": true, "yes": true, "Yes": true, "YES": true, "on": true, "On": true, "ON": true,
	"n": false, "N": false, "no": false, "No": false, "NO": false, "off": false, "Off": false, "OFF": false,
}

func meaning(node *yaml.Node) any {
	switch node.Kind {
	case yaml.MappingNode:
		tree := map[string]any{}
		for pair := range slices.Chunk(node.Content, 2) {
			tree[pair[0].Value] = meaning(pair[1])
		}
		return tree
	case yaml.SequenceNode:
		list := make([]any, len(node.Content))
		for i, item := range node.Content {
			list[i] = meaning(item)
		}
		return list
	default:
		if value, ok := oldBooleans[node.Value]; ok && node.Style == 0 {
			return value
		}
		var value any
		if node.ShortTag() == "!!timestamp" || node.Decode(&value) != nil {
			return node.Value
		}
		return value
	}
}

func editMapping(live, want *yaml.Node, changes edits) {
	if len(live.Content) == 0 {
		// Keys added to "{}" should not all land on its line.
		live.Style = want.Style
	}
	for pair := range slices.Chunk(want.Content, 2) {
		inner, changed := changes[pair[0].Value]
		switch at := indexOfKey(live, pair[0].Value); {
		case !changed:
		case at < 0:
			live.Content = append(live.Content, pair...)
		case inner == nil:
			replaceValue(live.Content[at:at+2], pair[1])
		default:
			editMapping(live.Content[at+1], pair[1], inner)
		}
	}
	// Backwards, so that comments handed on from key to key stay in order.
	for at := len(live.Content) - 2; at >= 0; at -= 2 {
		key := live.Content[at].Value
		if _, changed := changes[key]; changed && indexOfKey(want, key) < 0 {
			removeKey(live, at)
		}
	}
}

func replaceValue(pair []*yaml.Node, value *yaml.Node) {
	if old := pair[1]; old.LineComment != "" {
		value.LineComment = old.LineComment
	}
	pair[1] = value
}

// removeKey keeps the comments around the key, which may be about the whole file.
func removeKey(mapping *yaml.Node, at int) {
	key := mapping.Content[at]
	mapping.Content = slices.Delete(mapping.Content, at, at+2)
	switch {
	case at < len(mapping.Content):
		next := mapping.Content[at]
		next.HeadComment = joinComments(key.HeadComment, key.FootComment, next.HeadComment)
	case at > 0:
		previous := mapping.Content[at-2]
		previous.FootComment = joinComments(previous.FootComment, key.HeadComment, key.FootComment)
	}
}

func joinComments(comments ...string) string {
	return strings.Join(slices.DeleteFunc(comments, func(c string) bool { return c == "" }), "\n")
}

// avoidLossyStyles respells what yaml.v3 would write wrongly.
func avoidLossyStyles(node *yaml.Node, inFlow bool) {
	inFlow = inFlow || node.Style&yaml.FlowStyle != 0
	for _, child := range node.Content {
		avoidLossyStyles(child, inFlow)
	}
	switch {
	case node.Kind == yaml.MappingNode:
		for pair := range slices.Chunk(node.Content, 2) {
			placeLineComment(pair[0], pair[1])
		}
	case node.Kind != yaml.ScalarNode:
	case inFlow && node.Value == "" && node.ShortTag() == "!!null":
		// It would become an empty string.
		node.Value = "null"
	case strings.Contains(node.Value, "\n") && strings.TrimLeft(node.Value, " \t\n") != node.Value:
		// A block that begins with white space loses it or gets a wrong indent.
		node.Style = yaml.DoubleQuotedStyle
	case node.Style&yaml.FoldedStyle != 0:
		// Folded text gains blank lines.
		node.Style = yaml.LiteralStyle
	}
}

// placeLineComment puts a pair's comment where the encoder expects it: on the
// key if the value starts on the next line, and otherwise on the value.
func placeLineComment(key, value *yaml.Node) {
	comment := strings.TrimSpace(key.LineComment + " " + value.LineComment)
	if len(value.Content) > 0 && value.Style&yaml.FlowStyle == 0 {
		key.LineComment, value.LineComment = comment, ""
		return
	}
	key.LineComment, value.LineComment = "", comment
	if value.Kind != yaml.ScalarNode {
		value.Style |= yaml.FlowStyle
	}
}
