package phases_test

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"

	"github.com/shiftctl/shiftctl/internal/engine"
	"github.com/shiftctl/shiftctl/inventory"
	"github.com/shiftctl/shiftctl/phases"
)

type planner func(*inventory.Inventory) (*phases.Plan, error)

func with[T any](plan func(*inventory.Inventory, T, phases.Options) (*phases.Plan, error), argument T) planner {
	return func(inv *inventory.Inventory) (*phases.Plan, error) { return plan(inv, argument, phases.Options{}) }
}

func plain(plan func(*inventory.Inventory, phases.Options) (*phases.Plan, error)) planner {
	return func(inv *inventory.Inventory) (*phases.Plan, error) { return plan(inv, phases.Options{}) }
}

func (whole planner) only(selection phases.Selection) planner {
	return func(inv *inventory.Inventory) (*phases.Plan, error) {
		plan, err := whole(inv)
		if err != nil {
			return nil, err
		}
		return plan.Select(selection)
	}
}

func upgradeOf(part string) planner {
	return func(inv *inventory.Inventory) (*phases.Plan, error) {
		return phases.Upgrade(inv, part, phases.BackupOptions{}, phases.Options{})
	}
}

func uninstallFrom(hosts ...string) planner {
	return func(inv *inventory.Inventory) (*phases.Plan, error) {
		return phases.UninstallCluster(inv, hosts, phases.BackupOptions{}, phases.Options{})
	}
}

var install = plain(phases.Install)

// plans are by the name of their inventory in testdata/order.
var plans = map[string]map[string]planner{
	"ha": {
		"install":               install,
		"install --limit":       install.only(phases.Selection{Hosts: []string{"n1"}}),
		"install --from":        install.only(phases.Selection{From: "logging"}),
		"check":                 plain(phases.HealthCheck),
		"verify":                plain(phases.Verify),
		"adopt":                 plain(phases.Adopt),
		"scaleup":               with(phases.Scaleup, ""),
		"scaleup nodes":         with(phases.Scaleup, "nodes"),
		"remove":                with(phases.Remove, phases.Removal{Host: "m2"}),
		"remove --dead":         with(phases.Remove, phases.Removal{Host: "gone", Dead: true}),
		"remove a node":         with(phases.Remove, phases.Removal{Host: "n1"}),
		"restart --drain":       with(phases.Restart, phases.Restarts{Drain: true}),
		"restart --reboot":      with(phases.Restart, phases.Restarts{Reboot: true}),
		"restart nodes":         with(phases.Restart, phases.Restarts{Role: "nodes"}),
		"upgrade":               upgradeOf(""),
		"upgrade control-plane": upgradeOf("control-plane"),
		"upgrade nodes":         upgradeOf("nodes"),
		"certs check":           with(phases.CheckCertificates, 30),
		"certs approve":         plain(phases.ApproveRequests),
		"certs renew":           with(phases.RenewCertificates, phases.Renewal{}),
		"certs rotate-ca":       with(phases.RotateCAs, nil),
		"backup":                with(phases.Backup, phases.BackupOptions{}),
		"restore":               with(phases.Restore, phases.RestoreOptions{Archive: "../internal/archive/testdata/format-1.tar.gz"}),
		"uninstall":             uninstallFrom(),
		"uninstall --limit":     uninstallFrom("n1"),
		"uninstall --phase":     with(phases.Uninstall, "logging"),
	},
	"glusterfs": {
		"install":      install,
		"scaleup etcd": with(phases.Scaleup, "etcd"),
		"upgrade":      upgradeOf(""),
		"certs renew":  with(phases.RenewCertificates, phases.Renewal{}),
	},
	"small": {"install": install},
}

func TestStepsAndTheirOrder(t *testing.T) {
	interrupted, cancel := context.WithCancel(t.Context())
	cancel()
	for name, commands := range plans {
		inv, err := inventory.Load(inventory.Options{Sources: []string{"testdata/order/" + name + ".ini"}})
		if err != nil {
			t.Fatal(err)
		}
		described := map[string]string{}
		for command, planOf := range commands {
			plan, err := planOf(inv)
			if err != nil {
				t.Fatalf("%s on %s: %v", command, name, err)
			}
			// A run that is interrupted at once has still had the needs of all its steps resolved.
			if err := plan.Run(interrupted, phases.RunOptions{StateDir: t.TempDir()}); !errors.Is(err, phases.ErrInterrupted) {
				t.Errorf("%s on %s: %v", command, name, err)
			}
			described[command] = describe(plan.LaidOut())
		}
		golden(t, "order/"+name+".golden", described, func(string) bool { return true })
	}
}

