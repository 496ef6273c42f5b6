package inventory

import (
	"errors"
	"fmt"
	"net/netip"
	"regexp"
	"strconv"
	"strings"
)

// hostPattern is a host's name as written, with its port and ranges parsed. The
// number of hosts is known before any name is made.
type hostPattern struct {
	ranges []hostRange
	suffix string
	port   int
	count  int
}

// hostRange is one [begin:end:step] with the text before it.
type hostRange struct {
	prefix             string
	first, step, count int
	alphabetic         bool // first is an index into rangeLetters
	width              int
}

const rangeLetters = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ"

// No message quotes the pattern: a key=value line in a host section passes for one.
var (
	errEmptyHost   = errors.New("the host name is empty; give one")
	errRangeSyntax = errors.New("the brackets in the host name are not a range; " +
		"write [begin:end] or [begin:end:step], with numbers or letters, and put variables in a :vars section")
	errRangeStep    = errors.New("the step of the host range is not a positive number; write a range such as [1:9:2]")
	errRangePadding = errors.New("the host range has a leading zero but its ends differ in length; write a range such as [001:100]")
	errRangeOrder   = errors.New("the letters of the host range run backwards; swap them (a to z come before A to Z)")
	errRangeSize    = fmt.Errorf("the host range expands to more than %d hosts; check its start and end", maxHosts)
	errRangeLength  = fmt.Errorf("a host name with a range is longer than %d bytes; shorten it", maxRangeLength)
)

func parseHostPattern(text string) (hostPattern, error) {
	if text == "" {
		return hostPattern{}, errEmptyHost
	}
	pattern := hostPattern{count: 1}
	pattern.suffix, pattern.port = splitPort(text)
	for strings.Contains(pattern.suffix, "[") {
		if len(text) > maxRangeLength {
			return hostPattern{}, errRangeLength
		}
		prefix, rest, _ := strings.Cut(pattern.suffix, "[")
		bounds, suffix, closed := strings.Cut(rest, "]")
		if !closed || strings.Contains(prefix, "]") {
			return hostPattern{}, errRangeSyntax
		}
		r, err := parseRange(bounds)
		if err != nil {
			return hostPattern{}, err
		}
		if r.count > 0 && pattern.count > maxHosts/r.count {
			return hostPattern{}, errRangeSize
		}
		r.prefix = prefix
		pattern.ranges = append(pattern.ranges, r)
		pattern.suffix = suffix
		pattern.count *= r.count
	}
	return pattern, nil
}

func parseRange(text string) (hostRange, error) {
	bounds := strings.Split(text, ":")
	if len(bounds) < 2 || len(bounds) > 3 || bounds[1] == "" {
		return hostRange{}, errRangeSyntax
	}
	begin, end := bounds[0], bounds[1]
	if begin == "" {
		begin = "0"
	}
	r := hostRange{step: 1}
	if len(bounds) == 3 {
		var ok bool
		if r.step, ok = wholeNumber(bounds[2]); !ok || r.step < 1 {
			return hostRange{}, errRangeStep
		}
	}
	if len(begin) > 1 && begin[0] == '0' {
		if r.width = len(begin); r.width != len(end) {
			return hostRange{}, errRangePadding
		}
	}

	first, last := strings.Index(rangeLetters, begin), strings.Index(rangeLetters, end)
	r.alphabetic = first >= 0 && last >= 0
	if !r.alphabetic {
		var firstOK, lastOK bool
		first, firstOK = wholeNumber(begin)
		last, lastOK = wholeNumber(end)
		if !firstOK || !lastOK || first < 0 {
			return hostRange{}, errRangeSyntax
		}
	}
	r.first = first
	switch {
	case last < first && r.alphabetic:
		return hostRange{}, errRangeOrder
	case last < first: // numbers that run backwards are an empty range
	case (last-first)/r.step >= maxHosts:
		return hostRange{}, errRangeSize
	default:
		r.count = (last-first)/r.step + 1
	}
	return r, nil
}

// names expands the ranges; the last one varies fastest.
func (p hostPattern) names() []string {
	names := make([]string, p.count)
	for i := range names {
		var name strings.Builder
		period := p.count
		for _, r := range p.ranges {
			period /= r.count
			name.WriteString(r.prefix)
			name.WriteString(r.item(i / period % r.count))
		}
		names[i] = name.String() + p.suffix
	}
	return names
}

func (r hostRange) item(i int) string {
	n := r.first + i*r.step
	if r.alphabetic {
		return rangeLetters[n : n+1]
	}
	return fmt.Sprintf("%0*d", r.width, n)
}

const (
	rangeSyntax = `\[(?:[a-zA-Z]:[a-zA-Z]|\d+:\d+)(?::\d+)?\]`
	labelSyntax = `(?:(?:[\pL\pN_]|` + rangeSyntax + `)(?:[\pL\pN_-]|` + rangeSyntax + `)*)?(?:[\pL\pN]|` + rangeSyntax + `)`
)

var (
	bracketedWithPort = regexp.MustCompile(`^\[(.+)\]:(\d+)$`)
	nameWithPort      = regexp.MustCompile(`^((?:[^:\[\]]|\[[^\]]*\])*):(\d+)$`)
	hostName          = regexp.MustCompile(`^` + labelSyntax + `(?:\.` + labelSyntax + `)*$`)
	hexadecimalRange  = regexp.MustCompile(`\[[[:xdigit:]]+:[[:xdigit:]]+(?::\d+)?\]`)
)

// splitPort takes the port off host:port and [address]:port. Ansible does so only
// when what is left is a well-formed name or address; anything else is all name.
func splitPort(text string) (host string, port int) {
	if !strings.Contains(text, ":") {
		return text, 0
	}
	match := bracketedWithPort.FindStringSubmatch(text)
	if match == nil {
		match = nameWithPort.FindStringSubmatch(text)
	}
	if match == nil {
		return text, 0
	}
	port, err := strconv.Atoi(match[2])
	if err != nil || !isAddress(match[1]) {
		return text, 0
	}
	return match[1], port
}

func isAddress(text string) bool {
	if hostName.MatchString(text) {
		return true
	}
	_, err := netip.ParseAddr(hexadecimalRange.ReplaceAllString(text, "0"))
	return err == nil
}
