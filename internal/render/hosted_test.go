package render

import (
	"fmt"
	"strings"
	"testing"

	"github.com/shiftctl/shiftctl/internal/cluster/clustertest"
)

func TestObjectEdits(t *testing.T) {
	const container = "spec.template.spec.containers[-1]"
	for edit, want := range map[string]string{
		`'key': 'spec.strategy.a.b', 'value': 1`:                             "a:map[b:1]",
		`'key': 'metadata.labels', 'action': 'update', 'value': {'a': 'b'}`:  "labels:map[a:b router:router] name:router",
		`'key': '` + container + `.args', 'action': 'append', 'value': '-v'`: "args:[-v]",
		`'key': '` + container +
			`.env', 'action': 'append', 'value': {'name': 'STATS_PORT'}`: "map[name:STATS_PORT] map[name:STATS_USERNAME value:admin]]",
		`'key': '` + container + `.ports', 'action': 'update', 'index': 1, 'value': 'x'`:                 "ports:[map[containerPort:80] x map[",
		`'key': 'spec.triggers', 'action': 'update', 'curr_value': {'type': 'ConfigChange'}, 'value': 1`: "triggers:[1]",

		`'key': 'spec.template.spec.containers[1].image', 'value': 'x'`: "hosts:26: openshift_hosted_router_edits entry 1 looks for item 1 in " +
			"a list of 1",
		`'key': 'spec.replicas.more', 'value': 1`:                "looks for more in a value that is not a mapping",
		`'key': 'spec.replicas', 'action': 'append', 'value': 1`: "cannot append a value of that type",
	} {
		c := clustertest.Cluster(t, "openshift_hosted_router_edits=[{"+edit+"}]", "openshift_hosted_manage_router=true")
		if got := fmt.Sprint(EditProblems(c), Router(c.Hosted.Routers[0])[1]); !strings.Contains(got, want) {
			t.Errorf("%s: no %q in %s", edit, want, got)
		}
	}
}

// CRI-O's own default is 127.0.0.1, which a router in the host's network would then be said to have.
func TestCRIOReportsTheHostsAddress(t *testing.T) {
	c := clustertest.Cluster(t)
	if config := string(CRIOConfig(c, c.Hosts[0])); !strings.Contains(config, "\nstream_address = \"\"\n") {
		t.Error(config)
	}
}
