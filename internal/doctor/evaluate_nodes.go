package doctor

import (
	"cmp"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/shiftctl/shiftctl/internal/cluster"
	"github.com/shiftctl/shiftctl/internal/kube"
	"github.com/shiftctl/shiftctl/internal/vars"
)

// node has only its name if the API has no such node.
func (o *Objects) node(name string) kube.Node {
	if i := slices.IndexFunc(o.Nodes, func(n Node) bool { return n.Metadata.Name == name }); i >= 0 {
		return o.Nodes[i].Node
	}
	return kube.Node{Metadata: kube.Metadata{Name: name}}
}

// hostOf gives a node's host. For one that the inventory lacks it is a placeholder with the node's name, and known is false.
func (j *evaluation) hostOf(nodeName string) (h *Host, known bool) {
	node := j.Objects.node(nodeName)
	if i := slices.IndexFunc(j.Hosts, func(h *Host) bool { return h.is(node) }); i >= 0 {
		return j.Hosts[i], true
	}
	return &Host{Name: nodeName}, false
}

// signingTime is more than the controllers take over an approved request.
const signingTime = 30 * time.Second

// checkRequests minds the newest of each node and purpose. A kubelet that waits sends one after another.
func checkRequests(j *evaluation) {
	if j.Objects == nil {
		return
	}
	newest := map[string]Request{}
	for _, r := range j.Objects.Requests {
		if key := r.Node + " " + r.purpose(); !r.Created.Before(newest[key].Created) {
			newest[key] = r
		}
	}
	for _, key := range slices.Sorted(maps.Keys(newest)) {
		r := newest[key]
		h, known := j.hostOf(r.Node)
		f := Finding{Layer: Requests, Details: []string{"CSR " + r.Name}}
		broken := component{requestPart, h.Name}
		switch {
		case r.Issued:
		case !known && r.Denial == "" && !r.Approved:
			f.Check, f.Cause = "request-unknown", "a node that is not in the inventory has a pending CSR"
			f.Fix = "If the node is yours, add it to the inventory and run `shiftctl certs approve`. " +
				"Otherwise deny the CSR with `oc adm certificate deny`."
			j.warn(h.Name, f)
		case !known:
		case r.Denial != "":
			f.Check, f.Cause, f.Details = "request-denied", "the node's CSR for a "+r.purpose()+" certificate was denied",
				append(f.Details, r.Denial)
			// The name stays out of the command: whoever asks chooses it, and the API takes any.
			f.Fix = "Unless that was intended, delete the CSR with `oc delete csr`, restart the kubelet, and run `shiftctl certs approve`."
			j.fault(broken, f)
		case !r.Approved:
			f.Check = "request-pending"
			f.Cause = "the node's CSR for a " + r.purpose() + " certificate is pending approval"
			f.Fix = "Run `shiftctl certs approve`."
			j.fault(broken, f)
		case j.Now.Sub(r.Created) > signingTime:
			f.Check = "request-unsigned"
			f.Cause = "the node's CSR for a " + r.purpose() + " certificate is approved, but the controllers have not signed it"
			f.Fix = "See `master-logs controllers controllers`, and cluster-signing-cert-file in master-config.yaml."
			j.fault(broken, f, component{name: controllersPart})
		}
	}
}

func checkRenewals(j *evaluation) {
	if j.Objects != nil && j.Objects.NoApprover && !j.MayWaitForApprovals {
		j.warn("", Finding{
			Check: "renewals-unapproved", Layer: Requests,
			Cause: "nothing approves the kubelets' yearly renewal CSRs, so `oc logs` will stop working",
			Fix: "Add " + cluster.RenewalsSetting + "=true to the inventory, and run `shiftctl install`. To silence this warning, " +
				"set it to false.",
		})
	}
	if j.Objects != nil && len(j.Objects.Unrecorded) > 0 {
		j.warn("", Finding{
			Check: "renewals-unapproved", Layer: Requests,
			Cause: "the renewal approver does not know " + vars.Listed(j.Objects.Unrecorded) + ", so their yearly CSRs will stay pending",
			Fix:   "Add any of them that is missing to the inventory, and run `shiftctl install`.",
		})
	}
}

