package merge

import (
	"bytes"
	"slices"
)

// Difference is a key whose value is not the wanted one. Its values are as in a Conflict.
type Difference struct {
	// Path is empty for a difference that no key can be given for.
	Path       []string
	Live, Want string
	// Extra is true of a key that only live has.
	Extra bool
}

// Compare lists the differences between two contents, and gives live's tree if it has keys.
// It is for reports, so the order of a list does not count.
func Compare(f Format, live, want []byte) (differences []Difference, tree map[string]any) {
	whole := []Difference{{}}
	if bytes.Equal(live, want) {
		return nil, nil
	}
	k, isKeyed := f.(keyed)
	if f == Manifest {
		k, isKeyed = keyed{yamlSyntax{}}, true
	}
	if !isKeyed {
		return whole, nil
	}
	tree, unreadable := k.decode(live)
	wanted, err := k.decode(want)
	if unreadable != nil || err != nil {
		return whole, nil
	}
	if differences = CompareValues(tree, wanted); f == Manifest && len(differences) > 0 {
		// Its one key of interest would be the whole container.
		return whole, nil
	}
	return differences, tree
}

// CompareValues is Compare for decoded trees.
func CompareValues(live, want map[string]any) (differences []Difference) {
	for _, key := range keysOfEither(live, want) {
		liveMap, liveIsMap := live[key].(map[string]any)
		wantMap, wantIsMap := want[key].(map[string]any)
		if _, wanted := want[key]; !liveIsMap || !wantIsMap {
			if !alike(live[key], want[key]) {
				differences = append(differences, Difference{Path: []string{key}, Live: show(live, key), Want: show(want, key), Extra: !wanted})
			}
			continue
		}
		for _, inner := range CompareValues(liveMap, wantMap) {
			inner.Path = append([]string{key}, inner.Path...)
			differences = append(differences, inner)
		}
	}
	return differences
}

func alike(a, b any) bool {
	x, isList := a.([]any)
	y, bothLists := b.([]any)
	if !isList || !bothLists {
		return equal(a, b)
	}
	left := slices.Clone(y)
	for _, item := range x {
		i := slices.IndexFunc(left, func(other any) bool { return equal(item, other) })
		if i < 0 {
			return false
		}
		left = slices.Delete(left, i, i+1)
	}
	return len(left) == 0
}
