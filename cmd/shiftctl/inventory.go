package main

import (
	"bufio"
	"cmp"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/shiftctl/shiftctl/internal/addons"
	"github.com/shiftctl/shiftctl/internal/report"
	"github.com/shiftctl/shiftctl/inventory"
)

func inventoryCommand() *cobra.Command {
	var input inventoryFlags
	var view inventoryView
	var fromCluster fromClusterFlags
	var list, graph bool
	var host, limit string
	cmd := &cobra.Command{
		Use:   "inventory -i INVENTORY --list | --host HOST | --graph [GROUP] | --from-cluster MASTER",
		Short: "Print an inventory like ansible-inventory, or generate one from a running cluster",
		Long: `Inventory prints hosts, groups and variables, as ansible-inventory does. Passwords are not
masked. With --resolve, a value that cannot be evaluated is printed as written, with a warning.

--from-cluster needs no inventory. It connects to one master, changes nothing, and prints an INI
inventory with the settings that differ from the defaults. Secrets are written to a separate
file. If the API is down, it uses only the master's files, which is enough for certs renew.`,
		Example: "  shiftctl inventory -i hosts --graph\n  shiftctl inventory -i hosts --host master1.example.com --resolve\n" +
			"  shiftctl inventory --from-cluster master1.example.com > hosts",
		Args: func(cmd *cobra.Command, args []string) error {
			if graph && len(args) == 1 {
				return nil
			}
			return noArguments(cmd, args)
		},
		RunE: func(cmd *cobra.Command, args []string) error {
			if cmd.Flags().Changed("from-cluster") {
				return fromCluster.run(cmd)
			}
			if list && graph || (list || graph) == (host != "") {
				return errors.New("give exactly one of --list, --host HOST, --graph or --from-cluster MASTER")
			}
			if err := view.load(&input, limit); err != nil {
				return err
			}
			out := bufio.NewWriter(os.Stdout)
			var err error
			switch {
			case list:
				view.writeList(out)
			case graph:
				err = view.writeGraph(out, cmp.Or(strings.Join(args, ""), "all"))
			default:
				err = view.writeHost(out, host)
			}
			return errors.Join(err, out.Flush())
		},
	}
	input.register(cmd)
	flags := cmd.Flags()
	flags.BoolVar(&list, "list", false, "print all groups and all hosts' variables, as JSON")
	flags.StringVar(&host, "host", "", "print the variables of one `host`, as JSON")
	flags.BoolVar(&graph, "graph", false, "print the tree of all groups, or of the group named as an argument")
	flags.BoolVar(&view.resolve, "resolve", false, "evaluate Jinja and decrypt inline vaults")
	flags.StringVarP(&limit, "limit", "l", "", "limit to the hosts that match this `pattern`")
	fromCluster.register(cmd)
	return cmd
}

// inventoryView is an inventory as the flags ask to see it.
type inventoryView struct {
	inv     *inventory.Inventory
	resolve bool
	shown   map[string]bool
	warned  map[inventory.Error]bool
}

func (v *inventoryView) load(input *inventoryFlags, limit string) (err error) {
	if v.inv, err = input.load(); err != nil {
		return err
	}
	v.inv = addons.Schema.WithUpstreamDefaults(v.inv)
	v.shown, v.warned = map[string]bool{}, map[inventory.Error]bool{}
	for _, warning := range v.inv.Warnings() {
		v.warn(warning)
	}
	hosts := v.inv.Hosts("all")
	if len(hosts) == 0 {
		report.Warn(os.Stderr, "the inventory has no hosts; check that its files are complete")
	}
	if limit != "" {
		hosts, err = v.inv.Select(limit)
	}
	for _, name := range hosts {
		v.shown[name] = true
	}
	return err
}

// warn says each thing once, however many hosts share the value.
func (v *inventoryView) warn(warning *inventory.Error) {
	if !v.warned[*warning] {
		v.warned[*warning] = true
		report.Warn(os.Stderr, warning.Error())
	}
}

