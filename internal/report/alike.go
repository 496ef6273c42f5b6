package report

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/shiftctl/shiftctl/internal/engine"
)

// mostAlike is how many failures of one kind a terminal gets, lest two hundred push the rest out of sight.
const mostAlike = 3

var number = regexp.MustCompile(`\d+`)

// withoutTheAlike drops the later of failures that differ only in their host's name and in numbers, and says whose they are.
// Those that are the very same stay, since they share their lines.
func withoutTheAlike(failures []engine.Failure) (kept []engine.Failure, note []string) {
	variants := map[string][]string{}
	var hosts []string
	for _, failure := range failures {
		text := failure.Step + "\n" + joinLines(problemLines(failure.Problem, ""))
		kind := number.ReplaceAllString(strings.ReplaceAll(text, hostLabel(failure.Host), ""), "")
		if !slices.Contains(variants[kind], text) && len(variants[kind]) < mostAlike {
			variants[kind] = append(variants[kind], text)
		}
		if slices.Contains(variants[kind], text) {
			kept = append(kept, failure)
		} else if host := hostLabel(failure.Host); !slices.Contains(hosts, host) {
			hosts = append(hosts, host)
		}
	}
	if len(hosts) <= mostAlike {
		return failures, nil
	}
	return kept, []string{fmt.Sprintf("    %s: failures like those above, which `shiftctl status | less` shows", SomeHosts(hosts))}
}
