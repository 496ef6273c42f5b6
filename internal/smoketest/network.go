package smoketest

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/shiftctl/shiftctl/internal/cluster"
	"github.com/shiftctl/shiftctl/internal/engine"
	"github.com/shiftctl/shiftctl/internal/kube"
	"github.com/shiftctl/shiftctl/internal/shell"
)

func (n *Node) podsTalk(ctx context.Context) error {
	if err := n.create(ctx, n.scratch.Service("far"), n.scratch.Service("near"), n.scratch.FarPod(n.alone)); err != nil {
		return err
	}
	far, err := n.running(ctx, "far")
	if err != nil {
		return err
	}
	var service struct{ Spec struct{ ClusterIP string } }
	if err := n.API.Get(ctx, n.ref("Service", "far"), &service); err != nil {
		return err
	}
	if err := n.create(ctx, n.scratch.NearPod(far.Status.PodIP, service.Spec.ClusterIP)); err != nil {
		return err
	}
	if _, err := n.running(ctx, "near"); err != nil {
		return err
	}
	log, err := n.API.Log(ctx, n.ref("Pod", "near"), "probe")
	if err != nil {
		return fmt.Errorf("reading the log of the pod: %w", err)
	}
	return n.evaluateLog(strings.TrimSpace(log), far.Spec.NodeName)
}

func (n *Node) evaluateLog(log, farNode string) error {
	last := log[strings.LastIndex(log, "\n")+1:]
	way, said, _ := strings.Cut(last, ": ")
	problem := &engine.Problem{Details: []string{said}}
	switch way {
	case "ok":
		return nil
	case "pod":
		problem.Cause = "the pod network: a pod on this node cannot reach a pod on " + farNode
		problem.Fix = "Check that the network plugin's traffic is allowed between the two nodes (UDP port 4789 for openshift-sdn), " +
			"and check the plugin's logs on both."
	case "service":
		problem.Cause = "the service proxy: a pod on this node can reach another pod directly, but not through its service"
		problem.Fix = "Check the service proxy's log, which is in the node's sdn pod, and make sure that nothing else flushes its iptables rules."
	case "name":
		problem.Cause = "the cluster DNS: a pod on this node can reach a service by IP address, but not by name"
		problem.Fix = "See `journalctl -u dnsmasq` on the host, and the log of the node's sdn pod, which serves DNS for " +
			cluster.DNSDomain + "."
	default:
		problem.Cause = "the network test pod reported no result"
		problem.Details = shell.LastLines(log)
	}
	return problem
}

// picky are the settings with which a router may rightly ignore a plain request for a new route.
var picky = []string{
	"ROUTE_LABELS", "NAMESPACE_LABELS", "PROJECT_LABELS", "ROUTER_ALLOWED_DOMAINS", "ROUTER_DENIED_DOMAINS", "ROUTER_USE_PROXY_PROTOCOL",
}

// openRouter sees that each is there, and finds the first that serves every route, by its live settings.
// Its port is empty if there is none.
func (n *Node) openRouter(ctx context.Context) (open cluster.Router, port string, err error) {
	for _, router := range n.Routers {
		var live kube.Workload
		if err := n.API.Get(ctx, kube.Ref{Kind: "DeploymentConfig", Namespace: router.Namespace, Name: router.Name},
			&live); kube.IsNotFound(err) {
			return router, "", &engine.Problem{
				Cause: "the router: " + router.Namespace + "/" + router.Name + " does not exist", Fix: "Run `shiftctl install`.",
			}
		} else if err != nil {
			return router, "", err
		}
		if live.Spec.Replicas == 0 && router.Replicas > 0 {
			return router, "", &engine.Problem{
				Cause: "the router: " + router.Namespace + "/" + router.Name + " is scaled to 0",
				Fix: fmt.Sprintf("Run `oc scale -n %s dc/%s --replicas=%d`, or set the router's replicas to 0 in the inventory.",
					router.Namespace, router.Name,
					router.Replicas),
			}
		}
		if port == "" && live.Spec.Replicas > 0 &&
			!slices.ContainsFunc(picky, func(name string) bool { return cmp.Or(live.Setting(name), "false") != "false" }) {
			open, port = router, cmp.Or(live.Setting("ROUTER_SERVICE_HTTP_PORT"), "80")
		}
	}
	return open, port, nil
}

func (n *Node) routeAnswers(ctx context.Context) error {
	router, port, err := n.openRouter(ctx)
	if port == "" {
		if err == nil && len(n.Routers) > 0 {
			n.Host.Events.Notify("routes were not tested: every router is sharded, has no pods, or requires the PROXY protocol")
		}
		return err
	}
	if err := n.create(ctx, n.scratch.Route()); err != nil {
		return err
	}
	problem := &engine.Problem{Fix: fmt.Sprintf("See `oc logs -n %s dc/%s` on a master.", router.Namespace, router.Name)}
	host, err := n.admittedAs(ctx, router.Name)
	if err != nil {
		return err
	} else if host == "" {
		problem.Cause = "the router: " + router.Name + " does not admit a new route"
		return problem
	}
	pods, err := n.API.Pods(ctx, kube.PodSelector{Namespace: router.Namespace, Labels: "router=" + router.Name})
	if pods = slices.DeleteFunc(pods, func(pod kube.Pod) bool { return pod.Running() != nil }); err == nil && len(pods) == 0 {
		problem.Cause = "the router: " + router.Name + " has no running pod"
		return problem
	}
	for _, pod := range pods {
		if err := n.ask(ctx, net.JoinHostPort(pod.Status.PodIP, port), host); shell.IsUnreachable(err) {
			return err
		} else if err != nil {
			problem.Cause = "the router: its pod on " + pod.Spec.NodeName + " does not forward requests to a pod on this node"
			problem.Details = []string{err.Error()}
			return problem
		}
	}
	return err
}

// admittedAs is empty until the router has taken the route up.
func (n *Node) admittedAs(ctx context.Context, router string) (string, error) {
	var route struct {
		Status struct {
			Ingress []struct {
				Host, RouterName string
				Conditions       []kube.Condition
			}
		}
	}
	err := n.API.Get(ctx, n.ref("Route", "near"), &route)
	for _, ingress := range route.Status.Ingress {
		if ingress.RouterName == router && slices.ContainsFunc(ingress.Conditions,
			func(c kube.Condition) bool { return c.Type == "Admitted" && c.Status == "True" }) {
			return ingress.Host, nil
		}
	}
	return "", err
}

// ask goes from the node to the router's own address, so that it needs no wildcard record.
func (n *Node) ask(ctx context.Context, address, host string) error {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, "http://"+host+"/", nil)
	if err != nil {
		return err
	}
	client := http.Client{Timeout: 5 * time.Second, Transport: &http.Transport{
		DisableKeepAlives: true, DialContext: func(ctx context.Context, _, _ string) (net.Conn, error) { return n.Host.Dial(ctx, address) },
	}}
	response, err := client.Do(request)
	if err != nil {
		return fmt.Errorf("%s: %w", address, cmp.Or(errors.Unwrap(err), err))
	}
	defer response.Body.Close()
	if body, _ := io.ReadAll(io.LimitReader(response.Body, 1<<10)); string(body) != n.scratch.Name {
		return fmt.Errorf("%s returned %s instead of the test pod's page", address, response.Status)
	}
	return nil
}
