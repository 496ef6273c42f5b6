package inventory

import (
	"errors"
	"io"
	"regexp"
	"sort"
	"strconv"
	"strings"
	"unicode/utf8"

	"go.yaml.in/yaml/v3"
)

// parseYAMLSyntax returns the root node of a file's only document, or nil if it has none.
func parseYAMLSyntax(path, text string) (*yaml.Node, error) {
	if countMarks(text) > maxYAMLMarks {
		return nil, errorAt(Position{File: path}, "the YAML has more than %d keys and list items; split it, or write it as JSON", maxYAMLMarks)
	}
	documents, err := decodeDocuments(text)
	switch {
	case err != nil:
		return nil, explainYAMLError(path, text, err)
	case len(documents) > 1:
		return nil, errorAt(Position{path, documents[1].Line}, "a second YAML document starts here; remove the --- line")
	case len(documents) == 0 || len(documents[0].Content) == 0:
		return nil, nil
	default:
		return documents[0].Content[0], nil
	}
}

var yamlMarks = []string{":", ",", "[", "{", "?", "- ", "-\t", "-\n"}

// countMarks counts what could start a key or a list item, without parsing.
func countMarks(text string) (count int) {
	for _, mark := range yamlMarks {
		count += strings.Count(text, mark)
	}
	return count
}

// decodeDocuments stops at the second document, which is already one too many.
func decodeDocuments(text string) ([]*yaml.Node, error) {
	decoder := yaml.NewDecoder(strings.NewReader(text))
	var documents []*yaml.Node
	for len(documents) < 2 {
		document := &yaml.Node{}
		err := decoder.Decode(document)
		if errors.Is(err, io.EOF) {
			break
		}
		if err != nil {
			return nil, err
		}
		documents = append(documents, document)
	}
	return documents, nil
}

var (
	yamlErrorStart = regexp.MustCompile(`^yaml: (?:line (\d+): )?`)
	tabIndent      = regexp.MustCompile(`^ *\t`)
)

func explainYAMLError(path, text string, err error) error {
	at := Position{path, 1}
	if !utf8.ValidString(text) {
		for line := range strings.Lines(text) {
			if !utf8.ValidString(line) {
				break
			}
			at.Line++
		}
		return errNotUTF8(at)
	}
	reason := err.Error()
	if start := yamlErrorStart.FindStringSubmatch(reason); start != nil {
		reason = reason[len(start[0]):]
		if line, err := strconv.Atoi(start[1]); err == nil {
			at.Line = line
		}
	}
	if len(text) <= maxSearchedSize {
		at.Line = firstFailingLine(text)
	}
	if strings.HasPrefix(reason, "unknown anchor") {
		// The library quotes the name, which may be a password that starts with "*".
		return errorAt(at, "the alias has no anchor before it; put quotes around a value that starts with *")
	}
	if strings.HasPrefix(reason, "exceeded max depth") {
		return errTooDeep(at)
	}
	// The failure may show a line late: a key without a true space runs on into the next line.
	lines := strings.SplitN(text, "\n", at.Line+1)
	if at.Line <= len(lines) && tabIndent.MatchString(lines[at.Line-1]) {
		return errorAt(at, "the YAML is not valid, because the line is indented with a tab (U+0009); indent with spaces")
	}
	for line := min(at.Line, len(lines)); line >= max(1, at.Line-1); line-- {
		if r := findDisguised(lines[line-1]); r != 0 {
			return errorAt(Position{path, line}, "the YAML is not valid (%s), and the line holds %s", reason, describeDisguised(r))
		}
	}
	return errorAt(at, "the YAML is not valid (%s); indent with spaces, evenly, and put quotes around values with punctuation", reason)
}

// maxSearchedSize bounds the files that firstFailingLine parses over and over.
const maxSearchedSize = 1 << 20

// firstFailingLine finds the shortest start of the text that fails as the whole
// does. The library's own line is often where the enclosing block began, far
// above the mistake, and for some errors it gives none.
func firstFailingLine(text string) int {
	// On the very first line the library would name the place where it gave up,
	// which moves with the length of the text.
	text = "\n" + text
	failure := func(end int) string {
		if _, err := decodeDocuments(text[:end]); err != nil {
			return err.Error()
		}
		return ""
	}
	var ends []int
	end := 0
	for line := range strings.Lines(text) {
		end += len(line)
		ends = append(ends, end)
	}
	whole := failure(len(text))
	return max(1, sort.Search(len(ends), func(i int) bool { return failure(ends[i]) == whole }))
}
