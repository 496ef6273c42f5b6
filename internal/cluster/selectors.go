package cluster

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/shiftctl/shiftctl/internal/lists"
	"github.com/shiftctl/shiftctl/internal/vars"
)

// Placement says where the pods of a component may run.
type Placement struct {
	Component string
	// Switch, if there is one, must be true for the component to run.
	Switch string
	// Variables hold its selector, strongest first.
	Variables []string
	// Default is its selector otherwise; empty means anywhere.
	Default string
	// RequiredBy, if set, is the variable to blame when the inventory gives no selector.
	RequiredBy string

	// replacedBy is a variable that, if set, places the component in another way.
	replacedBy string
}

const onMasters = "node-role.kubernetes.io/master=true"

// Anywhere places a component on any node, unless a variable says otherwise.
func Anywhere(component, variable string) Placement {
	return Placement{Component: component, Variables: []string{variable}}
}

// OnMasters places a component on the masters, unless a variable says otherwise.
func OnMasters(component, variable string) Placement {
	return Placement{Component: component, Variables: []string{variable}, Default: onMasters}
}

// OnInfra places a component on the infra nodes, unless a variable says otherwise.
func OnInfra(component string, variables ...string) Placement {
	return Placement{
		Component: component, Variables: append(variables, "openshift_hosted_infra_selector"), Default: "node-role.kubernetes.io/infra=true",
	}
}

// If sets the placement's Switch.
func (p Placement) If(name string) Placement {
	p.Switch = name
	return p
}

func (p Placement) unless(variable string) Placement {
	p.replacedBy = variable
	return p
}

var (
	routerPlacement = OnInfra("the router", "openshift_hosted_router_selector", "openshift_router_selector").
			If("openshift_hosted_manage_router").unless(routersVariable)
	registryPlacement = OnInfra("the registry", "openshift_hosted_registry_selector", "openshift_registry_selector").
				If("openshift_hosted_manage_registry")
)

// asSelector reads key=value,... or a mapping.
func asSelector(value any) ([]Label, bool) {
	var labels []Label
	if mapping, ok := value.(map[string]any); ok {
		for _, key := range slices.Sorted(maps.Keys(mapping)) {
			text, ok := vars.AsText(mapping[key])
			if !ok {
				return nil, false
			}
			labels = append(labels, Label{key, text})
		}
		return labels, true
	}
	pairs, ok := vars.AsWords(value)
	for _, pair := range pairs {
		key, text, _ := strings.Cut(pair, "=")
		label := Label{strings.TrimSpace(key), strings.TrimSpace(text)}
		labels = append(labels, label)
		ok = ok && strings.Contains(pair, "=") && labelPattern.MatchString(label.String())
	}
	return labels, ok
}

func (r *Reader) Selector(name string) []Label {
	return vars.Read(r.Reader, name, asSelector, "a node selector such as key=value or {'key': 'value'}")
}

func (p Placement) read(r *Reader) (variable string, labels []Label) {
	if variable = r.FirstSet(p.Variables...); r.IsSet(variable) {
		return variable, r.Selector(variable)
	}
	labels, _ = asSelector(p.Default)
	return p.Variables[0], labels
}

// Placement reads the selector of a feature's placement, by its strongest variable.
func (r *Reader) Placement(variable string) []Label {
	for _, f := range r.schema.features {
		if at := slices.IndexFunc(f.Placements, func(p Placement) bool { return p.Variables[0] == variable }); at >= 0 {
			_, labels := f.Placements[at].read(r)
			return labels
		}
	}
	panic("no feature has a placement by " + variable)
}

// setElsewhere reports a label that no group gives: the kubelet or a phase does.
func setElsewhere(label Label) bool {
	return hasAnyPrefix(label.Key, []string{
		"kubernetes.io/", "beta.kubernetes.io/", "failure-domain.beta.kubernetes.io/", "glusterfs", "logging-",
	})
}

// Matches reports whether pods with a selector may be scheduled to a host.
func (c *Settings) Matches(h *HostSpec, selector []Label) bool {
	labels := c.Group(h).Labels
	return h.Schedulable && !slices.ContainsFunc(selector, func(label Label) bool {
		return !setElsewhere(label) && !slices.Contains(labels, label)
	})
}

func (c *Cluster) hostsMatching(selector []Label) []*Host {
	return c.hostsWhere(func(h *Host) bool { return c.Matches(&h.HostSpec, selector) })
}

func spell(labels []Label) string {
	words := make([]string, len(labels))
	for i, label := range labels {
		words[i] = label.String()
	}
	return strings.Join(words, ",")
}

func checkSelectors(master *Reader, c *Cluster) {
	var available []Label
	for _, host := range c.Nodes() {
		group, defined := c.findGroup(host.NodeGroup)
		if !defined || !master.Reliable("openshift_node_groups") {
			// That mistake has been named, and would only be repeated here.
			return
		}
		available = append(available, group.Labels...)
	}
	fix := "the nodes' labels are " + strings.ReplaceAll(spell(lists.Unique(available)), ",", ", ")

	for _, f := range master.schema.features {
		for _, p := range f.Placements {
			if master.AsksFor(f.Name) && (p.Switch == "" || master.Boolean(p.Switch)) && !master.IsSet(p.replacedBy) {
				p.check(master, fix)
			}
		}
	}
	if selector, _ := asSelector(c.Master.DefaultNodeSelector); len(c.hostsMatching(selector)) == 0 {
		master.Warn("osm_default_node_selector", "is "+spell(selector)+
			", which matches no schedulable node, so the pods of projects will not run", fix)
	}
}

func (p Placement) check(master *Reader, fix string) {
	switch variable, selector := p.read(master); {
	case p.RequiredBy != "" && !master.IsSet(variable):
		master.Refuse(p.RequiredBy, "needs a node selector for "+p.Component, "set "+variable)
	case len(master.Cluster.hostsMatching(selector)) > 0:
	case master.IsSet(variable):
		master.Refuse(variable, "is "+spell(selector)+", which matches no schedulable node", fix)
	default:
		master.Add(vars.Problem{
			Message: fmt.Sprintf("%s runs on nodes labelled %s, but no schedulable node has those labels", p.Component, spell(selector)),
			Fix:     "put a node in a group with that label, or set " + variable,
		})
	}
}