func (r Request) purpose() string {
	if r.Serving {
		return "serving"
	}
	return "client"
}

// beneathNode is all that a kubelet needs in order to report.
func beneathNode(h *Host) []component {
	return append(on(h, hostPart, runtimePart, kubeletPart, nodeCertsPart, routePart, requestPart, diskPart, clockPart),
		component{name: etcdPart})
}

func seeKubelet(h *Host) string {
	return "See `journalctl -u " + cmp.Or(h.Kubelet.Name, "'*-node'") + "` on the host."
}

func checkNodes(j *evaluation) {
	if j.Objects == nil || j.Objects.Unlisted["Node"] {
		return
	}
	registered := map[*Host]bool{}
	for _, node := range j.Objects.Nodes {
		h, known := j.hostOf(node.Metadata.Name)
		registered[h] = true
		checkNode(j, h, known, node)
	}
	j.onEach(func(j *evaluation, h *Host) {
		if h.Node && !registered[h] {
			j.fault(component{nodePart, h.Name}, Finding{
				Check: "node-missing", Layer: Nodes, Cause: "the host is not registered as a Node", Details: h.Kubelet.Words,
				Fix: "A kubelet registers only when it starts: run `systemctl restart " + h.Kubelet.Name + "`.",
			}, beneathNode(h)...)
		}
	})
}

func checkNode(j *evaluation, h *Host, known bool, node Node) {
	broken := component{nodePart, h.Name}
	// A node without a network is checked with the network's pods, which are why.
	if unready := node.Ready(); unready != nil && !node.LacksNetwork() {
		f := Finding{
			Check: "node-not-ready", Layer: Nodes, Cause: "the node is not Ready", Details: append([]string{unready.Error()}, h.Kubelet.Words...),
			Fix: seeKubelet(h),
		}
		if !known {
			f.Cause = "a node that is not in the inventory is not Ready"
			f.Fix = "If the node is permanently gone, run `oc delete node " + node.Metadata.Name + "`."
		}
		j.fault(broken, f, beneathNode(h)...)
		return
	}
	for _, c := range node.Status.Conditions {
		if c.Status == "True" && (strings.HasSuffix(c.Type, "Pressure") || c.Type == "OutOfDisk") {
			j.fault(component{"pressure", h.Name}, Finding{
				Check: "node-pressure", Layer: Nodes, Cause: "the node reports " + c.Type + ", and evicts or refuses pods",
				Details: []string{c.Message},
				Fix:     "Free up that resource on the node, or move pods away with `oc adm drain`.",
			}, on(h, diskPart)...)
		}
	}
	if node.Spec.Unschedulable && known && !h.KeptUnschedulable {
		j.warn(h.Name, Finding{
			Check: "node-cordoned", Layer: Nodes, Cause: "the node is cordoned",
			Fix: "Unless that is intended, run `oc adm uncordon " + node.Metadata.Name + "`.",
		})
	}
	if node.Silence != "" {
		checkSilentKubelet(j, h, node)
	}
}

func checkSilentKubelet(j *evaluation, h *Host, node Node) {
	f := Finding{
		Check: "kubelet-silent", Layer: Nodes, Cause: "the API cannot reach the kubelet, so `oc logs` and `oc exec` fail",
		Details: slices.Concat([]string{node.Silence}, h.Kubelet.Words), Fix: seeKubelet(h),
	}
	master := &Host{Name: j.Objects.Master}
	beneath := append(beneathNode(h), on(master, masterCertsPart, resolverPart, upstreamPart)...)
	switch route := node.Route; {
	case route.Unresolved():
		f.Check = "node-name"
		f.Details = []string{master.Name + " cannot resolve " + node.Metadata.Name, node.Silence}
		f.Fix, beneath = "Add the node's name to DNS.", on(master, resolverPart, upstreamPart)
	case route.Obstacle != "" && route.Listening:
		f.Check = "kubelet-blocked"
		f.Details = append([]string{route.Address + " from " + master.Name + ": " + route.Obstacle}, route.Rules...)
		f.Fix = "The kubelet is listening. Open its port in the firewalls between the masters and the node."
		beneath = on(master, resolverPart, upstreamPart)
	}
	j.fault(component{wayBackPart, h.Name}, f, beneath...)
}
