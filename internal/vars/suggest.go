package vars

import (
	"slices"
	"strings"
)

// Nearest allows one slip in a short word and two in a long one, closest first.
func Nearest(word string, candidates []string, limit int) []string {
	allowed := 1
	if len(word) >= 12 {
		allowed = 2
	}
	var found []string
	for slips := 0; slips <= allowed && len(found) < limit; slips++ {
		for _, candidate := range candidates {
			if candidate != word && abs(len(candidate)-len(word)) <= slips &&
				distance(strings.ToLower(word), strings.ToLower(candidate), slips) == slips {
				found = append(found, candidate)
			}
		}
	}
	return slices.Clip(found[:min(limit, len(found))])
}

func abs(n int) int { return max(n, -n) }

// distance counts insertions, deletions, changes and swaps of neighbours. It
// gives up with limit+1, which keeps it fast on the many names that are far off.
func distance(a, b string, limit int) int {
	for len(a) > 0 && len(b) > 0 && a[0] == b[0] {
		a, b = a[1:], b[1:]
	}
	if a == "" || b == "" {
		return min(len(a)+len(b), limit+1)
	}
	if limit == 0 {
		return 1
	}
	best := min(distance(a[1:], b, limit-1), distance(a, b[1:], limit-1), distance(a[1:], b[1:], limit-1))
	if len(a) > 1 && len(b) > 1 && a[0] == b[1] && a[1] == b[0] {
		best = min(best, distance(a[2:], b[2:], limit-1))
	}
	return best + 1
}

// DidYouMean is a fix that names the nearest candidate, or else the fallback.
func DidYouMean(word string, candidates []string, fallback string) string {
	if near := Nearest(word, candidates, 1); len(near) > 0 {
		return "did you mean " + near[0] + "?"
	}
	return fallback
}
