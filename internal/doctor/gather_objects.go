package doctor

import (
	"context"
	"encoding/json"
	"fmt"
	"net"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/shiftctl/shiftctl/internal/cluster"
	"github.com/shiftctl/shiftctl/internal/diagnose"
	"github.com/shiftctl/shiftctl/internal/excerpt"
	"github.com/shiftctl/shiftctl/internal/expiry"
	"github.com/shiftctl/shiftctl/internal/kube"
	"github.com/shiftctl/shiftctl/internal/layout"
	"github.com/shiftctl/shiftctl/internal/pki"
	"github.com/shiftctl/shiftctl/internal/resource/api"
)

const (
	registryName = "docker-registry"
	// kubeletTimeout is short because a node that is down has the API wait for its own timeout.
	kubeletTimeout = 6 * time.Second
	// quotedPods bounds the pods of one workload whose events and logs are read.
	quotedPods = 5
)

func (v *Visit) readObjects(ctx context.Context) {
	i := slices.IndexFunc(v.hosts, func(s *visitedHost) bool { return s.api != nil && s.API.Unhealthy == "" })
	if i < 0 {
		return
	}
	master := v.hosts[i]
	o := &Objects{Master: master.Name, Unlisted: map[string]bool{}}
	v.api, v.Evidence.Objects = master.api, o

	for _, node := range list[kube.Node](ctx, v, kube.Ref{Kind: "Node"}, "") {
		o.Nodes = append(o.Nodes, Node{Node: node})
	}
	v.look(ctx, "the certificates in secrets", func(ctx context.Context) error {
		places, err := expiry.InSecrets(ctx, &api.Client{Client: v.api})
		o.Certificates = expiry.List(places)
		return err
	})
	if v.brief {
		return
	}
	each(v.forks, o.Nodes, func(i int) { v.tryKubelet(ctx, master, &o.Nodes[i]) })
	for _, item := range list[kube.CSR](ctx, v, kube.Ref{Kind: "CertificateSigningRequest"}, "") {
		if request, ofNode := requestOf(item); ofNode {
			o.Requests = append(o.Requests, request)
		}
	}
	o.Extensions = list[Extension](ctx, v, kube.Ref{Kind: "APIService"}, "")
	var registry struct{ Spec struct{ ClusterIP string } }
	if v.api.Get(ctx, kube.Ref{Kind: "Service", Namespace: layout.RegistryNamespace, Name: registryName}, &registry) == nil {
		o.RegistryAddress = net.JoinHostPort(registry.Spec.ClusterIP, strconv.Itoa(layout.RegistryPort))
	}
	o.HasRouterService = v.api.Get(ctx, kube.Ref{Kind: "Service", Namespace: "default", Name: "router"}, nil) == nil
	v.readWorkloads(ctx)
	o.NoApprover = !o.Unlisted["DaemonSet"] && !o.Unlisted["StatefulSet"] && !slices.ContainsFunc(o.Workloads, func(w *Workload) bool {
		return w.Ref.Name == layout.RenewalApprover || w.Ref.Name == "bootstrap-autoapprover"
	})
	v.findUnrecorded(ctx)
	v.tryTraffic(ctx, master)
}

func (v *Visit) findUnrecorded(ctx context.Context) {
	o := v.Evidence.Objects
	if !slices.ContainsFunc(o.Workloads, func(w *Workload) bool { return w.Ref.Name == layout.RenewalApprover }) {
		return
	}
	recorded := map[string]bool{}
	for _, record := range list[struct{ Metadata kube.Metadata }](ctx, v, kube.Ref{Kind: "ConfigMap", Namespace: layout.NodeNamespace}, "") {
		recorded[record.Metadata.Name] = true
	}
	for _, node := range o.Nodes {
		if !recorded[layout.KubeletIdentity(node.Metadata.Name)] && !o.Unlisted["ConfigMap"] {
			o.Unrecorded = append(o.Unrecorded, node.Metadata.Name)
		}
	}
}

func list[T any](ctx context.Context, v *Visit, collection kube.Ref, labels string) []T {
	var all kube.List[T]
	if !v.look(ctx, "the list of "+collection.String(), func(ctx context.Context) error { return v.api.List(ctx, collection, labels, &all) }) {
		v.Evidence.Objects.Unlisted[collection.Kind] = true
	}
	return all.Items
}

func requestOf(item kube.CSR) (request Request, ofNode bool) {
	content, err := pki.ParseRequest(item.Spec.Request)
	if err != nil {
		return request, false
	}
	request = Request{
		Name: item.Metadata.Name, Created: item.Metadata.CreationTimestamp,
		Serving: slices.Contains(item.Spec.Usages, "server auth"), Issued: len(item.Status.Certificate) > 0,
	}
	for _, condition := range item.Status.Conditions {
		if condition.Type == "Denied" {
			request.Denial = condition.Reason + ": " + condition.Message
		}
		request.Approved = request.Approved || condition.Type == "Approved"
	}
	request.Node, ofNode = strings.CutPrefix(content.Subject.CommonName, pki.NodeUser(""))
	return request, ofNode
}

