package checks

import (
	"regexp"
	"slices"
	"strings"

	"github.com/shiftctl/shiftctl/internal/cluster"
	"github.com/shiftctl/shiftctl/internal/engine"
)

var digitRun = regexp.MustCompile(`\d+`)

// compareVersions goes by the numbers alone, which is enough for the product's own.
func compareVersions(a, b string) int {
	numbers := func(version string) (all []float64) {
		for _, digits := range digitRun.FindAllString(version, -1) {
			all = append(all, number(digits))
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

// Onward refuses another minor release, and a step back. A version without a third number, such as the tag v3.11, stands for the latest.
func Onward(host, what, from, to string) error {
	problem := &engine.Problem{Host: host, Cause: what + " would go from " + from + " to " + to}
	switch numbers := len(digitRun.FindAllString(to, -1)); {
	case MinorOf(from) == "" || MinorOf(to) == "":
		return nil
	case MinorOf(from) != MinorOf(to):
		problem.Cause, problem.Fix = problem.Cause+", which is another minor release", "shiftctl upgrades only within one. Use openshift-ansible for that step."
	case numbers > 2 && compareVersions(strings.Join(digitRun.FindAllString(from, numbers), "."), to) > 0:
		problem.Cause, problem.Fix = problem.Cause+", which is a downgrade", "Ask for "+from+" or a later build."
	default:
		return nil
	}
	return problem
}

// ImagesKeepUp refuses a tag of an earlier build than the packages': the kubelets come from those, and the control plane from the images.
func ImagesKeepUp(packages, tag string) error {
	version, _, _ := strings.Cut(packages, "-")
	tagged, _, _ := strings.Cut(tag, "-")
	if len(digitRun.FindAllString(tagged, -1)) < 3 || compareVersions(version, tagged) <= 0 {
		return nil
	}
	return refusal("Have openshift_image_tag and "+cluster.PackageVersionSetting+" name the same build.",
		"the nodes would get %s, and be ahead of a control plane whose images are tagged %s", version, tag)
}
