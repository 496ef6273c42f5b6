package inventory

import (
	"regexp"
	"slices"
	"strconv"
	"strings"
)

var (
	limitFlag = Position{File: "--limit"}

	colonTerm = regexp.MustCompile(`(?:[^\s:\[\]]|\[[^\]]*\])+`)
	subscript = regexp.MustCompile(`^(.+)\[(?:(-?\d+)|(\d+)[:-](\d*))\]$`)
)

// Select returns the hosts that a pattern of Ansible's --limit stands for, in
// the order of Hosts("all"). Terms are separated by commas or colons. Each is a
// host, a group, a glob, ~regexp or @file, perhaps with a subscript such as [0]
// or [0:2], and perhaps after & (only these) or ! (not these).
//
// It is an error if no host is left, or if a term matches no host or group: a
// slip after ! would otherwise touch the very host that it was to spare.
func (inv *Inventory) Select(pattern string) ([]string, error) {
	terms, err := splitPattern(pattern)
	if err != nil {
		return nil, err
	}
	included, excluded := map[string]bool{}, map[string]bool{}
	var required []map[string]bool
	var found problems
	hasUnion := false
	for _, term := range terms {
		into := included
		switch term[0] {
		case '!':
			term, into = term[1:], excluded
		case '&':
			term, into = term[1:], map[string]bool{}
			required = append(required, into)
		default:
			if hasUnion = true; inv.hosts[term] != nil {
				included[term] = true
				continue
			}
		}
		names, err := inv.matchTerm(term)
		if err != nil {
			found.report(err)
		}
		for _, name := range names {
			into[name] = true
		}
	}
	selected := slices.DeleteFunc(inv.Hosts(allGroup), func(name string) bool {
		lacks := func(set map[string]bool) bool { return !set[name] }
		return hasUnion && !included[name] || excluded[name] || slices.ContainsFunc(required, lacks)
	})
	if err := found.err(); err != nil {
		return nil, err
	}
	if len(selected) == 0 || len(terms) == 0 {
		return nil, errorAt(limitFlag, "the pattern matches no host; widen it")
	}
	return selected, nil
}

func splitPattern(pattern string) ([]string, error) {
	parts := strings.Split(pattern, ",")
	if host, _ := splitPort(pattern); len(parts) == 1 && !isAddress(host) {
		parts = colonTerm.FindAllString(pattern, -1)
	}
	var terms []string
	for _, part := range parts {
		lines := []string{part}
		if path, isFile := strings.CutPrefix(strings.TrimSpace(part), "@"); isFile {
			text, err := readText(path)
			if err != nil {
				return nil, err
			}
			lines = strings.Split(text, "\n")
		}
		for _, line := range lines {
			if line = strings.TrimSpace(line); line != "" {
				terms = append(terms, line)
			}
		}
	}
	return terms, nil
}

func (inv *Inventory) matchTerm(term string) ([]string, error) {
	parts := subscript.FindStringSubmatch(term)
	if parts == nil || term[0] == '~' {
		return inv.matchNames(term)
	}
	names, err := inv.matchNames(parts[1])
	if len(names) == 0 {
		return nil, err
	}
	// Atoi gives the largest number for one that overflows, which is past the end too.
	first, _ := strconv.Atoi(parts[2] + parts[3])
	last, _ := strconv.Atoi(parts[4])
	switch {
	case parts[3] != "" && parts[4] == "":
		return names[min(first, len(names)):], nil
	case last > 0:
		end := min(last, len(names)-1) + 1
		return names[min(first, end):end], nil
	case first < -len(names) || first >= len(names):
		return nil, errorAt(limitFlag, "%q is past the end of its %d hosts; count from 0", term, len(names))
	default:
		return []string{names[(first+len(names))%len(names)]}, nil
	}
}

func (inv *Inventory) matchNames(term string) ([]string, error) {
	groups, hosts, err := inv.matchingOwners(term)
	if err != nil {
		return nil, errorAt(limitFlag, "%q is not valid as a regular expression or a glob; check its brackets", term)
	}
	var names []string
	for _, name := range groups {
		names = append(names, inv.Hosts(name)...)
	}
	if groups == nil || term[0] == '~' || strings.ContainsAny(term, ".?*[") {
		names = append(names, hosts...)
	}
	if groups == nil && hosts == nil && !slices.Contains(localNames, term) && !inv.config.ignoreUnmatched {
		return nil, errorAt(limitFlag, "%q matches no host or group; check its spelling, or remove it", term)
	}
	return names, nil
}

func (inv *Inventory) matchingOwners(term string) (groups, hosts []string, err error) {
	source, isRegexp := strings.CutPrefix(term, "~")
	if !isRegexp && !strings.ContainsAny(term, "*?[") {
		if inv.groups[term] != nil {
			groups = []string{term}
		}
		if inv.hosts[term] != nil {
			hosts = []string{term}
		}
		return groups, hosts, nil
	}
	if !isRegexp {
		source = globPart.ReplaceAllStringFunc(term, translateGlobPart) + "$"
	}
	pattern, err := regexp.Compile(source)
	if err != nil {
		return nil, nil, err
	}
	matching := func(names []string) (found []string) {
		for _, name := range names {
			if place := pattern.FindStringIndex(name); place != nil && place[0] == 0 {
				found = append(found, name)
			}
		}
		return found
	}
	return matching(inv.groupNames), matching(inv.hostNames), nil
}

var globPart = regexp.MustCompile(`\[!?\]?[^\]]*\]|.`)

func translateGlobPart(part string) string {
	switch {
	case part == "*":
		return ".*"
	case part == "?":
		return "."
	case strings.HasPrefix(part, "[!"):
		return "[^" + regexp.QuoteMeta(part[2:len(part)-1]) + "]"
	case len(part) > 1 && part[0] == '[':
		return "[" + regexp.QuoteMeta(part[1:len(part)-1]) + "]"
	default:
		return regexp.QuoteMeta(part)
	}
}
