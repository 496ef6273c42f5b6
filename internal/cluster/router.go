package cluster

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"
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
	Edits            []ObjectEdit
}

// usualInnerPort is where a router that is told nothing has its own.
const usualInnerPort = 10443

const routersVariable = "openshift_hosted_routers"

var routerVariables = variableSection{"Routers", []variable{
	{"openshift_hosted_manage_router", kindSwitch, clusterWide, "true", public, "install the routers"},
	{"openshift_hosted_router_selector", kindText, clusterWide, "", public, "the router's nodes; by default openshift_hosted_infra_selector"},
	{"openshift_router_selector", kindText, clusterWide, "", public, "older name of openshift_hosted_router_selector"},
	{"openshift_hosted_router_replicas", kindNumber, clusterWide, "", public, "by default one on each of its nodes"},
	{"openshift_hosted_router_registryurl", kindText, clusterWide, "", public, "its image, or a format like oreg_url"},
	{"openshift_hosted_router_certificate", kindMapping, clusterWide, "", public, "its default certificate: certfile, keyfile, cafile"},
	{"openshift_hosted_router_create_certificate", kindSwitch, clusterWide, "true", public, "without that, make a wildcard for the domain of routes"},
	{"openshift_hosted_router_extended_validation", kindSwitch, clusterWide, "true", public, "reject routes whose certificates are broken"},
	{"openshift_hosted_router_edits", kindList, clusterWide, "", public, "changes to every router's DeploymentConfig: key, value, action"},
	{routersVariable, kindList, clusterWide, "", public, "several routers: name, namespace, serviceaccount, replicas, selector, images, ports, stats_port, certificate, edits"},
}}

func readRouters(r *reader, c *Cluster) []Router {
	if !r.boolean("openshift_hosted_manage_router") {
		return nil
	}
	_, selector := routerPlacement.selector(r)
	usual := Router{
		Name: "router", Namespace: "default", Account: "router", Selector: selector, Ports: []int{80, 443}, StatsPort: 1936,
		Image:              c.Images.following(r.text("openshift_hosted_router_registryurl"), "haproxy-router"),
		ExtendedValidation: r.boolean("openshift_hosted_router_extended_validation"),
		Certificate:        c.Certificates.keepPair(r.single("openshift_hosted_router_certificate"), "router-"),
		MakesCertificate:   r.boolean("openshift_hosted_router_create_certificate"),
		Edits:              readObjectEdits(r.entries("openshift_hosted_router_edits")),
	}
	if !r.isSet(routersVariable) {
		const name = "openshift_hosted_router_replicas"
		usual.Replicas = c.routerReplicas(selector, r.isSet(name), r.integer(name, 0, 10000), func(what string) { r.warn(name, what, "") })
		return []Router{usual}
	}
	var routers []Router
	for _, e := range r.entries(routersVariable) {
		router := readRouter(e, c, usual)
		if router.Ports[0] != 80 {
			// It can share a node with another.
			router.InnerPort = usualInnerPort + 2*(len(routers)+1)
		}
		for _, other := range routers {
			if other.Name == router.Name && other.Namespace == router.Namespace {
				e.refuse("repeats the name "+router.Name, "give each router its own")
			} else if port, clash := c.portInCommon(router, other); clash {
				e.refuse(fmt.Sprintf("needs port %d on nodes where %s has it", port, other.Name), "give it other nodes, or other ports and another stats_port")
			}
		}
		routers = append(routers, router)
	}
	return routers
}

func readRouter(e *entry, c *Cluster, router Router) Router {
	name := func(key, fallback string) string {
		return field(e, key, fallback, func(value any) (string, bool) {
			text, ok := asLine(value)
			return text, ok && dnsLabel.MatchString(text)
		}, "a name of lower-case letters, digits and dashes")
	}
	e.required("name")
	router.Name, router.Namespace, router.Account = name("name", router.Name), name("namespace", router.Namespace), name("serviceaccount", router.Account)
	// As upstream has it, an entry without a selector runs anywhere.
	router.Selector = field(e, "selector", nil, asSelector, "a node selector such as key=value")
	router.Ports = field(e, "ports", router.Ports, asHostPorts, "a list like ['80:80', '443:443'] for HTTP and HTTPS, with the same port on both sides")
	router.ExtendedValidation = e.boolean("extended_validation", true)
	if images := e.text("images", ""); images != "" {
		router.Image = c.Images.following(images, "haproxy-router")
	}
	if e.asked["stats_port"] = true; e.fields["stats_port"] != nil {
		router.StatsPort = e.integer("stats_port", highestPort)
	}
	if fields := field(e, "certificate", nil, asMapping, "a mapping"); len(fields) > 0 {
		router.Certificate = c.Certificates.keepPair(e.reader.entryOf(e.variable, e.label, fields), router.Namespace+"-"+router.Name+"-")
	}
	for _, edit := range readObjectEdits(e.reader.entriesOf(e.variable, e.label+", edit", e.list("edits"))) {
		router.Edits = append(slices.Clip(router.Edits), edit)
	}
	router.Replicas = c.routerReplicas(router.Selector, e.fields["replicas"] != nil, e.integer("replicas", 10000), func(what string) { e.reader.warn(e.variable, e.says(what), "") })
	if len(c.hostsMatching(router.Selector)) == 0 && e.reader.reliable("openshift_node_groups") {
		e.refuse("has the selector "+spell(router.Selector)+", which matches no schedulable node", "correct it, or give a node's group those labels")
	}
	e.finish()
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
		warn(fmt.Sprintf("asks for %d routers and there are nodes for %d, so that many are run", wanted, room))
		return room
	default:
		return wanted
	}
}

// portInCommon finds one that two routers cannot both have, for want of nodes.
func (c *Cluster) portInCommon(a, b Router) (int, bool) {
	room := len(unique(append(c.hostsMatching(a.Selector), c.hostsMatching(b.Selector)...)))
	for _, port := range a.HostPorts() {
		if slices.Contains(b.HostPorts(), port) && a.Replicas+b.Replicas > room {
			return port, true
		}
	}
	return 0, false
}

// HealthPort is that of the statistics, which has a default even where they are off.
func (r Router) HealthPort() int { return cmp.Or(r.StatsPort, 1936) }

// HostPorts include HealthPort.
func (r Router) HostPorts() []int { return unique(append(slices.Clone(r.Ports), r.HealthPort())) }

func asHostPorts(value any) (ports []int, ok bool) {
	pairs, ok := asWords(value)
	for _, pair := range pairs {
		outer, inner, paired := strings.Cut(pair, ":")
		port, err := strconv.Atoi(outer)
		ports, ok = append(ports, port), ok && err == nil && port > 0 && port <= highestPort && (!paired || inner == outer)
	}
	return unique(ports), ok && len(unique(ports)) > 1
}
