package merge_test

import (
	"testing"

	"github.com/shiftctl/shiftctl/internal/merge"
)

func TestANewImageKeepsTheEditsOfItsContainer(t *testing.T) {
	pod := func(image, more string) []byte {
		return []byte("spec:\n  containers:\n  - image: " + image + "\n    name: api\n" + more)
	}
	const edit = "    workingDir: /by/hand\n"
	merged, conflicts, err := merge.Merge(merge.Manifest, pod("cp:v1", ""), pod(`"cp:v1"`, edit), pod("cp:v2", ""), false)
	if err != nil || len(conflicts) > 0 || string(merged) != string(pod(`"cp:v2"`, edit)) {
		t.Errorf("%s, %v, %v", merged, conflicts, err)
	}
	if _, conflicts, _ = merge.Merge(merge.Manifest, pod("cp:v1", ""), pod("hotfix:v1", ""), pod("cp:v2", ""), false); len(conflicts) != 1 {
		t.Errorf("an image that was set by hand gives the conflicts %v", conflicts)
	}
}