// graph holds the steps of a plan so far.
type graph struct {
	// hosts are those that have a step, by its phase and name.
	hosts map[engine.Need][]string
	// before holds all that a step needs, directly or not.
	before map[engine.Need]map[engine.Need]bool
}

// add returns the step's needs, less those that follow from the others.
func (g graph) add(phase string, step engine.Step) (needs []engine.Need) {
	implied := map[engine.Need]bool{}
	for _, need := range step.Needs {
		hosts := []string{need.Host}
		if need.Host == engine.EveryHost {
			hosts = g.hosts[need]
		}
		for _, need.Host = range hosts {
			needs = append(needs, need)
			maps.Copy(implied, g.before[need])
		}
	}
	needs = slices.DeleteFunc(needs, func(need engine.Need) bool { return implied[need] })
	for _, need := range needs {
		implied[need] = true
	}
	g.before[engine.Need{Phase: phase, Step: step.Name, Host: step.Host}] = implied
	everywhere := engine.Need{Phase: phase, Step: step.Name, Host: engine.EveryHost}
	g.hosts[everywhere] = append(g.hosts[everywhere], step.Host)
	return needs
}

// spell leaves the step's own host out, and writes * for all that have a step.
func (g graph) spell(needs []engine.Need, own string) (words []string) {
	for _, need := range needs {
		all := g.hosts[engine.Need{Phase: need.Phase, Step: need.Step, Host: engine.EveryHost}]
		lacking := func(host string) bool {
			return !slices.Contains(needs, engine.Need{Phase: need.Phase, Step: need.Step, Host: host})
		}
		word := need.Phase + "/" + need.Step
		if len(all) > 1 && !slices.ContainsFunc(all, lacking) {
			word += "@*"
		} else if need.Host != own {
			word += "@" + need.Host
		}
		words = append(words, word)
	}
	slices.Sort(words)
	return slices.Compact(words)
}

func marks(set map[string]bool) (text string) {
	for _, mark := range slices.Sorted(maps.Keys(set)) {
		if set[mark] {
			text += " (" + mark + ")"
		}
	}
	return text
}

// describe has one line for the steps of a phase that differ only in their host.
func describe(laidOut []engine.Phase) string {
	var text strings.Builder
	g := graph{map[engine.Need][]string{}, map[engine.Need]map[engine.Need]bool{}}
	for _, phase := range laidOut {
		fmt.Fprintf(&text, "%s: %s%s\n", phase.Name, phase.Title, marks(map[string]bool{
			"barrier": phase.Barrier, "after rolls": phase.AfterRollingGroups, "skipped: " + phase.Skipped: phase.Skipped != "",
		}))
		if phase.Skipped != "" {
			continue
		}
		needs := make([][]engine.Need, len(phase.Steps))
		for i, step := range phase.Steps {
			needs[i] = g.add(phase.Name, step)
		}
		hosts := map[string][]string{}
		for i, step := range phase.Steps {
			line := step.Name + marks(map[string]bool{
				"critical": step.Critical, "isolated": step.Isolated, "rolling: " + step.RollingGroup: step.RollingGroup != "",
			})
			if len(needs[i]) > 0 {
				line += " after " + strings.Join(g.spell(needs[i], step.Host), " ")
			}
			hosts[line] = append(hosts[line], step.Host)
		}
		for _, line := range slices.Sorted(maps.Keys(hosts)) {
			fmt.Fprintf(&text, "  %v %s\n", hosts[line], line)
		}
	}
	return text.String()
}

func TestElasticsearchsSelectorMayDependOnFacts(t *testing.T) {
	interrupted, cancel := context.WithCancel(t.Context())
	cancel()
	plan := planOf(t, "openshift_logging_install_logging=true", "openshift_logging_elasticsearch_storage_type=emptydir",
		`openshift_logging_es_nodeselector=node-role.kubernetes.io/infra={{ "true" if ansible_processor_vcpus > 1 else "no" }}`,
		"ansible_host=127.0.0.1", "ansible_port={{ 1 + groups['all'].index(inventory_hostname) }}")
	if err := plan.Run(interrupted, phases.RunOptions{StateDir: t.TempDir()}); !errors.Is(err, phases.ErrInterrupted) {
		t.Error(err)
	}
}
