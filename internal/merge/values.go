package merge

import (
	"encoding/json"
	"fmt"
	"maps"
	"math"
	"math/big"
	"reflect"
	"slices"
	"strings"
)

// Values is Merge for decoded, JSON-like trees. Numbers compare by value,
// whatever their type. The result shares no map or list with the inputs.
func Values(base, live, want map[string]any, overwrite bool) (merged map[string]any, conflicts []Conflict) {
	want = cloneMap(want)
	if live == nil {
		return want, nil
	}
	merged = cloneMap(live)
	c := comparison{wantWins: overwrite, neverApplied: base == nil}
	c.compare(nil, cloneMap(base), merged, want).apply(merged, want)
	return merged, c.conflicts
}

// edits names the keys of one map that must change. A key with nil edits takes
// want's value, or goes if want has none; any other is a map to descend into.
type edits map[string]edits

func (e edits) apply(live, want map[string]any) {
	for key, inner := range e {
		value, wanted := want[key]
		switch {
		case inner != nil:
			inner.apply(live[key].(map[string]any), value.(map[string]any))
		case wanted:
			live[key] = value
		default:
			delete(live, key)
		}
	}
}

// comparison holds the one rule that every format shares.
type comparison struct {
	wantWins, neverApplied bool
	conflicts              []Conflict
}

func (c *comparison) compare(path []string, base, live, want map[string]any) edits {
	changes := edits{}
	// A key that only live has is a hand edit, so it needs no look.
	for _, key := range keysOfEither(want, base) {
		if agree(key, want, base) || agree(key, want, live) {
			continue
		}
		keyPath := append(slices.Clip(path), key)
		liveMap, liveIsMap := live[key].(map[string]any)
		wantMap, wantIsMap := want[key].(map[string]any)
		switch {
		case liveIsMap && wantIsMap:
			baseMap, _ := base[key].(map[string]any)
			if inner := c.compare(keyPath, baseMap, liveMap, wantMap); len(inner) > 0 {
				changes[key] = inner
			}
		case c.neverApplied || c.wantWins || agree(key, live, base):
			changes[key] = nil
		default:
			// That includes a map that one side dropped and the other changed
			// inside: half of such a map is seldom valid.
			c.conflicts = append(c.conflicts, Conflict{Key: strings.Join(keyPath, "."), Live: show(live, key), Want: show(want, key)})
		}
	}
	return changes
}

// keysOfEither is sorted, and has each once.
func keysOfEither(a, b map[string]any) []string {
	keys := slices.AppendSeq(slices.Collect(maps.Keys(a)), maps.Keys(b))
	slices.Sort(keys)
	return slices.Compact(keys)
}

// agree reports whether both maps lack the key or hold the same value for it.
func agree(key string, a, b map[string]any) bool {
	x, inA := a[key]
	y, inB := b[key]
	return inA == inB && equal(x, y)
}

func equal(a, b any) bool {
	switch a := a.(type) {
	case map[string]any:
		b, ok := b.(map[string]any)
		return ok && maps.EqualFunc(a, b, equal)
	case []any:
		b, ok := b.([]any)
		return ok && slices.EqualFunc(a, b, equal)
	}
	if x, y := exactNumber(a), exactNumber(b); x != nil && y != nil {
		return x.Cmp(y) == 0
	}
	return isNaN(a) && isNaN(b) || reflect.DeepEqual(a, b)
}

func isNaN(value any) bool {
	f, ok := value.(float64)
	return ok && math.IsNaN(f)
}

// exactNumber is nil for what is not a finite number. Going through float64
// would confuse large integers.
func exactNumber(value any) *big.Rat {
	if number, ok := value.(json.Number); ok {
		if whole, ok := new(big.Int).SetString(number.String(), 10); ok {
			return new(big.Rat).SetInt(whole)
		}
		if f, err := number.Float64(); err == nil {
			value = f
		}
	}
	switch v := reflect.ValueOf(value); {
	case v.CanInt():
		return new(big.Rat).SetInt64(v.Int())
	case v.CanUint():
		return new(big.Rat).SetUint64(v.Uint())
	case v.CanFloat():
		return new(big.Rat).SetFloat64(v.Float())
	default:
		return nil
	}
}

func show(tree map[string]any, key string) string {
	value, present := tree[key]
	if !present {
		return Absent
	}
	if s, ok := value.(string); ok && s != "" {
		return s
	}
	// Escaping < and & would hide a secret from whoever masks it later.
	var encoded strings.Builder
	encoder := json.NewEncoder(&encoded)
	encoder.SetEscapeHTML(false)
	if err := encoder.Encode(value); err != nil {
		return fmt.Sprint(value)
	}
	return strings.TrimSuffix(encoded.String(), "\n")
}

func cloneMap(tree map[string]any) map[string]any {
	if tree == nil {
		return nil
	}
	return clone(tree).(map[string]any)
}

// clone also turns such types as []string and map[string]string, which trees
// written in Go tend to hold, into what a decoder would have given.
func clone(value any) any {
	switch v := reflect.ValueOf(value); {
	case v.Kind() == reflect.Map && v.Type().Key().Kind() == reflect.String:
		tree := make(map[string]any, v.Len())
		for key, item := range v.Seq2() {
			tree[key.String()] = clone(item.Interface())
		}
		return tree
	case v.Kind() == reflect.Slice && v.Type().Elem().Kind() != reflect.Uint8:
		list := make([]any, v.Len())
		for i := range list {
			list[i] = clone(v.Index(i).Interface())
		}
		return list
	default:
		return value
	}
}
