package doctor

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/shiftctl/shiftctl/internal/kube"
	"github.com/shiftctl/shiftctl/internal/layout"
)

func checkWorkloads(j *evaluation) {
	if j.Objects == nil {
		return
	}
	checkMissingWorkloads(j)
	inLayers := func(wanted ...Layer) {
		for _, w := range j.Objects.Workloads {
			if slices.Contains(wanted, w.Layer) {
				checkWorkload(j, w)
			}
		}
	}
	inLayers(Network)
	checkNodesHaveNetworks(j)
	checkTunnels(j)
	inLayers(Nodes, Router, Registry, AddOns)
	checkExtensions(j)
}

func checkMissingWorkloads(j *evaluation) {
	o := j.Objects
	has := func(namespace, name string) bool {
		return slices.ContainsFunc(o.Workloads, func(w *Workload) bool { return w.Ref.Namespace == namespace && w.Ref.Name == name })
	}
	if !o.Unlisted["DaemonSet"] && slices.ContainsFunc(j.Hosts, usesSDN) && !has(layout.SDNNamespace, "sdn") {
		checkMissingWorkload(j, networkPart, Network, "DaemonSet "+layout.SDNNamespace+"/sdn", "master-additional")
	}
	if !o.Unlisted["DaemonSet"] && !has(layout.NodeNamespace, "sync") {
		checkMissingWorkload(j, "sync", Nodes, "DaemonSet "+layout.NodeNamespace+"/sync", "master")
	}
	if !o.Unlisted["DeploymentConfig"] && o.RegistryAddress != "" && !has(layout.RegistryNamespace, registryName) {
		checkMissingWorkload(j, "registry", Registry, "DeploymentConfig "+layout.RegistryNamespace+"/"+registryName, "hosted")
	}
}

func checkMissingWorkload(j *evaluation, broken string, layer Layer, what, phase string) {
	j.fault(component{name: broken}, Finding{
		Check: "workload-missing", Layer: layer, Cause: what + " is missing",
		Fix: "Restore it from a backup or, on a cluster that shiftctl manages, recreate it with `shiftctl install --phase " + phase + "`.",
	})
}

func checkNodesHaveNetworks(j *evaluation) {
	for _, node := range j.Objects.Nodes {
		if h, _ := j.hostOf(node.Metadata.Name); node.LacksNetwork() {
			j.fault(component{nodePart, h.Name}, Finding{
				Check: "node-no-network", Layer: Network, Cause: "the node is not Ready, because it has no pod network",
				Details: []string{"/etc/cni/net.d has no configuration"},
				Fix:     "The network plugin's pod on the node writes that configuration when it starts. Delete the pod so that it is recreated.",
			}, append(beneathNode(h), component{networkPart, h.Name}, component{name: networkPart})...)
		}
	}
}

func describe(ref kube.Ref) string {
	return fmt.Sprintf("`oc describe -n %s %s %s`", ref.Namespace, strings.ToLower(ref.Kind), ref.Name)
}

func checkWorkload(j *evaluation, w *Workload) {
	whole := component{name: "project " + w.Ref.Namespace}
	unready := w.Live.Ready()
	if unready == nil {
		if w.Ref.Kind != "DaemonSet" && w.Live.Spec.Replicas == 0 && (w.Layer == Router || w.Layer == Registry) {
			checkScaledDown(j, w)
		}
		return
	}
	// A controller leaves the pods that were evicted beside those that have taken their place.
	pods := slices.DeleteFunc(slices.Clone(w.Pods), Pod.Ended)
	if len(pods) == 0 && len(w.Pods) > 0 {
		pods = w.Pods[:1]
	}
	if len(pods) == 0 {
		f := Finding{
			Check: "workload-not-ready", Layer: w.Layer, Cause: w.Ref.String() + " is not ready: " + unready.Error(),
			Details: []string{w.Live.GivenUp(), w.Refusal}, Fix: "See " + describe(w.Ref) + ".",
		}
		if w.Ref.Kind == "DeploymentConfig" && w.Live.GivenUp() != "" {
			f.Fix = fmt.Sprintf("See %s, and try again with `oc rollout latest -n %s %s`.", describe(w.Ref), w.Ref.Namespace, w.Ref.Name)
		}
		j.fault(whole, f, component{name: controllersPart}, component{name: etcdPart})
	}
	for _, pod := range pods {
		f, beneath := podVerdict(w, pod), []component{{name: controllersPart}, {name: etcdPart}}
		broken := whole
		if pod.Spec.NodeName != "" {
			h, _ := j.hostOf(pod.Spec.NodeName)
			broken = component{string(w.Layer), h.Name}
			beneath = append(beneathNode(h), on(h, nodePart, networkPart)...)
			if !pod.Spec.HostNetwork {
				beneath = append(beneath, component{forwardingPart, h.Name}, component{name: networkPart})
			}
			// A readiness probe may ask a service, whose pods are on any node.
			if !pod.Spec.HostNetwork && f.Check == "pod-not-ready" {
				beneath = append(beneath, j.beneathServices()...)
			}
		} else if strings.Contains(whyUnscheduled(pod), "not ready") {
			beneath = append(beneath, j.anywhere(nodePart)...)
		}
		j.fault(broken, f, beneath...)
		j.broken[whole] = cmp.Or(j.broken[whole], j.broken[broken])
	}
}

