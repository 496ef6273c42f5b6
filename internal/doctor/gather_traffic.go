package doctor

import (
	"cmp"
	"context"
	"net"
	"slices"
	"sync"

	"github.com/shiftctl/shiftctl/internal/cluster"
	"github.com/shiftctl/shiftctl/internal/diagnose"
	"github.com/shiftctl/shiftctl/internal/kube"
	"github.com/shiftctl/shiftctl/internal/layout"
	"github.com/shiftctl/shiftctl/internal/smoketest"
)

// tryTraffic finds what no object's status shows. It starts no pod.
func (v *Visit) tryTraffic(ctx context.Context, master *visitedHost) {
	var looks sync.WaitGroup
	defer looks.Wait()
	if usesSDN(master.Host) {
		tunnels := v.tunnels(ctx)
		looks.Go(func() { v.tryTunnels(ctx, tunnels) })
	}
	for _, w := range v.Evidence.Objects.Workloads {
		switch {
		case w.Live.Ready() != nil || w.Live.Spec.Replicas == 0:
		// An F5's pod only configures the appliance.
		case w.Layer == Router && w.Live.Setting("ROUTER_EXTERNAL_HOST_HOSTNAME") == "":
			looks.Go(func() {
				v.look(ctx, "the ports of "+w.Ref.String(), func(ctx context.Context) error { return v.tryRouter(ctx, w) })
			})
		case w.Layer == Registry:
			looks.Go(func() { v.tryRegistry(ctx, master, w) })
		}
	}
	v.countRoutes(ctx)
}

// siteOf is nil for a node whose host was not examined.
func (v *Visit) siteOf(node kube.Node) *visitedHost {
	if i := slices.IndexFunc(v.hosts, func(s *visitedHost) bool { return s.examined() && s.is(node) }); i >= 0 {
		return v.hosts[i]
	}
	return nil
}

type tunnel struct {
	from, to *visitedHost
	subnet   kube.HostSubnet
}

// tunnels has each node try the next two: enough to tell which end is at fault, at a cost that grows only with the nodes.
func (v *Visit) tunnels(ctx context.Context) (all []tunnel) {
	var ends []tunnel
	for _, subnet := range list[kube.HostSubnet](ctx, v, kube.Ref{Kind: "HostSubnet"}, "") {
		if s := v.siteOf(v.Evidence.Objects.node(subnet.Host)); s != nil {
			ends = append(ends, tunnel{to: s, subnet: subnet})
		}
	}
	for i, end := range ends {
		for step := 1; step < min(3, len(ends)); step++ {
			next := ends[(i+step)%len(ends)]
			all = append(all, tunnel{end.to, next.to, next.subnet})
		}
	}
	return all
}

func (v *Visit) tryTunnels(ctx context.Context, tunnels []tunnel) {
	tried := make([]Connection, len(tunnels))
	each(v.forks, tunnels, func(i int) {
		t := tunnels[i]
		tried[i] = Connection{From: t.from.Name, To: t.to.Name}
		v.look(ctx, "the pod network from "+t.from.Name+" to "+t.to.Name, func(ctx context.Context) (err error) {
			tried[i].Route, err = diagnose.TryTunnel(ctx, t.from.end(), t.to.end(), t.subnet, cluster.KubeletPort)
			return err
		})
	})
	v.Evidence.Objects.Tunnels = tried
}

// tryRouter connects from another host where there is one, since a host's firewall admits the host itself.
func (v *Visit) tryRouter(ctx context.Context, w *Workload) error {
	pods, err := v.api.Pods(ctx, kube.PodSelector{Namespace: w.Ref.Namespace, Labels: w.Live.PodLabels()})
	for _, pod := range pods {
		to := v.siteOf(v.Evidence.Objects.node(pod.Spec.NodeName))
		if to == nil || !pod.Spec.HostNetwork || pod.Running() != nil {
			continue
		}
		from := to
		if i := slices.IndexFunc(v.hosts, func(s *visitedHost) bool { return s != to && s.examined() && s.Node }); i >= 0 {
			from = v.hosts[i]
		}
		for _, port := range []string{
			cmp.Or(w.Live.Setting("ROUTER_SERVICE_HTTP_PORT"), "80"), cmp.Or(w.Live.Setting("ROUTER_SERVICE_HTTPS_PORT"), "443"),
		} {
			route, err := diagnose.TryRoute(ctx, from.end(), to.end(), net.JoinHostPort(pod.Status.PodIP, port))
			if err != nil {
				return err
			}
			w.Ports = append(w.Ports, Connection{From: from.Name, To: to.Name, Route: route})
		}
	}
	return err
}

// countRoutes reads the routes only where no router is meant to run, as there may be thousands.
func (v *Visit) countRoutes(ctx context.Context) {
	o := v.Evidence.Objects
	if o.Unlisted["DeploymentConfig"] || o.hasRouter() {
		return
	}
	// A site may have made its router a Deployment or a DaemonSet.
	var endpoints struct{ Subsets []struct{} }
	if err := v.api.Get(ctx, kube.Ref{Kind: "Endpoints", Namespace: "default", Name: "router"}, &endpoints); err != nil ||
		len(endpoints.Subsets) == 0 {
		o.Routes = len(list[struct{}](ctx, v, kube.Ref{Kind: "Route"}, ""))
	}
}

func (v *Visit) tryRegistry(ctx context.Context, master *visitedHost, w *Workload) {
	name := cmp.Or(master.RegistryName, v.Evidence.Objects.registrysOwnName(w), layout.InternalRegistry)
	each(v.forks, v.hosts, func(i int) {
		if s := v.hosts[i]; s.examined() && s.Runtime.Name != "" && s.Runtime.runs() && s.RuntimeSilence == "" {
			v.look(ctx, s.Name+": the connection to the registry", func(ctx context.Context) (err error) {
				s.PullError, err = smoketest.TryRegistry(ctx, s.on, name)
				return err
			})
		}
	})
}

// registrysOwnName is the one under which it records pushed images. It is empty if it may stand in a file or a secret.
func (o *Objects) registrysOwnName(w *Workload) string {
	for _, variable := range []string{"OPENSHIFT_DEFAULT_REGISTRY", "DOCKER_REGISTRY_URL", "REGISTRY_OPENSHIFT_SERVER_ADDR"} {
		if w.Live.HasSetting(variable) {
			return w.Live.Setting(variable)
		}
	}
	if w.Live.HasSetting("REGISTRY_CONFIGURATION_PATH") {
		return ""
	}
	return o.RegistryAddress
}
