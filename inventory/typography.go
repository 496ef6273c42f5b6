package inventory

import (
	"fmt"
	"regexp"
	"strings"
	"unicode"
	"unicode/utf8"
)

// Word processors and web pages swap quotes and spaces for characters that look
// the same and mean nothing to a parser.

const typographicQuotes = "“”„‟‘’‚‛"

func isTypographicQuote(r rune) bool { return strings.ContainsRune(typographicQuotes, r) }

func isInvisible(r rune) bool { return r >= utf8.RuneSelf && unicode.In(r, unicode.Zs, unicode.Cf) }

// findDisguised returns the first such character, or 0.
func findDisguised(text string) rune {
	for _, r := range text {
		if r >= utf8.RuneSelf && (isTypographicQuote(r) || isInvisible(r)) {
			return r
		}
	}
	return 0
}

func lineOf(text string, r rune) int {
	before, _, _ := strings.Cut(text, string(r))
	return 1 + strings.Count(before, "\n")
}

func describeDisguised(r rune) string {
	if isTypographicQuote(r) {
		return fmt.Sprintf("the typographic quote %c (%U); type a plain quote", r, r)
	}
	return fmt.Sprintf("the invisible character %U; remove it, or type a plain space", r)
}

// checkVisible refuses invisible characters in a name. A disguised space separates nothing, so
// the value after one would become part of the name.
func checkVisible(name string, at Position) error {
	if r := findDisguised(name); r != 0 {
		return errorAt(at, "a name holds %s", describeDisguised(r))
	}
	return nil
}

// unclearText is unquoted text in which such a character stands where syntax
// would. Ansible takes it as part of the value, which was hardly meant.
type unclearText struct {
	text      string
	character rune
}

func (u unclearText) problem() error {
	return fmt.Errorf("holds %s, or put the whole value in plain quotes if it is meant", describeDisguised(u.character))
}

func isUnclear(written any) bool {
	_, ok := written.(unclearText)
	return ok
}

// swallowedAssignment matches the key=value that a disguised space fails to part from a value.
var swallowedAssignment = regexp.MustCompile(`[^\PZ ]\w+=`)

// unquotedText gives the text, or an unclearText. Within prose the characters are left alone.
func unquotedText(text string) any {
	suspect := findDisguised(text)
	if suspect == 0 {
		return text
	}
	first, _ := utf8.DecodeRuneInString(text)
	last, _ := utf8.DecodeLastRuneInString(text)
	_, staysText := convertRendered(text).(string)
	isBrokenLiteral := strings.ContainsRune(`"'[{`, first) && staysText && !strings.HasPrefix(text, "{{") && !strings.HasPrefix(text, "{%")
	if first == suspect || isInvisible(last) || isBrokenLiteral || swallowedAssignment.MatchString(text) {
		return unclearText{text, suspect}
	}
	return text
}

// warnOfUnclearText names such values even if they are never used.
func (l *loader) warnOfUnclearText() {
	for _, v := range l.inventory.definitions {
		warned := false
		eachScalar(v.written, func(scalar any) {
			if unclear, ok := scalar.(unclearText); ok && !warned {
				warned = true
				l.warnAt(v.at, "%s %v", v.name, unclear.problem())
			}
		})
	}
}
