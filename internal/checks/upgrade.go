package checks

import (
	"context"
	"slices"
	"strings"

	"github.com/shiftctl/shiftctl/internal/cluster"
	"github.com/shiftctl/shiftctl/internal/engine"
	"github.com/shiftctl/shiftctl/internal/resource"
)

// NewestBuild is the latest VERSION-RELEASE of a package that the host has, or that its planned repositories offer.
func NewestBuild(ctx context.Context, s Subject, wanted resource.Package) (string, error) {
	found, err := s.askYum(ctx, listable(wanted))
	if err != nil {
		return "", err
	}
	offers := found.offers[wanted.Name]
	for _, offer := range slices.Backward(offers) {
		if wanted.Accepts(offer) {
			return offer, nil
		}
	}
	return "", &engine.Problem{
		Host: s.Host.Name, Cause: "no enabled repository has " + wanted.String(), Details: []string{"on offer are " + newest(offers)}, Fix: cluster.PackagesFix,
	}
}

// listable keeps only the product's versions: those lift the excluder, and are cut off again for `yum list`.
func listable(packages ...resource.Package) resource.Packages {
	packages = slices.Clone(packages)
	for i, p := range packages {
		if !strings.HasPrefix(p.Version, "-3.11") {
			packages[i].Version = ""
		}
	}
	return packages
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

// ForUpgrade lists the checks that are on for a host whose packages are to be updated.
func ForUpgrade(host *cluster.Host, packages func() resource.Updated) []Check {
	kept := slices.DeleteFunc(For(host), func(check Check) bool {
		return !slices.Contains([]string{"docker_image_availability", "docker_storage", "clock_skew", "file_systems"}, check.Name)
	})
	// This one cannot be turned off: yum would fail on the same, with the node drained.
	return append(kept, Check{"package_update", func(ctx context.Context, s Subject) error {
		behind, err := packages().Behind(ctx, s.On)
		if len(behind) == 0 {
			return err
		}
		found, err := s.askYum(ctx, listable(behind...))
		if err != nil {
			return err
		}
		if err = judgeOffers(behind, found.offers, cluster.CheckSettings{}); err == nil && len(found.conflicts) > 0 {
			return &engine.Problem{
				Cause: "yum cannot update the packages together", Details: found.conflicts,
				Fix: "Enable a repository that has what they require, or remove the package that conflicts.",
			}
		}
		return err
	}})
}
