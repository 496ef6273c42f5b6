package doctor

import (
	"fmt"
	"slices"
	"strings"

	"github.com/shiftctl/shiftctl/internal/diagnose"
	"github.com/shiftctl/shiftctl/internal/layout"
	"github.com/shiftctl/shiftctl/internal/smoketest"
)

func usesSDN(h *Host) bool { return strings.HasPrefix(h.NetworkPlugin, "redhat/") }

func (o *Objects) hasRouter() bool {
	return slices.ContainsFunc(o.Workloads, func(w *Workload) bool { return w.Layer == Router && w.Live.Spec.Replicas > 0 })
}

func (t Connection) details() []string {
	return append([]string{t.Address + " from " + t.From + ": " + t.Obstacle}, t.Rules...)
}

// beneathTraffic is all that the pod network needs of a host.
func beneathTraffic(name string) []component {
	h := &Host{Name: name}
	return append(beneathNode(h), append(on(h, nodePart, networkPart, forwardingPart, wayBackPart), component{name: networkPart})...)
}

func checkTraffic(j *evaluation) {
	if j.Objects == nil {
		return
	}
	checkRouters(j)
	checkRegistryName(j)
	j.onEach(checkWayToRegistry)
}

// checkTunnels blames the end of a broken one that has no other that works, and otherwise its far end.
func checkTunnels(j *evaluation) {
	connected := map[string]bool{}
	for _, t := range j.Objects.Tunnels {
		if t.Obstacle == "" {
			connected[t.From], connected[t.To] = true, true
		}
	}
	for _, t := range j.Objects.Tunnels {
		blamed := t.To
		if !connected[t.From] && connected[t.To] {
			blamed = t.From
		}
		if t.Obstacle == "" || j.broken[component{tunnelPart, blamed}] != nil {
			continue
		}
		j.fault(component{tunnelPart, blamed}, Finding{
			Check: "pod-network", Layer: Network, Cause: "pod network traffic does not pass between this node and other nodes", Details: t.details(),
			Fix: diagnose.TunnelFix,
		}, append(beneathTraffic(t.From), beneathTraffic(t.To)...)...)
	}
}

func checkRouters(j *evaluation) {
	o := j.Objects
	for _, w := range o.Workloads {
		for _, port := range w.Ports {
			if port.Obstacle == "" {
				continue
			}
			f := Finding{
				Check: "router-port", Layer: Router, Cause: w.Ref.String() + " does not accept connections at " + port.Address, Details: port.details(),
				Fix: fmt.Sprintf("See `oc logs -n %s dc/%s`.", w.Ref.Namespace, w.Ref.Name),
			}
			if port.Listening {
				f.Fix = "The router is listening. Open its port in the host's firewall, and in any security group."
			}
			j.fault(component{string(Router), port.To}, f, beneathNode(&Host{Name: port.To})...)
		}
	}
	// A site that has never had a router has no such service, and serves its routes in some other way.
	if o.Routes > 0 && o.HasRouterService && !slices.ContainsFunc(o.Workloads, func(w *Workload) bool { return w.Layer == Router }) {
		checkMissingWorkload(j, "router", Router, "DeploymentConfig default/router", "hosted")
	}
}

func checkRegistryName(j *evaluation) {
	i := slices.IndexFunc(j.Objects.Workloads, func(w *Workload) bool { return w.Layer == Registry })
	if i < 0 {
		return
	}
	own := j.Objects.registrysOwnName(j.Objects.Workloads[i])
	j.onEach(func(j *evaluation, h *Host) {
		if h.RegistryName == "" || own == "" || h.RegistryName == own {
			return
		}
		f := Finding{
			Check: "registry-name", Layer: Registry,
			Cause: "the registry hostname is " + h.RegistryName + " in the API's configuration, but " + own + " in the registry's",
			Fix: "Set both to " + layout.InternalRegistry + ": imagePolicyConfig.internalRegistryHostname in master-config.yaml, " +
				"and REGISTRY_OPENSHIFT_SERVER_ADDR and OPENSHIFT_DEFAULT_REGISTRY in dc/" + registryName + ".",
		}
		j.fault(component{registryNamePart, h.Name}, f)
	})
}

var pullChecks = map[smoketest.RegistryLayer]string{
	smoketest.NodeTrust: "registry-trust", smoketest.RegistryCertificate: "registry-certificate",
	smoketest.NodeDNS: "registry-unreachable", smoketest.RegistryService: "registry-unreachable",
}

func checkWayToRegistry(j *evaluation, h *Host) {
	layer, problem := smoketest.RegistryFault("pull from", h.PullError)
	if layer.Reached() {
		return
	}
	beneath := []component{{registryNamePart, j.Objects.Master}, {clockPart, h.Name}, {name: registryCertsPart}}
	if layer == smoketest.NodeDNS || layer == smoketest.RegistryService {
		beneath = slices.Concat(beneath, beneathTraffic(h.Name), on(h, resolverPart, searchPart, clusterNamesPart, tunnelPart))
		// The registry's own node may be the one that is cut off.
		beneath = append(beneath, j.anywhere(tunnelPart, forwardingPart)...)
	}
	j.fault(component{"pull", h.Name}, Finding{
		Check: pullChecks[layer], Layer: Registry, Cause: problem.Cause, Details: problem.Details, Fix: problem.Fix,
	}, beneath...)
}
