package vars

import (
	"net/netip"
	"strconv"
	"strings"
	"unicode"
)

// AsText accepts any scalar, spelled as a template would print it.
func AsText(value any) (string, bool) {
	switch v := value.(type) {
	case string:
		return v, true
	case int:
		return strconv.Itoa(v), true
	case float64:
		text := strconv.FormatFloat(v, 'f', -1, 64)
		if !strings.Contains(text, ".") {
			text += ".0"
		}
		return text, true
	case bool:
		if v {
			return "True", true
		}
		return "False", true
	default:
		return "", false
	}
}

// AsLine refuses control characters: no line-based file could hold them as text.
func AsLine(value any) (string, bool) {
	text, ok := AsText(value)
	return text, ok && !strings.ContainsFunc(text, unicode.IsControl)
}

// AsBoolean is stricter than Ansible's bool filter, which takes any other word as false.
func AsBoolean(value any) (truth, ok bool) {
	text, _ := AsText(value)
	switch strings.ToLower(text) {
	case "true", "yes", "on", "1":
		return true, true
	case "false", "no", "off", "0":
		return false, true
	default:
		return false, false
	}
}

func AsInteger(value any) (int, bool) {
	text, _ := AsText(value)
	n, err := strconv.Atoi(text)
	return n, err == nil
}

func AsNumber(value any) (float64, bool) {
	text, _ := AsText(value)
	n, err := strconv.ParseFloat(text, 64)
	return n, err == nil && n >= 0 && n < 1e6
}

func AsWords(value any) ([]string, bool) {
	list, isList := value.([]any)
	if !isList {
		text, ok := AsText(value)
		if !ok || strings.HasPrefix(text, "[") {
			return nil, false
		}
		for word := range strings.SplitSeq(text, ",") {
			list = append(list, word)
		}
	}
	var words []string
	for _, item := range list {
		word, ok := AsLine(item)
		if !ok {
			return nil, false
		}
		if word = strings.TrimSpace(word); word != "" {
			words = append(words, word)
		}
	}
	return words, true
}

// AsArguments reads a server's flags: each name has a list of values.
func AsArguments(value any) (map[string][]string, bool) {
	mapping, ok := value.(map[string]any)
	if !ok {
		return nil, false
	}
	arguments := map[string][]string{}
	for name, values := range mapping {
		list, ok := values.([]any)
		if !ok {
			return nil, false
		}
		arguments[name] = []string{}
		for _, item := range list {
			text, ok := AsLine(item)
			if !ok {
				return nil, false
			}
			if truth, isBool := item.(bool); isBool {
				text = strconv.FormatBool(truth)
			}
			arguments[name] = append(arguments[name], text)
		}
	}
	return arguments, true
}

func AsList(value any) ([]any, bool) {
	list, ok := value.([]any)
	return list, ok
}

func AsMapping(value any) (map[string]any, bool) {
	mapping, ok := value.(map[string]any)
	return mapping, ok
}

// AsTexts is stricter than AsWords: it splits and trims nothing.
func AsTexts(value any) ([]string, bool) {
	arguments, ok := AsArguments(map[string]any{"": value})
	return arguments[""], ok
}

func AsTextMapping(value any) (map[string]string, bool) {
	mapping, ok := AsMapping(value)
	texts := map[string]string{}
	for key, item := range mapping {
		one, isText := AsTexts([]any{item})
		if !isText {
			return nil, false
		}
		texts[key] = one[0]
	}
	return texts, ok
}

// IsAddress reports whether text is an IP address.
func IsAddress(text string) bool {
	_, err := netip.ParseAddr(text)
	return err == nil
}
