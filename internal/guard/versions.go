package guard

import (
	"strings"

	"github.com/shiftctl/shiftctl/internal/cluster"
	"github.com/shiftctl/shiftctl/internal/engine"
	"github.com/shiftctl/shiftctl/internal/preflight"
	"github.com/shiftctl/shiftctl/internal/version"
)

// NoDowngrade refuses another minor release, and a step back.
// A version without a third number, such as the tag v3.11, stands for the latest.
func NoDowngrade(host, what, from, to string) error {
	problem := &engine.Problem{Host: host, Cause: what + " would go from " + from + " to " + to}
	switch numbers := len(version.Numbers(to, -1)); {
	case version.MinorOf(from) == "" || version.MinorOf(to) == "":
		return nil
	case version.MinorOf(from) != version.MinorOf(to):
		problem.Cause += ", which is another minor release"
		problem.Fix = "shiftctl upgrades only within a minor release. Use openshift-ansible for that upgrade."
	case numbers > 2 && version.Compare(strings.Join(version.Numbers(from, numbers), "."), to) > 0:
		problem.Cause += ", which is a downgrade"
		problem.Fix = "Set the inventory to " + from + " or a newer version."
	default:
		return nil
	}
	return problem
}

// ImagesKeepUp refuses a tag of an earlier build than the packages': the kubelets come from those, and the control plane from the images.
func ImagesKeepUp(packages, tag string) error {
	build, _, _ := strings.Cut(packages, "-")
	tagged, _, _ := strings.Cut(tag, "-")
	if len(version.Numbers(tagged, -1)) < 3 || version.Compare(build, tagged) <= 0 {
		return nil
	}
	return preflight.Refusal("Set openshift_image_tag and "+cluster.PackageVersionSetting+" to the same version.",
		"the nodes would get %s, which is newer than the control plane's image tag %s", build, tag)
}
