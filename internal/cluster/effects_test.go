package cluster_test

import (
	"encoding/json"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/shiftctl/shiftctl/internal/addon/logging"
	"github.com/shiftctl/shiftctl/internal/addon/metrics"
	"github.com/shiftctl/shiftctl/internal/addon/monitoring"
	"github.com/shiftctl/shiftctl/internal/addons"
	"github.com/shiftctl/shiftctl/internal/cluster"
	"github.com/shiftctl/shiftctl/internal/cluster/clustertest"
	"github.com/shiftctl/shiftctl/internal/render"
	"github.com/shiftctl/shiftctl/phases"
)

// outcomeOf is, on one line, all that an inventory decides: its problems, the
// rendered files, and what the phases take from the Cluster besides.
func outcomeOf(t *testing.T, lines []string) string {
	t.Helper()
	inv := clustertest.Inventory(t, lines...)
	var out strings.Builder
	for _, problem := range phases.Validate(inv) {
		fmt.Fprintln(&out, problem.Severity+":", problem.Message)
	}
	if plan, err := phases.Install(inv, phases.Options{}); err == nil {
		for path, content := range clustertest.Rendered(t, plan) {
			fmt.Fprintf(&out, "%s: %s\n", path, content)
		}
		c := clustertest.ClusterOf(t, addons.Schema, lines...)
		h, m := c.Hosts[0], c.Master
		fmt.Fprintf(&out, "%+v packages %v ports %v images %v firewall [%s] names %v etcd %s\n", h.Connection, c.Packages(h), c.OpenPorts(h),
			c.RequiredImages(h), h.Firewall.Kind, c.APINames(h), h.EtcdIP())
		fmt.Fprintln(&out, "days", m.CADays, m.CertificateDays, m.EtcdDays, "logins", h.Logins, "session", m.OAuth.SessionKeys, "schedulable",
			c.Hosts[1].Schedulable)
		fmt.Fprintln(&out, "own CA", c.Certificates.OwnCA != nil, "last host's ports", c.OpenPorts(c.Hosts[len(c.Hosts)-1]))
		fmt.Fprintln(&out, "clears named certificates", c.Certificates.ClearsOthers)
		h.Facts.Distribution = "rhel"
		fmt.Fprintf(&out, "subscription %+v container %v from %s\n", h.PlannedSubscription(), render.NodeContainerValues(h), c.SystemImage(h))
		if c.Cloud != nil {
			fmt.Fprintf(&out, "cloud %s\n", render.CloudConfig(c.Cloud))
		}
		if registry := c.Hosted.Registry; registry != nil {
			fmt.Fprintln(&out, "registry days", registry.CertificateDays, "export", registry.Storage.NFSOptions)
			if registry.Bucket != nil {
				fmt.Fprintf(&out, "%s\n", render.RegistryConfig(registry)["config.yml"])
			}
		}
		fmt.Fprintf(&out, "%+v %v %+v\n", c.Upgrade, h.Hooks, h.Mounts)
		if m.Encryption != nil {
			fmt.Fprintln(&out, "encrypts with", m.Encryption.Keys("secrets"))
		}
		fmt.Fprintln(&out, "monitoring has", monitoring.SettingsOf(c).Timeout)
		fmt.Fprintln(&out, unrenderedOfAddOns(c))
		for _, g := range c.Glusters {
			fmt.Fprintf(&out, "wipes %t, keeps the selector %t; %+v %+v\n", g.Wipe, g.KeepsDefaultSelector, g.Servers, g.Heketi)
		}
		_ = json.NewEncoder(&out).Encode(c.AddOnStorage)
		fmt.Fprintln(&out, "memory", h.MinimumMemoryGiB(), h.Checks.Disabled("memory_availability"), "disk", h.MinimumDiskGB())
		fmt.Fprintln(&out, "overlay", h.Checks.MaxOverlayUsage, "pool data", h.Checks.MaxPoolDataUsage, "pool metadata",
			h.Checks.MaxPoolMetadataUsage)
	}
	return strings.Join(strings.Fields(out.String()), " ")
}

// unrenderedOfAddOns is what goes into secrets, or only steers a run.
func unrenderedOfAddOns(c *cluster.Cluster) (text string) {
	var routes []cluster.PublicRoute
	if m := metrics.SettingsOf(c); m != nil {
		text, routes = fmt.Sprint("HeapsterUsers:", m.HeapsterUsers), append(routes, m.Route)
	}
	if l := logging.SettingsOf(c); l != nil {
		text += fmt.Sprint(" ManualRollout:", l.ManualRollout)
		for _, store := range l.Stores {
			routes = append(routes, store.Route)
		}
	}
	if slices.ContainsFunc(routes, func(route cluster.PublicRoute) bool { return route.CA != nil }) {
		text += " route with a CA"
	}
	return text
}

func TestEachHonouredVariableHasItsEffect(t *testing.T) {
	cases := readCases(t, "effects*.txt")
	amongCaseFiles(t)
	untested, _ := honouredVariables()
	// Many cases differ only in their first line.
	baselines := map[string]string{}
	for _, test := range cases {
		name, _, _ := strings.Cut(test.lines[0], "=")
		untested = slices.DeleteFunc(untested, func(other string) bool { return other == name })
		t.Run(name, func(t *testing.T) {
			rest := strings.Join(test.lines[1:], "\n")
			if baselines[rest] == "" {
				baselines[rest] = outcomeOf(t, test.lines[1:])
			}
			with, without := outcomeOf(t, test.lines), baselines[rest]
			for _, want := range test.wants {
				text, gone := strings.CutPrefix(want, "gone: ")
				if strings.Contains(with, text) == gone || strings.Contains(without, text) != gone {
					t.Errorf("%q: with the variable %t, without it %t; %.200s", want, strings.Contains(with, text), strings.Contains(without, text), with)
				}
			}
			if strings.Contains(with, name+" has no effect without") {
				t.Errorf("it is said to have none: %.300s", with)
			}
			if len(test.wants) == 0 {
				t.Error("the case expects nothing")
			}
		})
	}
	if len(untested) > 0 {
		t.Errorf("testdata/effects.txt has no case for %q", untested)
	}
}

// Each case's further lines are taken away in turn. Where the variable then changes nothing, a message must say so.
func TestAVariableWithoutItsCompanionIsNamed(t *testing.T) {
	cases := readCases(t, "effects*.txt")
	amongCaseFiles(t)
	outcomes := map[string]string{}
	for _, test := range cases {
		name, _, _ := strings.Cut(test.lines[0], "=")
		for i, companion := range test.lines[1:] {
			if !isAssignment.MatchString(companion) {
				continue
			}
			lines := slices.Delete(slices.Clone(test.lines), i+1, i+2)
			if slices.ContainsFunc(phases.Validate(clustertest.Inventory(t, lines...)), func(p phases.Problem) bool {
				return p.Severity == phases.SeverityError || strings.Contains(p.Message, name)
			}) {
				continue
			}
			rest := strings.Join(lines[1:], "\n")
			if outcomes[rest] == "" {
				outcomes[rest] = outcomeOf(t, lines[1:])
			}
			if outcomeOf(t, lines) == outcomes[rest] {
				t.Errorf("%s is silently ignored without %s; give it a vars.Dependency", name, companion)
			}
		}
	}
}

var isAssignment = regexp.MustCompile(`^\w+=`)
