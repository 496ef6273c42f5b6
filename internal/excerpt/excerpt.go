// Package excerpt picks, from the log of a server, the few lines that say why it failed.
package excerpt

import (
	"regexp"
	"slices"
	"strings"
)

// Noise matches the lines that never name a cause: the frames of a Go stack
// trace, and what every kubelet says until it has a pod network and has
// registered. It is an extended regular expression too, so that a host can drop
// them before it cuts a log short.
const Noise = `^goroutine [0-9]+ |^created by |^[A-Za-z][^ ]*\(.*\)$|\.(go|s):[0-9]+( \+0x[0-9a-f]+.*)?$` +
	`|No networks found in|cni config uninitialized|\] node "[^"]*" not found$`

var (
	noise = regexp.MustCompile(Noise)
	// These know the formats of glog, etcd and docker, and Go's own.
	fatal   = regexp.MustCompile(`^F\d{4} |^panic: |^fatal error: |^\S+ \S+ C \| |level=fatal|^(?i:error): `)
	failure = regexp.MustCompile(`^E\d{4} |^\S+ \S+ E \| |level=error`)
)

func lines(log string) []string {
	var kept []string
	for line := range strings.Lines(log) {
		if line = strings.TrimSpace(line); line != "" && !noise.MatchString(line) {
			kept = append(kept, Shorten(line, longestLine))
		}
	}
	return kept
}

// longestLine leaves room for the kubelet's errors, which wrap their cause many times.
const longestLine = 800

// Shorten cuts a line at the first blank after so many bytes.
func Shorten(line string, longest int) string {
	// Cutting at a blank cannot split a secret, which would then escape redaction.
	if len(line) > longest && strings.Contains(line[longest:], " ") {
		return line[:longest+strings.Index(line[longest:], " ")] + " ..."
	}
	return line
}

func last(all []string, n int) []string { return all[max(0, len(all)-n):] }

func matching(all []string, pattern *regexp.Regexp) []string {
	return slices.DeleteFunc(slices.Clone(all), func(line string) bool { return !pattern.MatchString(line) })
}

// Fatal gives the line with which a program ended, after the last error before
// it. Of a log without such a line it gives the end.
func Fatal(log string) []string {
	all := lines(log)
	for i, line := range slices.Backward(all) {
		if fatal.MatchString(line) {
			return append(last(matching(all[:i], failure), 1), line)
		}
	}
	return last(all, 8)
}

// Errors gives the last errors of a program that may still run.
func Errors(log string, most int) []string {
	return last(slices.DeleteFunc(lines(log), func(line string) bool { return !fatal.MatchString(line) && !failure.MatchString(line) }), most)
}

// Last gives the end of a log.
func Last(log string, most int) []string { return last(lines(log), most) }
