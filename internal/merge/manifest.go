package merge

import (
	"bytes"
	"regexp"
)

// Manifest is the YAML of a pod with one container. Lists change as a whole, so
// a new image is merged by itself: it would conflict with every edit of the container.
var Manifest Format = manifest{}

type manifest struct{}

var imageLine = regexp.MustCompile(`(?m)^[ -]+image: *["']?([^\s"']+)`)

// imageOf gives the bounds of the name, if there is exactly one.
func imageOf(content []byte) (from, to int, found bool) {
	matches := imageLine.FindAllSubmatchIndex(content, -1)
	if len(matches) != 1 {
		return 0, 0, false
	}
	return matches[0][2], matches[0][3], true
}

func (manifest) merge(base, live, want []byte, overwrite bool) ([]byte, []Conflict, error) {
	baseFrom, baseTo, inBase := imageOf(base)
	liveFrom, liveTo, inLive := imageOf(live)
	wantFrom, wantTo, inWant := imageOf(want)
	if inBase && inLive && inWant {
		applied, running, wanted := base[baseFrom:baseTo], live[liveFrom:liveTo], want[wantFrom:wantTo]
		if bytes.Equal(running, applied) || bytes.Equal(running, wanted) {
			base = bytes.Join([][]byte{base[:baseFrom], base[baseTo:]}, wanted)
			live = bytes.Join([][]byte{live[:liveFrom], live[liveTo:]}, wanted)
		}
	}
	return YAML.merge(base, live, want, overwrite)
}
