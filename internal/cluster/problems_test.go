package cluster_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/shiftctl/shiftctl/internal/addons"
	"github.com/shiftctl/shiftctl/internal/cluster"
	"github.com/shiftctl/shiftctl/internal/cluster/clustertest"
	"github.com/shiftctl/shiftctl/internal/vars"
)

func TestMistakesAreNamedOnceWithTheirPlace(t *testing.T) {
	cases := readCases(t, "mistakes*.txt")
	amongCaseFiles(t)
	for _, test := range cases {
		t.Run(fmt.Sprintf("%.60s", test.lines[0]), func(t *testing.T) {
			c, problems := addons.Schema.Load(clustertest.Inventory(t, test.lines...), cluster.Request{Scaleup: cluster.AllScaleupRoles})
			left := slices.Clone(problems)
			for _, want := range test.wants {
				severity, phrase, _ := strings.Cut(want, ": ")
				i := slices.IndexFunc(left, func(p vars.Problem) bool {
					return string(p.Severity) == severity && strings.Contains(p.Error(), phrase)
				})
				if i < 0 {
					t.Fatalf("no %q in %q", want, problems)
				}
				left = slices.Delete(left, i, i+1)
			}
			// Cases of an add-on ask for it, which is not their point.
			if left = slices.DeleteFunc(left, func(p vars.Problem) bool { return p.Severity == vars.Unsupported }); len(left) > 0 {
				t.Errorf("also %q", left)
			}
			if refused := slices.ContainsFunc(problems, func(p vars.Problem) bool { return p.Severity == vars.Error }); refused != (c == nil) {
				t.Errorf("errors: %t, cluster: %t", refused, c != nil)
			}
			if strings.Contains(fmt.Sprint(problems), "clear-text") {
				t.Errorf("a password is quoted: %q", problems)
			}
		})
	}
}

func TestEachPartThatIsAskedForIsRefusedByName(t *testing.T) {
	_, switches := honouredVariables()
	for _, name := range switches {
		_, problems := addons.Schema.Load(clustertest.Inventory(t, name+"=true", "openshift_deployment_type=openshift-enterprise"),
			cluster.Request{Scaleup: cluster.AllScaleupRoles})
		if !slices.ContainsFunc(problems, func(p vars.Problem) bool {
			return p.Position.Line == 26 && strings.HasPrefix(p.Message, name) && (p.Severity == vars.Unsupported || p.Severity == vars.Error)
		}) {
			t.Errorf("%s gives %q", name, problems)
		}
	}
}

func TestValuesThatNeedFactsAreCheckedOnceThereAreSome(t *testing.T) {
	const line = "openshift_master_default_subdomain=apps.{{ ansible_default_ipv4.address }}.example.net"
	if got := clustertest.Cluster(t, line).Master.Subdomain; got != "apps.192.0.2.11.example.net" {
		t.Errorf("got %s", got)
	}
	c, problems := addons.Schema.Load(clustertest.Inventory(t, "openshift_master_api_port={{ ansible_fqdn }}"),
		cluster.Request{Scaleup: cluster.AllScaleupRoles})
	if c == nil {
		t.Fatalf("refused offline: %q", problems)
	}
	c, problems = c.WithFacts(map[string]cluster.Facts{"m1.example.com": {Known: true, Hostname: "m1.example.com"}})
	if c != nil || !strings.Contains(fmt.Sprint(problems), "openshift_master_api_port is not a whole number") {
		t.Errorf("got %q", problems)
	}
}
