package preflight

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/shiftctl/shiftctl/internal/cluster"
	"github.com/shiftctl/shiftctl/internal/engine"
	"github.com/shiftctl/shiftctl/internal/resource"
)

const (
	packageAvailability = "package_availability"
	packageVersion      = "package_version"
)

// Packages are those that the host needs.
func (s Subject) Packages() resource.Packages {
	var packages resource.Packages
	for _, p := range s.Cluster.Packages(s.Host) {
		packages = append(packages, resource.Package(p))
	}
	return packages
}

func packagesOnOffer(ctx context.Context, s Subject) error {
	found, err := s.PackageQueries.of(ctx, s)
	if err != nil {
		return err
	}
	if err := offersRunningVersion(s, found); err != nil {
		return err
	}
	if err := checkOffers(found.missing, found.offers, s.Host.Checks); err != nil {
		return err
	}
	var problems []error
	if len(found.conflicts) > 0 && !s.Host.Checks.Disabled(packageAvailability) {
		problems = append(problems, found.conflict("install"))
	}
	if !s.Host.Checks.Disabled(packageVersion) {
		problems = append(problems, getsMastersVersion(ctx, s, found))
	}
	return errors.Join(problems...)
}

// offersRunningVersion cannot be turned off, since yum would fail on the same.
func offersRunningVersion(s Subject, found packageQuery) error {
	node := resource.Package{Name: s.Cluster.Product.Name() + "-node", Version: "-" + s.Host.RunningVersion}
	if offers := found.offers[node.Name]; s.Host.RunningVersion != "" && len(offers) > 0 && !slices.ContainsFunc(offers, node.Accepts) {
		return Refusal("Enable a repository with that version on the host, or upgrade the cluster first.",
			"the cluster runs %s %s, but this host's repositories have only %s", node.Name, s.Host.RunningVersion, newest(offers))
	}
	return nil
}

func checkOffers(wanted resource.Packages, offers map[string][]string, settings cluster.CheckSettings) error {
	var absent, mismatched []string
	for _, p := range wanted {
		switch versions := offers[p.Name]; {
		case len(versions) == 0 && (p.Version != "" || !settings.Disabled(packageAvailability)):
			absent = append(absent, p.Name)
		case len(versions) > 0 && !slices.ContainsFunc(versions, p.Accepts) && !settings.Disabled(packageVersion):
			mismatched = append(mismatched, fmt.Sprintf("%s: available versions are %s", p, newest(versions)))
		}
	}
	var problems []error
	if len(absent) > 0 {
		problems = append(problems, &engine.Problem{Cause: "no enabled repository has " + strings.Join(absent, ", "), Fix: cluster.PackagesFix})
	}
	if len(mismatched) > 0 {
		problems = append(problems, &engine.Problem{
			Cause: "no enabled repository has the requested version", Details: mismatched, Fix: cluster.PackagesFix,
		})
	}
	return errors.Join(problems...)
}

func newest(versions []string) string { return strings.Join(versions[max(0, len(versions)-5):], ", ") }

// getsMastersVersion refuses a host whose repositories have moved on, or lag: yum takes the newest that it sees.
func getsMastersVersion(ctx context.Context, s Subject, own packageQuery) error {
	node := resource.Package{Name: s.Cluster.Product.Name() + "-node", Version: s.Cluster.Product.PackageVersion}
	coming := own.choice(node)
	if coming == "" || s.Host.RunningVersion != "" || len(s.Masters) == 0 || s.Masters[0].Host.Name == s.Host.Name {
		return nil
	}
	master, verb := s.Masters[0], "runs"
	version, err := master.read(ctx, `version=$(rpm -q --qf '%{VERSION}' "$1") && echo "$version"`, node.Name)
	if err != nil {
		return err
	}
	if version == "" && !master.Host.Checks.Disabled(packageVersion) {
		// The master's own check reports what goes wrong here.
		theirs, _ := s.PackageQueries.of(ctx, master)
		version, verb = theirs.choice(node), "would get"
	}
	if version == "" || version == coming {
		return nil
	}
	fix := fmt.Sprintf("Set %s=-%s", cluster.PackageVersionSetting, version)
	if !slices.ContainsFunc(own.offers[node.Name], resource.Package{Version: "-" + version}.Accepts) {
		fix += ", and enable a repository with that version on this host"
	}
	problem := Refusal(fix+".", "%s %s %s %s, but this host would get %s", master.Host.Name, verb, node.Name, version, coming)
	problem.Details = []string{"versions available on this host: " + newest(own.offers[node.Name])}
	return problem
}
