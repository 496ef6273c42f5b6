package cluster

import (
	"maps"
	"regexp"
	"slices"
	"strconv"

	"github.com/shiftctl/shiftctl/internal/vars"
)

// releaseVariables each begin with a release, after a v or a dash.
var (
	releaseVariables = []string{"openshift_release", "openshift_version", "openshift_image_tag", "openshift_pkg_version"}
	leadingRelease   = regexp.MustCompile(`^[-v]?([13])\.(\d+)`)
)

// ofEarlierRelease returns all that is worth saying of an inventory from before 3.11, and nil for any other.
func ofEarlierRelease(master *Reader) []vars.Problem {
	groupless := slices.DeleteFunc(slices.Clone(master.nodes), func(name string) bool { return master.For(name).IsSet(groupVariable) })
	first, isEarlier := statedRelease(master)
	if !isEarlier {
		labelled := slices.IndexFunc(groupless, func(name string) bool { return master.For(name).IsSet("openshift_node_labels") })
		// In an inventory that names its release or defines node groups, the labels are only left over.
		if labelled < 0 || len(groupless) < len(master.nodes) || slices.ContainsFunc(releaseVariables, master.IsSet) ||
			master.IsSet("openshift_node_groups") {
			return nil
		}
		first = vars.Problem{
			Position: master.For(groupless[labelled]).Position("openshift_node_labels"), Severity: vars.Error,
			Message: "the inventory is for an earlier release than 3.11: its nodes have labels and no node group", Fix: "fix the problems below",
		}
	}
	problems := []vars.Problem{first}
	if len(groupless) > 0 {
		problems = append(problems, vars.Problem{
			Position: master.Inventory.Host(groupless[0]).Position(), Severity: vars.Error,
			Message: "3.11 needs " + groupVariable + " on " + vars.Listed(groupless),
			Fix:     "set it to node-config-master, node-config-infra, node-config-master-infra or node-config-compute",
		})
	}
	return append(problems, leftBehind(master)...)
}

// statedRelease reads the first of the variables that names one. A later one that disagrees with 3.11 is only a slip.
func statedRelease(master *Reader) (problem vars.Problem, isEarlier bool) {
	var stale []string
	for _, name := range releaseVariables {
		value, _, _ := master.Host.Lookup(name)
		text, _ := vars.AsText(value)
		if value == 3.1 {
			text = "3.10" // Unquoted, it is read as a number.
		}
		match := leadingRelease.FindStringSubmatch(text)
		if match == nil {
			continue
		}
		if minor, _ := strconv.Atoi(match[2]); match[1] == "3" && minor >= 11 {
			if stale == nil {
				return problem, false
			}
			continue
		}
		if stale = append(stale, name); len(stale) == 1 {
			problem = vars.Problem{
				Position: master.Position(name), Severity: vars.Error,
				Message: "the inventory is for an earlier release, " + match[1] + "." + match[2] + ", and shiftctl installs only 3.11",
			}
		}
	}
	problem.Fix = "for a new cluster, remove " + vars.Listed(stale) + "; for an existing cluster, upgrade it with openshift-ansible first"
	return problem, stale != nil
}

// leftBehind names the variables that 3.11 refuses, and those that it ignores, in one problem each.
func leftBehind(master *Reader) (problems []vars.Problem) {
	setOn := map[string]*Reader{}
	for _, host := range hostsOf(master.Inventory, roleGroups...) {
		for _, name := range master.For(host).Host.VariableNames() {
			if setOn[name] == nil {
				setOn[name] = master.For(host)
			}
		}
	}
	report := func(severity vars.Severity, what string, concerns func(string, SupportStatus) bool) {
		names := slices.DeleteFunc(slices.Sorted(maps.Keys(setOn)), func(name string) bool {
			status, _ := master.schema.statusOf(name)
			return !concerns(name, status)
		})
		if len(names) > 0 {
			problems = append(problems, vars.Problem{
				Position: setOn[names[0]].Position(names[0]), Severity: severity, Message: what + vars.Listed(names),
				Fix: "`shiftctl explain NAME` shows what replaces each variable",
			})
		}
	}
	report(vars.Error, "these are no longer valid in 3.11: ", func(_ string, status SupportStatus) bool { return status == Retired })
	report(vars.Warning, "these have no effect in 3.11: ", func(name string, status SupportStatus) bool {
		return (status == NoEffect || status == Unknown) && hasAnyPrefix(name, []string{"openshift_", "osm_", "osn_"})
	})
	return problems
}
