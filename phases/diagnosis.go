package phases

import (
	"context"
	"net"
	"net/netip"
	"slices"
	"strconv"
	"strings"

	"github.com/shiftctl/shiftctl/internal/cluster"
	"github.com/shiftctl/shiftctl/internal/diagnose"
	"github.com/shiftctl/shiftctl/internal/engine"
	"github.com/shiftctl/shiftctl/internal/resource"
)

// The functions here tell internal/diagnose about the cluster. They need the
// facts, so they are called during a wait and not when it is laid out.

func hostPort(host string, port int) string { return net.JoinHostPort(host, strconv.Itoa(port)) }

func (r *run) watchStaticPod(s *site, component, manifest, address string, answers func(context.Context) error) *diagnose.StaticPod {
	return &diagnose.StaticPod{
		Host: s.on, Runtime: s.on.Runtime().Unit, Kubelet: r.cluster.Product.NodeUnit(),
		Component: component, Manifest: manifest, Address: address, Answers: answers,
	}
}

// watchControlPlane is made once for a phase, whose hosts then share its looks at the master.
func (r *run) watchControlPlane() *diagnose.ControlPlane {
	master := r.control
	return &diagnose.ControlPlane{Master: master.Name, API: r.watchAPI(master, master.apiAnswers), Controllers: r.watchControllers(master)}
}

func (r *run) watchNode(s *site, plane *diagnose.ControlPlane, approvals []*resource.Approval) *diagnose.Node {
	return &diagnose.Node{
		Host: s.on, Runtime: s.on.Runtime().Unit, Kubelet: r.cluster.Product.NodeUnit(), Name: s.Facts.NodeName,
		APIAddress: hostPort(r.cluster.APIHost(), r.cluster.Master.APIPort), Port: strconv.Itoa(cluster.KubeletPort),
		ByAddress: !r.cluster.Master.DialsNodesByName(), NetworkDir: "/etc/cni/net.d", API: r.api, ControlPlane: plane, Approvals: approvals,
	}
}

func (r *run) watchResolver(s *site) *diagnose.Resolver {
	name := r.cluster.APIHost()
	if isAddress(name) {
		name = "localhost"
	}
	return &diagnose.Resolver{
		Host: s.on, Unit: dnsmasq, Address: s.Facts.IP, Upstream: s.Facts.Nameservers,
		APIName: name, Names: r.namesInUse(s),
	}
}

func isAddress(name string) bool {
	_, err := netip.ParseAddr(name)
	return err == nil
}

// namesInUse are those that a node looks up: the API's, its own and its registries'.
func (r *run) namesInUse(s *site) []string {
	names := []string{r.cluster.APIHost(), s.Facts.Hostname}
	for _, image := range r.cluster.RequiredImages(s.Host) {
		if cluster.NamesRegistry(image) {
			name, _, _ := strings.Cut(cluster.RegistryOf(image), ":")
			names = append(names, name)
		}
	}
	slices.Sort(names)
	return slices.DeleteFunc(slices.Compact(names), isAddress)
}

// detailsOf makes a diagnosis, which may be nil, part of another problem.
func detailsOf(why error) (lines []string) {
	for _, problem := range engine.Problems(why) {
		lines = append(append(lines, problem.Cause), problem.Details...)
	}
	return lines
}
