package cluster

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/shiftctl/shiftctl/internal/lists"
	"github.com/shiftctl/shiftctl/internal/vars"
)

// Router is one deployment of haproxy on the hosts' own network.
type Router struct {
	Name, Namespace, Account, Image string
	Replicas                        int
	Selector                        []Label
	// Ports begin with those of HTTP and HTTPS.
	Ports []int
	// InnerPort, if not 0, is the first of the two on which haproxy talks to itself.
	InnerPort int
	// StatsPort is 0 for none.
	StatsPort          int
	ExtendedValidation bool
	// Certificate is the operator's. Without one, the cluster's CA signs a wildcard if MakesCertificate.
	Certificate      *NamedCertificate
	MakesCertificate bool
	Edits            []Edit
}

// usualInnerPort is where a router that is told nothing has its own.
const usualInnerPort = 10443

const routersVariable = "openshift_hosted_routers"

var routerVariables = vars.Section{Title: "Routers", Variables: []vars.Variable{
	vars.Boolean("openshift_hosted_manage_router", "true", "install the routers"),
	vars.Text("openshift_hosted_router_selector", "", "the router's node selector; by default openshift_hosted_infra_selector"),
	vars.Text("openshift_router_selector", "", "older name of openshift_hosted_router_selector"),
	vars.Number("openshift_hosted_router_replicas", "", "the number of router pods; by default one on each selected node"),
	vars.Text("openshift_hosted_router_registryurl", "", "the router image, or a format like oreg_url"),
	vars.Mapping("openshift_hosted_router_certificate", "", "the router's default certificate: certfile, keyfile, cafile"),
	vars.Boolean("openshift_hosted_router_create_certificate", "true",
		"generate a wildcard certificate for the default subdomain if no router certificate is set"),
	vars.Boolean("openshift_hosted_router_extended_validation", "true", "reject routes with invalid certificates"),
	vars.List("openshift_hosted_router_edits", "", "changes to every router's DeploymentConfig: key, value, action"),
	vars.List(routersVariable, "",
		"several routers: name, namespace, serviceaccount, replicas, selector, images, ports, stats_port, certificate, edits"),
}}

func readRouters(r *Reader, c *Cluster) []Router {
	if !r.Boolean("openshift_hosted_manage_router") {
		return nil
	}
	_, selector := routerPlacement.read(r)
	usual := Router{
		Name: "router", Namespace: "default", Account: "router", Selector: selector, Ports: []int{80, 443}, StatsPort: 1936,
		Image:              c.Images.following(r.Text("openshift_hosted_router_registryurl"), "haproxy-router"),
		ExtendedValidation: r.Boolean("openshift_hosted_router_extended_validation"),
		Certificate:        c.Certificates.keepPair(r, r.Single("openshift_hosted_router_certificate"), "router-", "*."+c.Master.Subdomain),
		MakesCertificate:   r.Boolean("openshift_hosted_router_create_certificate"),
		Edits:              readEdits(r.Entries("openshift_hosted_router_edits")),
	}
	if !r.IsSet(routersVariable) {
		const name = "openshift_hosted_router_replicas"
		usual.Replicas = c.routerReplicas(selector, r.IsSet(name), r.Integer(name, 0, 10000), func(what string) { r.Warn(name, what, "") })
		return []Router{usual}
	}
	var routers []Router
	for _, e := range r.Entries(routersVariable) {
		router := readRouter(r, e, c, usual)
		if router.Ports[0] != 80 {
			// It can share a node with another.
			router.InnerPort = usualInnerPort + 2*(len(routers)+1)
		}
		for _, other := range routers {
			if other.Name == router.Name && other.Namespace == router.Namespace {
				e.Refuse("repeats the name "+router.Name, "give each router a unique name")
			} else if port, clash := c.portInCommon(router, other); clash {
				e.Refuse(fmt.Sprintf("needs port %d on nodes where %s already uses it", port, other.Name),
					"give it other nodes, or other ports and another stats_port")
			}
		}
		routers = append(routers, router)
	}
	return routers
}

