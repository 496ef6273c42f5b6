package kubelet

import (
	"strings"
	"testing"

	"github.com/shiftctl/shiftctl/internal/render"
)

func TestOnlyTheImitationIsLaunched(t *testing.T) {
	wrapper := string(render.Fixed("openshift-node.sh"))
	if script, err := withImitation(wrapper); err != nil || !strings.Contains(script, "exec "+imitation+" ") {
		t.Errorf("%v:\n%s", err, script)
	}
	for _, script := range []string{"", "exec hyperkube kubelet", wrapper + wrapper, "openshift start network &\n" + wrapper} {
		if _, err := withImitation(script); err == nil {
			t.Errorf("not refused:\n%s", script)
		}
	}
}