// hostsOf gives none for "all", whose own hosts are in "ungrouped" or another group too.
func (v *inventoryView) hostsOf(group string) []string {
	return slices.DeleteFunc(v.inv.OwnHosts(group), func(name string) bool { return group == "all" || !v.shown[name] })
}

// unlisted are the names that Ansible fills in at run time. ansible-inventory
// leaves them out even where the inventory sets them.
var unlisted = []string{
	"ansible_config_file", "ansible_diff_mode", "ansible_facts", "ansible_forks", "ansible_inventory_sources", "ansible_limit",
	"ansible_playbook_python", "ansible_run_tags", "ansible_skip_tags", "ansible_verbosity", "ansible_version", "group_names",
	"groups", "inventory_dir", "inventory_file", "inventory_hostname", "inventory_hostname_short", "omit", "playbook_dir",
}

func listedNames(host *inventory.Host) []string {
	return slices.DeleteFunc(host.VariableNames(), func(name string) bool { return slices.Contains(unlisted, name) })
}

func (v *inventoryView) variables(host *inventory.Host) map[string]any {
	values := map[string]any{}
	for _, name := range listedNames(host) {
		if v.resolve {
			value, found, err := host.Lookup(name)
			if found && err == nil {
				values[name] = value
			}
			problem, failed := errors.AsType[*inventory.Error](err)
			if !failed {
				continue
			}
			v.warn(problem)
		}
		values[name], _ = host.Written(name)
	}
	return values
}

func (v *inventoryView) writeList(out io.Writer) {
	hostVars := map[string]any{}
	for name := range v.shown {
		if host := v.inv.Host(name); len(listedNames(host)) > 0 {
			hostVars[name] = func() any { return v.variables(host) }
		}
	}
	listing := map[string]any{}
	for _, group := range v.inv.Groups() {
		members := map[string]any{}
		for key, names := range map[string][]string{"hosts": v.hostsOf(group), "children": v.inv.Children(group)} {
			if len(names) > 0 {
				members[key] = names
			}
		}
		if len(members) > 0 {
			listing[group] = members
		}
	}
	listing["_meta"] = map[string]any{"hostvars": hostVars}
	writePythonJSON(out, listing)
}

func (v *inventoryView) writeHost(out io.Writer, pattern string) error {
	name := pattern
	if v.inv.Host(name) == nil {
		matches, err := v.inv.Select(pattern)
		if err != nil || len(matches) != 1 {
			return fmt.Errorf("%q does not match exactly one host of the inventory; list the hosts with --graph", pattern)
		}
		name = matches[0]
	}
	if !v.shown[name] {
		return fmt.Errorf("--limit excludes %s; widen or remove --limit", name)
	}
	writePythonJSON(out, v.variables(v.inv.Host(name)))
	return nil
}

// maxGraphLines stops a tree that doubles at each level, as one of groups with several parents can.
const maxGraphLines = 5_000_000

func (v *inventoryView) writeGraph(out io.Writer, root string) error {
	if v.inv.Hosts(root) == nil {
		return fmt.Errorf("the inventory has no group %q; list the groups with --graph and no argument", root)
	}
	if v.graphLines(root, map[string]int{}) > maxGraphLines {
		return fmt.Errorf("the tree has more than %d lines; name a smaller group, or use --list", maxGraphLines)
	}
	v.writeBranch(out, root, "", "  |")
	return nil
}

func (v *inventoryView) graphLines(group string, known map[string]int) int {
	if known[group] == 0 {
		lines := 1 + len(v.inv.OwnHosts(group))
		for _, child := range v.inv.Children(group) {
			lines = min(lines+v.graphLines(child, known), maxGraphLines+1)
		}
		known[group] = lines
	}
	return known[group]
}

func (v *inventoryView) writeBranch(out io.Writer, group, stem, below string) {
	fmt.Fprintf(out, "%s@%s:\n", stem, group)
	for _, child := range v.inv.Children(group) {
		v.writeBranch(out, child, below+"--", below+"  |")
	}
	for _, host := range v.hostsOf(group) {
		fmt.Fprintf(out, "%s--%s\n", below, host)
	}
}
