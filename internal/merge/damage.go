package merge

import (
	"bytes"
)

// Damage says how a file has been damaged since it held written, or returns "". Whatever could be a hand edit is taken for one.
func Damage(f Format, written, live []byte) string {
	switch {
	case bytes.Equal(live, written), len(bytes.TrimSpace(written)) == 0:
		return ""
	case f == Htpasswd && (len(live) == 0 || bytes.HasSuffix(live, []byte("\n"))):
		// Users are removed by deleting their lines, and must not come back.
	case len(bytes.TrimSpace(live)) == 0:
		return "is empty"
	case isText(written) && !isText(live):
		return "contains binary data"
	case isCutShort(written, live):
		return "is truncated"
	}
	if f == Manifest {
		f = YAML
	}
	k, hasKeys := f.(keyed)
	if !hasKeys {
		return ""
	}
	had, err := k.decode(written)
	if err != nil {
		return ""
	}
	has, err := k.decode(live)
	if err != nil {
		return "cannot be parsed: " + err.Error()
	}
	kept := 0
	for key := range had {
		if _, present := has[key]; present {
			kept++
		}
	}
	switch {
	case f == Htpasswd:
		return ""
	case kept == 0 && len(had) >= 3:
		return "has lost all of its settings"
	case kept < len(had) && bytes.HasSuffix(written, []byte("\n")) && !bytes.HasSuffix(live, []byte("\n")) && f != JSON:
		return "is truncated"
	default:
		return ""
	}
}

// isText minds no encoding, since a comment may have been typed in any.
func isText(content []byte) bool { return bytes.IndexByte(content, 0) < 0 }

// isCutShort allows for a last line, or a short last block, that was deleted by hand.
func isCutShort(written, live []byte) bool {
	lost, isPrefix := bytes.CutPrefix(written, live)
	if !isPrefix || len(bytes.TrimSpace(lost)) == 0 {
		return false
	}
	if !bytes.HasSuffix(live, []byte("\n")) && lost[0] != '\n' {
		return true
	}
	lines := func(text []byte) int { return bytes.Count(bytes.TrimSpace(text), []byte("\n")) + 1 }
	return lines(lost) > 5 || lines(lost) > 1 && lines(lost) >= lines(live)
}
