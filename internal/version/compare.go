package version

import (
	"regexp"
	"slices"
	"strconv"
	"strings"
)

var digitRun = regexp.MustCompile(`\d+`)

// Numbers returns the first numbers in a version, or with a negative count all.
func Numbers(version string, count int) []string { return digitRun.FindAllString(version, count) }

// Compare goes by the numbers alone, which is enough for the product's own.
func Compare(a, b string) int {
	numbers := func(version string) (all []int) {
		for _, digits := range digitRun.FindAllString(version, -1) {
			n, _ := strconv.Atoi(digits) // One that is too long is the largest.
			all = append(all, n)
		}
		return all
	}
	return slices.Compare(numbers(a), numbers(b))
}

// MinorOf is "3.11" of "v3.11.2-1".
func MinorOf(version string) string {
	numbers := digitRun.FindAllString(version, 2)
	return strings.Join(numbers, ".")
}
