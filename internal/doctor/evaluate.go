package doctor

import (
	"cmp"
	"slices"
	"strings"

	"github.com/shiftctl/shiftctl/internal/expiry"
)

// Layer is a part of a cluster. Each stands on those before it.
type Layer string

const (
	Hosts        Layer = "hosts"
	Certificates Layer = "certificates"
	Services     Layer = "services"
	DNS          Layer = "dns"
	Etcd         Layer = "etcd"
	API          Layer = "api"
	Requests     Layer = "requests"
	Nodes        Layer = "nodes"
	Network      Layer = "network"
	Router       Layer = "router"
	Registry     Layer = "registry"
	AddOns       Layer = "add-ons"
)

// Layers are all of them, lowest first.
var Layers = []Layer{Hosts, Certificates, Services, DNS, Etcd, API, Requests, Nodes, Network, Router, Registry, AddOns}

// Severity tells what is broken from what will be, or may be meant.
type Severity string

const (
	Fault   Severity = "fault"
	Warning Severity = "warning"
)

// Finding is one cause.
type Finding struct {
	// Check names the kind of finding, for programs.
	Check    string   `json:"check"`
	Severity Severity `json:"severity"`
	Layer    Layer    `json:"layer"`
	// Hosts is empty for the cluster as a whole.
	Hosts   []string `json:"hosts"`
	Cause   string   `json:"cause"`
	Details []string `json:"details,omitempty"`
	// Symptoms are what else is wrong, and follows from it.
	Symptoms []string `json:"symptoms,omitempty"`
	Fix      string   `json:"fix"`
}

// Diagnosis has the faults, lowest layer first, and then the warnings.
type Diagnosis struct {
	Format   int       `json:"format"`
	Hosts    int       `json:"hosts"`
	Findings []Finding `json:"findings"`
	// NotExamined says what the findings cannot speak for.
	NotExamined []string `json:"notExamined,omitempty"`
	Bundle      string   `json:"bundle,omitempty"`
}

// Count is of the findings of one severity.
func (d Diagnosis) Count(severity Severity) (n int) {
	for _, f := range d.Findings {
		if f.Severity == severity {
			n++
		}
	}
	return n
}

// component is something that can be broken, and that others stand on. Without a host it is the cluster's.
type component struct{ name, host string }

type evaluation struct {
	*Evidence
	findings []*Finding
	// broken leads from each broken part to the finding at the root of it.
	broken map[component]*Finding
}

// Evaluate finds the causes in the evidence.
func Evaluate(e *Evidence) Diagnosis {
	j := &evaluation{Evidence: e, broken: map[component]*Finding{}}
	checkRestores(j)
	checkHostsAnswer(j)
	j.onEach(checkFiles)
	checkCertificates(j)
	j.onEach(checkDisks, checkRuntime, checkResolver, checkMasterKubelet, checkBalancer, checkForwarding)
	checkClocks(j)
	checkEtcd(j)
	checkApis(j)
	j.onEach(checkControllers)
	j.noneLeft(controllersPart, func(h *Host) bool { return h.Master })
	j.onEach(checkWayToAPI)
	checkRequests(j)
	checkRenewals(j)
	j.onEach(checkKubelet)
	checkNodes(j)
	checkWorkloads(j)
	j.onEach(checkClusterNames, checkStartsAtBoot, checkLogins)
	checkTraffic(j)

	d := Diagnosis{Format: 1, Hosts: len(e.Hosts), Findings: merged(j.findings), NotExamined: slices.Clone(e.Gaps)}
	if e.Objects == nil {
		d.NotExamined = append(d.NotExamined, "CSRs, nodes, network pods, routers, the registry and add-ons: no API server responds")
	}
	return d
}

// onEach passes over the hosts of which nothing is known.
func (j *evaluation) onEach(checks ...func(*evaluation, *Host)) {
	for _, check := range checks {
		for _, h := range j.Hosts {
			if h.Lost == nil && !h.Bare {
				check(j, h)
			}
		}
	}
}

