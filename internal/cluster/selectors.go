package cluster

import (
	"fmt"
	"maps"
	"slices"
	"strings"
)

// placement says where the pods of a component may run.
type placement struct {
	component string
	// It runs if the part is asked for and the switches are all true.
	part     string
	switches []string
	// variables hold its selector, strongest first.
	variables []string
	// fallback is its selector otherwise; empty means anywhere.
	fallback string
}

const (
	infraSelector = "openshift_hosted_infra_selector"
	onInfra       = "node-role.kubernetes.io/infra=true"
	onMasters     = "node-role.kubernetes.io/master=true"
)

var routerPlacement = placement{
	"the router", "hosted", []string{"openshift_hosted_manage_router"},
	[]string{"openshift_hosted_router_selector", "openshift_router_selector", infraSelector}, onInfra,
}

var registryPlacement = placement{
	"the registry", "hosted", []string{"openshift_hosted_manage_registry"},
	[]string{"openshift_hosted_registry_selector", "openshift_registry_selector", infraSelector}, onInfra,
}

var placements = []placement{
	routerPlacement,
	registryPlacement,
	{"monitoring", "monitoring", nil, []string{"openshift_cluster_monitoring_operator_node_selector", infraSelector}, onInfra},
	{"the web console", "web-console", nil, []string{"openshift_web_console_nodeselector"}, onMasters},
	{"the console", "console", nil, []string{"openshift_console_nodeselector"}, onMasters},
	{"metrics-server", "metrics-server", nil, []string{"openshift_metrics_server_node_selector", infraSelector}, onInfra},
	{"Cassandra", "metrics", nil, []string{"openshift_metrics_cassandra_nodeselector"}, ""},
	{"Hawkular", "metrics", nil, []string{"openshift_metrics_hawkular_nodeselector"}, ""},
	{"the job that makes Cassandra's tables", "metrics", nil, []string{"openshift_metrics_schema_job_nodeselector"}, ""},
	{"Heapster", "metrics", nil, []string{"openshift_metrics_heapster_nodeselector"}, ""},
	{"Elasticsearch", "logging", nil, []string{"openshift_logging_es_nodeselector"}, ""},
	{"Kibana", "logging", nil, []string{"openshift_logging_kibana_nodeselector"}, ""},
	{"Curator", "logging", nil, []string{"openshift_logging_curator_nodeselector"}, ""},
	{"the ops Elasticsearch", "logging", []string{"openshift_logging_use_ops"}, []string{"openshift_logging_es_ops_nodeselector"}, ""},
	{"the ops Kibana", "logging", []string{"openshift_logging_use_ops"}, []string{"openshift_logging_kibana_ops_nodeselector"}, ""},
	{"the ops Curator", "logging", []string{"openshift_logging_use_ops"}, []string{"openshift_logging_curator_ops_nodeselector"}, ""},
	{"the event router", "logging", []string{"openshift_logging_install_eventrouter"}, []string{"openshift_logging_eventrouter_nodeselector"}, ""},
	{"the Ansible broker", "service-catalog", []string{"ansible_service_broker_install"}, []string{"ansible_service_broker_node_selector", infraSelector}, onInfra},
}

// asSelector reads key=value,... or a mapping.
func asSelector(value any) ([]Label, bool) {
	var labels []Label
	if mapping, ok := value.(map[string]any); ok {
		for _, key := range slices.Sorted(maps.Keys(mapping)) {
			text, ok := asText(mapping[key])
			if !ok {
				return nil, false
			}
			labels = append(labels, Label{key, text})
		}
		return labels, true
	}
	pairs, ok := asWords(value)
	for _, pair := range pairs {
		key, text, _ := strings.Cut(pair, "=")
		label := Label{strings.TrimSpace(key), strings.TrimSpace(text)}
		labels, ok = append(labels, label), ok && strings.Contains(pair, "=") && labelPattern.MatchString(label.String())
	}
	return labels, ok
}

func (r *reader) selector(name string) []Label {
	return read(r, name, asSelector, "a node selector such as key=value or {'key': 'value'}")
}

func (p placement) selector(r *reader) (variable string, labels []Label) {
	if variable = r.firstSet(p.variables...); r.isSet(variable) {
		return variable, r.selector(variable)
	}
	labels, _ = asSelector(p.fallback)
	return p.variables[0], labels
}

// placedBy is the selector of the placement whose strongest variable that is, or nil if there is none.
func (r *reader) placedBy(variable string) (labels []Label) {
	if at := slices.IndexFunc(placements, func(p placement) bool { return p.variables[0] == variable }); at >= 0 {
		_, labels = placements[at].selector(r)
	}
	return labels
}

// setElsewhere reports a label that no group gives: the kubelet or a phase does.
func setElsewhere(label Label) bool {
	return hasAnyPrefix(label.Key, []string{"kubernetes.io/", "beta.kubernetes.io/", "failure-domain.beta.kubernetes.io/", "glusterfs", "logging-"})
}

// Matches reports whether pods with a selector may be scheduled to a host.
func (c *Cluster) Matches(h *Host, selector []Label) bool {
	labels := c.Group(h).Labels
	return h.Schedulable && !slices.ContainsFunc(selector, func(label Label) bool { return !setElsewhere(label) && !slices.Contains(labels, label) })
}

func (c *Cluster) hostsMatching(selector []Label) []*Host {
	return c.hostsWhere(func(h *Host) bool { return c.Matches(h, selector) })
}

func spell(labels []Label) string {
	words := make([]string, len(labels))
	for i, label := range labels {
		words[i] = label.String()
	}
	return strings.Join(words, ",")
}

func checkSelectors(master *reader, c *Cluster, asked askedFor) {
	var available []Label
	for _, host := range c.Nodes() {
		group, defined := c.findGroup(host.NodeGroup)
		if !defined || !master.reliable("openshift_node_groups") {
			// That mistake has been named, and would only be repeated here.
			return
		}
		available = append(available, group.Labels...)
	}
	fix := "the nodes' labels are " + strings.ReplaceAll(spell(unique(available)), ",", ", ")

	for _, p := range placements {
		if !asked[p.part] || slices.ContainsFunc(p.switches, func(name string) bool { return !master.boolean(name) }) ||
			p.component == routerPlacement.component && master.isSet("openshift_hosted_routers") {
			continue
		}
		switch variable, selector := p.selector(master); {
		case strings.HasSuffix(p.component, "Elasticsearch") && !master.isSet(variable):
			master.refuse("openshift_logging_install_logging", "needs a node selector for "+p.component, "set "+variable)
		case len(c.hostsMatching(selector)) > 0:
		case master.isSet(variable):
			master.refuse(variable, "is "+spell(selector)+", which matches no schedulable node", fix)
		default:
			master.add(Problem{
				Message: fmt.Sprintf("%s runs on nodes labelled %s, and no schedulable node is", p.component, spell(selector)),
				Fix:     "put a node in a group with that label, or set " + variable,
			})
		}
	}
	if selector, _ := asSelector(c.Master.DefaultNodeSelector); len(c.hostsMatching(selector)) == 0 {
		master.warn("osm_default_node_selector", "is "+spell(selector)+", which matches no schedulable node, so the pods of projects will not run", fix)
	}
}
