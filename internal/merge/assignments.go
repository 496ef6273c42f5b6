package merge

import (
	"regexp"
	"strings"
)

// assignments is a file of KEY=VALUE that a shell sources or systemd reads.
type assignments struct{}

var (
	// The groups are the indent, "export " and the key.
	assignmentStart = regexp.MustCompile(`^([ \t]*)(export[ \t]+)?([A-Za-z_][A-Za-z0-9_]*)[ \t]*=`)
	quotedOrComment = regexp.MustCompile(`'[^']*'|"(?:[^"\\]|\\.)*"|\s#.*`)
	blockOpens      = regexp.MustCompile(`(?m)(?:^|[;&|]|\b(?:then|else|do)\s)\s*(?:if|case|for|while|until)\s|(?:^|[\s)])\{(?:\s|$)`)
	blockCloses     = regexp.MustCompile(`(?:^|;)\s*(?:fi\b|esac\b|done\b|\})`)
)

func (assignments) split(content string) ([]entry, error) {
	var entries []entry
	depth, outermost := 0, 0
	for offset := 0; offset < len(content); {
		if depth == 0 {
			outermost = offset
		}
		e, complete := nextStatement(content[offset:])
		switch {
		case !complete:
			return nil, errorAt(content, offset, "a quote or a continued line is never closed")
		case e.key == "" && !isRemark(e.text):
			code := quotedOrComment.ReplaceAllString(e.text, "")
			depth = max(0, depth+len(blockOpens.FindAllString(code, -1))-len(blockCloses.FindAllString(code, -1)))
		case depth > 0:
			// Whether an assignment inside a block happens is the shell's to say.
			e.key = ""
		}
		entries = append(entries, e)
		offset += len(e.text)
	}
	if depth > 0 {
		return nil, errorAt(content, outermost, "a shell block is never closed")
	}
	return entries, nil
}

func nextStatement(content string) (e entry, complete bool) {
	start := assignmentStart.FindStringSubmatch(content)
	if start == nil {
		text := continued(content)
		return entry{text: text}, isRemark(text) || !strings.HasSuffix(text, "\\\n")
	}
	value, rest, complete := unquote(content[len(start[0]):])
	comment, rest, _ := strings.Cut(rest, "\n")
	// systemd splits a list of flags into words, and openshift-ansible's templates leave blanks between them.
	if strings.HasPrefix(strings.TrimSpace(value), "--") && !strings.ContainsAny(value, `"'\`) {
		value = strings.Join(strings.Fields(value), " ")
	}
	return entry{text: content[:len(content)-len(rest)], key: start[3], value: value, comment: comment}, complete
}

// unquote reads a value up to its comment or the end of its last line. As for
// systemd, unquoted spaces inside it are part of it. The text ends in a newline.
func unquote(text string) (value, rest string, complete bool) {
	var out []byte
	var quote byte
	spaces := ""
	for i := 0; i < len(text); i++ {
		c := text[i]
		if quote == 0 {
			if c == '\n' || c == '#' && spaces != "" {
				return string(out), text[i:], true
			}
			if c == ' ' || c == '\t' || c == '\r' {
				spaces += string(c)
				continue
			}
			if len(out) > 0 {
				out = append(out, spaces...)
			}
			spaces = ""
		}
		switch {
		case quote == 0 && (c == '\'' || c == '"'):
			quote = c
		case quote != 0 && c == quote:
			quote = 0
		case c == '\\' && escapes(quote, text[i+1]):
			if i++; text[i] != '\n' {
				out = append(out, text[i])
			}
		default:
			out = append(out, c)
		}
	}
	return "", "", false
}

// escapes reports whether a backslash inside that quote takes the next byte literally.
func escapes(quote, next byte) bool {
	return quote == 0 || quote == '"' && strings.IndexByte("$`\"\\\n", next) >= 0
}

func (assignments) replace(old, wanted entry) string {
	was := assignmentStart.FindStringSubmatch(old.text)
	now := assignmentStart.FindStringSubmatch(wanted.text)
	indent, export := was[1], was[2]
	if export == "" {
		export = now[2]
	}
	text := indent + export + wanted.key + "=" + wanted.text[len(now[0]):]
	if old.comment == "" || old.comment == wanted.comment {
		return text
	}
	// On the same line, systemd would take the comment for part of the value.
	return indent + old.comment + "\n" + text
}

func (assignments) add(entries []entry, lines string) []entry {
	return append(entries, entry{text: lines})
}
