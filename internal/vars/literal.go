package vars

import (
	"fmt"
	"strings"
	"unicode"
)

// whyNotStructured says what kept text from being read as a list or a mapping,
// by position alone: the text may hold a password.
func whyNotStructured(text string) string {
	characters := []rune(text)
	at := func(what string, i int) string { return fmt.Sprintf("%s at character %d of the value", what, i+1) }
	if len(characters) == 0 || !strings.ContainsRune("[{", characters[0]) {
		return "it is plain text, without brackets"
	}
	var open []int
	for i := 0; i < len(characters); i++ {
		switch c := characters[i]; {
		case c == '\'' || c == '"':
			end := closingQuote(characters, i)
			// A quote that closes right before a word has really opened the next string.
			if end < 0 || end+1 < len(characters) && !strings.ContainsRune(" \t,:]})", characters[end+1]) {
				return at("the quote is not closed", i)
			}
			i = end
		case c == '[' || c == '{' || c == '(':
			open = append(open, i)
		case c == ']' || c == '}' || c == ')':
			if len(open) == 0 || characters[open[len(open)-1]] != map[rune]rune{']': '[', '}': '{', ')': '('}[c] {
				return at("there is an unmatched closing bracket", i)
			}
			open = open[:len(open)-1]
		case unicode.IsLetter(c):
			end := i
			for end < len(characters) && unicode.IsLetter(characters[end]) {
				end++
			}
			if word := strings.ToLower(string(characters[i:end])); word != "true" && word != "false" && word != "none" && word != "null" {
				return at("a word is missing its quotes", i)
			}
			i = end - 1
		case c > unicode.MaxASCII:
			return at(fmt.Sprintf("there is a %#U", c), i)
		}
	}
	if len(open) > 0 {
		return at("the bracket is not closed", open[len(open)-1])
	}
	return "it was read as text, so look for a missing comma or colon"
}

func closingQuote(characters []rune, start int) int {
	for i := start + 1; i < len(characters); i++ {
		switch characters[i] {
		case '\\':
			i++
		case characters[start]:
			return i
		}
	}
	return -1
}
