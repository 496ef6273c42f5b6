package cluster_test

import (
	"strings"
	"testing"

	"github.com/shiftctl/shiftctl/inventory"
	"github.com/shiftctl/shiftctl/phases"
)

func TestLabelsMeanAnEarlierReleaseOnlyWithNoSignOf311(t *testing.T) {
	const labelled = "[masters]\nm\n[etcd]\nm\n[nodes]\nm openshift_node_labels=\"{'region': 'infra'}\"\n[all:vars]\n"
	for line, want := range map[string]bool{"": true, "openshift_release=3.11": false, groupsWith(""): false} {
		inv, err := inventory.ParseINI("hosts", labelled+line)
		if err != nil {
			t.Fatal(err)
		}
		if first := phases.Validate(inv)[0]; strings.Contains(first.Message, "earlier release") != want {
			t.Errorf("with %q: %v", line, first)
		}
	}
}