// fault records a broken part: as a symptom if something beneath it is broken too, and otherwise as a cause.
func (j *evaluation) fault(broken component, f Finding, beneath ...component) {
	root := j.rootOf(beneath...)
	if f.Check != "host-unreachable" && f.Check != "disk" {
		// Any other fix could start servers on data that is half replaced.
		root = cmp.Or(j.broken[component{name: restorePart}], root)
	}
	if root == nil {
		f.Severity = Fault
		root = j.add(broken.host, f)
	} else if symptom := strings.TrimPrefix(broken.host+": "+f.Cause, ": "); !slices.Contains(root.Symptoms, symptom) {
		root.Symptoms = append(root.Symptoms, symptom)
	}
	j.broken[broken] = cmp.Or(j.broken[broken], root)
}

// warn records what explains nothing else.
func (j *evaluation) warn(host string, f Finding) {
	f.Severity = Warning
	j.add(host, f)
}

func (j *evaluation) add(host string, f Finding) *Finding {
	f.Hosts = []string{}
	if host != "" {
		f.Hosts = []string{host}
	}
	f.Details = slices.DeleteFunc(slices.Clone(f.Details), func(line string) bool { return line == "" })
	j.findings = append(j.findings, &f)
	return &f
}

func (j *evaluation) rootOf(parts ...component) *Finding {
	for _, p := range parts {
		if root := j.broken[p]; root != nil {
			return root
		}
	}
	return nil
}

// noneLeft marks the cluster's part as broken if it is on every host that should have it.
// A host that SSH does not reach may be serving all the same, so it counts only where no API answers.
func (j *evaluation) noneLeft(name string, has func(*Host) bool) {
	var root *Finding
	for _, h := range j.Hosts {
		if !has(h) {
			continue
		}
		own := j.broken[component{name, h.Name}]
		if own == nil && j.Objects == nil {
			own = j.broken[component{hostPart, h.Name}]
		}
		if own == nil {
			return
		}
		root = cmp.Or(root, own)
	}
	if root != nil {
		j.broken[component{name: name}] = root
	}
}

// quotedHosts bounds the hosts of one finding whose own details are kept.
const quotedHosts = 3

// merged makes one finding of the same on several hosts.
func merged(found []*Finding) []Finding {
	type key struct{ check, cause, fix string }
	all, at := []Finding{}, map[key]int{}
	for _, f := range found {
		k := key{f.Check, f.Cause, f.Fix}
		i, known := at[k]
		if !known {
			at[k], all = len(all), append(all, *f)
			continue
		}
		for _, detail := range f.Details {
			if len(f.Hosts) > 0 && len(all[i].Hosts) < quotedHosts && !slices.Contains(all[i].Details, detail) {
				all[i].Details = append(all[i].Details, f.Hosts[0]+": "+detail)
			}
		}
		all[i].Hosts, all[i].Symptoms = slices.Compact(append(all[i].Hosts, f.Hosts...)), append(all[i].Symptoms, f.Symptoms...)
	}
	slices.SortStableFunc(all, func(a, b Finding) int {
		return cmp.Or(cmp.Compare(a.Severity, b.Severity), slices.Index(Layers, a.Layer)-slices.Index(Layers, b.Layer))
	})
	return all
}

// The names of the parts.
const (
	hostPart          = "host"
	restorePart       = "restore"
	diskPart          = "disk"
	clockPart         = "clock"
	runtimePart       = "runtime"
	kubeletPart       = "kubelet"
	resolverPart      = "resolver"
	upstreamPart      = "upstream"
	forwardingPart    = "forwarding"
	balancerPart      = "balancer"
	etcdPart          = "etcd"
	apiPart           = "api"
	controllersPart   = "controllers"
	routePart         = "route"
	requestPart       = "request"
	nodePart          = "node"
	networkPart       = "network"
	wayBackPart       = "way back"
	searchPart        = "search"
	clusterNamesPart  = "cluster names"
	tunnelPart        = "tunnel"
	registryNamePart  = "registry name"
	registryCertsPart = string(expiry.Registry) + " certificates"
	etcdCertsPart     = string(expiry.Etcd) + " certificates"
	masterCertsPart   = string(expiry.Master) + " certificates"
	nodeCertsPart     = string(expiry.Node) + " certificates"
)

// on names parts of one host.
func on(h *Host, names ...string) (parts []component) {
	for _, name := range names {
		parts = append(parts, component{name, h.Name})
	}
	return parts
}

// anywhere names parts of every host.
func (j *evaluation) anywhere(names ...string) (parts []component) {
	for _, h := range j.Hosts {
		parts = append(parts, on(h, names...)...)
	}
	return parts
}
