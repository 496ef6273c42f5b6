package cluster

import (
	"strconv"
	"strings"
	"unicode"
)

// asText accepts any scalar, spelled as a template would print it.
func asText(value any) (string, bool) {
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

// asLine refuses control characters: no line-based file could hold them as text.
func asLine(value any) (string, bool) {
	text, ok := asText(value)
	return text, ok && !strings.ContainsFunc(text, unicode.IsControl)
}

// asBoolean is stricter than Ansible's bool filter, which takes any other word as false.
func asBoolean(value any) (truth, ok bool) {
	text, _ := asText(value)
	switch strings.ToLower(text) {
	case "true", "yes", "on", "1":
		return true, true
	case "false", "no", "off", "0":
		return false, true
	default:
		return false, false
	}
}

func asInteger(value any) (int, bool) {
	text, _ := asText(value)
	n, err := strconv.Atoi(text)
	return n, err == nil
}

func asNumber(value any) (float64, bool) {
	text, _ := asText(value)
	n, err := strconv.ParseFloat(text, 64)
	return n, err == nil && n >= 0 && n < 1e6
}

func asWords(value any) ([]string, bool) {
	list, isList := value.([]any)
	if !isList {
		text, ok := asText(value)
		if !ok || strings.HasPrefix(text, "[") {
			return nil, false
		}
		for word := range strings.SplitSeq(text, ",") {
			list = append(list, word)
		}
	}
	var words []string
	for _, item := range list {
		word, ok := asLine(item)
		if !ok {
			return nil, false
		}
		if word = strings.TrimSpace(word); word != "" {
			words = append(words, word)
		}
	}
	return words, true
}

// asArguments reads a server's flags: each name has a list of values.
func asArguments(value any) (map[string][]string, bool) {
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
			text, ok := asLine(item)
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

func asList(value any) ([]any, bool) {
	list, ok := value.([]any)
	return list, ok
}

func asMapping(value any) (map[string]any, bool) {
	mapping, ok := value.(map[string]any)
	return mapping, ok
}

// asTexts is stricter than asWords: it splits and trims nothing.
func asTexts(value any) ([]string, bool) {
	arguments, ok := asArguments(map[string]any{"": value})
	return arguments[""], ok
}

func asTextMapping(value any) (map[string]string, bool) {
	mapping, ok := asMapping(value)
	texts := map[string]string{}
	for key, item := range mapping {
		one, isText := asTexts([]any{item})
		if !isText {
			return nil, false
		}
		texts[key] = one[0]
	}
	return texts, ok
}

// titled spells a boolean as the images' scripts get it from openshift-ansible.
func titled(truth bool) string {
	text, _ := asText(truth)
	return text
}