// tryKubelet takes the way of `oc logs`.
func (v *Visit) tryKubelet(ctx context.Context, master *visitedHost, node *Node) {
	brief, cancel := context.WithTimeout(ctx, kubeletTimeout)
	defer cancel()
	body, err := v.api.Fetch(brief, kube.Ref{Kind: "Node", Name: node.Metadata.Name}.Path("proxy", "healthz"))
	if err == nil {
		return
	}
	// The body has the API's own error, where it has any.
	if node.Silence = strings.Join(excerpt.Last(string(body), 2), " "); node.Silence == "" {
		node.Silence = err.Error()
	}
	var to diagnose.End
	if s := v.siteOf(node.Node); s != nil {
		to = s.end()
	}
	v.look(ctx, "the connection to the kubelet on "+node.Metadata.Name, func(ctx context.Context) (err error) {
		node.Route, err = diagnose.TryRoute(ctx, master.end(), to, net.JoinHostPort(node.Metadata.Name, strconv.Itoa(cluster.KubeletPort)))
		return err
	})
}

// layerOf is empty for a workload that belongs to the cluster's users.
func layerOf(kind string, m kube.Metadata) Layer {
	switch {
	case m.Namespace == layout.SDNNamespace:
		return Network
	case m.Namespace == layout.NodeNamespace:
		return Nodes
	case kind == "DeploymentConfig" && m.Labels["router"] != "":
		return Router
	case m.Namespace == layout.RegistryNamespace && m.Name == registryName:
		return Registry
	case strings.HasPrefix(m.Namespace, "openshift-"), strings.HasPrefix(m.Namespace, "kube-"):
		return AddOns
	default:
		return ""
	}
}

func (v *Visit) readWorkloads(ctx context.Context) {
	o := v.Evidence.Objects
	for _, kind := range []string{"DaemonSet", "DeploymentConfig", "Deployment", "StatefulSet"} {
		for _, item := range list[json.RawMessage](ctx, v, kube.Ref{Kind: kind}, "") {
			var named struct{ Metadata kube.Metadata }
			var live kube.Workload
			if json.Unmarshal(item, &named) != nil || json.Unmarshal(item, &live) != nil {
				continue
			}
			// The items of a list do not say what they are.
			live.Kind = kind
			if m := named.Metadata; layerOf(kind, m) != "" && m.DeletionTimestamp == "" {
				o.Workloads = append(o.Workloads, &Workload{
					Ref: kube.Ref{Kind: kind, Namespace: m.Namespace, Name: m.Name}, Layer: layerOf(kind, m), Live: live,
				})
			}
		}
	}
	each(v.forks, o.Workloads, func(i int) {
		if w := o.Workloads[i]; w.Live.Ready() != nil {
			v.look(ctx, "the pods of "+w.Ref.String(), func(ctx context.Context) error { return v.readPods(ctx, w) })
		}
	})
}

func (v *Visit) readPods(ctx context.Context, w *Workload) error {
	selector, owner := kube.PodSelector{Namespace: w.Ref.Namespace, Labels: w.Live.PodLabels()}, w.Ref
	pods, err := v.api.Pods(ctx, selector)
	if w.Ref.Kind == "DeploymentConfig" && err == nil {
		owner = kube.Ref{
			Kind: "ReplicationController", Namespace: w.Ref.Namespace, Name: fmt.Sprint(w.Ref.Name, "-", w.Live.Status.LatestVersion),
		}
		if len(pods) == 0 {
			selector.Labels = "openshift.io/deployer-pod-for.name=" + owner.Name
			pods, err = v.api.Pods(ctx, selector)
		}
	}
	if err != nil {
		return err
	}
	for _, found := range pods {
		if _, troubled := troubleOf(found); !troubled {
			continue
		}
		pod := Pod{Pod: found}
		ref := kube.Ref{Kind: "Pod", Namespace: w.Ref.Namespace, Name: found.Metadata.Name}
		if len(w.Pods) < quotedPods {
			pod.Warning, pod.LastLogLines = v.lastWarning(ctx, ref), v.lastLogLines(ctx, ref, found)
		}
		w.Pods = append(w.Pods, pod)
	}
	if len(w.Pods) == 0 {
		w.Refusal = v.lastWarning(ctx, owner)
	}
	return nil
}

// lastWarning and lastWords only add to a finding that stands without them.
func (v *Visit) lastWarning(ctx context.Context, of kube.Ref) string {
	events, _ := v.api.Events(ctx, of)
	for _, event := range slices.Backward(events) {
		if event.Type == "Warning" {
			return event.Message
		}
	}
	return ""
}

func (v *Visit) lastLogLines(ctx context.Context, ref kube.Ref, pod kube.Pod) []string {
	container, _ := troubleOf(pod)
	if container.State.Terminated == nil && container.LastState.Terminated == nil {
		return nil
	}
	ctx, cancel := context.WithTimeout(ctx, kubeletTimeout)
	defer cancel()
	log, err := v.api.Log(ctx, ref, container.Name)
	if err != nil {
		return nil
	}
	return excerpt.Fatal(log)
}

// troubleOf gives the first container that is not ready. A pod can be in trouble without having any.
func troubleOf(pod kube.Pod) (container kube.ContainerStatus, troubled bool) {
	if pod.Status.Phase == "Succeeded" {
		return container, false
	}
	for _, container := range pod.Containers() {
		if !container.Ready {
			return container, true
		}
	}
	// The controllers take this from the pods of a silent node, whose containers stay as last reported.
	ready := slices.ContainsFunc(pod.Status.Conditions, func(c kube.Condition) bool { return c.Type == "Ready" && c.Status == "True" })
	return container, !ready
}

// is allows for a node that a cloud or an override has named.
func (h *Host) is(node kube.Node) bool {
	if !h.Node {
		return false
	}
	if name := node.Metadata.Name; name == h.NodeName || strings.EqualFold(name, h.Name) {
		return true
	}
	for _, address := range node.Status.Addresses {
		if address.Type == "InternalIP" && (address.Address == h.IP || address.Address == h.Name) {
			return true
		}
	}
	return false
}