func readRouter(r *Reader, e *vars.Entry, c *Cluster, router Router) Router {
	name := func(key, fallback string) string {
		return vars.Field(e, key, fallback, func(value any) (string, bool) {
			text, ok := vars.AsLine(value)
			return text, ok && vars.DNSLabel.MatchString(text)
		}, "a name of lower-case letters, digits and dashes")
	}
	e.Required("name")
	router.Name, router.Namespace, router.Account = name("name", router.Name), name("namespace", router.Namespace),
		name("serviceaccount", router.Account)
	// As upstream has it, an entry without a selector runs anywhere.
	router.Selector = vars.Field(e, "selector", nil, asSelector, "a node selector such as key=value")
	router.Ports = vars.Field(e, "ports", router.Ports, asHostPorts,
		"a list like ['80:80', '443:443'] for HTTP and HTTPS, with the same port on both sides")
	router.ExtendedValidation = e.Boolean("extended_validation", true)
	if images := e.Text("images", ""); images != "" {
		router.Image = c.Images.following(images, "haproxy-router")
	}
	e.Accept("stats_port")
	if e.Fields["stats_port"] != nil {
		router.StatsPort = e.Integer("stats_port", vars.HighestPort)
	}
	if fields := vars.Field(e, "certificate", nil, vars.AsMapping, "a mapping"); len(fields) > 0 {
		host := "*." + c.Master.Subdomain
		if entries, _ := r.Value(routersVariable).([]any); len(entries) > 1 {
			host = "" // A shard may serve a domain of its own.
		}
		router.Certificate = c.Certificates.keepPair(r, r.EntryOf(e.Variable, e.Label, fields), router.Namespace+"-"+router.Name+"-", host)
	}
	for _, edit := range readEdits(e.Reader.EntriesOf(e.Variable, e.Label+", edit", e.List("edits"))) {
		router.Edits = append(slices.Clip(router.Edits), edit)
	}
	router.Replicas = c.routerReplicas(router.Selector, e.Fields["replicas"] != nil, e.Integer("replicas", 10000),
		func(what string) { e.Warn(what, "") })
	if len(c.hostsMatching(router.Selector)) == 0 && e.Reader.Reliable("openshift_node_groups") {
		e.Refuse("has the selector "+spell(router.Selector)+", which matches no schedulable node",
			"correct it, or give a node's group those labels")
	}
	e.Finish()
	return router
}

// routerReplicas is bounded by the nodes, as each has a port only once.
func (c *Cluster) routerReplicas(selector []Label, given bool, wanted int, warn func(what string)) int {
	room, known := max(1, len(c.hostsMatching(selector))), !slices.ContainsFunc(selector, setElsewhere)
	switch {
	case !given && known:
		return room
	case !given:
		return 1
	case wanted > room:
		warn(fmt.Sprintf("requests %d routers, but only %d fit on the nodes, so the number is reduced", wanted, room))
		return room
	default:
		return wanted
	}
}

// portInCommon finds a port that two routers cannot both have, for want of nodes.
func (c *Cluster) portInCommon(a, b Router) (int, bool) {
	room := len(lists.Unique(append(c.hostsMatching(a.Selector), c.hostsMatching(b.Selector)...)))
	for _, port := range a.HostPorts() {
		if slices.Contains(b.HostPorts(), port) && a.Replicas+b.Replicas > room {
			return port, true
		}
	}
	return 0, false
}

// HealthPort is the port of the statistics, which has a default even where they are off.
func (r Router) HealthPort() int { return cmp.Or(r.StatsPort, 1936) }

// HostPorts include HealthPort.
func (r Router) HostPorts() []int { return lists.Unique(append(slices.Clone(r.Ports), r.HealthPort())) }

func asHostPorts(value any) (ports []int, ok bool) {
	pairs, ok := vars.AsWords(value)
	for _, pair := range pairs {
		outer, inner, paired := strings.Cut(pair, ":")
		port, err := strconv.Atoi(outer)
		ports = append(ports, port)
		ok = ok && err == nil && port > 0 && port <= vars.HighestPort && (!paired || inner == outer)
	}
	return lists.Unique(ports), ok && len(lists.Unique(ports)) > 1
}
