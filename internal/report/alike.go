package report

import (
	"regexp"
	"slices"
	"strings"

	"github.com/shiftctl/shiftctl/internal/engine"
)

// maxAlike is how many failures of one kind a reader gets at first, lest two hundred push the rest out of sight.
const maxAlike = 3

var number = regexp.MustCompile(`\d+`)

// splitAlike sets apart the later of failures that differ only in their host's name and in numbers.
// Those that are the very same stay, since they share their lines.
func splitAlike(failures []engine.Failure) (kept, alike []engine.Failure) {
	variants := map[string][]string{}
	for _, failure := range failures {
		text := failure.Step + "\n" + JoinLines(problemLines(failure.Problem, ""))
		kind := number.ReplaceAllString(strings.ReplaceAll(text, hostLabel(failure.Host), ""), "")
		if !slices.Contains(variants[kind], text) && len(variants[kind]) < maxAlike {
			variants[kind] = append(variants[kind], text)
		}
		if slices.Contains(variants[kind], text) {
			kept = append(kept, failure)
		} else {
			alike = append(alike, failure)
		}
	}
	if len(alike) <= maxAlike {
		return failures, nil
	}
	return kept, alike
}

// briefFailureLines only names the hosts of the failures that are alike.
func briefFailureLines(failures []engine.Failure) []string {
	kept, alike := splitAlike(failures)
	var hosts []string
	for _, failure := range alike {
		hosts = append(hosts, hostLabel(failure.Host))
	}
	lines := failureLines(kept)
	if len(hosts) > 0 {
		lines = append(lines, "    "+SomeHosts(slices.Compact(hosts))+": similar failures; see `shiftctl status | less`")
	}
	return lines
}
