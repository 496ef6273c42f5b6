package cluster

import (
	"maps"
	"slices"
)

// WithoutEffect gives each such variable with the reason.
func WithoutEffect() (rows [][2]string) {
	for _, known := range withoutEffect {
		rows = append(rows, [2]string{known.name, known.reason})
	}
	return rows
}

// RetiredVariables gives each, sorted, with what to do about it.
func RetiredVariables() (rows [][2]string) {
	names := slices.Concat(slices.Collect(maps.Keys(retired)), slices.Collect(maps.Keys(renamed)))
	for _, rest := range unhosted {
		names = append(names, "openshift_hosted_"+rest)
	}
	for _, name := range slices.Sorted(slices.Values(names)) {
		rows = append(rows, [2]string{name, retirement(name)})
	}
	return rows
}
