package cluster

import (
	"maps"
	"slices"
	"strings"
	"sync"

	"github.com/shiftctl/shiftctl/internal/vars"
	"github.com/shiftctl/shiftctl/inventory"
)

// Schema is all that an inventory may say: the cluster's own variables, and those of the add-ons.
type Schema struct {
	// Sections are in the order of docs/reference/variables.md.
	Sections []vars.Section
	vars.Table

	features []Feature
	// knownNames are the variables that are worth suggesting, sorted.
	knownNames       func() []string
	upstreamDefaults func() inventory.Defaults
}

// NewSchema adds add-ons to the cluster's own features.
func NewSchema(addOns ...Feature) *Schema {
	s := &Schema{Sections: slices.Clone(coreVariables), Table: vars.Table{}, features: slices.Concat(coreFeatures, addOns, networkPlugins)}
	missing := vars.Section{Title: "Features that must be disabled", Variables: slices.Clone(retiredSwitches)}
	dependencies := coreDependencies()
	for _, f := range s.features {
		dependencies = append(dependencies, f.Dependencies...)
		if len(f.Variables) > 0 {
			s.Sections = append(s.Sections, vars.Section{Title: f.Title, Variables: f.Variables})
		}
		if f.IsMissing {
			for _, name := range f.Switches {
				missing.Variables = append(missing.Variables, vars.Boolean(name, "false", f.Name))
			}
		}
	}
	s.Sections = append(s.Sections, missing)
	for _, section := range s.Sections {
		for _, v := range section.Variables {
			for _, d := range dependencies {
				if d.Concerns(v.Name) {
					v.Companions = append(v.Companions, d.Companion)
				}
			}
			s.Table[v.Name] = v
		}
	}
	s.upstreamDefaults = sync.OnceValue(func() inventory.Defaults { return upstreamDefaults(s.Table) })
	s.knownNames = sync.OnceValue(func() []string {
		return slices.Compact(slices.Sorted(slices.Values(slices.AppendSeq(s.DeclaredNames(), maps.Keys(upstreamVariables())))))
	})
	return s
}

// DeclaredNames lists the variables in docs/reference/variables.md's tables, sorted.
func (s *Schema) DeclaredNames() []string { return slices.Sorted(maps.Keys(s.Table)) }

// AllSecrets lists the secrets of the whole inventory, whatever its problems. A Cluster that was read for its roles alone knows only some.
func (s *Schema) AllSecrets(inv *inventory.Inventory) []string {
	c, _ := s.Load(inv, Request{Scaleup: AllScaleupRoles, MayBeLive: true, Overrides: map[string]any{}})
	if c == nil {
		return inv.Secrets()
	}
	return c.Secrets
}

// featureOf finds the feature that a variable tunes, by the longest prefix. It returns nil for a variable that belongs to none.
func (s *Schema) featureOf(variable string) (found *Feature) {
	longest := 0
	for i := range s.features {
		if slices.Contains(s.features[i].Switches, variable) && !s.features[i].isCore {
			return &s.features[i]
		}
		for _, prefix := range s.features[i].Prefixes {
			if len(prefix) > longest && strings.HasPrefix(variable, prefix) {
				found, longest = &s.features[i], len(prefix)
			}
		}
	}
	return found
}
