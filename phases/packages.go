package phases

import (
	"cmp"
	"maps"
	"slices"

	"github.com/shiftctl/shiftctl/internal/cluster"
)

// Package is an RPM that the inventory needs.
type Package struct {
	Name string `json:"name"`
	// Version is a suffix as yum takes it, such as "-3.11*", or empty for any.
	Version string   `json:"version"`
	Hosts   []string `json:"hosts"`
}

// Packages lists, by name, the RPMs that an install asks yum for, without those
// that they depend on. A host that turns out to run ntpd does without chrony.
func (p *Plan) Packages() []Package {
	c := p.spec.WithPlaceholders()
	hosts := map[cluster.Package][]string{}
	for _, host := range c.Hosts {
		for _, needed := range c.Packages(host) {
			hosts[needed] = append(hosts[needed], host.Name)
		}
	}
	var packages []Package
	for _, needed := range slices.SortedFunc(maps.Keys(hosts), func(a, b cluster.Package) int {
		return cmp.Or(cmp.Compare(a.Name, b.Name), cmp.Compare(a.Version, b.Version))
	}) {
		packages = append(packages, Package{needed.Name, needed.Version, slices.Compact(hosts[needed])})
	}
	return packages
}