// beneathServices names what a request to a service may cross: any tunnel and, for an aggregated API, any master's Node,
// without which that master has no pod network.
func (j *evaluation) beneathServices() []component {
	parts := j.anywhere(tunnelPart)
	for _, h := range j.Hosts {
		if h.Master {
			parts = append(parts, component{nodePart, h.Name})
		}
	}
	return parts
}

// checkScaledDown may be meant, unless it leaves routes without any router.
func checkScaledDown(j *evaluation, w *Workload) {
	f := Finding{
		Check: "workload-scaled-down", Layer: w.Layer, Cause: w.Ref.String() + " is scaled to 0",
		Fix: fmt.Sprintf("Unless that is intended, run `oc scale -n %s %s/%s --replicas=1`.", w.Ref.Namespace, strings.ToLower(w.Ref.Kind),
			w.Ref.Name),
	}
	if w.Layer != Router || j.Objects.Routes == 0 {
		j.warn("", f)
		return
	}
	f.Details = []string{fmt.Sprintf("routes that no router serves: %d", j.Objects.Routes)}
	j.fault(component{name: string(Router)}, f)
}

// podVerdict keeps the pod's name out of the cause and the fix, so that the same on many nodes is one finding.
func podVerdict(w *Workload, pod Pod) Finding {
	verdict := func(check, what, fix string, details ...string) Finding {
		return Finding{
			Check: check, Layer: w.Layer, Cause: "a pod of " + w.Ref.String() + " " + what,
			Details: append([]string{"pod " + pod.Metadata.Name}, details...), Fix: fix,
		}
	}
	describe := "See `oc describe pod -n " + w.Ref.Namespace + "`."
	if pod.Spec.NodeName == "" {
		return verdict("pod-unscheduled", "is not scheduled",
			"Make sure that a node matches the pod's selector and has the resources, ports and volumes that it needs, or correct the selector.",
			whyUnscheduled(pod))
	}
	container, _ := troubleOf(pod.Pod)
	var reason, message string
	if waiting := container.State.Waiting; waiting != nil {
		reason, message = waiting.Reason, waiting.Message
	}
	end := cmp.Or(container.State.Terminated, container.LastState.Terminated)
	switch {
	case strings.Contains(reason, "Image"):
		return verdict("pod-image", "cannot pull its image", "Check the image name, and that the node can reach the registry.", message,
			pod.Warning)
	case end != nil && container.State.Running == nil:
		ended := fmt.Sprintf("container %s: exit status %d, %s", container.Name, end.ExitCode, end.Reason)
		return verdict("pod-exits", "keeps exiting", "Fix the error in the pod's log: `oc logs -n "+w.Ref.Namespace+" POD`.",
			append([]string{ended}, pod.LastLogLines...)...)
	case pod.Ended():
		return verdict("pod-not-ready", "has terminated", describe, strings.Trim(pod.Status.Reason+": "+pod.Status.Message, ": "))
	case reason != "":
		return verdict("pod-not-started", "does not start", describe, strings.TrimSuffix(reason+": "+message, ": "), pod.Warning)
	default:
		return verdict("pod-not-ready", "is not ready", describe, append([]string{pod.Warning}, pod.LastLogLines...)...)
	}
}

// whyUnscheduled quotes the scheduler.
func whyUnscheduled(pod Pod) string {
	for _, c := range pod.Status.Conditions {
		if c.Type == "PodScheduled" && c.Message != "" {
			return c.Message
		}
	}
	return pod.Warning
}

func checkExtensions(j *evaluation) {
	for _, e := range j.Objects.Extensions {
		for _, c := range e.Status.Conditions {
			if c.Type == "Available" && c.Status != "True" {
				beneath := []component{{name: "project " + e.Spec.Service.Namespace}, {name: networkPart}, {networkPart, j.Objects.Master}}
				if c.Reason == "FailedDiscoveryCheck" {
					beneath = append(beneath, j.beneathServices()...)
				}
				j.fault(component{name: "extension"}, Finding{
					Check: "api-extension", Layer: AddOns, Cause: "the APIService " + e.Metadata.Name + " is unavailable, so no project can be deleted",
					Details: []string{c.Reason + ": " + c.Message},
					Fix: "Fix its pods in " + e.Spec.Service.Namespace + ". If the add-on was removed, run `oc delete apiservice " + e.Metadata.Name +
						"`.",
				}, beneath...)
			}
		}
	}
}
