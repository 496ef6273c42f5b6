package inventory

import (
	"strings"
)

var (
	errOpenQuote      = splitError{"a quote is never closed", "close it on this line, or put a backslash before it"}
	errFinalBackslash = splitError{"the line ends in a backslash", "write the host on one line, since it cannot be continued"}
)

// splitShellWords splits a host line as Python's shlex does. Unlike in a shell,
// an unquoted # starts a comment even inside a word. A line that is neither
// blank nor a comment has at least one word.
func splitShellWords(line string) ([]string, error) {
	var words []string
	for {
		line = strings.TrimLeft(line, " \t")
		if line == "" || line[0] == '#' {
			return words, nil
		}
		word, rest, err := cutShellWord(line)
		if err != nil {
			return nil, err
		}
		words, line = append(words, word), rest
	}
}

func cutShellWord(line string) (word, rest string, err error) {
	var text strings.Builder
	var quote byte
	for i := 0; i < len(line); i++ {
		c := line[i]
		switch {
		case quote == 0 && (c == ' ' || c == '\t' || c == '#'):
			return text.String(), line[i:], nil
		case quote == 0 && (c == '"' || c == '\''):
			quote = c
		case quote != 0 && c == quote:
			quote = 0
		case c == '\\' && quote != '\'':
			if i++; i == len(line) {
				return "", "", errFinalBackslash
			}
			if quote == '"' && line[i] != '"' && line[i] != '\\' {
				text.WriteByte('\\')
			}
			text.WriteByte(line[i])
		default:
			text.WriteByte(c)
		}
	}
	if quote != 0 {
		return "", "", errOpenQuote
	}
	return text.String(), "", nil
}

// splitError is why a line cannot be split into words.
type splitError struct{ what, fix string }

func (e splitError) Error() string { return e.what + "; " + e.fix }
