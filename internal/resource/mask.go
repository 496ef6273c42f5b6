package resource

import (
	"regexp"
	"slices"
	"strings"

	"github.com/shiftctl/shiftctl/internal/engine"
)

// anySecret finds, in any file, a password in a URL, and an assignment or a mount option that is named like a secret.
var anySecret = regexp.MustCompile(
	`(?im)(://[^/:@\s]+:)[^/\s]+(@)|^(\s*(?:export\s+)?\w*(?:password|secret|(?:access|api|auth|session)_token)\w*\s*=).+$|([, ` +
		`\t](?:pass|password|secret)=)[^,\s]+`)

// Masked hides the values of the file's SecretKeys, and what looks like a secret
// anywhere. It goes by shape, not by value, because a live file may hold secrets
// that no run was told of.
func (f File) Masked(content []byte) []byte {
	if len(content) == 0 {
		return content
	}
	content = anySecret.ReplaceAll(content, []byte("${1}${3}${4}"+engine.Mask+"${2}"))
	var out strings.Builder
	// A value goes on over the lines that are indented beyond its key.
	hiddenBeyond := -1
	for line := range strings.Lines(string(content)) {
		if indent := len(line) - len(strings.TrimLeft(line, " ")); hiddenBeyond >= 0 && (indent > hiddenBeyond || strings.TrimSpace(line) == "") {
			continue
		}
		hiddenBeyond = -1
		for _, key := range f.SecretKeys {
			if at := strings.Index(line, key); at >= 0 {
				hiddenBeyond = len(line) - len(strings.TrimLeft(line, " -"))
				line = line[:at] + key + ": '" + engine.Mask + "'\n"
			}
		}
		out.WriteString(line)
	}
	return []byte(out.String())
}

// Hides reports whether a piece of the file must not be shown.
func (f File) Hides(text string) bool {
	return f.Secret || anySecret.MatchString(text) ||
		slices.ContainsFunc(f.SecretKeys, func(key string) bool { return strings.Contains(text, key) })
}

func (f File) diff(before, after []byte) string {
	if f.Secret {
		return "(the content is secret)\n"
	}
	if diff := UnifiedDiff(f.Path, f.Masked(before), f.Masked(after)); diff != "" || len(after) == 0 {
		return diff
	}
	return "(only a secret differs)\n"
}
