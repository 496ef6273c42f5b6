package preflight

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
	found, err := askYum(ctx, s, listable(wanted))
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
		Host: s.Host.Name, Cause: "no enabled repository has " + wanted.String(), Details: []string{"available versions: " + newest(offers)},
		Fix: cluster.PackagesFix,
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

// ForUpgrade lists the checks that are on for a host whose packages are to be updated.
func ForUpgrade(host *cluster.HostSpec) []Check {
	return slices.DeleteFunc(For(host), func(check Check) bool {
		return !slices.Contains([]string{"docker_image_availability", "docker_storage", "clock_skew", "file_systems"}, check.Name)
	})
}

// CanUpdate asks yum whether it would update the packages.
func CanUpdate(ctx context.Context, s Subject, packages resource.Updated) error {
	behind, err := packages.Behind(ctx, s.Exec)
	if len(behind) == 0 {
		return err
	}
	found, err := askYum(ctx, s, listable(behind...))
	if err != nil {
		return err
	}
	if err = checkOffers(behind, found.offers, cluster.CheckSettings{}); err == nil && len(found.conflicts) > 0 {
		return found.conflict("update")
	}
	return err
}
